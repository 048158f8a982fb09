/* Shows Python's frames in place of the interpreter's, in true order with native code. The expert
 * view keeps the interpreter's too.
 *
 * It runs after the other rules, so an OpenMP worker's stack begins with that of the thread which
 * started the region. Anchors count only the interpreter's frames, and those rules keep these. */
#include "analyzer/features/python/python_waits.h"
#include "analyzer/metrics/metric.h"
#include "common/format/python_format.h"

enum { TIME_KIND_INTERPRETER, TIME_KIND_NATIVE, TIME_KIND_CONTENDED };

struct weaver {
    struct python_sites sites;
    /* Of the sample in hand. */
    struct rewriting *rewriting;
    uint32_t machine_count, machine[MAX_SHOWN_DEPTH];
    uint8_t roles[MAX_SHOWN_DEPTH];
    struct progress {
        uint32_t next_word;
        uint32_t python_end; /* in the new sites: just after the last frame of Python's */
        bool is_in_start_up; /* only the C library has been shown */
        bool is_native;      /* something has been called since that frame, other than that */
        bool is_unclear;     /* or perhaps not */
        bool has_gap;        /* the next machine frame's caller is not known */
    } progress;
};

static void *begin(void)
{
    struct weaver *weaver = g_new(struct weaver, 1);
    python_sites_init(&weaver->sites);
    return weaver;
}

static void end(void *state)
{
    python_sites_clear(&((struct weaver *)state)->sites);
    g_free(state);
}

static void show(struct weaver *weaver, uint32_t site)
{
    struct rewriting *rewriting = weaver->rewriting;
    if (rewriting->count < MAX_SHOWN_DEPTH)
        rewriting->sites[rewriting->count++] = site;
}

static void show_python(struct weaver *weaver, uint32_t site)
{
    show(weaver, site);
    weaver->progress = (struct progress){.next_word = weaver->progress.next_word,
                                         .python_end = weaver->rewriting->count};
}

static uint32_t marker(struct weaver *weaver, enum python_marker which)
{
    return python_marker_site(&weaver->sites, weaver->rewriting, which);
}

/* Shows the runs whose anchors are at most that. Returns whether there was one. */
static bool show_runs(struct weaver *weaver, uint32_t ordinal)
{
    const struct description *said = &weaver->rewriting->said;
    uint32_t *next = &weaver->progress.next_word;
    const uint32_t first = *next;
    for (; *next < said->word_count; ++*next) {
        const uint64_t word = said->words[*next];
        if (!python_word_is_anchor(word))
            show_python(weaver, python_frame_site(&weaver->sites, weaver->rewriting, word));
        else if (python_word_ordinal(word) > ordinal)
            break;
    }
    if (*next == said->word_count && *next > first && said->state & PYTHON_LACKS_INNER)
        show_python(weaver, marker(weaver, MARKER_UNKNOWN));
    return *next > first;
}

static void show_machine(struct weaver *weaver, uint32_t index)
{
    struct progress *progress = &weaver->progress;
    const enum code_role role = weaver->roles[index];
    const bool is_plumbing = role == CODE_C_LIBRARY || role == CODE_THREAD_WAIT;
    if (progress->has_gap && !is_plumbing)
        show(weaver, SITE_UNCERTAIN_CALLER);
    if (waits_for_gil(weaver->roles, index)) {
        show(weaver, marker(weaver, MARKER_GIL_WAIT));
        weaver->rewriting->time_kinds |= 1U << TIME_KIND_CONTENDED;
    }
    show(weaver, weaver->machine[index]);
    if (!is_plumbing) /* generated code after a gap may be Python's own */
        progress->is_unclear = role == CODE_GENERATED && !progress->is_native;
    progress->has_gap = false;
    progress->is_in_start_up &= is_plumbing;
    progress->is_native |= !is_plumbing;
}

static void pass_interpreter(struct weaver *weaver, uint32_t index, uint32_t ordinal)
{
    struct rewriting *rewriting = weaver->rewriting;
    struct progress *progress = &weaver->progress;
    const bool is_expert = rewriting->mode == VIEW_EXPERT;
    if (is_expert)
        show(weaver, weaver->machine[index]);
    else if (progress->is_in_start_up)
        rewriting->count = 0;
    show_runs(weaver, ordinal);
    /* The first frame is only _start, which every program has. */
    if (!progress->python_end && progress->next_word == rewriting->said.word_count && !is_expert &&
        (index || weaver->machine_count == 1))
        show_python(weaver,
                    marker(weaver, rewriting->said.state & PYTHON_LACKS_INNER ? MARKER_UNKNOWN
                                                                              : MARKER_SYSTEM));
    if (weaver->roles[index] == CODE_COLLECTOR &&
        (!index || weaver->roles[index - 1] != CODE_COLLECTOR))
        show_python(weaver, marker(weaver, MARKER_COLLECTION));
}

/* Python's own compiler makes code that an evaluator calls, and -X perf code that calls one. */
static bool is_interpreters_own(const struct weaver *weaver, uint32_t index, uint32_t ordinal)
{
    const struct description *said = &weaver->rewriting->said;
    const uint32_t next = weaver->progress.next_word;
    const bool calls_evaluator =
        index + 1 < weaver->machine_count && weaver->roles[index + 1] == CODE_INTERPRETER &&
        next < said->word_count && said->words[next] == python_anchor_word(ordinal + 1);
    const bool follows_evaluator = weaver->progress.python_end && !weaver->progress.is_native &&
                                   weaver->rewriting->status != WALK_FAILED;
    return weaver->roles[index] >= CODE_INTERPRETER ||
           (weaver->roles[index] == CODE_GENERATED && (follows_evaluator || calls_evaluator));
}

/* Returns how many of the interpreter's frames an earlier rule has dropped, which it does from the
 * outer end. */
static uint32_t take_machine_sites(struct weaver *weaver)
{
    struct rewriting *rewriting = weaver->rewriting;
    uint64_t present = 0;
    for (uint32_t i = 0; i < rewriting->count; i++) {
        weaver->machine[i] = rewriting->sites[i];
        weaver->roles[i] = (uint8_t)python_site_role(&weaver->sites, rewriting, weaver->machine[i]);
        present += weaver->roles[i] >= CODE_EMBEDDER;
    }
    weaver->machine_count = rewriting->count;
    rewriting->count = 0;
    return rewriting->sample->language == SEVERAL_LANGUAGES
               ? (uint32_t)MIN(excess(rewriting->said.state >> PYTHON_FLAG_BITS, present),
                               MAX_SHOWN_DEPTH)
               : 0;
}

static void weave(struct weaver *weaver)
{
    struct rewriting *rewriting = weaver->rewriting;
    struct progress *progress = &weaver->progress;
    *progress = (struct progress){.is_in_start_up = true};
    uint32_t ordinal = take_machine_sites(weaver);
    progress->has_gap = show_runs(weaver, ordinal) && rewriting->status != WALK_WHOLE;
    for (uint32_t i = 0; i < weaver->machine_count; i++) {
        ordinal += weaver->roles[i] >= CODE_EMBEDDER;
        if (weaver->machine[i] == SITE_GUESSED_CALLER && rewriting->said.word_count &&
            rewriting->mode == VIEW_USER) {
            rewriting->count = progress->python_end;
            progress->has_gap = true;
        } else if (is_interpreters_own(weaver, i, ordinal)) {
            pass_interpreter(weaver, i, ordinal);
        } else {
            show_machine(weaver, i);
            show_runs(weaver, ordinal);
        }
    }
    show_runs(weaver, UINT32_MAX);
    if (!rewriting->count) /* nothing may be charged to <Total> itself */
        show_python(weaver, marker(weaver, MARKER_SYSTEM));
}

static bool is_user_time(const struct rewriting *rewriting)
{
    const struct image *image = rewriting->image;
    return image->process->catalog->columns[image->column_of[rewriting->sample->metric]].meaning ==
           MEANS_USER_TIME;
}

static void rewrite(void *state, struct rewriting *rewriting)
{
    struct weaver *weaver = state;
    if (rewriting->count && rewriting->sites[0] == SITE_OVERHEAD) /* as an earlier rule has found */
        return;
    if (!rewriting->is_blocked && python_image_of(rewriting->image)->describes_only_blocked)
        return;
    weaver->rewriting = rewriting;
    weave(weaver);
    if (rewriting->is_blocked)
        rewriting->purpose = python_wait_purpose(
            &weaver->sites, rewriting,
            (struct machine_stack){weaver->machine, weaver->roles, weaver->machine_count});
    if (rewriting->said.state & PYTHON_LACKS_OUTER)
        rewriting->status = WALK_TRUNCATED;
    else if (rewriting->said.word_count) /* Python's frames are whole, if not the machine's */
        rewriting->status = MIN(rewriting->status, WALK_GUESSED);
    if (is_user_time(rewriting) && !weaver->progress.is_unclear)
        rewriting->time_kinds |=
            1U << (weaver->progress.is_native ? TIME_KIND_NATIVE : TIME_KIND_INTERPRETER);
    if (rewriting->said.state & PYTHON_GIL_AWAITED)
        rewriting->time_kinds |= 1U << TIME_KIND_CONTENDED;
}

static const struct language_rule rule = {
    .language = LANGUAGE_PYTHON,
    .time_kinds = {INTERPRETER_TIME_NAME, NATIVE_TIME_NAME, GIL_CONTENDED_NAME},
    .divides_cpu_time = python_describes_running_threads,
    .begin = begin,
    .rewrite = rewrite,
    .end = end};

static const struct metric_traits metrics[] = {
    {INTERPRETER_TIME_NAME, .is_shown_by_line = true},
    {NATIVE_TIME_NAME, .is_shown_by_line = true},
    {.name = GIL_CONTENDED_NAME},
    {0},
};

/* They are sampled like the CPU time that they are part of. */
static void describe_metric(const struct catalog *catalog, struct metric *metric)
{
    (void)catalog;
    metric->is_of_calls = false;
}

const struct feature python_feature = {.metrics = metrics,
                                       .open = python_names_read,
                                       .close = python_names_free,
                                       .rule = &rule,
                                       .describe_metric = describe_metric};
