# Included by Makefile.in. The Valgrind tool is a static program without a C library; configure
# leaves VALGRIND_LIBS empty if it cannot be built.
TRACER = $(if $(VALGRIND_LIBS),lib/stacktally/tracer)
TRACER_SOURCES = $(call sources,collector/tracer/*.c) \
	$(addprefix collector/,writer/stream.c writer/process_writer.c launch/chars.c launch/program.c \
		launch/rank.c launch/environment.c launch/places.c) \
	$(addprefix common/,eh_frame.c process_encoder.c sample_encoder.c where.c)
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

lib/stacktally/tracer: $(TRACER_SOURCES:%.c=obj/tracer/%.o)
	@mkdir -p $(@D)
	$(CC) -static -no-pie -nodefaultlibs -nostartfiles -u _start $(TRACER_WRAPPED:%=-Wl,--wrap=%) \
		$^ -o $@ $(VALGRIND_LIBS)
