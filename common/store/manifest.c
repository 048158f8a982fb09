#include "common/store/manifest.h"

#include "common/host/files.h"
#include "common/host/text.h"

#include <errno.h>

static const char *const cause_names[] = {"other", "time", "memory", "store", "branch", NULL};
static const char *const precision_names[] = {"skid", "next", "exact", NULL};

static const struct {
    const char *key;
    size_t offset;
} summary_fields[] = {
    {"elapsed", offsetof(struct run_summary, elapsed)},
    {"user_time", offsetof(struct run_summary, user_time)},
    {"system_time", offsetof(struct run_summary, system_time)},
    {"inflated_time", offsetof(struct run_summary, inflated_time)},
    {"minor_faults", offsetof(struct run_summary, minor_faults)},
    {"major_faults", offsetof(struct run_summary, major_faults)},
    {"read_calls", offsetof(struct run_summary, reads.calls)},
    {"read_bytes", offsetof(struct run_summary, reads.bytes)},
    {"write_calls", offsetof(struct run_summary, writes.calls)},
    {"write_bytes", offsetof(struct run_summary, writes.bytes)},
    {"lost_samples", offsetof(struct run_summary, lost_samples)},
    {"samples", offsetof(struct run_summary, samples)},
};

void manifest_clear(struct manifest *manifest)
{
    g_strfreev(manifest->command);
    g_strfreev(manifest->warnings);
    g_free(manifest->architecture);
    json_decref(manifest->details);
    json_decref(manifest->merged);
    for (uint32_t i = 0; i < manifest->metric_count; i++)
        g_free(manifest->metrics[i].name);
    *manifest = (struct manifest){0};
}

static json_t *strings_to_json(char *const strings[])
{
    json_t *list = json_array();
    for (size_t i = 0; strings && strings[i]; i++)
        json_array_append_new(list, text_json(strings[i]));
    return list;
}

static GStrv strings_from_json(const json_t *list)
{
    GStrv strings = g_new0(char *, json_array_size(list) + 1);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *text = json_string_value(json_array_get(list, i));
        strings[i] = g_strdup(text ? text : "");
    }
    return strings;
}

uint32_t manifest_metric(const struct manifest *manifest, const char *name)
{
    for (uint32_t i = 0; i < manifest->metric_count; i++)
        if (strcmp(manifest->metrics[i].name, name) == 0)
            return i;
    return MAX_METRICS;
}

json_t *manifest_to_json(const struct manifest *manifest)
{
    json_t *metrics = json_array();
    for (uint32_t i = 0; i < manifest->metric_count; i++) {
        const struct recorded_metric *metric = &manifest->metrics[i];
        json_array_append_new(metrics,
                              json_pack("{so ss ss ss sI so*}", "name", text_json(metric->name),
                                        "unit", metric->is_time ? "nanoseconds" : "events", "cause",
                                        cause_names[metric->cause], "precision",
                                        precision_names[metric->precision], "period",
                                        (json_int_t)metric->period, "hardware",
                                        metric->is_hardware ? json_true() : NULL));
    }
    return json_pack("{ss si so ss so sb sb so sO* sO* so*}", "format", FORMAT_NAME, "version",
                     manifest->merged ? MERGED_FORMAT_VERSION : FORMAT_VERSION, "command",
                     strings_to_json(manifest->command), "architecture", manifest->architecture,
                     "metrics", metrics, "follows_children", manifest->follows_children,
                     "has_window", manifest->has_window, "warnings",
                     strings_to_json(manifest->warnings), "details", manifest->details, "merged",
                     manifest->merged, "exact", manifest->is_exact ? json_true() : NULL);
}

bool manifest_write(const struct manifest *manifest, const char *experiment, GError **error)
{
    g_autoptr(json_t) json = manifest_to_json(manifest);
    g_autofree char *path = g_build_filename(experiment, MANIFEST_FILE, NULL);
    return write_json(path, json, error);
}

/* An unknown name, from a later release, reads as the first, which claims the least. */
static unsigned index_of(const char *const names[], const json_t *name)
{
    for (unsigned i = 0; names[i]; i++)
        if (g_strcmp0(names[i], json_string_value(name)) == 0)
            return i;
    return 0;
}

static bool read_metrics(const json_t *list, struct manifest *manifest)
{
    if (!json_array_size(list) || json_array_size(list) > MAX_METRICS)
        return false;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *metric = json_array_get(list, i);
        const char *name = json_string_value(json_object_get(metric, "name"));
        if (!name || !*name)
            return false;
        manifest->metrics[manifest->metric_count++] = (struct recorded_metric){
            g_strdup(name),
            g_strcmp0(json_string_value(json_object_get(metric, "unit")), "nanoseconds") == 0,
            index_of(cause_names, json_object_get(metric, "cause")),
            index_of(precision_names, json_object_get(metric, "precision")),
            (uint64_t)json_integer_value(json_object_get(metric, "period")),
            json_is_true(json_object_get(metric, "hardware"))};
    }
    return true;
}

static json_t *read_manifest_json(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, MANIFEST_FILE, NULL);
    struct stat status;
    if (stat(folder, &status)) {
        fail(error, FAILURE_INPUT, "cannot open the experiment %s: %s", folder, g_strerror(errno));
        return NULL;
    }
    const bool is_absent = stat(path, &status) && errno != EACCES;
    g_autoptr(json_t) json = is_absent ? NULL : read_json(path, error);
    if (g_strcmp0(json_string_value(json_object_get(json, "format")), FORMAT_NAME) == 0)
        return g_steal_pointer(&json);
    if (is_absent || json)
        fail(error, FAILURE_INPUT,
             "%s is not an experiment: it has no Stacktally " MANIFEST_FILE
             "; name a directory that collect wrote, such as test.1.er",
             folder);
    return NULL;
}

bool is_experiment(const char *folder)
{
    g_autoptr(json_t) json = read_manifest_json(folder, NULL);
    return json;
}

bool manifest_from_json(const json_t *json, struct manifest *manifest)
{
    const json_int_t version = json_integer_value(json_object_get(json, "version"));
    json_t *details = json_object_get(json, "details");
    struct manifest read = {
        .command = strings_from_json(json_object_get(json, "command")),
        .warnings = strings_from_json(json_object_get(json, "warnings")),
        .architecture = g_strdup(json_string_value(json_object_get(json, "architecture"))),
        .follows_children = json_is_true(json_object_get(json, "follows_children")),
        .has_window = json_is_true(json_object_get(json, "has_window")),
        .is_exact = json_is_true(json_object_get(json, "exact")),
        .details = json_is_object(details) ? json_incref(details) : json_object(),
        .merged = version > FORMAT_VERSION ? json_incref(json_object_get(json, "merged")) : NULL};
    if (version < 1 || (version > FORMAT_VERSION && !json_is_object(read.merged)) ||
        !read.architecture || !read_metrics(json_object_get(json, "metrics"), &read)) {
        manifest_clear(&read);
        return false;
    }
    *manifest = read;
    return true;
}

bool manifest_read(const char *experiment, struct manifest *manifest, GError **error)
{
    g_autoptr(json_t) json = read_manifest_json(experiment, error);
    if (!json)
        return false;
    const json_int_t version = json_integer_value(json_object_get(json, "version"));
    if (version > MERGED_FORMAT_VERSION)
        return fail(error, FAILURE_INPUT,
                    "%s has format version %" JSON_INTEGER_FORMAT
                    ", and this release reads up to version %d; use a newer Stacktally",
                    experiment, version, MERGED_FORMAT_VERSION);
    return manifest_from_json(json, manifest) ||
           fail(error, FAILURE_INPUT,
                "%s/" MANIFEST_FILE " is damaged: it lacks its version, architecture or metrics; "
                "restore it from a copy, or record again",
                experiment);
}

char *run_file_path(const char *experiment, const char *run_name, const char *suffix)
{
    return g_strconcat(experiment, "/" RUNS_FOLDER "/", run_name, suffix, NULL);
}

GPtrArray *run_names(const char *experiment, const char *suffix)
{
    g_autofree char *folder = g_build_filename(experiment, RUNS_FOLDER, NULL);
    GPtrArray *names = list_folder(folder, suffix);
    for (guint i = 0; i < names->len; i++)
        *strrchr(names->pdata[i], '.') = '\0';
    return names;
}

bool run_summary_write(const struct run_summary *summary, const char *experiment,
                       const char *run_name, GError **error)
{
    json_t *notes = json_array();
    for (int note = 0; note < NOTE_KINDS; note++)
        if (summary->notes[note])
            json_array_append_new(notes,
                                  json_pack("[iI]", note, (json_int_t)summary->notes[note] - 1));
    g_autoptr(json_t) json = json_pack("{si si so}", "exit_status", summary->exit_status,
                                       "fatal_signal", summary->fatal_signal, "notes", notes);
    for (size_t i = 0; i < G_N_ELEMENTS(summary_fields); i++)
        json_object_set_new(json, summary_fields[i].key,
                            json_integer((json_int_t)G_STRUCT_MEMBER(
                                uint64_t, summary, (long)summary_fields[i].offset)));
    if (!summary->inflated_time)
        json_object_del(json, "inflated_time");
    if (!summary->samples)
        json_object_del(json, "samples");
    g_autofree char *path = run_file_path(experiment, run_name, ".json");
    return write_json(path, json, error);
}

bool run_summary_read(const char *experiment, const char *run_name, struct run_summary *summary)
{
    g_autofree char *path = run_file_path(experiment, run_name, ".json");
    g_autoptr(json_t) json = read_json(path, NULL);
    struct run_summary read = {0};
    if (!json || json_unpack(json, "{si si}", "exit_status", &read.exit_status, "fatal_signal",
                             &read.fatal_signal))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(summary_fields); i++) {
        const json_int_t value = json_integer_value(json_object_get(json, summary_fields[i].key));
        G_STRUCT_MEMBER(uint64_t, &read, (long)summary_fields[i].offset) = (uint64_t)MAX(value, 0);
    }
    json_t *notes = json_object_get(json, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        int note, error;
        if (json_unpack(json_array_get(notes, i), "[ii]", &note, &error) == 0 && note >= 0 &&
            note < NOTE_KINDS && error >= 0)
            read.notes[note] = (uint64_t)error + 1;
    }
    *summary = read;
    return true;
}

bool run_rank_write(const struct run_rank *rank, const char *experiment, const char *run_name,
                    GError **error)
{
    g_autoptr(json_t) json =
        json_pack("{si si so so so}", "rank", (int)rank->number, "ranks", (int)rank->count,
                  "launch", text_json(rank->launch), "host", text_json(rank->host), "warnings",
                  strings_to_json(rank->warnings));
    g_autofree char *path = run_file_path(experiment, run_name, ".rank");
    return write_json(path, json, error);
}

bool run_rank_read(const char *experiment, const char *run_name, struct run_rank *rank)
{
    g_autofree char *path = run_file_path(experiment, run_name, ".rank");
    g_autoptr(json_t) json = read_json(path, NULL);
    json_int_t number, count;
    const char *launch, *host;
    if (!json ||
        json_unpack(json, "{sI sI ss ss}", "rank", &number, "ranks", &count, "launch", &launch,
                    "host", &host) ||
        number < 0 || number >= count || count > INT32_MAX)
        return false;
    *rank = (struct run_rank){(uint32_t)number, (uint32_t)count, g_strdup(launch), g_strdup(host),
                              strings_from_json(json_object_get(json, "warnings"))};
    return true;
}

void run_rank_clear(struct run_rank *rank)
{
    g_free(rank->launch);
    g_free(rank->host);
    g_strfreev(rank->warnings);
}
