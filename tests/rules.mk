# Included by Makefile.in. See docs/internals/testing.md.
#
# A test links the archive of each part whose headers it includes, so a new one needs no rule here.
without_main = $(filter-out %/main.c,$(1))
PARTS = support analyzer collect common
PART_support = $(filter-out tests/unit/test_%,$(call sources,tests/unit/*.c)) tests/pmu/families.c
PART_analyzer = $(call without_main,$(ANALYZER_SOURCES))
PART_collect = $(call without_main,$(COLLECT_SOURCES)) $(call sources,collector/writer/*.c)
PART_common = $(COMMON_SOURCES)
HEADERS_support = tests/unit/% tests/pmu/%
HEADERS_analyzer = analyzer/%
HEADERS_collect = $(addprefix collector/,cli/% outside/% plan/% protocol/% record/% wall/% writer/%)
HEADERS_common = %

headers_of = $(patsubst $(srcdir)/%,%,$(filter %.h,$(if $(wildcard $(srcdir)/$(1)),\
	$(shell $(CC) $(BASE_FLAGS) $(LIBRARY_FLAGS) $(CPPFLAGS) -MM $(srcdir)/$(1) 2>/dev/null))))
parts_among = $(foreach part,$(PARTS),$(if $(filter $(HEADERS_$(part)),$(1)),$(part)))
# $(call archives,FOLDER,SOURCE)
archives = $(foreach part,$(call parts_among,$(call headers_of,$(2))),$(1)/$(part).a)
TEST_LIBS = -lpfm $(ANALYZER_LIBS) -ldl
link_group = -Wl,--start-group $(filter-out %.c,$^) -Wl,--end-group -Wl,--as-needed

UNIT_TESTS = $(patsubst %.c,obj/%,$(call sources,tests/unit/test_*.c))
FUZZERS = $(patsubst %.c,obj/fuzz/%,$(call sources,tests/fuzz/fuzz_*.c))
FUZZ_CC = clang
FUZZ_FLAGS = -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all

define part_archives
obj/parts/$(1).a: $$(PART_$(1):%.c=obj/%.o)
obj/fuzz/parts/$(1).a: $$(PART_$(1):%.c=obj/fuzz/%.o)
endef
$(foreach part,$(PARTS),$(eval $(call part_archives,$(part))))

$(PARTS:%=obj/parts/%.a) $(PARTS:%=obj/fuzz/parts/%.a):
	@mkdir -p $(@D)
	rm -f $@ && $(AR) qcs $@ $^

obj/fuzz/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(FUZZ_CC) $(BASE_FLAGS) $(LIBRARY_FLAGS) $(CPPFLAGS) $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link \
		-MMD -MP -c $< -o $@

# Objects that only a pattern rule names would otherwise be deleted after each build.
.PRECIOUS: obj/%.o obj/fuzz/%.o
.SECONDEXPANSION:

obj/tests/unit/test_%: tests/unit/test_%.c obj/tests/unit/test_%.o \
		$$(call archives,obj/parts,tests/unit/test_$$*.c)
	$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) $(link_group) -o $@ -lcmocka $(TEST_LIBS)

obj/fuzz/tests/fuzz/fuzz_%: tests/fuzz/fuzz_%.c obj/fuzz/tests/fuzz/fuzz_%.o \
		$$(call archives,obj/fuzz/parts,tests/fuzz/fuzz_$$*.c)
	$(FUZZ_CC) $(FUZZ_FLAGS) -fsanitize=fuzzer $(LDFLAGS) $(link_group) -o $@ $(TEST_LIBS)

obj/tests/e2e/single_step: obj/tests/e2e/single_step.o obj/tests/unit/unwind_process.o \
		$(patsubst %.c,obj/%.o,$(call folders,$(UNWINDER)))
	$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) $^ -o $@ -ldl

obj/tests/e2e/against_libunwind: obj/tests/e2e/against_libunwind.o obj/parts/common.a
	$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) $^ -o $@ $(COLLECT_LIBS) -lunwind-ptrace -lunwind-$(ARCHITECTURE)

obj/tests/e2e/two_registers obj/tests/e2e/layout_survey: %: %.o obj/parts/common.a
	$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) $^ -o $@ $(COLLECT_LIBS)

PMU_OBJECTS = $(addprefix obj/tests/pmu/,supervisor.o families.o) obj/parts/common.a

obj/tests/pmu/stand_in: obj/tests/pmu/stand_in.o $(PMU_OBJECTS)
	$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) $^ -o $@ $(COLLECT_LIBS)

obj/tests/pmu/stepper: $(addprefix obj/tests/pmu/,stepper.o moments.o records.o) $(PMU_OBJECTS)
	$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) $^ -o $@ $(COLLECT_LIBS) -lZydis -lunwind-ptrace \
		-lunwind-$(ARCHITECTURE)

obj/tests/bench/generate: obj/tests/bench/generate.o obj/parts/collect.a obj/parts/common.a
	$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) $^ -o $@ $(COMMON_LIBS)

unit-tests: $(UNIT_TESTS)
simulated-pmu: obj/tests/pmu/stand_in obj/tests/pmu/stepper
fuzzers: $(FUZZERS)

check: all
	+STACKTALLY_BUILD='$(CURDIR)' $(srcdir)/tests/run

quick-check: all
	+STACKTALLY_BUILD='$(CURDIR)' $(srcdir)/tests/run quick

fuzz: all
	+STACKTALLY_BUILD='$(CURDIR)' $(srcdir)/tests/run fuzz

bench: all
	+STACKTALLY_BUILD='$(CURDIR)' $(srcdir)/tests/bench/run $(ROWS)

# For tools that parse the sources themselves.
print-flags:
	@echo $(BASE_FLAGS) $(LIBRARY_FLAGS) $(VALGRIND_CFLAGS) $(CPPFLAGS) $(WARNINGS)

.PHONY: unit-tests simulated-pmu fuzzers check quick-check fuzz bench print-flags
