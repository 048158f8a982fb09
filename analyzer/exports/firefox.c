/* The Firefox Profiler's processed format: a track for each thread, whose samples weigh the sort
 * metric, with a marker for each phase and each wait. The viewer upgrades any earlier version than
 * its own. */
#include "analyzer/exports/description.h"
#include "analyzer/exports/export.h"
#include "analyzer/exports/firefox_tables.h"
#include "analyzer/exports/wall_states.h"
#include "common/host/text.h"

#include <inttypes.h>

enum { PROCESSED_VERSION = 47, GECKO_VERSION = 27 };
enum { JSON_STYLE = JSON_COMPACT | JSON_REAL_PRECISION(15) };

/* The viewer selects samples by their moment alone, so a wait is cut into pieces: this many for all
 * the waits of one state, unless they would be shorter than so many nanoseconds. */
enum { PIECES_OF_STATE = 50000, SHORTEST_PIECE = 1000000 };

struct writer {
    FILE *out;
    const struct timeline *loaded;
    const struct metric *metric;
    GHashTable *pids, *tids; /* those in use */
    const struct process *process;
    const char *pid; /* of that process */
    size_t threads;
    uint64_t piece_of[SHOWN_STATES]; /* the longest */
};

static double milliseconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / 1e6;
}

static uint64_t amount_of(const struct metric *metric, const struct timed_sample *sample)
{
    const struct amounts amounts = timed_sample_amounts(sample);
    return metric_amount(metric, amounts.value);
}

static void size_pieces(struct writer *writer)
{
    const GArray *samples = writer->loaded->samples;
    uint64_t sums[SHOWN_STATES] = {0};
    for (guint i = 0; i < samples->len; i++) {
        const struct timed_sample *sample = &g_array_index(samples, struct timed_sample, i);
        sums[sample->state] += sample->weight;
    }
    for (int state = STATE_QUEUED; state < SHOWN_STATES; state++)
        writer->piece_of[state] = MAX(sums[state] / PIECES_OF_STATE, SHORTEST_PIECE);
    writer->piece_of[STATE_RUNNING] = UINT64_MAX;
}

/* In milliseconds: the mean weight of a sample of time that is no wait. */
static double find_interval(const struct writer *writer)
{
    const GArray *samples = writer->loaded->samples;
    uint64_t sum = 0, count = 0;
    for (guint i = 0; writer->metric->kind == METRIC_TIME && i < samples->len; i++) {
        const struct timed_sample *sample = &g_array_index(samples, struct timed_sample, i);
        const uint64_t amount =
            sample->state == STATE_RUNNING ? amount_of(writer->metric, sample) : 0;
        sum += amount;
        count += amount > 0;
    }
    return count ? milliseconds(sum) / (double)count : 1;
}

static json_t *describe_run(const struct analysis *analysis)
{
    json_t *entries = json_pack("[{ss ss so}]", "label", "Metric", "format", "string", "value",
                                printable_json(analysis->order.metric->name));
    g_autoptr(GPtrArray) warnings = describe_warnings(analysis);
    for (guint i = 0; i < warnings->len; i++)
        json_array_append_new(entries, json_pack("{ss ss ss}", "label", "Warning", "format",
                                                 "string", "value", warnings->pdata[i]));
    return json_pack("[{ss so}]", "label", PACKAGE_NAME, "entries", entries);
}

static json_t *category(const char *name, const char *colour)
{
    return json_pack("{ss ss s[s]}", "name", name, "color", colour, "subcategories", "Other");
}

static json_t *wait_schema(void)
{
    // clang-format off
    return json_pack("{ss ss ss s[sss] s[{ss ss ss sb}]}",
        "name", FIREFOX_WAIT_TYPE,
        "chartLabel", "{marker.data.in}",
        "tableLabel", "{marker.data.in}",
        "display", "marker-chart", "marker-table", "timeline-overview",
        "data", "key", "in", "label", "In", "format", "string", "searchable", true);
    // clang-format on
}

static json_t *make_meta(const struct writer *writer, const struct analysis *analysis)
{
    const struct experiment *first = analysis->catalog->experiments->pdata[0];
    const char *started = manifest_text(&first->manifest, "started");
    g_autoptr(GDateTime) start = started ? g_date_time_new_from_iso8601(started, NULL) : NULL;
    g_autofree char *command = describe_command(analysis);
    // clang-format off
    return json_pack("{si si ss ss sf sI si si sb sb sb sb s[o] s[oooo] s{ss ss ss} so}",
        "version", GECKO_VERSION,
        "preprocessedProfileVersion", PROCESSED_VERSION,
        "product", command,
        "importedFrom", PACKAGE_NAME,
        "interval", find_interval(writer),
        "startTime", (json_int_t)(start ? g_date_time_to_unix(start) * 1000 : 0),
        "processType", 0,
        "stackwalk", 1,
        "symbolicated", true,
        "symbolicationNotSupported", true,
        "usesOnlyOneStackType", true,
        "sourceCodeIsNotOnSearchfox", true,
        "markerSchema", wait_schema(),
        "categories",
            category("Other", "grey"), category("Program", "yellow"), category("Library", "blue"),
            category("Wait", "purple"),
        "sampleUnits", "time", "ms", "eventDelay", "ms", "threadCPUDelta", "µs",
        "extra", describe_run(analysis));
    // clang-format on
}

/* No breakpadId: that is for looking up symbols, which has been done. */
static json_t *make_libs(const struct catalog *catalog)
{
    json_t *libs = json_array();
    for (guint i = 0; i < catalog->objects->len; i++) {
        const struct load_object *object = catalog->objects->pdata[i];
        const struct file_identity *file = object->identity;
        json_array_append_new(
            libs,
            json_pack("{so so so so ss ss so}", "name", printable_json(object->name), "debugName",
                      printable_json(object->name), "path", printable_json(file->path), "debugPath",
                      printable_json(file->path), "arch", "", "breakpadId", "", "codeId",
                      text_json(*file->build_id ? file->build_id : NULL)));
    }
    return libs;
}

/* The viewer merges whatever has one ID, and they recur among hosts and experiments. */
static const char *unique_id(GHashTable *taken, uint64_t id)
{
    char *text = g_strdup_printf("%" PRIu64, id);
    if (g_hash_table_contains(taken, text)) {
        g_free(text);
        text = g_strdup_printf("%" PRIu64 ".%u", id, g_hash_table_size(taken));
    }
    g_hash_table_add(taken, text);
    return text;
}

static json_t *make_thread(const char *process_name, const char *name, const char *pid,
                           const char *tid, bool is_main)
{
    return json_pack("{so so ss ss sb ss si sn si sn s[]}", "processName",
                     printable_json(process_name), "name", printable_json(name), "pid", pid, "tid",
                     tid, "isMainThread", is_main, "processType", "default", "processStartupTime",
                     0, "processShutdownTime", "registerTime", 0, "unregisterTime", "pausedRanges");
}

struct piece {
    uint64_t elapsed, amount;
    uint32_t stack;
    bool is_wait;
};

static void add_piece(const struct writer *writer, struct firefox_tables *tables,
                      struct piece piece)
{
    if (!piece.amount)
        return;
    const bool is_time = writer->metric->kind == METRIC_TIME;
    firefox_add_sample(tables, piece.stack, milliseconds(piece.elapsed),
                       is_time ? json_real(milliseconds(piece.amount))
                               : json_integer((json_int_t)piece.amount),
                       piece.is_wait ? 0 : piece.amount / 1000);
}

static int by_time(const void *a, const void *b)
{
    const struct piece *x = a, *y = b;
    return (x->elapsed > y->elapsed) - (x->elapsed < y->elapsed);
}

static void add_samples(const struct writer *writer, struct firefox_tables *tables,
                        const struct track *track)
{
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(struct piece));
    for (size_t i = 0; i < track->count; i++) {
        const struct timed_sample *sample = &track->samples[i];
        const bool is_wait = sample->state != STATE_RUNNING;
        for (uint64_t left = amount_of(writer->metric, sample); left;) {
            const struct piece piece = {excess(sample->elapsed, is_wait ? left : 0),
                                        MIN(left, writer->piece_of[sample->state]), sample->stack,
                                        is_wait};
            g_array_append_val(pieces, piece);
            left -= piece.amount;
        }
    }
    g_array_sort(pieces, by_time);
    for (guint i = 0; i < pieces->len; i++)
        add_piece(writer, tables, g_array_index(pieces, struct piece, i));
}

static void add_phases(struct firefox_tables *tables, const struct track *track)
{
    for (size_t i = 0, phase_start = 0; i < track->count; i++) {
        const struct timed_sample *sample = &track->samples[i];
        if (i + 1 < track->count && sample[1].phase == sample->phase)
            continue;
        if (sample->phase)
            firefox_add_interval(tables, sample->phase,
                                 milliseconds(track->samples[phase_start].elapsed),
                                 milliseconds(sample->elapsed));
        phase_start = i + 1;
    }
}

/* Idle ones get no marker, which would hide the others in the viewer's timeline. Returns whether
 * the thread was blocked. */
static bool add_waits(struct firefox_tables *tables, const struct track *track)
{
    bool was_blocked = false;
    for (size_t i = 0; i < track->count; i++) {
        const struct timed_sample *sample = &track->samples[i];
        if (!sample->weight || (sample->state != STATE_BLOCKED && sample->state != STATE_QUEUED))
            continue;
        firefox_add_wait(tables, thread_state_names[sample->state], sample->stack,
                         milliseconds(excess(sample->elapsed, sample->weight)),
                         milliseconds(sample->elapsed));
        was_blocked |= sample->state == STATE_BLOCKED;
    }
    return was_blocked;
}

/* A thread is left out if the metric has no sample in it, unless it was blocked. */
static void put_thread(struct writer *writer, json_t *thread, bool was_blocked)
{
    const bool is_time = writer->metric->kind == METRIC_TIME;
    json_t *samples = json_object_get(thread, "samples");
    if (!was_blocked && !json_array_size(json_object_get(samples, "stack")))
        return;
    json_object_set_new(samples, "weightType", json_string(is_time ? "tracing-ms" : "samples"));
    if (!is_time)
        json_object_del(samples, "threadCPUDelta");
    fputs(writer->threads++ ? ",\n" : "\n", writer->out);
    json_dumpf(thread, writer->out, JSON_STYLE);
}

static void put_track(struct writer *writer, const struct analysis *analysis,
                      const struct track *track)
{
    const struct stream_index *stream = process_last_stream(track->thread->process);
    if (writer->process != track->thread->process)
        writer->pid = unique_id(writer->pids, stream->pid);
    writer->process = track->thread->process;
    g_auto(GStrv) command = disclosed_words(analysis, stream->command);
    g_autofree char *program = g_path_get_basename(command[0] ? command[0] : "?"),
                    *name = disclosed_thread_name(analysis, track->thread);
    const char *title = disclosed_title(analysis, track->thread->process);
    g_autoptr(json_t) thread =
        make_thread(title ? title : program, name, writer->pid,
                    unique_id(writer->tids, track->thread->tid), track->thread->tid == stream->pid);
    struct firefox_tables *tables = firefox_tables_new(writer->loaded, thread);
    add_samples(writer, tables, track);
    add_phases(tables, track);
    const bool was_blocked = add_waits(tables, track);
    firefox_tables_free(tables);
    put_thread(writer, thread, was_blocked);
}

/* What has no time or thread gets a track of its own, so that the total is whole. */
static void put_untimed(struct writer *writer)
{
    const char *name = special_site_names[SITE_UNSAMPLED];
    const struct tree *stacks = writer->loaded->stacks;
    g_autoptr(json_t) thread =
        make_thread(name, name, unique_id(writer->pids, 0), unique_id(writer->tids, 0), true);
    struct firefox_tables *tables = firefox_tables_new(writer->loaded, thread);
    const enum meaning meaning = writer->metric->meaning;
    struct piece piece = {.is_wait = meaning == MEANS_WALL || meaning == MEANS_WALL_BLOCKED};
    for (; piece.stack < stacks->count; piece.stack++) {
        piece.amount = metric_amount(writer->metric, tree_weights(stacks, piece.stack));
        add_piece(writer, tables, piece);
    }
    firefox_tables_free(tables);
    put_thread(writer, thread, false);
}

bool export_firefox(const struct analysis *analysis, FILE *out, GError **error)
{
    if (!require_single_samples(analysis->catalog->experiments, "-export firefox",
                                "the samples' times", error))
        return false;
    g_autoptr(timeline) loaded = timeline_load(analysis);
    const struct metric *metric = analysis->order.metric;
    if (!metric_amount(metric, analysis_profile(analysis)->total.value))
        return fail(error, FAILURE_INPUT,
                    "there are no samples of %s to export; check -sort and the filters",
                    metric->name);
    g_autoptr(GHashTable) pids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) tids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct writer writer = {out, loaded, metric, .pids = pids, .tids = tids};
    size_pieces(&writer);
    g_autoptr(json_t) head = json_pack("{so so}", "meta", make_meta(&writer, analysis), "libs",
                                       make_libs(analysis->catalog));
    /* Only one thread at a time is in memory as JSON. */
    fputc('{', out);
    json_dumpf(head, out, JSON_STYLE | JSON_EMBED);
    fputs(",\"threads\":[", out);
    for (guint i = 0; i < loaded->tracks->len; i++)
        put_track(&writer, analysis, &g_array_index(loaded->tracks, struct track, i));
    put_untimed(&writer);
    fputs("]}\n", out);
    return true;
}
