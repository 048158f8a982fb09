#include "collector/cli/events.h"

#include "common/late_library.h"
#include "common/text.h"

#include <perfmon/pfmlib.h>

/* libpfm4's own header for this redefines all of the kernel's. */
struct perf_encoding {
    struct perf_event_attr *attr;
    char **full_name;
    size_t size;
    int index, cpu, flags, padding;
};

void event_clear(struct event *encoded)
{
    g_clear_pointer(&encoded->name, g_free);
}

static struct event event_of(const struct portable_event *portable)
{
    return (struct event){g_strdup(portable->name),
                          portable->cause,
                          {.type = portable->type, .config = portable->config}};
}

static const struct portable_event *portable_named(const char *name)
{
    for (size_t i = 0; i < portable_event_count; i++) {
        g_auto(GStrv) aliases = g_strsplit(portable_events[i].aliases, " ", -1);
        bool matches = g_ascii_strcasecmp(name, portable_events[i].name) == 0;
        for (char **alias = aliases; *alias; alias++)
            matches |= g_ascii_strcasecmp(name, *alias) == 0;
        if (matches)
            return &portable_events[i];
    }
    return NULL;
}

/* libpfm4 spells out the PMU and every modifier. Keep those modifiers that the user wrote. */
static char *canonical_name(const char *full_name, const char *asked)
{
    const char *pmu_end = strstr(full_name, "::");
    g_auto(GStrv) parts = g_strsplit(pmu_end ? pmu_end + 2 : full_name, ":", -1);
    GString *name = g_string_new(parts[0]);
    for (char **part = parts + 1; *part; part++) {
        const size_t key_length = strcspn(*part, "=");
        g_autofree char *pattern = g_strdup_printf("[:.]%.*s(=|:|$)", (int)key_length, *part);
        const bool is_ours = g_str_has_prefix(*part, "precise=") || g_str_has_prefix(*part, "u=");
        if (!(*part)[key_length] ||
            (!is_ours && g_regex_match_simple(pattern, asked, G_REGEX_CASELESS | G_REGEX_RAW, 0)))
            g_string_append_printf(name, ":%s", *part);
    }
    return g_string_free(name, false);
}

/* Its 41,000 relocations would double the time that collect takes to start. */
static void *libpfm;
#define PFM(function) LATE(libpfm, function)

static bool load_libpfm(GError **error)
{
    if (!libpfm && (libpfm = late_library_open(PFM_SONAME, "naming a CPU's own events", error)))
        PFM(pfm_initialize)();
    return libpfm;
}

static void visit_cpu_event(int index, cpu_event_visitor *visit, void *context)
{
    pfm_event_info_t info = {.size = sizeof info};
    if (PFM(pfm_get_event_info)(index, PFM_OS_PERF_EVENT, &info) != PFM_SUCCESS)
        return;
    g_autoptr(GString) masks = g_string_new("");
    for (int i = 0; i < info.nattrs; i++) {
        pfm_event_attr_info_t attribute = {.size = sizeof attribute};
        if (PFM(pfm_get_event_attr_info)(index, i, PFM_OS_PERF_EVENT, &attribute) == PFM_SUCCESS &&
            attribute.type == PFM_ATTR_UMASK)
            g_string_append_printf(masks, "%s:%s", masks->len ? " " : "", attribute.name);
    }
    visit(info.name, masks->str, info.desc, context);
}

void events_visit_cpu(cpu_event_visitor *visit, void *context)
{
    if (!load_libpfm(NULL))
        return;
    for (pfm_pmu_t pmu = PFM_PMU_NONE; pmu < PFM_PMU_MAX; pmu++) {
        pfm_pmu_info_t info = {.size = sizeof info};
        if (PFM(pfm_get_pmu_info)(pmu, &info) != PFM_SUCCESS || !info.is_present ||
            info.type != PFM_PMU_TYPE_CORE)
            continue;
        for (int index = info.first_event; index != -1; index = PFM(pfm_get_event_next)(index))
            visit_cpu_event(index, visit, context);
    }
}

static void add_name(const char *name, const char *masks, const char *description, void *names)
{
    (void)masks, (void)description;
    g_ptr_array_add(names, (char *)name);
}

static bool refuse_unknown(const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < portable_event_count; i++)
        g_ptr_array_add(names, (char *)portable_events[i].name);
    events_visit_cpu(add_name, names);
    g_autofree char *stem = g_strndup(name, strcspn(name, ":."));
    const char *nearest = text_nearest(stem, (const char *const *)names->pdata, names->len);
    if (nearest)
        return fail(error, FAILURE_USAGE,
                    "unknown event '%s'; did you mean %s? 'collect -h' lists the events", name,
                    nearest);
    return fail(error, FAILURE_USAGE,
                "unknown event '%s' on this CPU; 'collect -h' lists the events", name);
}

static bool encode_by_libpfm(const char *name, struct event *encoded, GError **error)
{
    struct perf_event_attr attr = {.size = sizeof attr};
    g_autofree char *full_name = NULL;
    struct perf_encoding encoding = {
        .attr = &attr, .full_name = &full_name, .size = sizeof encoding};
    if (!load_libpfm(error))
        return false;
    const int result =
        PFM(pfm_get_os_event_encoding)(name, PFM_PLM3, PFM_OS_PERF_EVENT_EXT, &encoding);
    if (result == PFM_ERR_NOTFOUND)
        return refuse_unknown(name, error);
    if (result != PFM_SUCCESS)
        return fail(error, FAILURE_USAGE,
                    "bad event '%s': %s; 'collect -h' lists the events and their masks", name,
                    PFM(pfm_strerror)(result));
    if (attr.exclude_user || attr.sample_period)
        return fail(error, FAILURE_USAGE,
                    "bad event '%s': only user mode is sampled, and a period follows a comma; drop "
                    "the modifier",
                    name);

    const struct portable_event *same = portable_event_of(attr.type, attr.config);
    char *canonical = same ? g_strdup(same->name) : canonical_name(full_name, name);
    *encoded = (struct event){canonical,
                              same ? same->cause : cause_in_event_name(canonical),
                              {.type = attr.type,
                               .config = attr.config,
                               .config1 = attr.config1,
                               .config2 = attr.config2,
                               .precise_ip = attr.precise_ip}};
    return true;
}

bool event_encode(const char *name, struct event *encoded, GError **error)
{
    const struct portable_event *portable = portable_named(name);
    guint64 code = 0;
    if (portable)
        *encoded = event_of(portable);
    else if (g_ascii_tolower(*name) == 'r' &&
             g_ascii_string_to_unsigned(name + 1, 16, 0, UINT64_MAX, &code, NULL))
        *encoded = (struct event){
            g_ascii_strdown(name, -1), CAUSE_OTHER, {.type = PERF_TYPE_RAW, .config = code}};
    else
        return encode_by_libpfm(name, encoded, error);
    return true;
}
