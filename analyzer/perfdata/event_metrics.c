#include "analyzer/perfdata/event_metrics.h"

#include "common/portable_events.h"

#include <linux/hw_breakpoint.h>
#include <sys/utsname.h>

/* On a hybrid CPU, the high half of a generic event says which kind of core counts it. */
static const struct portable_event *portable_of(const struct perf_event_attr *attr)
{
    const bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    return portable_event_of(attr->type, is_generic ? (uint32_t)attr->config : attr->config);
}

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

static bool is_clock(const struct perf_event_attr *attr)
{
    return is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
           is_software(attr, PERF_COUNT_SW_TASK_CLOCK);
}

/* The letters for what is counted, which perf leaves out where they are its default. */
static void append_modifiers(GString *name, const struct perf_event_attr *attr)
{
    const bool names_modes = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv,
               names_machines =
                   attr->exclude_host || attr->exclude_guest == (names_modes || attr->precise_ip);
    if (names_modes || names_machines || attr->precise_ip)
        g_string_append_printf(name, ":%s%s%s%.*s%s%s",
                               names_modes && !attr->exclude_kernel ? "k" : "",
                               names_modes && !attr->exclude_user ? "u" : "",
                               names_modes && !attr->exclude_hv ? "h" : "", (int)attr->precise_ip,
                               "ppp", names_machines && !attr->exclude_host ? "H" : "",
                               names_machines && !attr->exclude_guest ? "G" : "");
}

char *recorded_event_name(const struct recorded_event *event)
{
    if (event->name)
        return g_strdup(event->name);
    const struct perf_event_attr *attr = &event->counts.attr;
    const struct portable_event *portable = portable_of(attr);
    GString *name = g_string_new(portable                                 ? portable->name
                                 : is_software(attr, PERF_COUNT_SW_DUMMY) ? "dummy"
                                                                          : "");
    if (attr->type == PERF_TYPE_RAW)
        g_string_printf(name, "r%llx", attr->config);
    if (name->len)
        append_modifiers(name, attr);
    else
        g_string_printf(name, "type%u/config=0x%llx/", attr->type, attr->config);
    return g_string_free(name, false);
}

const char *recorded_event_metric(const struct recording *recording,
                                  const struct recorded_event *event)
{
    const struct transcribed_event *counts = &event->counts;
    return counts->metric == NO_METRIC ? NULL
           : counts->metric != counts->kernel_metric
               ? "cpu"
               : recording->manifest.metrics[counts->metric].name;
}

/* The same event on another kind of core, which therefore adds to the same metric. */
static bool are_twins(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
    return a->config != b->config && a->type != PERF_TYPE_SOFTWARE && portable_of(a) &&
           portable_of(a) == portable_of(b) && a->exclude_user == b->exclude_user &&
           a->exclude_kernel == b->exclude_kernel;
}

/* As with cycles:u and cycles:k, which one name could not tell apart. */
static bool has_rival(const struct recording *recording, const struct perf_event_attr *attr)
{
    for (guint i = 0; i < recording->events->len; i++) {
        const struct perf_event_attr *other =
            &((const struct recorded_event *)recording->events->pdata[i])->counts.attr;
        if (other != attr && !are_twins(attr, other) &&
            (portable_of(attr) == portable_of(other) || (is_clock(attr) && is_clock(other))))
            return true;
    }
    return false;
}

static bool is_x86(const struct recording *recording)
{
    return recording->architecture &&
           g_regex_match_simple("^(x86|i.86)", recording->architecture, G_REGEX_RAW, 0);
}

/* A member of a group that takes no samples of its own, so the PC is not where it counted. */
static bool is_only_read(const struct perf_event_attr *attr)
{
    return attr->sample_type & PERF_SAMPLE_READ && !attr->sample_period;
}

/* Only Intel's precise events are known to report the next instruction. The kernel flags a sample
 * whose PC it has corrected, or that the hardware gave exactly. */
static enum precision precision_of(const struct recording *recording,
                                   const struct perf_event_attr *attr)
{
    const struct portable_event *portable = portable_of(attr);
    if (is_only_read(attr))
        return PRECISION_SKID;
    if (attr->type == PERF_TYPE_SOFTWARE)
        return portable && portable->cause == CAUSE_MEMORY ? PRECISION_EXACT : PRECISION_SKID;
    if (attr->type == PERF_TYPE_BREAKPOINT)
        return is_x86(recording) && attr->bp_type != HW_BREAKPOINT_X ? PRECISION_NEXT
                                                                     : PRECISION_EXACT;
    return attr->precise_ip && attr->type != PERF_TYPE_TRACEPOINT && recording->cpu_id &&
                   g_str_has_prefix(recording->cpu_id, "GenuineIntel")
               ? PRECISION_NEXT
               : PRECISION_SKID;
}

static enum cause cause_of(const struct perf_event_attr *attr, const char *name)
{
    if (is_only_read(attr) && !is_clock(attr))
        return CAUSE_OTHER;
    if (attr->type == PERF_TYPE_BREAKPOINT)
        return attr->bp_type == HW_BREAKPOINT_W   ? CAUSE_STORE
               : attr->bp_type == HW_BREAKPOINT_X ? CAUSE_OTHER
                                                  : CAUSE_MEMORY;
    return portable_of(attr)                    ? portable_of(attr)->cause
           : attr->type == PERF_TYPE_TRACEPOINT ? CAUSE_OTHER
                                                : cause_in_event_name(name);
}

static bool is_taken(const struct manifest *manifest, const char *name)
{
    return manifest_metric(manifest, name) < MAX_METRICS || strcmp(name, "samples") == 0 ||
           strcmp(name, "cpu") == 0;
}

static uint32_t add_metric(struct recording *recording, const struct perf_event_attr *attr,
                           const char *name)
{
    struct manifest *manifest = &recording->manifest;
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    char *unique = g_strdup(valid);
    for (unsigned number = 2; is_taken(manifest, unique); number++) {
        g_free(unique);
        unique = g_strdup_printf("%s#%u", valid, number);
    }
    manifest->metrics[manifest->metric_count] = (struct recorded_metric){
        unique, is_clock(attr), cause_of(attr, name), precision_of(recording, attr),
        attr->freq ? 0 : attr->sample_period};
    return manifest->metric_count++;
}

static void plan(struct recording *recording, struct recorded_event *event)
{
    struct transcribed_event *counts = &event->counts;
    const struct perf_event_attr *attr = &counts->attr;
    if (event->is_planned)
        return;
    event->is_planned = true;
    counts->is_precise = precision_of(recording, attr) == PRECISION_NEXT;
    for (guint i = 0; i < recording->events->len; i++) {
        const struct transcribed_event *other = recording->events->pdata[i];
        if (other->metric != NO_METRIC && are_twins(attr, &other->attr) &&
            other->is_precise == counts->is_precise) {
            counts->metric = counts->kernel_metric = other->metric;
            return;
        }
    }
    g_autofree char *stored = recorded_event_name(event);
    const bool is_portable = portable_of(attr) && !has_rival(recording, attr),
               is_cpu = is_portable && is_clock(attr);
    if (recording->manifest.metric_count + is_cpu >= MAX_METRICS) {
        recording_say(recording->missing,
                      "the samples of %s are left out, since a profile has at most %d metrics",
                      stored, MAX_METRICS);
        return;
    }
    counts->metric = add_metric(recording, attr,
                                is_cpu        ? "user"
                                : is_portable ? portable_of(attr)->name
                                              : stored);
    counts->kernel_metric = is_cpu ? add_metric(recording, attr, "system") : counts->metric;
}

/* Events that only carry mappings or a hardware trace never have samples. */
static bool can_have_samples(const struct recorded_event *event)
{
    const struct perf_event_attr *attr = &event->counts.attr;
    return !is_software(attr, PERF_COUNT_SW_DUMMY) &&
           (attr->type < PERF_TYPE_MAX || attr->sample_type & PERF_SAMPLE_READ);
}

void plan_metrics(struct recording *recording, struct transcriber *transcriber,
                  struct recorded_event *sampled)
{
    struct utsname here = {0};
    uname(&here);
    transcriber->walks_copies =
        !recording->architecture || strcmp(recording->architecture, here.machine) == 0;
    const bool has_room = recording->events->len < MAX_METRICS,
               reads_group = sampled->counts.attr.sample_type & PERF_SAMPLE_READ;
    for (guint i = 0; i < recording->events->len; i++) {
        struct recorded_event *event = recording->events->pdata[i];
        if (event == sampled || ((has_room || reads_group) && can_have_samples(event)))
            plan(recording, event);
    }
}
