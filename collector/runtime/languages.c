#include "collector/runtime/languages.h"

#include "collector/runtime/thread.h"

#include <errno.h>

static language_describer *_Atomic describers[LANGUAGES];

void languages_record(enum language language, const void *bytes, size_t size)
{
    if (runtime_is_recording() && !write_language_fact(&runtime.writer, language, bytes, size))
        runtime_note(NOTE_CANNOT_WRITE, runtime.stream.error);
}

void languages_enable(enum language language, language_describer *describe)
{
    if (!describers[language] && !atomic_exchange(&describers[language], describe))
        languages_record(language, "", 0);
}

void *languages_room(struct thread *thread, enum language language, size_t size)
{
    void **room = &thread->language_rooms[language];
    if (!*room)
        *room = sys_map(size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return *room;
}

bool languages_describe(struct thread *thread, const ucontext_t *context,
                        struct walk_target *target, struct language_stack *stack)
{
    for (enum language language = LANGUAGES - 1; language != LANGUAGE_NONE; language--) {
        if (!describers[language])
            continue;
        const int error = errno; /* it may call into a virtual machine */
        const bool has_stack = describers[language](thread, context, target, stack);
        errno = error;
        if (has_stack) {
            stack->language = language;
            return true;
        }
    }
    return false;
}

void languages_after_fork(void)
{
    for (enum language language = 0; language < LANGUAGES; language++)
        if (describers[language])
            languages_record(language, "", 0);
}
