#include "collector/runtime/private_libraries.h"

#include "collector/runtime/next.h"
#include "collector/runtime/thread.h"
#include "collector/unwind/effect.h"
#include "collector/unwind/full_step.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/resource.h>

typedef int main_function(int, char **, char **);
int __libc_start_main(main_function *main, int count, char **arguments, void (*init)(void),
                      void (*fini)(void), void (*loader_fini)(void), void *stack_end);

static atomic_bool is_put_off;
static main_function *program_main;
static struct link_map *first_library;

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

static void load(void)
{
    Lmid_t space = LM_ID_NEWLM;
    void *libunwind = dlmopen(space, LIBUNWIND_SONAME, RTLD_NOW);
    if (libunwind) {
        dlinfo(libunwind, RTLD_DI_LMID, &space);
        dlinfo(libunwind, RTLD_DI_LINKMAP, &first_library);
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

bool private_libraries_include(uint64_t bias)
{
    const struct link_map *library = first_library;
    while (library && library->l_addr != bias)
        library = library->l_next;
    return library && bias != getauxval(AT_BASE); /* all namespaces share the loader */
}

void private_libraries_init(void)
{
    is_put_off = !objects_are_same((uintptr_t)dlsym(RTLD_DEFAULT, "malloc"),
                                   (uintptr_t)dlsym(RTLD_DEFAULT, "gnu_get_libc_version"));
    if (!is_put_off)
        load();
}

void private_libraries_require(void)
{
    if (!is_put_off || !atomic_exchange(&is_put_off, false) || !runtime_is_recording())
        return;
    const int saved = errno;
    thread_suspend(current_thread);
    load();
    thread_resume(current_thread);
    errno = saved;
}

static int load_then_run_main(int count, char **arguments, char **environment)
{
    private_libraries_require();
    return program_main(count, arguments, environment);
}

EXPORTED int __libc_start_main(main_function *main, int count, char **arguments, void (*init)(void),
                               void (*fini)(void), void (*loader_fini)(void), void *stack_end)
{
    program_main = main;
    return NEXT(__libc_start_main)(is_put_off ? load_then_run_main : main, count, arguments, init,
                                   fini, loader_fini, stack_end);
}
