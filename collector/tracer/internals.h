/* What the tool needs of Valgrind beyond its installed headers. It is linked with one version's
 * libraries for good, so these cannot change under it. rules.mk lists what is wrapped. */
#pragma once

#include "collector/tracer/valgrind.h"

extern Bool VG_(clo_trace_children);
extern UWord *VG_(client_auxv);
extern Int VG_(cl_exec_fd); /* of the program's file */
extern struct {
    Int fd;
} VG_(log_output_sink);

/* Moves a descriptor to where the program can neither see nor close it. */
Int VG_(safe_fd)(Int fd);
void VG_(demangle)(Bool is_for_cxx, Bool is_for_z, const HChar *name, const HChar **result);

/* WRAPPER(type, name, parameters) starts the function that stands in for one of Valgrind's, which
 * is then REAL(name). */
#define REAL(name) __real_##name
#define WRAPPER(type, name, ...)     \
    type REAL(name)(__VA_ARGS__);    \
    type __wrap_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__)
