/* What a site's machine code has to do with OpenMP.
 *
 * Distributions strip their OpenMP runtimes, whose entry points end in tail calls, so a runtime's
 * frames do not say what it is doing. The program's call into it does. Not for concurrent use. */
#pragma once

#include "analyzer/load/sites.h"

enum openmp_state {
    OMP_UNKNOWN,
    OMP_IDLE,
    OMP_OVERHEAD,
    OMP_REDUCTION,
    OMP_IMPLICIT_BARRIER,
    OMP_EXPLICIT_BARRIER,
    OMP_LOCK_WAIT,
    OMP_CRITICAL_WAIT,
    OMP_ORDERED_WAIT,
    OMP_ATOMIC_WAIT,
    OMP_STATES
};

enum code_kind {
    CODE_PROGRAM,
    CODE_OUTLINED, /* the body of a construct, which the compiler made a function of */
    CODE_COMBINER, /* of a reduction */
    CODE_C_LIBRARY,
    CODE_RUNTIME,
};

enum code_kind code_kind_of(const struct site *site);

/* What the call at a site does. */
struct openmp_call {
    bool is_read;            /* false if the code is not at hand */
    bool is_by_pointer;      /* as a runtime calls a body, rather than a function that it imports */
    bool is_gomp;            /* to one of gcc's entry points */
    bool begins_region;      /* and so returns only when the team has finished */
    enum openmp_state state; /* that the entry point stands for, if it leads to one */
    uint32_t tail_call;      /* the site of the jump by which the callee got there, or SITE_TOTAL */
};

struct openmp_call openmp_call_at(struct sites *sites, const struct site *site);

/* The same for a call of the function that holds `site`. */
struct openmp_call openmp_call_of(struct sites *sites, const struct site *site);

/* The state that a runtime's function stands for by its name. */
enum openmp_state openmp_state_in(const struct site *site);

/* By a symbol's name, or one from debug information. NULL is not. */
bool is_outlined_name(const char *name);

/* The symbol of the function that gcc outlined this one from, or NULL. The caller frees it. */
char *outlined_from(const char *name);
