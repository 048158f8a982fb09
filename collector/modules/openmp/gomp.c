/* gcc's libgomp has no interface for tools, so the calls that run a region are interposed, and its
 * body is wrapped. Barriers, locks and tasks are left alone: the analyzer reads them from the
 * stack.
 *
 * Each interposer is exported only under libgomp's symbol version, and not as the default. Code
 * that was linked with libgomp binds to it, but dlsym and weak references do not find it. */
#include "collector/modules/openmp/gomp_library.h"
#include "collector/modules/openmp/regions.h"

typedef void body_function(void *data);

static void run_body(void *argument)
{
    struct parallel_region *region = argument;
    region_join(region, region->serial, (unsigned)region->library->thread_number(),
                (unsigned)region->library->team_size());
    region->body(region->data);
    membership.phase = PHASE_ENDING;
}

/* Replaces `body` and `data` by what libgomp should get. Inlined, for its caller's registers. */
static inline __attribute__((always_inline)) void
begin(const struct gomp_library *library, enum gomp_entry entry, body_function **body, void **data)
{
    struct parallel_region *region = region_reserve();
    if (!region)
        return;
    if (entry == ENTRY_GOMP_parallel_reductions)
        region->reductions = *(void **)*data;
    region->body = *body;
    region->data = *data;
    region->library = library;
    region->copied_size = 0;
    region_note_registers(region);
    region_begin(region);
    *body = run_body;
    *data = region;
}

#define PLAIN_PARAMETERS unsigned flags
#define PLAIN_ARGUMENTS flags
#define SECTIONS_PARAMETERS unsigned count, unsigned flags
#define SECTIONS_ARGUMENTS count, flags
#define LOOP_PARAMETERS long start, long end, long step, unsigned flags
#define LOOP_ARGUMENTS start, end, step, flags
#define CHUNKED_LOOP_PARAMETERS long start, long end, long step, long chunk, unsigned flags
#define CHUNKED_LOOP_ARGUMENTS start, end, step, chunk, flags

/* Only GOMP_parallel_reductions has a result; the others' callers ignore the register. */
#define INTERPOSE(name, version, kind)                                                     \
    EXPORTED unsigned stacktally_##name(body_function *body, void *data, unsigned threads, \
                                        kind##_PARAMETERS);                                \
    __asm__(".symver stacktally_" #name ", " #name "@" version);                           \
    unsigned stacktally_##name(body_function *body, void *data, unsigned threads,          \
                               kind##_PARAMETERS)                                          \
    {                                                                                      \
        const struct gomp_library *library = gomp_library_for(body);                       \
        __typeof__(stacktally_##name) *const next = library->entries[ENTRY_##name];        \
        if (!library->thread_number)                                                       \
            return next(body, data, threads, kind##_ARGUMENTS);                            \
        begin(library, ENTRY_##name, &body, &data);                                        \
        const unsigned result = next(body, data, threads, kind##_ARGUMENTS);               \
        region_end();                                                                      \
        return result;                                                                     \
    }

GOMP_ENTRIES(INTERPOSE)
