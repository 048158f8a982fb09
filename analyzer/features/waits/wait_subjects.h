/* What -locks and -files share: a table of the things that were waited for, the stacks that used
 * each, and the waits that were still in progress. */
#pragma once

#include "analyzer/analysis/printing.h"

enum { FAMILY_METRICS = 3, SUBJECT_FIELDS = 4 };

/* A lock or a file. Those with the same `identity` are one. Its texts are borrowed. */
struct subject_name {
    const char *identity, *name, *kind, *label;
    struct cell cells[SUBJECT_FIELDS];
    const char *pool; /* what many like it are called, such as "pipes"; NULL if its name matters */
};

/* What a sample says about its subject. */
struct subject_mention {
    const struct image *image;
    uint64_t time, subject, detail;
};

/* What is kept between subjects while they are named. */
struct naming {
    bool is_compared;
    GStringChunk *texts; /* for those of the names */
    /* Samples come stream by stream, so one stream's file names are enough. */
    const struct image *image;
    GHashTable *file_names;
};

struct wait_family {
    const char *title, *option;
    const char *keys[3];                 /* of the subjects, their stacks and the unfinished */
    const char *metrics[FAMILY_METRICS]; /* the first is the time waited */
    const char *fields[SUBJECT_FIELDS + 1];
    /* The verb for a stack's row. A metric that has one of its own gets rows of its own. */
    const char *roles[FAMILY_METRICS];
    uint64_t detail_mask; /* the part of a detail that tells subjects apart */
    struct subject_name (*name)(struct subject_mention mention, struct naming *naming);
    const struct gatherer *gatherer; /* of a struct wait_tally */
};

extern const struct wait_family locks_family, files_family;

bool report_wait_family(const struct analysis *analysis, const struct wait_family *family,
                        GError **error);

/* Whether the report is short text, which gives the equal waits of many workers one row. */
bool groups_waits(const struct analysis *analysis);

/* The first few rows, for the first screen; nothing unless there were such waits. Earlier views are
 * void. */
void preview_wait_family(const struct analysis *analysis, const struct wait_family *family);

/* Formats into the chunk. */
const char *chunk_format(GStringChunk *texts, const char *format, ...) G_GNUC_PRINTF(2, 3);
