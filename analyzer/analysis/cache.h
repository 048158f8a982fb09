/* What has been loaded for an analysis, each part on first use. A report's pointers into it hold
 * until it gathers, so it does that first. */
#pragma once

#include "analyzer/analysis/analysis.h"
#include "analyzer/metrics/bills.h"
#include "analyzer/metrics/measure.h"

struct cache *cache_new(void);
void cache_free(struct cache *cache);

/* Each is made with the next. The basis is all the samples, which the filters are judged against.
 */
enum cached { CACHED_VIEW, CACHED_PROFILE, CACHED_BASIS };

/* Drops that part and those before it, after a change to a setting that it depends on. */
void cache_drop(struct cache *cache, enum cached last);

const struct profile *analysis_profile(const struct analysis *analysis);
const struct view *analysis_view(const struct analysis *analysis, bool needs_lines);

/* The same, but with the frames that -viewmode own leaves out. */
const struct view *analysis_whole_view(const struct analysis *analysis, bool needs_lines);

/* They point into the whole view, with lines. */
const struct bills *analysis_bills(const struct analysis *analysis);

/* How the settings would have sites shown. */
struct view_options analysis_view_options(const struct analysis *analysis, bool needs_lines);

/* Of that experiment alone, with the same sites, so that the same view serves it. */
const struct profile *analysis_profile_of(const struct analysis *analysis, guint experiment);

/* The set of struct thread_totals by whose numbers the filters go. */
GHashTable *analysis_threads(const struct analysis *analysis);

/* How the settings would have the samples loaded, but for the filters. */
struct load_options analysis_load_options(const struct analysis *analysis);

/* From now on, samples of time are corrected in code without lines too. It may drop the cache. */
void analysis_need_instructions(const struct analysis *analysis);

/* Narrows `selection` by one filter. */
bool analysis_apply_filter(const struct analysis *analysis, enum filter_kind kind, const char *text,
                           struct selection *selection, GError **error);

/* What the filters in force amount to. The caller clears it. */
struct selection analysis_selection(const struct analysis *analysis);

/* The same, with what -viewmode own needs to load samples. */
struct selection analysis_selection_to_load(const struct analysis *analysis);

/* Collects what a report needs of single samples, which the tree does not hold. It sees the
 * selected ones by stream, in the order recorded, and with the nodes of analysis_profile. */
struct gatherer {
    void *(*begin)(const struct analysis *analysis);
    sample_observer *observe;
    void (*discard)(void *state);
};

/* Lets the next reading of the samples serve that gatherer too. NULL withdraws them all. */
void analysis_expect(const struct analysis *analysis, const struct gatherer *gatherer);

/* The state in which it has collected them. The caller discards it. */
void *analysis_gather(const struct analysis *analysis, const struct gatherer *gatherer);

/* Reads the runs' kernel stacks unless that has been done, and warns of damage. */
void analysis_read_kernel_stacks(const struct analysis *analysis);
