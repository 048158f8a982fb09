#include "collector/runtime/decoder.h"

#include "collector/runtime/bare_library.h"
#include "collector/runtime/runtime.h"
#include "common/base/chars.h"
#include "common/unwind/effect.h"

#include <errno.h>
#include <string.h>

static struct lock lock;

#ifdef DECODER_SONAME
static _Atomic enum { UNUSABLE, MAPPED, READY } state;
static struct bare_library library;

static void trap(void)
{
    __builtin_trap();
}

/* Decoding calls nothing but what a compiler may bring in by itself. Zycore's functions, whose
 * names start with Zyan, serve the formatter. */
static void *import(const char *name)
{
    static const struct {
        const char *name;
        void *function;
    } imports[] = {{"memcpy", memcpy},         {"__memcpy_chk", memcpy}, {"memset", memset},
                   {"__memset_chk", memset},   {"strlen", chars_length}, {"__assert_fail", trap},
                   {"__stack_chk_fail", trap}, {"memmove", memmove},     {"__memmove_chk", memmove},
                   {"memcmp", memcmp},         {"bcmp", memcmp}};
    for (size_t i = 0; i < COUNT_OF(imports); i++)
        if (chars_equal(name, imports[i].name))
            return imports[i].function;
    return chars_after(name, "Zyan") ? trap : NULL;
}

/* Needs all signals blocked. */
static void *find_function(const char *name)
{
    lock_take(&lock);
    if (state == MAPPED) {
        state = UNUSABLE; /* for a child forked meanwhile */
        state = bare_library_relocate(&library, import) ? READY : UNUSABLE;
    }
    lock_release(&lock);
    void *function = state == READY ? bare_library_symbol(&library, name) : NULL;
    if (!function)
        runtime_note(NOTE_NO_DECODER, ENOEXEC);
    return function;
}
#endif

void decoder_init(void)
{
#ifdef DECODER_SONAME
    const int error = bare_library_map(DECODER_FOLDER "/" DECODER_SONAME, &library);
    if (error)
        runtime_note(NOTE_NO_DECODER, error);
    state = error ? UNUSABLE : MAPPED;
    effect_init(find_function);
#endif
}

void decoder_after_fork(void)
{
    lock = (struct lock){0};
}
