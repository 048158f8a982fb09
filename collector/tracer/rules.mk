# Included by Makefile.in. The Valgrind tool is a static program without a C library; configure
# leaves VALGRIND_LIBS empty if it cannot be built.
TRACER = $(if $(VALGRIND_LIBS),lib/stacktally/tracer)
tracer_objects = $(patsubst %.c,obj/tracer/%.o,$(call folders,$(1)))
TRACER_SHARES = common/base common/format collector/protocol collector/writer
TRACER_FLAGS = -O2 -fno-pie -fno-builtin -fno-stack-protector -fno-strict-aliasing \
	-U_FORTIFY_SOURCE $(if $(filter aarch64,$(ARCHITECTURE)),-mno-outline-atomics)
# Valgrind's functions that the tool stands in for: see WRAPPER in internals.h.
TRACER_WRAPPED = do_iropt_BB $(addprefix vgPlain_,di_notify_mmap getenv env_setenv \
	env_remove_valgrind_env_stuff find_executable check_executable)

all: $(TRACER)

obj/tracer/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(VALGRIND_CFLAGS) $(CPPFLAGS) $(WARNINGS) \
		$(filter-out -fsanitize% -flto% --coverage -pg,$(CFLAGS)) $(TRACER_FLAGS) -MMD -MP -c $< -o $@

obj/tracer/libshared.a: $(call tracer_objects,$(TRACER_SHARES))
	rm -f $@ && $(AR) qcs $@ $^

lib/stacktally/tracer: $(call tracer_objects,collector/tracer collector/tracer/*) obj/tracer/libshared.a
	@mkdir -p $(@D)
	$(CC) -static -no-pie -nodefaultlibs -nostartfiles -u _start $(TRACER_WRAPPED:%=-Wl,--wrap=%) \
		$^ -o $@ $(VALGRIND_LIBS)
