#include "collector/runtime/private_libraries.h"

#include "collector/runtime/runtime.h"
#include "collector/unwind/effect.h"
#include "collector/unwind/full_step.h"

#include <dlfcn.h>
#include <sys/resource.h>

/* libunwind opens a pipe that only its local mode uses. With no descriptors to be had, it goes
 * without. */
static bool init_libunwind_without_pipe(void *library)
{
    struct rlimit limit = {0};
    SYS(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    SYS(SYS_prlimit64, 0, RLIMIT_NOFILE, &((struct rlimit){0, limit.rlim_max}), NULL);
    const bool is_ready = full_step_init(library);
    SYS(SYS_prlimit64, 0, RLIMIT_NOFILE, &limit, NULL);
    return is_ready;
}

void private_libraries_load(void)
{
    Lmid_t space = LM_ID_NEWLM;
    void *libunwind = dlmopen(space, LIBUNWIND_SONAME, RTLD_NOW);
    if (libunwind) {
        dlinfo(libunwind, RTLD_DI_LMID, &space);
        runtime.read_clock = dlsym(libunwind, "clock_gettime"); /* from the namespace's own libc */
    }
    if (!libunwind || !init_libunwind_without_pipe(libunwind))
        runtime_note(NOTE_NO_LIBUNWIND, 0);
#ifdef DECODER_SONAME
    void *decoder = dlmopen(space, DECODER_SONAME, RTLD_NOW);
    if (!decoder || !effect_init(decoder))
        runtime_note(NOTE_NO_DECODER, 0);
#endif
    dlerror();
}
