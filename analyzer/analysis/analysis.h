/* What reports work from: the experiments, the settings in force, and whatever has been loaded. */
#pragma once

#include "analyzer/analysis/disclosure.h"
#include "analyzer/analysis/filters.h"
#include "analyzer/metrics/measure.h"
#include "analyzer/output/printer.h"
#include "analyzer/output/protection.h"

struct analysis;

/* Collects what a report needs of single samples, which the tree does not hold. */
struct gatherer {
    void *(*begin)(struct analysis *analysis);
    sample_observer *observe;
    void (*discard)(void *state);
};

struct analysis {
    struct catalog *catalog;
    GArray *metrics;
    struct printer printer;
    GArray *scripts; /* a struct stat of each that this run reads */

    enum view_mode view_mode;
    enum name_style names;
    struct skid_policy policy;
    char *filters[FILTER_KINDS]; /* NULL where there is none */
    uint32_t jobs;
    GArray *choices; /* NULL for the default */
    struct order order;
    bool allows_drift;
    bool has_limit;
    size_t limit;
    void *feature_settings[MAX_FEATURES];
    struct disclosure disclosure;

    struct profile *basis; /* what the filters are judged against */
    struct profile *profile;
    GPtrArray *run_profiles; /* of each experiment alone, or NULL */
    struct view *views[VIEW_MODES];
    GPtrArray *expected; /* gatherers that the next reports will ask for */
    GArray *gathered;    /* what has been collected for them, along with `profile` */
    GHashTable *warnings_shown;
    bool has_told_of_estimates;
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

/* Loaded on first use. */
const struct profile *analysis_profile(struct analysis *analysis);
const struct view *analysis_view(struct analysis *analysis, bool needs_lines);

/* Of that experiment alone, with the same sites, so that the same views serve it. */
const struct profile *analysis_profile_of(struct analysis *analysis, guint experiment);

/* Narrows `selection` by the filters in force. */
void analysis_select(struct analysis *analysis, struct selection *selection);

/* Loads the samples anew, and shows each selected one to `observe`: by stream, in the order
 * recorded. Their nodes are those of the profile that this returns. Earlier views are void. */
const struct profile *analysis_observe(struct analysis *analysis, sample_observer *observe,
                                       void *context);

/* The state in which the gatherer has collected the selected samples, as by analysis_observe. The
 * caller discards it. One reading serves all that are expected. */
void *analysis_gather(struct analysis *analysis, const struct gatherer *gatherer);

/* Drops whatever is loaded, after a change to a setting that loading depends on. */
void analysis_unload(struct analysis *analysis);
void analysis_drop_views(struct analysis *analysis);

/* On failure, these two change nothing. */
bool analysis_set_filter(struct analysis *analysis, enum filter_kind kind, const char *text,
                         GError **error);
bool analysis_set_comparison(struct analysis *analysis, enum comparison comparison, GError **error);

bool analysis_prints_text(const struct analysis *analysis);

/* The user's limit; failing that `for_text` in text, and none otherwise. 0 is none. */
size_t analysis_limit(const struct analysis *analysis, size_t for_text);

/* "WHAT sorted by exclusive cpu". The caller frees it. */
char *analysis_title(const struct analysis *analysis, const char *what);

/* Prints it, up to its limit, after any warnings that have not been shown yet. */
void analysis_print_table(struct analysis *analysis, struct report_table *table);
void analysis_print_facts(struct analysis *analysis, const struct report_facts *facts);

/* Each of these says on standard error what has not been shown yet. */
void analysis_warn(struct analysis *analysis, const char *warning);
void analysis_warn_of_all(struct analysis *analysis, const GPtrArray *warnings);

/* The warnings that hold, with one that says what the filters leave out. */
GPtrArray *analysis_warnings(struct analysis *analysis);
