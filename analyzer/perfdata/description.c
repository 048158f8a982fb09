#include "analyzer/perfdata/description.h"

#include "analyzer/perfdata/event_metrics.h"
#include "common/host/text.h"

#include <inttypes.h>

/* NULL if it has none. */
static const char *metric_name(const struct manifest *manifest,
                               const struct transcribed_event *counts)
{
    return counts->metric == NO_METRIC               ? NULL
           : counts->metric != counts->kernel_metric ? "cpu"
                                                     : manifest->metrics[counts->metric].name;
}

static json_t *describe_event(const struct recording *recording, const struct recorded_event *event)
{
    const struct transcribed_event *counts = &event->counts;
    g_autofree char *name = recorded_event_name(event);
    return json_pack("{so ss? sI sI sI sI sI sI}", "name", text_json(name), "metric",
                     metric_name(&recording->manifest, counts), "samples",
                     (json_int_t)counts->samples, "period_sum", (json_int_t)counts->period_sum,
                     "exact_ip", (json_int_t)counts->exact_samples, "with_address",
                     (json_int_t)counts->data_addresses, "branches", (json_int_t)counts->branches,
                     "mispredicted", (json_int_t)counts->mispredicted);
}

static void set_if_known(json_t *details, const char *key, const char *text)
{
    if (text)
        json_object_set_new(details, key, text_json(text));
}

static json_t *details_of(const char *path, const struct recording *recording)
{
    json_t *details = json_object(), *events = json_array(), *missing = json_array();
    g_autoptr(GDateTime) time =
        recording->started ? g_date_time_new_from_unix_utc((gint64)recording->started) : NULL;
    g_autofree char *started = time ? g_date_time_format(time, "%FT%T%:z") : NULL;
    set_if_known(details, "perf_version", recording->perf_version);
    set_if_known(details, "host", recording->host);
    set_if_known(details, "kernel", recording->kernel);
    set_if_known(details, "cpu", recording->cpu);
    set_if_known(details, "started", started);
    if (recording->processors)
        json_object_set_new(details, "processors", json_integer(recording->processors));
    for (guint i = 0; i < recording->events->len; i++)
        json_array_append_new(events, describe_event(recording, recording->events->pdata[i]));
    json_object_set_new(details, "perf_events", events);
    for (guint i = 0; i < recording->missing->len; i++) {
        g_autofree char *sentence =
            g_strdup_printf("%s: %s", path, (const char *)recording->missing->pdata[i]);
        json_array_append_new(missing, text_json(sentence));
    }
    json_object_set_new(details, "missing", missing);
    return details;
}

static const char *doubt_about_stacks(const struct perf_event_attr *attr)
{
    if (attr->sample_type & PERF_SAMPLE_STACK_USER)
        return NULL;
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
        attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
        return "its stacks are the CPU's record of the last calls, which holds only the innermost "
               "16 or 32";
    return attr->sample_type & PERF_SAMPLE_CALLCHAIN
               ? "its stacks follow frame pointers, so callers are missing wherever code has none; "
                 "'perf record --call-graph dwarf' and collect need none"
               : "it has no call stacks, so callers are unknown; 'perf record --call-graph dwarf' "
                 "and collect record them";
}

static void warn_of_stacks(struct recording *recording, const struct transcriber *transcriber)
{
    for (guint i = 0; i < recording->events->len; i++) {
        const struct transcribed_event *event = recording->events->pdata[i];
        if (event->samples && doubt_about_stacks(&event->attr))
            texts_add_once(recording->warnings, "%s", doubt_about_stacks(&event->attr));
    }
    if (transcriber->unwalked_copies)
        texts_add_once(recording->warnings,
                       "%" PRIu64 " of its stacks are copies from %s, which cannot be walked here, "
                       "so their callers are unknown%s",
                       transcriber->unwalked_copies,
                       transcriber->walks_copies ? "32-bit programs" : recording->architecture,
                       transcriber->walks_copies ? ""
                                                 : "; convert it with -merge on such a machine");
    if (transcriber->short_copies)
        texts_add_once(recording->warnings,
                       "%" PRIu64
                       " of its stacks go on past their copies; 'perf record --call-graph "
                       "dwarf,65528' copies more, and collect has no such limit",
                       transcriber->short_copies);
    if (transcriber->deferred_callchains)
        texts_add_once(recording->warnings,
                       "%" PRIu64 " of its stacks lack their user part, since deferred call chains "
                       "are not supported; record without 'defer'",
                       transcriber->deferred_callchains);
}

static void warn_of_events(struct recording *recording)
{
    for (guint i = 0; i < recording->events->len; i++) {
        const struct transcribed_event *event = recording->events->pdata[i];
        if (event->samples && event->metric != event->kernel_metric && event->attr.exclude_kernel)
            texts_add_once(recording->warnings,
                           "its clock ran in user mode only, so system time is "
                           "missing; collect records that without privileges");
        if (event->samples && !(event->attr.sample_type & PERF_SAMPLE_TIME))
            texts_add_once(recording->warnings, "its samples have no times, so -time and timelines "
                                                "mean nothing; 'perf record -T' keeps them");
    }
}

void describe_recording(const char *path, struct recording *recording,
                        struct transcriber *transcriber)
{
    struct manifest *manifest = &recording->manifest;
    if (!manifest->metric_count) {
        plan_metrics(recording, transcriber, recording->events->pdata[0]);
        texts_add_once(recording->warnings, "it has no samples");
    }
    warn_of_events(recording);
    warn_of_stacks(recording, transcriber);
    manifest->command =
        recording->command ? g_strdupv(recording->command) : g_strsplit("perf record", " ", -1);
    manifest->architecture =
        g_utf8_make_valid(recording->architecture ? recording->architecture : "unknown", -1);
    manifest->details = details_of(path, recording);
    manifest->warnings = g_new0(char *, recording->warnings->len + 1);
    for (guint i = 0; i < recording->warnings->len; i++)
        manifest->warnings[i] =
            g_strdup_printf("%s: %s", path, (const char *)recording->warnings->pdata[i]);
}
