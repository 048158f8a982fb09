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

#define HARDWARE(name, cause) PERF_TYPE_HARDWARE, cause, PERF_COUNT_HW_##name
#define SOFTWARE(name, cause) PERF_TYPE_SOFTWARE, cause, PERF_COUNT_SW_##name
#define CACHE(name, result, cause) \
    PERF_TYPE_HW_CACHE, cause,     \
        PERF_COUNT_HW_CACHE_##name | PERF_COUNT_HW_CACHE_RESULT_##result << 16

const struct portable_event portable_events[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES, CAUSE_TIME), "CPU cycles"},
    {"instructions", "insts", HARDWARE(INSTRUCTIONS, CAUSE_OTHER), "instructions retired"},
    {"cache-references", "", HARDWARE(CACHE_REFERENCES, CAUSE_MEMORY),
     "cache accesses, usually of the last level"},
    {"cache-misses", "llm", HARDWARE(CACHE_MISSES, CAUSE_MEMORY),
     "cache misses, usually of the last level"},
    {"branches", "branch-instructions br_ins", HARDWARE(BRANCH_INSTRUCTIONS, CAUSE_BRANCH),
     "branches retired"},
    {"branch-misses", "br_msp", HARDWARE(BRANCH_MISSES, CAUSE_BRANCH), "mispredicted branches"},
    {"ref-cycles", "", HARDWARE(REF_CPU_CYCLES, CAUSE_TIME), "cycles at the nominal frequency"},
    {"stalled-cycles-frontend", "idle-cycles-frontend",
     HARDWARE(STALLED_CYCLES_FRONTEND, CAUSE_TIME), "cycles without an instruction to issue"},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND, CAUSE_TIME),
     "cycles waiting for data or a unit"},
    {"L1-dcache-loads", "dcr", CACHE(L1D, ACCESS, CAUSE_MEMORY),
     "loads from the first-level cache"},
    {"L1-dcache-load-misses", "dcm", CACHE(L1D, MISS, CAUSE_MEMORY),
     "loads that miss the first-level cache"},
    {"L1-icache-load-misses", "icm", CACHE(L1I, MISS, CAUSE_OTHER), "instruction cache misses"},
    {"LLC-loads", "", CACHE(LL, ACCESS, CAUSE_MEMORY), "loads from the last-level cache"},
    {"LLC-load-misses", "", CACHE(LL, MISS, CAUSE_MEMORY), "loads that miss the last-level cache"},
    {"dTLB-load-misses", "dtlbm", CACHE(DTLB, MISS, CAUSE_MEMORY), "data TLB misses"},
    {"iTLB-load-misses", "itlbm", CACHE(ITLB, MISS, CAUSE_OTHER), "instruction TLB misses"},
    {"cpu-clock", "cpu totalcpu", SOFTWARE(CPU_CLOCK, CAUSE_TIME),
     "CPU time, as with -p; its period is in nanoseconds"},
    {"task-clock", "", SOFTWARE(TASK_CLOCK, CAUSE_TIME), "the same"},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS, CAUSE_MEMORY),
     "page faults, with the exact instruction and address"},
    {"minor-faults", "", SOFTWARE(PAGE_FAULTS_MIN, CAUSE_MEMORY), "page faults served from memory"},
    {"major-faults", "", SOFTWARE(PAGE_FAULTS_MAJ, CAUSE_MEMORY),
     "page faults that waited for storage"},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES, CAUSE_OTHER),
     "switches to another thread"},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS, CAUSE_OTHER), "moves to another CPU"},
};
const size_t portable_event_count = G_N_ELEMENTS(portable_events);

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

/* libpfm4 does not say what an event counts, but the vendors' names do. */
static enum cause cause_in_name(const char *name)
{
    static const struct {
        const char *pattern;
        enum cause cause;
    } rules[] = {{"CYCLES|CLK|STALL", CAUSE_TIME},
                 {"I-?CACHE|ITLB|L1-?I|FRONTEND|INSTRUCTION_CACHE|CODE_RD|PREFETCH", CAUSE_OTHER},
                 {"^BR_|BRANCH", CAUSE_BRANCH},
                 {"STORE(?!_FORWARD)|^ST_", CAUSE_STORE},
                 {"MEM|LOAD|^LD_|CACHE|TLB|L1D|^L[23]|LLC", CAUSE_MEMORY}};
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        if (g_regex_match_simple(rules[i].pattern, name, G_REGEX_CASELESS | G_REGEX_RAW, 0))
            return rules[i].cause;
    return CAUSE_OTHER;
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

    const struct portable_event *same = NULL;
    for (size_t i = 0; i < portable_event_count; i++)
        if (portable_events[i].type == attr.type && portable_events[i].config == attr.config)
            same = &portable_events[i];
    char *canonical = same ? g_strdup(same->name) : canonical_name(full_name, name);
    *encoded = (struct event){canonical,
                              same ? same->cause : cause_in_name(canonical),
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
