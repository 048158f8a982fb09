#include "collector/wall/languages.h"

#include "collector/wall/java.h"
#include "collector/wall/node.h"
#include "collector/wall/python.h"

/* The first that describes a stack has the say. */
static const struct watched_language *const languages[] = {
    &watched_java,
    &watched_node,
    &watched_python,
    NULL,
};

void languages_prepare(struct sleeper *sleeper)
{
    struct watched_image *image = sleeper->image;
    for (const struct watched_language *const *each = languages; *each; each++) {
        const enum language language = (*each)->language;
        void **state = &image->language_states[language];
        if (!*state && !(image->sought_languages >> language & 1))
            *state = (*each)->open(sleeper);
        image->sought_languages |= 1U << language;
        if (*state && (*each)->prepare)
            (*each)->prepare(*state, sleeper);
    }
}

enum language languages_describe_sleeper(struct sleeper *sleeper, const struct stack *stack,
                                         struct language_words *said)
{
    for (const struct watched_language *const *each = languages; *each; each++) {
        void *state = sleeper->image->language_states[(*each)->language];
        if (state && (*each)->describe(state, sleeper, stack, said))
            return (*each)->language;
    }
    return LANGUAGE_NONE;
}

void languages_close(struct watched_image *image)
{
    for (const struct watched_language *const *each = languages; *each; each++)
        g_clear_pointer(&image->language_states[(*each)->language], (*each)->close);
}
