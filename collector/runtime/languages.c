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

/* A stack for which there is no room is left out. */
static void nest(struct language_stack *all, const struct language_stack *one)
{
    if (all->depth + one->depth + LANGUAGE_HEADER_WORDS > MAX_STACK_DEPTH)
        return;
    __builtin_memcpy(all->words + all->depth, one->words, one->depth * sizeof *one->words);
    all->depth += one->depth;
    all->words[all->depth++] = one->depth;
    all->words[all->depth++] = one->state;
    all->words[all->depth++] = one->language;
}

const struct language_stack *languages_describe(struct thread *thread, const ucontext_t *context,
                                                struct walk_target *target)
{
    struct language_stack *const all = &thread->language_stacks[LANGUAGE_NONE], *found = NULL;
    for (enum language language = LANGUAGES - 1; language != LANGUAGE_NONE; language--) {
        struct language_stack *own = &thread->language_stacks[language];
        if (!describers[language])
            continue;
        const int error = errno; /* it may call into a virtual machine */
        own->language =
            describers[language](thread, context, target, own) ? language : LANGUAGE_NONE;
        errno = error;
        if (!own->language)
            continue;
        if (found && found != all) {
            all->language = SEVERAL_LANGUAGES;
            all->depth = 0;
            nest(all, found);
        }
        if (found)
            nest(all, own);
        found = found ? all : own;
    }
    return found;
}

void languages_after_fork(void)
{
    for (enum language language = 0; language < LANGUAGES; language++)
        if (describers[language])
            languages_record(language, "", 0);
}
