#include "collector/record/outcome.h"

#include "collector/plan/installation.h"
#include "collector/record/exact.h"
#include "common/host/files.h"
#include "common/host/text.h"
#include "common/store/notes.h"
#include "common/store/stream_index.h"

#include <inttypes.h>
#include <unistd.h>

enum { MOST_PROGRAMS_NAMED = 5 };
enum {
    SHORTEST_WAITING_RUN = 20000000
}; /* nanoseconds; it has something to show without samples */

struct unprofiled {
    uint64_t obstacle;
    uint32_t times;
};

struct review {
    const struct launch *launch;
    uint64_t samples, streams;
    bool has_blocked_stacks;
    uint32_t sampled_metrics; /* a bit for each */
    uint64_t notes[NOTE_KINDS];
    GHashTable *unprofiled; /* struct unprofiled, by path */
};

static void count_sample(struct cursor payload, struct review *review)
{
    review->samples += !(cursor_varint(&payload) & SAMPLE_IS_FURTHER);
    review->sampled_metrics |= 1U << cursor_varint(&payload) % MAX_METRICS;
}

static void count_samples(const struct stream_index *index, struct review *review)
{
    auto_close const int fd = open_regular(index->path, NULL);
    if (review->launch) /* other hosts do not see what was written through a mapping until then */
        fdatasync(fd);
    g_autoptr(GByteArray) buffer = g_byte_array_new();
    for (guint i = 0; i < index->blocks->len; i++) {
        struct cursor records, payload;
        struct block_place place = g_array_index(index->blocks, struct block_place, i);
        place.is_trusted = true; /* checking would take four times as long as counting */
        if (stream_read_block(fd, place, buffer, &records))
            for (uint64_t type = 0; stream_next_record(&records, &type, &payload);)
                if (type == RECORD_SAMPLE)
                    count_sample(payload, review);
    }
}

static void review_stream(const char *path, struct review *review)
{
    g_autoptr(stream_index) index = stream_index_read(path, NULL);
    if (!index)
        return;
    review->streams += index->has_start;
    count_samples(index, review);
    review->has_blocked_stacks |= index->companion_blocks->len > 0;
    for (int note = 0; note < NOTE_KINDS; note++)
        review->notes[note] = MAX(review->notes[note], index->notes[note]);
    for (guint i = 0; i < index->unprofiled->len; i++) {
        const struct remark *program = &g_array_index(index->unprofiled, struct remark, i);
        struct unprofiled *known = g_hash_table_lookup(review->unprofiled, program->text);
        if (!known)
            g_hash_table_insert(review->unprofiled, g_strdup(program->text),
                                known = g_new0(struct unprofiled, 1));
        *known = (struct unprofiled){program->number, known->times + 1};
    }
}

static void warn_of_unprofiled(const struct review *review)
{
    g_autoptr(GList) paths =
        g_list_sort(g_hash_table_get_keys(review->unprofiled), (GCompareFunc)strcmp);
    guint named = 0;
    for (const GList *path = paths; path && named < MOST_PROGRAMS_NAMED;
         path = path->next, named++) {
        const struct unprofiled *program = g_hash_table_lookup(review->unprofiled, path->data);
        g_autofree char *times = program->times > 1 && !review->launch
                                     ? g_strdup_printf(" %u times", program->times)
                                     : g_strdup("");
        launch_warn(review->launch, "%s ran unprofiled%s: %s", (const char *)path->data, times,
                    obstacle_text(program->obstacle));
    }
    if (g_hash_table_size(review->unprofiled) > named)
        launch_warn(review->launch,
                    "%u programs in all ran unprofiled; 'analyzer -overview' lists them",
                    g_hash_table_size(review->unprofiled));
}

static void warn_of_lost(uint64_t lost_samples)
{
    if (lost_samples)
        say("warning: %" PRIu64 " samples were lost", lost_samples);
}

static void warn_of_no_samples(bool began_paused, bool could_see_waits)
{
    say("warning: no samples were taken: the program %s%s",
        began_paused ? "ended before recording began, or did too little after that"
                     : "did too little of what was sampled; run it longer, or shorten the period",
        could_see_waits && !began_paused ? ". If it mostly waits, try -s on -i on" : "");
}

static void warn_of_silent_counters(const struct plan *made, const struct review *review)
{
    for (uint32_t i = 0; i < made->metric_count; i++)
        if (made->metrics[i].is_hardware && !(review->sampled_metrics >> i & 1))
            say("warning: %s " SILENT_COUNTER_TEXT, made->metrics[i].name);
}

static bool lacks_streams(const struct review *review)
{
    return review->notes[NOTE_NO_STREAM] || review->notes[NOTE_CANNOT_WRITE] ||
           review->notes[NOTE_RAW_THREAD];
}

bool outcome_review(const struct live_run *ended, bool has_survivors, struct run_summary *summary)
{
    const struct options *asked = ended->asked;
    const struct launch *joined = ended->launch;
    const struct control *control = ended->control;
    g_autoptr(GHashTable) unprofiled =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    struct review review = {.launch = joined, .unprofiled = unprofiled};
    g_autoptr(GError) error = NULL;
    summary->lost_samples = control->lost_samples;
    for (int note = 0; note < NOTE_KINDS; note++)
        review.notes[note] = summary->notes[note] = control->notes[note];
    /* At once, since a launcher may be about to kill us. A rank adds its count for the last one. */
    if (!run_summary_write(summary, ended->experiment_path, ended->name, &error))
        say("warning: the experiment will be marked incomplete: %s", error->message);
    for (uint32_t number = control->stream_count; number; number--) {
        g_autofree char *path = run_stream_path(ended, number);
        review_stream(path, &review);
    }
    summary->samples = review.samples;
    if (joined)
        run_summary_write(summary, ended->experiment_path, ended->name, NULL);

    const bool began_paused = control->is_paused || control->record_from;
    const bool has_waited =
        review.has_blocked_stacks && !began_paused && summary->elapsed >= SHORTEST_WAITING_RUN;
    warn_of_unprofiled(&review);
    for (enum note note = 0; note < NOTE_KINDS; note++) {
        g_autofree char *text =
            review.notes[note] ? note_text(note, (int)(review.notes[note] - 1)) : NULL;
        if (text)
            launch_warn(joined, "%s", text);
    }
    if (!joined)
        warn_of_lost(summary->lost_samples);
    if (!review.streams)
        launch_warn(
            joined, "NOTHING WAS RECORDED%s: %s", joined ? " of some ranks" : "",
            control->stream_count ? "the program's stream could not be written, or has been removed"
            : exact_is_asked(asked) ? "Valgrind could not start the program"
                                    : "the program ended before the runtime started in it, or its "
                                      "loader ignored LD_PRELOAD");
    else if (!review.samples && !joined && !has_survivors && !g_hash_table_size(unprofiled) &&
             !lacks_streams(&review) && !has_waited &&
             (began_paused || !plan_has_hardware(ended->plan)))
        warn_of_no_samples(began_paused, !asked->outside && !asked->wall_interval &&
                                             !(asked->has_lock_waits && asked->has_io_waits));
    if (review.streams && !joined && !has_survivors && !lacks_streams(&review) &&
        (review.samples || !began_paused))
        warn_of_silent_counters(ended->plan, &review);
    return review.streams;
}

void outcome_announce_contents(const char *experiment_name, const char *contents)
{
    g_autofree char *operand =
        g_strconcat(*experiment_name == '-' ? "./" : "", experiment_name, NULL);
    g_autofree char *analyzer = installation_analyzer_word(), *word = text_shell_word(operand);
    say("%s has %s; view it with: %s %s", experiment_name, contents, analyzer, word);
}

void outcome_announce(const char *experiment_name, uint64_t sample_count, const char *origin)
{
    g_autofree char *contents = g_strdup_printf("%" PRIu64 " sample%s%s", sample_count,
                                                sample_count == 1 ? "" : "s", origin);
    outcome_announce_contents(experiment_name, contents);
}

void outcome_close_launch(const struct experiment_folder *folder, const struct launch *joined,
                          bool is_quiet)
{
    g_autoptr(GPtrArray) names = run_names(folder->path, ".json");
    uint64_t samples = 0, lost_samples = 0;
    for (guint i = 0; i < names->len; i++) {
        struct run_summary summary = {0};
        run_summary_read(folder->path, names->pdata[i], &summary);
        samples += summary.samples;
        lost_samples += summary.lost_samples;
    }
    warn_of_lost(lost_samples);
    if (!samples)
        warn_of_no_samples(false, false);
    g_autofree char *origin =
        names->len < joined->rank.count
            ? g_strdup_printf(" from %u of the %u ranks", names->len, joined->rank.count)
            : g_strdup_printf(" from %u ranks", names->len);
    if (!is_quiet)
        outcome_announce(folder->name, samples, origin);
}
