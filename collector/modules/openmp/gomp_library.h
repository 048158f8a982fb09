/* Finds the libgomp that some code would have called without us.
 *
 * A process may have several, each in the scope of its own plugin. A region that began in one while
 * its body asked another for its thread's number would compute nonsense. Not for signal handlers.
 */
#pragma once

/* The calls that run a region, as X(name, symbol version, the arguments that it takes). */
// clang-format off
#define GOMP_ENTRIES(X) \
    X(GOMP_parallel, "GOMP_4.0", PLAIN) \
    X(GOMP_parallel_sections, "GOMP_4.0", SECTIONS) \
    X(GOMP_parallel_loop_static, "GOMP_4.0", CHUNKED_LOOP) \
    X(GOMP_parallel_loop_dynamic, "GOMP_4.0", CHUNKED_LOOP) \
    X(GOMP_parallel_loop_guided, "GOMP_4.0", CHUNKED_LOOP) \
    X(GOMP_parallel_loop_runtime, "GOMP_4.0", LOOP) \
    X(GOMP_parallel_loop_nonmonotonic_dynamic, "GOMP_4.5", CHUNKED_LOOP) \
    X(GOMP_parallel_loop_nonmonotonic_guided, "GOMP_4.5", CHUNKED_LOOP) \
    X(GOMP_parallel_loop_nonmonotonic_runtime, "GOMP_5.0", LOOP) \
    X(GOMP_parallel_loop_maybe_nonmonotonic_runtime, "GOMP_5.0", LOOP) \
    X(GOMP_parallel_reductions, "GOMP_5.0", PLAIN)
// clang-format on

#define GOMP_INDEX(name, version, arguments) ENTRY_##name,
enum gomp_entry { GOMP_ENTRIES(GOMP_INDEX) GOMP_ENTRY_COUNT };

struct gomp_library {
    void *entries[GOMP_ENTRY_COUNT];
    /* NULL if it is really libomp, which OMPT reports on. */
    int (*thread_number)(void), (*team_size)(void);
};

/* For the object that holds `code`. It lasts for good. Ends the process, as the loader would have,
 * if there is none. */
const struct gomp_library *gomp_library_for(const void *code);
