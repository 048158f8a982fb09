/* The contract between the analyzer's stages and its features, such as the heap or Java.
 *
 * A feature is a folder beside this file. It defines one struct feature and leaves zero whatever it
 * does not need. cli/features.c lists them, and cli/commands.c lists their commands. No stage names
 * a feature, and no feature names another. Hooks run in the order of that list. */
#pragma once

#include "common/format/format.h"

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

struct analysis;
struct block_place;
struct block_reader;
struct catalog;
struct database;
struct image;
struct language_rule;
struct load_object;
struct load_options;
struct metric;
struct observed_sample;
struct report_facts;

/* What a recorded metric of that name means. Such a metric is of calls: its leaves are functions
 * such as malloc, so inclusive values say more. */
struct metric_traits {
    const char *name;
    bool may_be_shown;     /* by default, while there is room */
    bool is_shown_by_line; /* by default, where it and its like are much of the CPU time */
    bool is_in_bytes;
    bool ignores_speed;     /* of the machine */
    bool is_uneven;         /* its samples' weights are, so their number does not tell its noise */
    bool lasts;             /* see load/lasting.h */
    const char *counter;    /* for one that lasts: the metric that counts its samples, or NULL */
    enum language language; /* if set, an experiment has it only where a process used that */
};

/* Reads a block of samples as if more had been recorded. */
struct deriver {
    /* The state for one block, to be freed with g_free; NULL if there is nothing to derive. It may
     * add to `damaged_blocks`. Safe for concurrent use. */
    void *(*start)(const struct image *image, const struct block_place *place,
                   uint32_t *damaged_blocks);
    /* In place of block_reader_next. */
    enum record_type (*next)(void *state, struct block_reader *reader);
};

/* Says who owns an address in the heap, for -data. */
struct address_namer {
    void *(*begin)(const struct catalog *catalog, const struct load_options *options);
    /* The owner's name, or NULL. Equal names are one pointer, which lasts until `end`. */
    const char *(*name)(void *state, const struct observed_sample *sample,
                        const struct load_object **object);
    void (*warn)(void *state); /* of what it could not name */
    void (*end)(void *state);
};

/* What it writes reaches the file only if it succeeds. Its caller checks `out` for errors. It takes
 * commands and threads' names through analysis/disclosure.h. */
typedef bool exporter(const struct analysis *analysis, FILE *out, GError **error);

struct feature {
    /* Loading. What `open` gives is the feature's state in the catalog. */
    const struct metric_traits *metrics; /* in order of need; the last has no name */
    void *(*open)(struct catalog *catalog);
    void (*close)(void *state);
    const struct language_rule *rule;
    const struct deriver *deriver;

    /* Completes each of its `metrics` that was recorded. */
    void (*describe_metric)(const struct catalog *catalog, struct metric *metric);
    /* Of its settings in an analysis, which start as zeros. */
    size_t settings_size;

    /* Lines of the overview, after those of the totals and of the samples. */
    void (*describe_totals)(const struct analysis *analysis, struct report_facts *facts);
    void (*describe_samples)(const struct analysis *analysis, struct report_facts *facts);
    /* Parts of the default report, in text only. */
    void (*print_before_functions)(const struct analysis *analysis);
    void (*print_after_functions)(const struct analysis *analysis);
    const struct address_namer *address_namer;

    /* What writes that format instead, for these experiments; or NULL. */
    exporter *(*exporter_for)(const struct analysis *analysis, const char *format);
    /* Says what else the export `file` gives away. */
    void (*disclose)(const struct analysis *analysis, const char *format, const char *file);
    /* Adds members to the page's profile. Views stay valid. */
    void (*add_to_page)(const struct analysis *analysis, json_t *profile);
    /* Adds tables to the SQLite export, after `check_tables` has let it begin. */
    bool (*check_tables)(const struct analysis *analysis, GError **error);
    void (*add_tables)(const struct analysis *analysis, struct database *database);
};

enum { MAX_FEATURES = 16 };

/* Ends with NULL. */
extern const struct feature *const features[MAX_FEATURES + 1];

/* Loops over the features that have that member. */
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a declarator
#define FOR_FEATURES_WITH(member, feature)                                                  \
    for (const struct feature *const *each = features, *feature; (feature = *each); each++) \
        if (feature->member)
// NOLINTEND(bugprone-macro-parentheses)

static inline size_t feature_index(const struct feature *feature)
{
    size_t index = 0;
    while (features[index] != feature)
        index++;
    return index;
}
