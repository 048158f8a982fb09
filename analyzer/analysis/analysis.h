/* What reports work from: the experiments, the settings in force, a cache and a printer.
 *
 * Only settings change an analysis; a report gets it constant. One that wants another order or
 * other columns changes them in a copy, which shares the cache and the printer. */
#pragma once

#include "analyzer/analysis/disclosure.h"
#include "analyzer/analysis/filters.h"
#include "analyzer/output/printer.h"
#include "analyzer/output/protection.h"

struct analysis {
    struct catalog *catalog;
    GArray *metrics;
    GArray *scripts; /* a struct stat of each that this run reads */
    struct cache *cache;
    struct printer *printer;

    /* The cache depends on these. */
    enum view_mode view_mode;
    bool shows_only_own; /* of the frames that the mode has */
    bool shows_kernel;
    char *own; /* the argument of -own, or NULL */
    enum name_style names;
    struct skid_policy policy;
    char *filters[FILTER_KINDS]; /* NULL where there is none */

    uint32_t jobs;
    GArray *choices; /* NULL for the default */
    struct order order;
    bool has_sort; /* the user has named the order's metric */
    bool allows_drift;
    bool has_limit;
    size_t limit;
    void *feature_settings[MAX_FEATURES];
    struct disclosure disclosure;
};

/* Takes over the catalog. */
struct analysis *analysis_new(struct catalog *catalog);
void analysis_free(struct analysis *analysis);

static inline struct inputs analysis_inputs(const struct analysis *analysis)
{
    return (struct inputs){analysis->catalog, analysis->scripts};
}

static inline void *analysis_settings_of(const struct analysis *analysis,
                                         const struct feature *feature)
{
    return analysis->feature_settings[feature_index(feature)];
}

/* On failure, these two change nothing. */
bool analysis_set_filter(struct analysis *analysis, enum filter_kind kind, const char *text,
                         GError **error);
bool analysis_set_comparison(struct analysis *analysis, enum comparison comparison, GError **error);
