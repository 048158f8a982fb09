#include "collector/plan/cpu_events.h"

#include "common/host/late_library.h"

#include <perfmon/pfmlib.h>

/* libpfm4's own header for this redefines all of the kernel's. */
struct perf_encoding {
    struct perf_event_attr *attr;
    char **full_name;
    size_t size;
    int index, cpu, flags, padding;
};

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

/* Finds the next table of this CPU's cores. The library may have more than its header did. */
static bool next_table(int *number, pfm_pmu_info_t *table)
{
    for (int result = 0; result != PFM_ERR_INVAL && load_libpfm(NULL);) {
        *table = (pfm_pmu_info_t){.size = sizeof *table};
        result = PFM(pfm_get_pmu_info)((pfm_pmu_t)++ * number, table);
        if (result == PFM_SUCCESS && table->is_present && table->type == PFM_PMU_TYPE_CORE)
            return true;
    }
    return false;
}

void cpu_events_visit(cpu_event_visitor *visit, void *context)
{
    pfm_pmu_info_t table;
    for (int number = PFM_PMU_NONE; next_table(&number, &table);)
        for (int index = table.first_event; index != -1; index = PFM(pfm_get_event_next)(index))
            visit_cpu_event(index, visit, context);
}

const char *cpu_events_table(void)
{
    pfm_pmu_info_t table;
    for (int number = PFM_PMU_NONE; next_table(&number, &table);)
        if (table.pmu != PFM_PMU_INTEL_X86_ARCH) /* the few events that every Intel CPU has */
            return table.name;
    return NULL;
}

enum cpu_event_search cpu_event_encode(const char *name, struct event_encoding *encoded,
                                       GError **error)
{
    struct perf_event_attr attr = {.size = sizeof attr};
    g_autofree char *full_name = NULL;
    struct perf_encoding encoding = {
        .attr = &attr, .full_name = &full_name, .size = sizeof encoding};
    if (!load_libpfm(error))
        return CPU_EVENT_BAD;
    int result = PFM(pfm_get_os_event_encoding)(name, PFM_PLM3, PFM_OS_PERF_EVENT_EXT, &encoding);
    /* Intel names some events only for a fixed counter. libpfm4 has them as they are for any. */
    g_autofree char *programmable = g_strconcat(name, "_P", NULL);
    if (result == PFM_ERR_ATTR &&
        PFM(pfm_get_os_event_encoding)(programmable, PFM_PLM3, PFM_OS_PERF_EVENT_EXT, &encoding) ==
            PFM_SUCCESS)
        result = PFM_SUCCESS;
    if (result == PFM_ERR_NOTFOUND)
        return CPU_EVENT_UNKNOWN;
    if (result != PFM_SUCCESS) {
        fail(error, FAILURE_USAGE,
             "bad event '%s': %s; 'collect -h' lists the events and their masks", name,
             PFM(pfm_strerror)(result));
        return CPU_EVENT_BAD;
    }
    if (attr.exclude_user || attr.sample_period) {
        fail(error, FAILURE_USAGE, "bad event '%s': %s", name,
             attr.sample_period ? PERIOD_AFTER_COMMA : ONLY_USER_MODE);
        return CPU_EVENT_BAD;
    }
    const struct portable_event *same = portable_event_of(attr.type, attr.config);
    encoded->name = same ? g_strdup(same->name) : canonical_name(full_name, name);
    encoded->cause = same ? same->cause : cause_in_event_name(encoded->name);
    encoded->attr = (struct perf_event_attr){
        .type = attr.type, .config = attr.config, .config1 = attr.config1, .config2 = attr.config2};
    /* The full name has every modifier that the event allows. */
    encoded->is_known_imprecise =
        !same && encoded->cause != CAUSE_TIME && !strstr(full_name, ":precise=");
    return CPU_EVENT_FOUND;
}
