#include "analyzer/perfdata/event_metrics.h"

#include "common/host/text.h"
#include "common/store/portable_events.h"

#include <linux/hw_breakpoint.h>
#include <sys/utsname.h>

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
    const struct portable_event *portable = portable_event_on_any_core(attr);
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

/* "cycles" of "cpu_core/cycles/u", as perf names an event of one kind of core; or NULL. A code is
 * no such name, since it means another event on another kind of core. */
static char *name_within_core(const char *name)
{
    g_auto(GStrv) parts = g_strsplit(name ? name : "", "/", 3);
    if (g_strv_length(parts) != 3 || !g_str_has_prefix(parts[0], "cpu_"))
        return NULL;
    const char *terms = parts[1];
    const size_t length = strcspn(terms, ",:=");
    const bool is_raw = *terms == 'r' && strspn(terms + 1, "0123456789abcdefx") + 1 == length;
    return length && terms[length] != '=' && !is_raw ? g_strndup(terms, strcspn(terms, ":")) : NULL;
}

/* Newer versions of perf give an event of one kind of core by its code, and not as a generic one.
 */
static void identify(struct recorded_event *event)
{
    if (event->is_identified)
        return;
    g_autofree char *name = name_within_core(event->name);
    event->is_identified = true;
    event->name_within_core = g_intern_string(name);
    event->portable = portable_event_on_any_core(&event->counts.attr);
    if (name && !event->portable)
        event->portable = portable_event_named(name);
}

/* The same event on another kind of core, which therefore adds to the same metric. */
static bool are_twins(const struct recorded_event *one, const struct recorded_event *other)
{
    const struct perf_event_attr *a = &one->counts.attr, *b = &other->counts.attr;
    const bool are_alike =
        one->portable ? one->portable == other->portable
                      : one->name_within_core && one->name_within_core == other->name_within_core;
    return are_alike && (a->config != b->config || a->type != b->type) &&
           a->type != PERF_TYPE_SOFTWARE && a->exclude_user == b->exclude_user &&
           a->exclude_kernel == b->exclude_kernel;
}

/* As with cycles:u and cycles:k, which one name could not tell apart. */
static bool has_rival(const struct recording *recording, const struct recorded_event *event)
{
    for (guint i = 0; i < recording->events->len; i++) {
        const struct recorded_event *other = recording->events->pdata[i];
        if (other != event && !are_twins(event, other) &&
            (event->portable == other->portable ||
             (is_clock(&event->counts.attr) && is_clock(&other->counts.attr))))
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

static bool uses_pebs(const struct recording *recording, const struct perf_event_attr *attr)
{
    return attr->precise_ip && attr->type != PERF_TYPE_SOFTWARE &&
           attr->type != PERF_TYPE_BREAKPOINT && attr->type != PERF_TYPE_TRACEPOINT &&
           recording->cpu_id && g_str_has_prefix(recording->cpu_id, "GenuineIntel");
}

/* An older CPU writes no record for an event that is not precise, so any record proves it. */
static bool names_bystanders(const struct recording *recording, const struct perf_event_attr *attr)
{
    enum { GOLDMONT = 92 };
    static const char *const later_skylakes[] = {"94", "102", "142", "158", "165", "166", NULL};
    if (!uses_pebs(recording, attr) || intel_event_is_precise(attr))
        return false;
    g_auto(GStrv) id = g_strsplit(recording->cpu_id, ",", -1); /* vendor, family, model */
    return g_strv_length(id) < 3 || strcmp(id[1], "6") != 0 ||
           (g_ascii_strtoull(id[2], NULL, 10) >= GOLDMONT &&
            !g_strv_contains(later_skylakes, id[2]));
}

/* Only Intel's precise events are known to report the next instruction. The kernel flags a sample
 * whose PC it has corrected, or that the hardware gave exactly. */
static enum precision precision_of(const struct recording *recording,
                                   const struct perf_event_attr *attr)
{
    const struct portable_event *portable = portable_event_on_any_core(attr);
    if (is_only_read(attr))
        return PRECISION_SKID;
    if (attr->type == PERF_TYPE_SOFTWARE)
        return portable && portable->cause == CAUSE_MEMORY ? PRECISION_EXACT : PRECISION_SKID;
    if (attr->type == PERF_TYPE_BREAKPOINT)
        return is_x86(recording) && attr->bp_type != HW_BREAKPOINT_X ? PRECISION_NEXT
                                                                     : PRECISION_EXACT;
    return uses_pebs(recording, attr) && !names_bystanders(recording, attr) ? PRECISION_NEXT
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
    return portable_event_on_any_core(attr)     ? portable_event_on_any_core(attr)->cause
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
    manifest->metrics[manifest->metric_count] =
        (struct recorded_metric){unique,
                                 is_clock(attr),
                                 cause_of(attr, name),
                                 precision_of(recording, attr),
                                 attr->freq ? 0 : attr->sample_period,
                                 false};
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
    counts->names_bystanders = names_bystanders(recording, attr);
    const struct recorded_event *twin = NULL;
    for (guint i = 0; i < recording->events->len; i++) {
        const struct recorded_event *other = recording->events->pdata[i];
        twin = are_twins(event, other) ? other : twin;
        if (twin == other && other->counts.metric != NO_METRIC &&
            other->counts.is_precise == counts->is_precise) {
            counts->metric = counts->kernel_metric = other->counts.metric;
            return;
        }
    }
    g_autofree char *stored =
        twin && !event->portable ? g_strdup(event->name_within_core) : recorded_event_name(event);
    const bool is_portable = event->portable && !has_rival(recording, event),
               is_cpu = is_portable && is_clock(attr);
    if (recording->manifest.metric_count + is_cpu >= MAX_METRICS) {
        texts_add_once(recording->missing,
                       "the samples of %s are left out, since a profile has at most %d metrics",
                       stored, MAX_METRICS);
        return;
    }
    counts->metric = add_metric(recording, attr,
                                is_cpu        ? "user"
                                : is_portable ? event->portable->name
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
    for (guint i = 0; i < recording->events->len; i++)
        identify(recording->events->pdata[i]);
    for (guint i = 0; i < recording->events->len; i++) {
        struct recorded_event *event = recording->events->pdata[i];
        if (event == sampled || ((has_room || reads_group) && can_have_samples(event)))
            plan(recording, event);
    }
}
