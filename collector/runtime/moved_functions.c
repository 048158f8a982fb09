/* What we call of the functions that glibc 2.34 moved from libdl and libpthread into libc.
 *
 * Importing one would tie the runtime to 2.34, or load those libraries into every program. So each
 * is defined here, hidden, and passes its arguments on. Where its library is not loaded it gives 0,
 * and the program has no plugins or threads for it to deal with. */
#include "collector/runtime/loaded_symbols.h"

typedef uintptr_t any_function(uintptr_t, uintptr_t, uintptr_t);

/* By another name in C, since the headers declare each with its own type. */
#define PASS_ON(name)                                                                   \
    __attribute__((visibility("hidden"), used)) any_function pass##name __asm__(#name); \
    uintptr_t pass##name(uintptr_t first, uintptr_t second, uintptr_t third)            \
    {                                                                                   \
        static any_function *_Atomic function;                                          \
        if (!function)                                                                  \
            function = loaded_symbol(SCOPE_VERSIONED, #name, FIRST_GLIBC).address;      \
        if (!function)                                                                  \
            function = symbol_after_ours(#name);                                        \
        return function ? function(first, second, third) : 0;                           \
    }

PASS_ON(dladdr)
PASS_ON(dlerror)
PASS_ON(dlvsym)
PASS_ON(pthread_attr_getstacksize)
PASS_ON(pthread_setspecific)
PASS_ON(__pthread_register_cancel)
PASS_ON(__pthread_unregister_cancel)
PASS_ON(__pthread_unwind_next)
