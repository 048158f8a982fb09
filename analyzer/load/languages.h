/* The rules that turn a language runtime's machine stacks into the program's own.
 *
 * A rule sees each sample of a process image that used its language, and edits its list of sites.
 * It cannot change a weight, so totals are the same in every view. Languages nest: the rules run in
 * the order of the features, each on what the one before has left. */
#pragma once

#include "analyzer/load/catalog.h"
#include "analyzer/load/purposes.h"
#include "analyzer/load/resolver.h"
#include "common/format/wall_format.h"

enum { MAX_SHOWN_DEPTH = 3 * MAX_STACK_DEPTH };

/* What a language's module said about a sample; `words` is NULL if it said nothing. */
struct description {
    uint64_t state;
    const uint64_t *words; /* outermost first */
    uint32_t word_count;
};

static inline struct description description_in(const struct sample *sample, enum language language)
{
    const uint64_t *words = sample->language_words;
    if (sample->language == language)
        return (struct description){sample->language_state, words, sample->language_depth};
    uint64_t left = sample->language == SEVERAL_LANGUAGES ? sample->language_depth : 0;
    while (left >= LANGUAGE_HEADER_WORDS && words[2] <= left - LANGUAGE_HEADER_WORDS) {
        if (words[0] == language)
            return (struct description){words[1], words + LANGUAGE_HEADER_WORDS,
                                        (uint32_t)words[2]};
        left -= LANGUAGE_HEADER_WORDS + words[2];
        words += LANGUAGE_HEADER_WORDS + words[2];
    }
    return (struct description){0};
}

struct rewriting {
    const struct image *image;
    const struct sample *sample;
    const char *thread_name; /* as the runtime last saw it */
    struct description said;
    uint32_t depth;            /* of its stack as it was walked */
    enum view_mode mode;       /* see edits_machine_view */
    struct resolver *resolver; /* hold its mutex to use the sites or a load object */

    /* For the rule to edit. The first gets the sites of the frames, outermost first. */
    uint32_t *sites; /* room for MAX_SHOWN_DEPTH */
    uint32_t count;
    enum walk_status status; /* decides what the stack hangs from */
    uint32_t time_kinds;     /* a bit for each of the rule's that gets CPU time too */
    /* For a sample of a blocked thread, the rule says why it waits, if the language's frames tell
     * that. It must say the same in every mode. */
    bool is_blocked;
    enum awaited awaited; /* as its system call has it */
    enum wait_purpose purpose;
};

/* For a rule, which does not hold the mutex: as sites_derive and sites_named. */

static inline uint32_t resolver_derived_site(const struct resolver *resolver, struct site site)
{
    pthread_mutex_lock(resolver->mutex);
    const uint32_t number = sites_derive(resolver->sites, site);
    pthread_mutex_unlock(resolver->mutex);
    return number;
}

static inline uint32_t resolver_named_site(const struct resolver *resolver, const char *name)
{
    pthread_mutex_lock(resolver->mutex);
    const uint32_t number = sites_named(resolver->sites, name);
    pthread_mutex_unlock(resolver->mutex);
    return number;
}

struct language_rule {
    enum language language;
    const char *time_kinds[MAX_TIME_KINDS]; /* the metrics that are parts of CPU time */
    /* Whether a stream with the language's facts has those metrics. NULL if all have. */
    bool (*divides_cpu_time)(const struct stream_index *stream);
    /* State for one loader thread, such as caches. */
    void *(*begin)(void);
    void (*rewrite)(void *state, struct rewriting *rewriting);
    void (*end)(void *state);
    bool edits_machine_view; /* else its edits to `sites` are dropped there */
};
