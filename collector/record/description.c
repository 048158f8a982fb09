#include "collector/record/description.h"

#include "collector/record/exact.h"
#include "common/base/sys.h"
#include "common/format/heap_format.h"
#include "common/host/text.h"

#include <inttypes.h>
#include <sys/utsname.h>

static json_t *describe_source(const struct plan *made, const struct source_settings *source)
{
    const struct perf_event_attr *attr = &source->attr;
    g_autoptr(GString) text = g_string_new(made->metrics[source->metric].name);
    if (attr->type == PERF_TYPE_BREAKPOINT)
        g_string_append_printf(text, ": %llu bytes at 0x%llx", attr->bp_len, attr->bp_addr);
    else
        g_string_append_printf(text, ": type %u, config 0x%llx, config1 0x%llx, precise_ip %u",
                               attr->type, attr->config, attr->config1, (unsigned)attr->precise_ip);
    g_string_append_printf(text, ", sample_type 0x%llx, ", attr->sample_type);
    if (source->target_interval)
        g_string_append_printf(text, "about %" PRIu64 " samples a second",
                               NS_PER_SECOND / source->target_interval);
    else
        g_string_append_printf(text, "period %llu", attr->sample_period);
    return text_json(text->str);
}

static void G_GNUC_PRINTF(3, 4) set_text(json_t *details, const char *key, const char *format, ...)
{
    g_autofree char *text = FORMATTED(format);
    json_object_set_new(details, key, text_json(text));
}

static void describe_settings(json_t *details, const struct options *asked, const struct plan *made)
{
    json_t *comments = json_array(), *events = json_array();
    for (guint i = 0; i < asked->comments->len; i++)
        json_array_append_new(comments, text_json(asked->comments->pdata[i]));
    for (uint32_t i = 0; i < made->source_count; i++)
        json_array_append_new(events, describe_source(made, &made->sources[i]));
    json_object_set_new(details, "comments", comments);
    json_object_set_new(details, "events", events);
    if (made->wrappers.heap_begins_exact)
        json_object_set_new(details, EXACT_ALLOCATIONS_DETAIL, json_integer(EXACT_ALLOCATIONS));
    if (made->clock_period &&
        !(made->source_count && made->sources[made->source_count - 1].is_clock))
        set_text(details, TIMER_ALONE_DETAIL, "%s", "CPU time is sampled at the kernel's ticks");
    if (made->clock_period)
        set_text(details, "clock", "every %g ms", (double)made->clock_period / NS_PER_MS);
    else
        set_text(details, "clock", "off");
    set_text(details, "archive", "%s", archive_level_name(asked->archive));
    set_text(details, "follow", "%s", asked->follows_children ? "on" : "off");
    set_text(details, "java", "%s", asked->has_java_stacks ? "on" : "off");
    if (!asked->has_javascript_stacks)
        set_text(details, "javascript", "off");
    if (!asked->has_python_stacks)
        set_text(details, "python", "off");
    set_text(details, "strict", "%s", asked->is_strict ? "on" : "off");
    if (asked->outside)
        set_text(details, "outside", "%s", asked->outside);
    const double start = (double)asked->window_start / NS_PER_SECOND;
    if (asked->window_end)
        set_text(details, "window", "from %g s to %g s", start,
                 (double)asked->window_end / NS_PER_SECOND);
    else if (asked->window_start)
        set_text(details, "window", "from %g s", start);
    if (asked->toggle_signal)
        set_text(details, "toggle", "signal %d, starting %s", asked->toggle_signal,
                 asked->starts_paused ? "paused" : "to record at once");
}

bool description_write(const struct options *asked, const struct plan *made,
                       const char *experiment_path, GError **error)
{
    struct utsname system = {0};
    uname(&system);
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *started = g_date_time_format(now, "%FT%T%:z");
    g_autofree char *cpu = machine_cpu_name(), *directory = g_get_current_dir();
    g_autoptr(json_t) details = json_object();
    set_text(details, "version", PACKAGE_VERSION);
    set_text(details, "host", "%s", system.nodename);
    set_text(details, "kernel", "%s", system.release);
    set_text(details, "cpu", "%s", cpu);
    json_object_set_new(details, "processors", json_integer(g_get_num_processors()));
    set_text(details, "started", "%s", started);
    set_text(details, "directory", "%s", directory);
    describe_settings(details, asked, made);
    exact_describe(asked, details);

    g_autofree char **warnings = g_new0(char *, made->warnings->len + 1);
    for (guint i = 0; i < made->warnings->len; i++)
        warnings[i] = made->warnings->pdata[i];
    struct manifest manifest = {.command = asked->command,
                                .metric_count = made->metric_count,
                                .warnings = warnings,
                                .architecture = system.machine,
                                .follows_children = asked->follows_children,
                                .has_window = asked->window_start || asked->window_end ||
                                              asked->toggle_signal,
                                .is_exact = exact_is_asked(asked),
                                .details = details};
    memcpy(manifest.metrics, made->metrics, sizeof manifest.metrics);
    return manifest_write(&manifest, experiment_path, error);
}
