#include "collector/waits/originals.h"

#include "collector/runtime/next.h"

#include <dlfcn.h>
#include <pthread.h>

#define REAL_NAME(name) #name,
static const char *const names[WAITING_FUNCTION_COUNT] = {WAITING_FUNCTIONS(REAL_NAME)};
void *_Atomic real_functions[WAITING_FUNCTION_COUNT];

/* Before glibc 2.34 the first dlsym allocates, and the program's allocator may take a mutex. */
extern int __pthread_mutex_lock(pthread_mutex_t *mutex) __attribute__((weak));   // NOLINT
extern int __pthread_mutex_unlock(pthread_mutex_t *mutex) __attribute__((weak)); // NOLINT
static THREAD_LOCAL bool is_resolving;

static void *look_up(enum waiting_function function)
{
    void *const found = dlsym(RTLD_NEXT, names[function]);
#if defined(__x86_64__)
    /* Before glibc 2.36, dlsym may give the oldest version, which has another kind of variable. */
    if ((function == REAL_pthread_cond_wait || function == REAL_pthread_cond_timedwait) &&
        found == original_function(names[function]))
        return dlvsym(RTLD_NEXT, names[function], "GLIBC_2.3.2");
#endif
    return found;
}

void *real_resolve(enum waiting_function function)
{
    const bool is_nested = is_resolving;
    if (is_nested && function == REAL_pthread_mutex_lock && __pthread_mutex_lock)
        return __pthread_mutex_lock;
    if (is_nested && function == REAL_pthread_mutex_unlock && __pthread_mutex_unlock)
        return __pthread_mutex_unlock;
    is_resolving = true;
    real_functions[function] = look_up(function);
    is_resolving = is_nested;
    return real_functions[function];
}

void real_resolve_all(void)
{
    for (enum waiting_function function = 0; function < WAITING_FUNCTION_COUNT; function++)
        if (!real_function(function))
            dlerror(); /* or the program would find our error there */
}

bool real_is_libc(enum waiting_function function)
{
    return real_function(function) == original_function(names[function]);
}
