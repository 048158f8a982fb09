# Included by Makefile.in. The runtime with the wrappers of -s and -i, of -H, and of all three.
# collect preloads the one that its options need, so no other run has these functions interposed.
runtime_objects = $(patsubst %.c,obj/runtime/%.o,$(call sources,$(1:%=collector/%/*.c)))
RUNTIME_VARIANTS = $(foreach name,waits heap waits-heap,$(RUNTIME:.so=-$(name).so))

all: $(RUNTIME_VARIANTS)

$(RUNTIME:.so=-waits.so): $(call runtime_objects,wrappers waits)
$(RUNTIME:.so=-heap.so): $(call runtime_objects,wrappers heap)
$(RUNTIME:.so=-waits-heap.so): $(call runtime_objects,wrappers waits heap)

# A sanitizer's allocator finds its caller by frame pointers.
obj/runtime/collector/heap/%.o: RUNTIME_FLAGS += -fno-omit-frame-pointer

# The heap module edits the symbol table, which therefore must share no page with code.
$(RUNTIME_VARIANTS): $(RUNTIME_SOURCES:%.c=obj/runtime/%.o)
	@mkdir -p $(@D)
	$(CC) $(filter-out -fsanitize%,$(CFLAGS) $(LDFLAGS)) $(RUNTIME_LDFLAGS) -Wl,-z,separate-code \
		$^ -o $@
