# Included by Makefile.in. The runtime with the wrappers of -s and -i, of -H, and of hardware
# counters. collect preloads the one that a run needs, so no other has these functions interposed.
runtime_objects = $(patsubst %.c,obj/runtime/%.o,$(call sources,$(1:%=collector/%/*.c)))
RUNTIME_VARIANTS = \
	$(foreach name,waits heap waits-heap restarts restarts-heap,$(RUNTIME:.so=-$(name).so))
WAITS_OBJECTS = $(filter-out %/restarts/versioned.o,$(call runtime_objects,waits restarts))

all: $(RUNTIME_VARIANTS)

$(RUNTIME:.so=-waits.so): $(call runtime_objects,wrappers) $(WAITS_OBJECTS)
$(RUNTIME:.so=-heap.so): $(call runtime_objects,wrappers heap)
$(RUNTIME:.so=-waits-heap.so): $(call runtime_objects,wrappers heap) $(WAITS_OBJECTS)
$(RUNTIME:.so=-restarts.so): $(call runtime_objects,restarts)
$(RUNTIME:.so=-restarts-heap.so): $(call runtime_objects,wrappers heap restarts)

# A sanitizer's allocator finds its caller by frame pointers.
obj/runtime/collector/heap/%.o: RUNTIME_FLAGS += -fno-omit-frame-pointer

# The heap module edits the symbol table, which therefore must share no page with code.
$(RUNTIME_VARIANTS): $(RUNTIME_SOURCES:%.c=obj/runtime/%.o)
	@mkdir -p $(@D)
	$(CC) $(filter-out -fsanitize%,$(CFLAGS) $(LDFLAGS)) $(RUNTIME_LDFLAGS) -Wl,-z,separate-code \
		$^ -o $@
