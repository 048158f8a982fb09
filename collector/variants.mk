# Included by Makefile.in. The runtime with the wrappers of -s and -i, of -H, and of hardware
# counters. collect preloads the one that a run needs, so no other has these functions interposed.
# Each part has a variant of its own, and a run that needs several gets them all.
VARIANTS = restarts waits
VARIANTS += heap
PARTS_restarts = $(call runtime_objects,collector/restarts)
PARTS_waits = $(filter-out %/versioned.o,$(call runtime_objects,collector/modules/waits) $(PARTS_restarts))
PARTS_heap = $(call runtime_objects,collector/modules/heap)
PARTS_all = $(foreach part,$(filter-out restarts,$(VARIANTS)),$(PARTS_$(part)))
RUNTIME_VARIANTS = $(patsubst %,$(RUNTIME:.so=-%.so),$(VARIANTS) all)

all: $(RUNTIME_VARIANTS)

# A sanitizer's allocator finds its caller by frame pointers.
obj/runtime/collector/modules/heap/%.o: RUNTIME_FLAGS += -fno-omit-frame-pointer

# The wrappers' recorder comes last, so that the other modules can still use it as a thread ends.
variant_objects = $(PARTS_$(1)) \
	$(if $(filter-out restarts,$(1)),$(call runtime_objects,collector/wrappers)) $(RUNTIME_OBJECTS)

# The heap module edits the symbol table, which therefore must share no page with code.
$(RUNTIME_VARIANTS): RUNTIME_LDFLAGS += -Wl,-z,separate-code

.SECONDEXPANSION:
$(RUNTIME_VARIANTS): $(RUNTIME:.so=-%.so): $$(call variant_objects,$$*) $(ENTRY_SOURCES)
	$(link_runtime)
