/* Lets a program pause and resume its own profile, and label its phases. C89 and C++.
 *
 * There is no library to link (before glibc 2.34, add -ldl). Without collect, each call does
 * nothing. All three act on the whole process, and any thread may call them. */
#ifndef STACKTALLY_H
#define STACKTALLY_H

#include <dlfcn.h>
#include <string.h>

/* Copies the address of the runtime's function `name`, or a null pointer, into *function. */
static __inline__ void stacktally_find_(const char *name, void **cache, void *function)
{
    void *address = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (!address) {
        address = dlsym(NULL, name); /* RTLD_DEFAULT, which needs _GNU_SOURCE */
        if (!address) {
            dlerror();
            address = cache; /* stands for "absent" */
        }
        __atomic_store_n(cache, address, __ATOMIC_RELAXED);
    }
    if (address == cache)
        address = NULL;
    memcpy(function, &address, sizeof address);
}

static __inline__ void stacktally_set_paused_(int is_paused)
{
    static void *cache;
    void (*function)(int);
    stacktally_find_("stacktally_set_paused_v1", &cache, &function);
    if (function)
        function(is_paused);
}

/* Stops recording, until stacktally_resume. Calls do not nest. */
static __inline__ void stacktally_pause(void)
{
    stacktally_set_paused_(1);
}

/* Records again, also after `collect -y SIGNAL` started the program paused. */
static __inline__ void stacktally_resume(void)
{
    stacktally_set_paused_(0);
}

/* Samples from now on belong to the phase `label`, which is copied. NULL ends the phase. */
static __inline__ void stacktally_phase(const char *label)
{
    static void *cache;
    void (*function)(const char *);
    stacktally_find_("stacktally_set_phase_v1", &cache, &function);
    if (function)
        function(label);
}

#endif
