#include "analyzer/analysis/filters.h"

#include "analyzer/load/ranks.h"
#include "analyzer/symbols/name_tidying.h"
#include "analyzer/view/labels.h"

#include <math.h>

const char *const filter_names[FILTER_KINDS] = {"process_select", "thread_select", "time",
                                                "phase_select",   "focus",         "ignore"};

bool filter_is_lifted(enum filter_kind kind, const char *text)
{
    return !*text || (kind < FILTER_FOCUS && g_ascii_strcasecmp(text, "all") == 0);
}

/* Whether `text` is "N" or "N-M", and takes in `number`. */
static bool covers(const char *text, uint64_t number)
{
    g_auto(GStrv) ends = g_strsplit(text, "-", 2);
    guint64 low, high;
    return ends[0] && g_ascii_string_to_unsigned(ends[0], 10, 0, number, &low, NULL) &&
           g_ascii_string_to_unsigned(ends[ends[1] != NULL], 10, number, UINT64_MAX, &high, NULL);
}

static bool covers_labelled(const char *text, const char *label, uint64_t number)
{
    return g_ascii_strncasecmp(text, label, strlen(label)) == 0 &&
           covers(text + strlen(label), number);
}

static bool names_process(const char *item, const struct process *process)
{
    const struct stream_index *stream = process_last_stream(process);
    g_autofree char *name = stream_program_name(stream);
    return covers(item, process->index + 1) || covers_labelled(item, "pid:", stream->pid) ||
           (process_rank(process) != NO_RANK &&
            covers_labelled(item, "rank:", process_rank(process))) ||
           strcmp(item, name) == 0;
}

static bool select_processes(const char *item, const struct catalog *catalog,
                             struct selection *selection)
{
    const GPtrArray *processes = catalog->processes;
    bool is_found = false;
    selection->processes =
        selection->processes ? selection->processes : g_new0(bool, processes->len + 1);
    for (guint i = 0; i < processes->len; i++)
        if (names_process(item, processes->pdata[i]))
            is_found = selection->processes[i] = true;
    return is_found;
}

static bool select_threads(const char *item, const struct profile *profile,
                           struct selection *selection)
{
    g_autoptr(GPtrArray) threads = profile_threads(profile);
    bool is_found = false;
    selection->threads = selection->threads ? selection->threads : thread_set_new();
    for (guint i = 0; i < threads->len; i++) {
        const struct thread_totals *thread = threads->pdata[i];
        g_autofree char *process = g_strdup_printf("%u:", thread->process->index + 1);
        if (covers(item, thread->number) || covers_labelled(item, process, thread->number) ||
            covers_labelled(item, "tid:", thread->tid) || strcmp(item, thread->name) == 0) {
            g_hash_table_add(selection->threads, g_memdup2(thread, sizeof *thread));
            is_found = true;
        }
    }
    return is_found;
}

bool filter_processes(const char *text, const struct catalog *catalog, struct selection *selection,
                      GError **error)
{
    g_auto(GStrv) items = g_strsplit(text, ",", 0);
    const char *label = ""; /* in rank:0,4-7 the numbers are all ranks */
    for (char **item = items; *item; item++) {
        const bool is_bare = g_ascii_isdigit(*g_strstrip(*item));
        g_autofree char *whole = g_strconcat(is_bare ? label : "", *item, NULL);
        label = g_ascii_strncasecmp(whole, "rank:", strlen("rank:")) ? "" : "rank:";
        if (!select_processes(whole, catalog, selection))
            return fail(error, FAILURE_USAGE,
                        "there is no process '%s'; give numbers or names that -processes shows, "
                        "such as 1,3-5, or pid:N, or rank:N-M",
                        whole);
    }
    return true;
}

static bool filter_threads(const char *text, const struct profile *profile,
                           struct selection *selection, GError **error)
{
    g_auto(GStrv) items = g_strsplit(text, ",", 0);
    for (char **item = items; *item; item++)
        if (!select_threads(g_strstrip(*item), profile, selection))
            return fail(error, FAILURE_USAGE,
                        "there is no thread '%s'; give numbers or names that -threads shows, such "
                        "as 1,3-5, or PROCESS:THREAD, or tid:N",
                        *item);
    return true;
}

/* Seconds, or "ms"; an empty text leaves *time alone. */
static bool read_time(const char *text, uint64_t *time)
{
    char *unit;
    const double number = g_ascii_strtod(text, &unit);
    const double scale = g_ascii_strcasecmp(unit, "ms") == 0 ? 1e6 : 1e9;
    if (*text && (unit == text || !(number >= 0 && number < 1e9) ||
                  (*unit && scale == 1e9 && g_ascii_strcasecmp(unit, "s") != 0)))
        return false;
    *time = *text ? (uint64_t)llround(number * scale) : *time;
    return true;
}

static bool select_span(const char *text, struct selection *selection, GError **error)
{
    g_auto(GStrv) ends = g_strsplit(text, "-", 2);
    selection->has_span = true;
    selection->until = UINT64_MAX;
    return (ends[1] && read_time(g_strstrip(ends[0]), &selection->from) &&
            read_time(g_strstrip(ends[1]), &selection->until) &&
            selection->from < selection->until) ||
           fail(error, FAILURE_USAGE,
                "-time takes a start and a later end, in seconds since the program began, such as "
                "1.5-3 or 2-; not '%s'",
                text);
}

static bool select_phase(const char *label, const struct profile *profile,
                         struct selection *selection, GError **error)
{
    const bool is_none = strcmp(label, NO_PHASE_NAME) == 0;
    selection->phase = g_strdup(is_none ? "" : label);
    return is_none || g_hash_table_contains(profile->phases, label) ||
           fail(error, FAILURE_USAGE, "no sample is in a phase '%s'; -phases lists those there are",
                label);
}

static bool matches_name(const GRegex *regex, const struct function *function)
{
    if (g_regex_match(regex, function->name, 0, NULL) ||
        g_regex_match(regex, function->brief_name, 0, NULL))
        return true;
    g_autofree char *tidy = name_tidied(function->name);
    return g_regex_match(regex, tidy, 0, NULL);
}

static bool has_label(const struct function *function, const char *text)
{
    return strcmp(function->label, text) == 0 || strcmp(function->brief_name, text) == 0;
}

/* Returns whether any passes. */
static bool mark_named(const struct view *view, bool (*test)(const struct function *, const char *),
                       const char *text, bool *matches)
{
    bool is_found = false;
    for (guint i = 0; i < view->functions->len; i++)
        is_found |= matches[i] = i != SITE_TOTAL && test(view->functions->pdata[i], text);
    return is_found;
}

/* A name that is copied from a report is seldom an expression that matches it, or one at all. */
static bool mark_functions(enum filter_kind kind, const char *pattern, const struct view *view,
                           bool *matches, GError **error)
{
    const bool is_a_label = mark_named(view, has_label, pattern, matches) ||
                            mark_named(view, function_is_shown_as, pattern, matches);
    g_autoptr(GError) problem = NULL;
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, &problem);
    /* Nobody means these as an expression, which would match other functions too. */
    if (is_a_label && (!regex || strstr(pattern, "...") || strstr(pattern, "{lambda#")))
        return true;
    if (!regex)
        return fail(error, FAILURE_USAGE,
                    "-%s takes a regular expression; put \\ before a literal ( [ + or *: %s",
                    filter_names[kind], problem->message);
    for (guint i = 0; i < view->functions->len; i++)
        matches[i] |= i != SITE_TOTAL && matches_name(regex, view->functions->pdata[i]);
    return true;
}

static bool mark_sites(enum filter_kind kind, const char *pattern, const struct catalog *catalog,
                       const struct view *view, struct selection *selection, GError **error)
{
    g_autofree bool *matches = g_new(bool, view->functions->len);
    if (!mark_functions(kind, pattern, view, matches, error))
        return false;
    const bool is_found = memchr(matches, true, view->functions->len);
    selection->has_focus |= kind == FILTER_FOCUS;
    selection->filters_stacks = true;
    selection_prepare_marks(selection, view->site_count);
    for (guint i = 0; i < view->frames->len; i++)
        if (matches[view_frame(view, i)->function->number])
            selection->marks[view_frame(view, i)->site->number] |=
                kind == FILTER_FOCUS ? MARK_FOCUS : MARK_IGNORE;
    const struct experiment *first = catalog->experiments->pdata[0];
    if (!is_found && error) /* as it is set, and not at each use */
        say(json_object_get(first->manifest.details, "comm")
                ? "warning: no function matches -%s '%s', so only the objects of -comm can"
                : "warning: no sampled function matches -%s '%s'",
            filter_names[kind], pattern);
    return true;
}

bool filter_apply(enum filter_kind kind, const char *text, const struct profile *basis,
                  enum view_mode mode, struct selection *selection, GError **error)
{
    const struct catalog *catalog = basis->catalog;
    if (kind == FILTER_THREAD)
        return filter_threads(text, basis, selection, error);
    if (kind == FILTER_TIME)
        return require_times(catalog->experiments, "-time", error) &&
               require_single_samples(catalog->experiments, "-time", "the samples' times", error) &&
               select_span(text, selection, error);
    if (kind == FILTER_PHASE)
        return select_phase(text, basis, selection, error);
    struct view *view = view_new(&basis->sites, (struct view_options){.mode = mode});
    const bool is_valid = mark_sites(kind, text, catalog, view, selection, error);
    view_free(view);
    return is_valid;
}
