/* The rules that turn a language runtime's machine stacks into the program's own.
 *
 * A rule sees each sample of a process image that used its language, and edits its list of sites.
 * It cannot change a weight, so totals are the same in every view. */
#pragma once

#include "analyzer/load/catalog.h"
#include "analyzer/load/resolver.h"

enum { MAX_SHOWN_DEPTH = 3 * MAX_STACK_DEPTH };

struct rewriting {
    const struct image *image;
    const struct sample *sample;
    /* What the runtime's module said; `words` is NULL if it said nothing about this sample. */
    uint64_t state;
    const uint64_t *words; /* outermost first */
    uint32_t word_count;
    const uint64_t *frames; /* as walked, outermost first */
    uint32_t depth;
    enum view_mode mode;       /* see edits_machine_view */
    struct resolver *resolver; /* hold its mutex to use the sites or a load object */

    /* For the rule to edit. To begin with, the sites of the frames, outermost first. */
    uint32_t *sites; /* room for MAX_SHOWN_DEPTH */
    uint32_t count;
    enum walk_status status; /* decides what the stack hangs from */
    int time_kind;           /* which of the catalog's time_kind_columns gets CPU time too; or -1 */
};

struct language_rule {
    enum language language;
    const char *time_kinds[MAX_TIME_KINDS]; /* the metrics between which it divides CPU time */
    /* State for one loader thread, such as caches. */
    void *(*begin)(void);
    void (*rewrite)(void *state, struct rewriting *rewriting);
    void (*end)(void *state);
    bool edits_machine_view; /* else its edits to `sites` are dropped there */
};

/* NULL if no feature has one. */
static inline const struct language_rule *language_rule_of(enum language language)
{
    FOR_FEATURES_WITH(rule, feature) {
        if (feature->rule->language == language)
            return feature->rule;
    }
    return NULL;
}
