#include "analyzer/analysis/warnings.h"

#include "analyzer/analysis/in_step.h"
#include "analyzer/load/ranks.h"
#include "common/host/text.h"
#include "common/store/notes.h"

#include <inttypes.h>
#include <signal.h>

enum { MOST_PROGRAMS_LISTED = 20, MOST_MISSING_LISTED = 3 };

#define NOTABLE_SHARE 0.01
#define NOTABLE_GUESSED_SHARE 0.05
#define NOTABLE_UNSAMPLED_SHARE 0.2
#define NOTABLE_UNSAMPLED_TIME 50000000

struct warnings {
    GPtrArray *list;
    bool is_incomplete;
};

#define WARN_INCOMPLETE(warnings, ...) \
    (texts_add_once((warnings)->list, "incomplete: " __VA_ARGS__), (warnings)->is_incomplete = true)

static void warn_of_notes(struct warnings *warnings, const uint64_t notes[NOTE_KINDS])
{
    for (enum note note = 0; note < NOTE_KINDS; note++) {
        g_autofree char *text = notes[note] ? note_text(note, (int)(notes[note] - 1)) : NULL;
        if (text && (note == NOTE_CANNOT_WRITE || note == NOTE_NO_STREAM))
            WARN_INCOMPLETE(warnings, "%s", text);
        else if (text)
            texts_add_once(warnings->list, "%s", text);
    }
}

static void warn_of_each(struct warnings *warnings, char *const texts[])
{
    for (size_t i = 0; texts && texts[i]; i++)
        texts_add_once(warnings->list, "%s", texts[i]);
}

static void warn_of_ranks(struct warnings *warnings, const struct catalog *catalog)
{
    const struct absent_ranks absent = ranks_absent(catalog);
    if (absent.count)
        WARN_INCOMPLETE(warnings,
                        "nothing is here of %" PRIu64 " of the %" PRIu64
                        " ranks, such as rank %u, so figures across ranks leave them out; if they "
                        "went into other experiments, name those too",
                        absent.count, absent.expected, absent.first);
}

static void warn_of_experiment(struct warnings *warnings, const struct experiment *experiment)
{
    for (guint i = 0; i < experiment->parts->len; i++)
        warn_of_each(warnings, ((const struct manifest *)experiment->parts->pdata[i])->warnings);
    for (guint i = 0; i < experiment->unreadable->len; i++)
        WARN_INCOMPLETE(warnings, "%s", (const char *)experiment->unreadable->pdata[i]);
    for (guint i = 0; i < experiment->runs->len; i++) {
        const struct run *run = experiment->runs->pdata[i];
        warn_of_each(warnings, run->rank.warnings);
        if (!run->has_summary)
            WARN_INCOMPLETE(
                warnings,
                "collect is still running or was killed, so the kernel's totals are missing; "
                "'analyzer -archive' saves the files that reports need");
        else if (run->summary.fatal_signal == SIGKILL)
            WARN_INCOMPLETE(warnings, "the program was killed by SIGKILL; %s",
                            run->manifest->is_exact
                                ? "the counts of its last stretch may be missing"
                                : "its samples up to then are here");
        warn_of_notes(warnings, run->summary.notes);
    }
}

bool process_is_complete(const struct process *process)
{
    if (process_is_waited_for(process))
        return process->run->summary.fatal_signal != SIGKILL;
    return process_last_stream(process)->has_ended ||
           (process->fatal_signal && process->fatal_signal != SIGKILL);
}

static void warn_of_processes(struct warnings *warnings, const struct catalog *catalog)
{
    unsigned unended = 0, cut_short = 0;
    for (guint i = 0; i < catalog->processes->len; i++)
        unended += !process_is_waited_for(catalog->processes->pdata[i]) &&
                   !process_is_complete(catalog->processes->pdata[i]);
    g_autoptr(GHashTable) programs = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < catalog->images->len; i++) {
        const struct stream_index *stream =
            ((const struct image *)catalog->images->pdata[i])->stream;
        cut_short += stream->is_cut_short;
        warn_of_notes(warnings, stream->notes);
        for (guint j = 0; j < stream->unprofiled->len; j++) {
            const struct remark *program = &g_array_index(stream->unprofiled, struct remark, j);
            if (g_hash_table_add(programs, program->text) &&
                g_hash_table_size(programs) <= MOST_PROGRAMS_LISTED)
                texts_add_once(warnings->list, "%s ran without being profiled: %s", program->text,
                               obstacle_text(program->number));
        }
    }
    if (g_hash_table_size(programs) > MOST_PROGRAMS_LISTED)
        texts_add_once(warnings->list,
                       "%u programs in all ran without being profiled; -processes lists them",
                       g_hash_table_size(programs));
    if (unended)
        WARN_INCOMPLETE(
            warnings,
            "%u of the processes had not ended, or were killed; their samples so far are here",
            unended);
    if (cut_short)
        WARN_INCOMPLETE(warnings, "%u of the streams are truncated; copy the experiment again",
                        cut_short);
}

uint64_t lost_samples_of(const struct profile *profile)
{
    uint64_t lost = profile->quality.lost_records;
    for (guint i = 0; i < profile->catalog->experiments->len; i++) {
        const struct experiment *experiment = profile->catalog->experiments->pdata[i];
        for (guint j = 0; j < experiment->runs->len; j++)
            lost += ((const struct run *)experiment->runs->pdata[j])->summary.lost_samples;
    }
    return lost;
}

static void warn_of_unsampled_time(struct warnings *warnings, const struct profile *profile)
{
    const uint32_t user = profile->catalog->column_of[MEANS_USER_TIME],
                   system = profile->catalog->column_of[MEANS_SYSTEM_TIME];
    for (uint32_t node = profile->tree->links[TREE_ROOT].child; node && user && system;
         node = profile->tree->links[node].sibling) {
        const uint64_t *weights = tree_weights(profile->tree, node);
        const double time = (double)(weights[user] + weights[system]);
        const double share =
            time / (double)(profile->total.value[user] + profile->total.value[system] + 1);
        if (tree_node(profile->tree, node).site == SITE_UNSAMPLED &&
            time > NOTABLE_UNSAMPLED_TIME && share > NOTABLE_UNSAMPLED_SHARE)
            texts_add_once(
                warnings->list,
                "%.0f%% of the CPU time is <Unsampled>: it was spent starting and ending "
                "processes and threads, which profiling makes slower, or where sampling could not "
                "reach",
                100 * share);
    }
}

/* Only collect knows the kernel's totals, from which to make up for a loss. */
static bool has_perf_data(const struct catalog *catalog)
{
    for (guint i = 0; i < catalog->processes->len; i++)
        if (manifest_is_perfs(
                ((const struct process *)catalog->processes->pdata[i])->run->manifest))
            return true;
    return false;
}

/* A column of zeros must not pass for a measurement. */
static void warn_of_silent_counters(struct warnings *warnings, const struct profile *profile)
{
    const struct catalog *catalog = profile->catalog;
    for (guint i = 0; i < catalog->processes->len && !profile->quality.unselected_samples; i++) {
        const struct process *process = catalog->processes->pdata[i];
        const struct manifest *manifest = process->run->manifest;
        for (uint32_t j = 0; j < manifest->metric_count; j++) {
            const char *name = manifest->metrics[j].name;
            if (manifest->metrics[j].is_hardware &&
                !profile->quality.samples
                     .value[process->first_column + catalog_column(catalog, name)])
                texts_add_once(warnings->list, "%s " SILENT_COUNTER_TEXT, name);
        }
    }
}

static void warn_of_samples(struct warnings *warnings, const struct profile *profile)
{
    const struct quality *quality = &profile->quality;
    const double samples = (double)quality_samples(quality);
    if (quality->damaged_blocks)
        WARN_INCOMPLETE(warnings, "damaged blocks were skipped (%" PRIu64 "); the rest was read",
                        quality->damaged_blocks);
    if (lost_samples_of(profile))
        texts_add_once(
            warnings->list, "%" PRIu64 " samples were lost; %s", lost_samples_of(profile),
            has_perf_data(profile->catalog) ? "totals are too low by what they stood for"
                                            : "what they stood for is under <Unsampled>");
    if (quality->throttles)
        texts_add_once(warnings->list,
                       "the kernel throttled sampling %" PRIu64
                       " times, so counts are too low; give a longer period",
                       quality->throttles);
    for (uint32_t i = 0; i < profile->catalog->width; i++) {
        const uint64_t estimated = quality->scaled.value[i] - quality->counted.value[i];
        const char *name = profile->catalog->columns[i].name;
        const bool is_watch = profile->catalog->columns[i].meaning == MEANS_WATCHED_ACCESSES;
        if (quality->scaled.value[i])
            texts_add_once(warnings->list,
                           "%s was %s: %.0f%% of its total is estimated by scaling%s", name,
                           is_watch ? "watched in turns" : "multiplexed",
                           100.0 * (double)estimated / (double)MAX(profile->total.value[i], 1),
                           is_watch ? "" : "; count fewer events at once");
    }
    if ((double)quality->walks[WALK_FAILED] > NOTABLE_SHARE * samples)
        texts_add_once(warnings->list,
                       "%.1f%% of the stacks could not be walked to their start, and hang under "
                       "<Stack-unwind-failed>; "
                       "inclusive metrics of outer functions are too low",
                       100 * (double)quality->walks[WALK_FAILED] / samples);
    if ((double)quality->walks[WALK_GUESSED] > NOTABLE_GUESSED_SHARE * samples)
        texts_add_once(
            warnings->list,
            "%.0f%% of the stacks are partly guessed, in code without unwind tables, past the "
            "end of a copied stack, or where a precise event's registers came late; callers may be "
            "missing, and inclusive metrics too low",
            100 * (double)quality->walks[WALK_GUESSED] / samples);
    if ((double)quality->uncertain_callers > NOTABLE_GUESSED_SHARE * samples)
        texts_add_once(
            warnings->list,
            "in %.0f%% of the samples the thread had left the event's function before its stack "
            "was taken, so they hang under <Uncertain-caller>; their lines are right, but the "
            "inclusive metrics of their callers are not",
            100 * (double)quality->uncertain_callers / samples);
    if (quality->walks[WALK_TRUNCATED])
        texts_add_once(warnings->list,
                       "%" PRIu64
                       " stacks were too deep to keep whole, or go on in memory that was not "
                       "copied, and hang under <Truncated-stack>",
                       quality->walks[WALK_TRUNCATED]);
    const double system_time = (double)(quality->with_kernel + quality->without_kernel);
    if ((double)quality->without_kernel > system_time / 10)
        texts_add_once(warnings->list,
                       "%.0f%% of the sampled system time has no kernel functions, as its stacks "
                       "are rare, deep or a script's; -viewmode machine adds those of Python and "
                       "JavaScript, and collect --outside records all",
                       100 * (double)quality->without_kernel / system_time);
    warn_of_unsampled_time(warnings, profile);
}

/* A recording from another machine lacks all its files, and each would push the report further
 * down. */
static void warn_of_objects(struct warnings *warnings, const struct catalog *catalog)
{
    unsigned missing = 0;
    for (guint i = 0; i < catalog->objects->len; i++) {
        const struct load_object *object = catalog->objects->pdata[i];
        g_autofree char *problem = load_object_problem(object);
        if (problem && (!load_object_is_missing(object) || ++missing <= MOST_MISSING_LISTED))
            texts_add_once(warnings->list, "%s", problem);
    }
    if (missing > MOST_MISSING_LISTED)
        texts_add_once(
            warnings->list,
            "%u files in all are missing; their samples are under their names in -objects",
            missing);
}

static void warn_of_unlike_sides(struct warnings *warnings, const struct catalog *catalog)
{
    uint32_t anywhere = 0;
    for (uint32_t side = 0; side < catalog->sides.count; side++)
        anywhere |= catalog_recorded_columns(catalog, side);
    for (uint32_t side = 0; side < catalog->sides.count; side++) {
        g_autoptr(GString) names = g_string_new(NULL);
        for (uint32_t lacking = anywhere & ~catalog_recorded_columns(catalog, side); lacking;
             lacking &= lacking - 1)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "",
                                   catalog->columns[__builtin_ctz(lacking)].name);
        g_autofree char *name = catalog_side_name(catalog, side);
        if (names->len)
            texts_add_once(
                warnings->list,
                "%s did not record %s, so its zeros there mean nothing; to compare those, record "
                "with the same options",
                name, names->str);
    }
}

static struct warnings gather(const struct profile *profile)
{
    const struct catalog *catalog = profile->catalog;
    struct warnings warnings = {g_ptr_array_new_with_free_func(g_free), false};
    for (guint i = 0; i < catalog->experiments->len; i++)
        warn_of_experiment(&warnings, catalog->experiments->pdata[i]);
    warn_of_unlike_sides(&warnings, catalog);
    warn_of_ranks(&warnings, catalog);
    warn_of_processes(&warnings, catalog);
    warn_of_samples(&warnings, profile);
    warn_of_silent_counters(&warnings, profile);
    g_autofree char *in_step = in_step_warning(profile);
    if (in_step)
        texts_add_once(warnings.list, "%s", in_step);
    warn_of_objects(&warnings, catalog);
    return warnings;
}

GPtrArray *warnings_of(const struct profile *profile)
{
    return gather(profile).list;
}

bool profile_is_complete(const struct profile *profile)
{
    const struct warnings warnings = gather(profile);
    g_ptr_array_unref(warnings.list);
    return !warnings.is_incomplete;
}
