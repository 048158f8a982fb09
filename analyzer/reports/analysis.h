/* What reports work from: the experiments, the settings in force, and whatever has been loaded. */
#pragma once

#include "analyzer/metrics/measure.h"
#include "analyzer/output/printer.h"

struct analysis {
    struct catalog *catalog;
    GArray *metrics;
    struct printer printer;

    enum view_mode view_mode;
    struct skid_policy policy;
    uint32_t jobs;
    GArray *choices; /* NULL for the default */
    struct order order;
    bool has_limit;
    size_t limit;

    struct profile *profile;
    struct view *views[VIEW_MODES];
    GHashTable *warnings_shown;
};

/* Takes over the catalog. */
struct analysis *analysis_new(struct catalog *catalog);
void analysis_free(struct analysis *analysis);

/* Loaded on first use. */
const struct profile *analysis_profile(struct analysis *analysis);
const struct view *analysis_view(struct analysis *analysis, bool needs_lines);

/* These drop the loaded samples if they would now be read differently. */
void analysis_set_view_mode(struct analysis *analysis, enum view_mode mode);
void analysis_set_policy(struct analysis *analysis, struct skid_policy policy);

bool analysis_prints_text(const struct analysis *analysis);

/* The user's limit; failing that `for_text` in text, and none otherwise. 0 is none. */
size_t analysis_limit(const struct analysis *analysis, size_t for_text);

/* "WHAT sorted by exclusive cpu". The caller frees it. */
char *analysis_title(const struct analysis *analysis, const char *what);

/* Prints it, after any warnings that have not been shown yet. */
void analysis_print_table(struct analysis *analysis, const struct report_table *table);
void analysis_print_facts(struct analysis *analysis, const struct report_facts *facts);

/* The functions that `name` means: those of exactly that name, else the one name that contains it.
 * NULL, with the choices or a suggestion, if there is none or it is ambiguous. */
GPtrArray *analysis_find_functions(const struct view *view, const char *name, GError **error);
