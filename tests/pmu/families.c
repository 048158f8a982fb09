#include "tests/pmu/families.h"

#include <err.h>
#include <errno.h>

enum { CORE_TYPE = PERF_TYPE_RAW, ATOM_TYPE = 10, IBS_TYPE = 11, ARM_TYPE = 8, LITTLE_TYPE = 9 };
enum {
    CYCLES = 0x3c,
    INSTRUCTIONS = 0xc0,
    REF_CYCLES = 0x300,
    LOAD_LATENCY = 0x1cd,
    STORE_SAMPLE = 0x2cd,
    LOADS_AUX = 0x8203,
    AMD_TAKEN_BRANCHES = 0xc4,
};
#define FIXED(number) (UINT64_C(1) << (32 + (number)))
#define IBS_UNIT (UINT64_C(1) << 48)

const char *const fault_names[FAULTS] = {"none",  "dead",     "mute",   "taken",
                                         "stuck", "miscount", "no-pebs"};

static const struct family families[] = {
    {"skylake", "skl", INTEL, {{"cpu", CORE_TYPE, 4, SKYLAKE}}, .branches = ANY_BRANCHES},
    {"icelake", "icl", INTEL, {{"cpu", CORE_TYPE, 8, ICE_LAKE}}, .branches = ANY_BRANCHES},
    {"sapphirerapids",
     "spr",
     INTEL,
     {{"cpu", CORE_TYPE, 8, GOLDEN_COVE}},
     .branches = ANY_BRANCHES},
    {"alderlake",
     "unknown",
     INTEL,
     {{"cpu_core", CORE_TYPE, 8, GOLDEN_COVE}, {"cpu_atom", ATOM_TYPE, 6, GRACEMONT}},
     .branches = ANY_BRANCHES,
     .cpus = {0, 1}},
    {"zen3",
     "amd64_fam19h_zen3",
     AMD,
     {{"cpu", CORE_TYPE, 6, NO_PEBS}},
     ONLY_WITH_TAKEN_BRANCHES,
     .ibs = UNFILTERED_IBS},
    {"zen4",
     "amd64_fam19h_zen4",
     AMD,
     {{"cpu", CORE_TYPE, 6, NO_PEBS}},
     ANY_BRANCHES,
     .ibs = FILTERED_IBS},
    {"neoverse", "arm_n1", ARM, {{"armv8_pmuv3_0", ARM_TYPE, 6, NO_PEBS}}, .branches = NO_BRANCHES},
    {"big-little",
     "arm_ac72",
     ARM,
     {{"armv8_cortex_a72", ARM_TYPE, 6, NO_PEBS}, {"armv8_cortex_a53", LITTLE_TYPE, 6, NO_PEBS}},
     .cpus = {0, 1}},
    /* A guest with counters, but neither precision nor branch records. */
    {"virtual", "skl", INTEL, {{"cpu", CORE_TYPE, 4, NO_PEBS}}, .branches = NO_BRANCHES},
    {"dead", "skl", INTEL, {{"cpu", CORE_TYPE, 4, NO_PEBS}}, .fault = FAULT_DEAD},
};

#define CACHE(name, result) \
    PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##name | PERF_COUNT_HW_CACHE_RESULT_##result << 16

/* A code of 0 is an event that the maker's cores lack. */
static const struct generic_event {
    uint64_t type, config, codes[3];
    bool is_frequent;
    const char *sysfs_names[2]; /* on x86 and on Arm */
} generic_events[] = {
    {PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_CPU_CYCLES,
     {CYCLES, 0x76, 0x11},
     true,
     {"cpu-cycles", "cpu_cycles"}},
    {PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_INSTRUCTIONS,
     {INSTRUCTIONS, 0xc0, 0x08},
     true,
     {"instructions", "inst_retired"}},
    {PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_REF_CPU_CYCLES,
     {REF_CYCLES, 0, 0},
     true,
     {"ref-cycles", NULL}},
    {PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
     {0xc4, 0xc2, 0x21},
     true,
     {"branch-instructions", "br_retired"}},
    {PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_BRANCH_MISSES,
     {0xc5, 0xc3, 0x10},
     false,
     {"branch-misses", "br_mis_pred"}},
    {PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_CACHE_REFERENCES,
     {0x4f2e, 0xff60, 0x04},
     false,
     {"cache-references", "l1d_cache"}},
    {PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_CACHE_MISSES,
     {0x412e, 0x964, 0x03},
     false,
     {"cache-misses", "l1d_cache_refill"}},
    {CACHE(L1D, ACCESS), {0x81d0, 0x40, 0x40}, true, {NULL}},
    {CACHE(L1D, MISS), {0x151, 0xc860, 0x42}, false, {NULL}},
    {CACHE(L1I, MISS), {0x283, 0x81, 0x01}, false, {NULL}},
    {CACHE(LL, MISS), {0x12a, 0, 0x37}, false, {NULL}},
    {CACHE(DTLB, MISS), {0xe08, 0xf045, 0x05}, false, {NULL}},
    {CACHE(ITLB, MISS), {0x2085, 0xff85, 0x02}, false, {NULL}},
};

struct family family_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
        if (strcmp(families[i].name, name) == 0)
            return families[i];
    errx(2, "there is no family named %s", name);
}

static void G_GNUC_PRINTF(4, 5)
    put(const char *root, const char *pmu, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *path = g_build_filename(root, pmu ? "sys/bus/event_source/devices" : "",
                                             pmu ? pmu : "", name, NULL);
    g_autofree char *folder = g_path_get_dirname(path), *line = g_strconcat(text, "\n", NULL);
    if (g_mkdir_with_parents(folder, 0755) ||
        !g_file_set_contents_full(path, line, -1, G_FILE_SET_CONTENTS_NONE, 0644, NULL))
        err(2, "cannot write %s", path);
}

static void put_memory_events(const char *root, const struct core *core)
{
    const bool is_atom = core->design == GRACEMONT;
    put(root, core->pmu, "format/ldlat", "config1:0-15");
    put(root, core->pmu, "events/mem-loads", "%s,ldlat=3",
        is_atom ? "event=0xd0,umask=0x5" : "event=0xcd,umask=0x1");
    put(root, core->pmu, "events/mem-stores", "%s",
        is_atom                       ? "event=0xd0,umask=0x6"
        : core->design == GOLDEN_COVE ? "event=0xcd,umask=0x2"
                                      : "event=0xd0,umask=0x82");
    if (core->design == GOLDEN_COVE)
        put(root, core->pmu, "events/mem-loads-aux", "event=0x03,umask=0x82");
}

static void put_core(const struct family *family, const char *root, uint32_t index)
{
    const struct core *core = &family->cores[index];
    const bool is_arm = family->maker == ARM;
    put(root, core->pmu, "type", "%u", core->type);
    if (family_is_hybrid(family))
        put(root, core->pmu, "cpus", "%d", family->cpus[index]);
    else if (is_arm)
        put(root, core->pmu, "cpus", "0-1023");
    put(root, core->pmu, "format/event", "%s",
        is_arm                 ? "config:0-15"
        : family->maker == AMD ? "config:0-7,32-35"
                               : "config:0-7");
    if (!is_arm) {
        put(root, core->pmu, "format/umask", "config:8-15");
        put(root, core->pmu, "format/inv", "config:23");
        put(root, core->pmu, "format/cmask", "config:24-31");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(generic_events); i++) {
        const char *name = generic_events[i].sysfs_names[is_arm];
        const unsigned code = (unsigned)generic_events[i].codes[family->maker];
        g_autofree char *path = g_strconcat("events/", name, NULL);
        if (name && code && is_arm)
            put(root, core->pmu, path, "event=0x%04x", code);
        else if (name && code)
            put(root, core->pmu, path, "event=0x%02x,umask=0x%02x", code & 0xff, code >> 8);
    }
    if (core->design != NO_PEBS)
        put_memory_events(root, core);
}

void family_write_files(const struct family *family, const char *root)
{
    static const char *const vendors[] = {"vendor_id\t: GenuineIntel\n",
                                          "vendor_id\t: AuthenticAMD\n", ""};
    put(root, NULL, "proc/cpuinfo", "processor\t: 0\n%smodel name\t: stand-in for %s",
        vendors[family->maker], family->name);
    put(root, "software", "type", "%d", PERF_TYPE_SOFTWARE);
    for (uint32_t i = 0; i < 2 && family->cores[i].pmu; i++)
        put_core(family, root, i);
    if (family->ibs) {
        put(root, "ibs_op", "type", "%d", IBS_TYPE);
        put(root, "ibs_op", "format/cnt_ctl", "config:19");
    }
    if (family->ibs == FILTERED_IBS) /* since Linux 6.14 */
        put(root, "ibs_op", "format/swfilt", "config2:0");
}

bool is_pmu_event(const struct perf_event_attr *attr)
{
    return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_BREAKPOINT &&
           attr->type != PERF_TYPE_TRACEPOINT;
}

/* x86_pmu_event_init, and armpmu_event_init in drivers/perf */
static int find_code(const struct family *family, const struct perf_event_attr *attr, int cpu,
                     struct admitted *event)
{
    const bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    const uint32_t type = is_generic ? (uint32_t)(attr->config >> 32) : attr->type;
    event->core = family_is_hybrid(family) && type == family->cores[1].type;
    if ((type && type != PERF_TYPE_RAW && type != family->cores[event->core].type) ||
        (type && is_generic && family->knows_no_core_types) ||
        (family_is_hybrid(family) && cpu >= 0 && cpu != family->cpus[event->core]))
        return ENOENT;
    event->code = is_generic ? 0 : attr->config;
    for (size_t i = 0; i < G_N_ELEMENTS(generic_events); i++) {
        const struct generic_event *known = &generic_events[i];
        if (is_generic ? known->type == attr->type && known->config == (uint32_t)attr->config
                       : known->codes[family->maker] == attr->config) {
            event->code = known->codes[family->maker];
            event->is_frequent = known->is_frequent;
        }
    }
    return event->code ? 0 : ENOENT;
}

/* The events with PEBS in perf's own tables, of those that the tests use. */
static bool has_pebs(uint64_t code)
{
    static const uint64_t precise[] = {CYCLES,       INSTRUCTIONS, 0xc4,   0xc5,
                                       LOAD_LATENCY, STORE_SAMPLE, 0x5d0,  0x6d0,
                                       0x81d0,       0x82d0,       0x20d1, 0x108000c0};
    for (size_t i = 0; i < G_N_ELEMENTS(precise); i++)
        if (precise[i] == code)
            return true;
    return false;
}

/* intel_*_event_constraints, intel_*_pebs_event_constraints, and *_get_event_constraints */
static uint64_t intel_counters(const struct core *core, uint64_t code, unsigned precision)
{
    const uint8_t low = (uint8_t)code;
    const uint64_t general = (UINT64_C(1) << core->general_counters) - 1,
                   fixed = code == INSTRUCTIONS ? FIXED(0)
                           : code == CYCLES     ? FIXED(1)
                                                : 0;
    const bool is_restricted = (core->design == ICE_LAKE || core->design == GOLDEN_COVE) &&
                               ((low < 0x90 && low != 0x2e && low != CYCLES) || low >> 4 == 0xd);
    uint64_t counters = code == REF_CYCLES ? FIXED(2) : (is_restricted ? 0xf : general) | fixed;
    if (core->design == GOLDEN_COVE && code == STORE_SAMPLE)
        counters = 1;
    if (!precision)
        return counters;
    if (core->design == SKYLAKE) /* intel_pebs_aliases_skl */
        return precision == 3 && code == CYCLES ? 2 : general;
    if (core->design == GOLDEN_COVE && (code == LOAD_LATENCY || code == INSTRUCTIONS))
        counters &= general & ~UINT64_C(1);
    if (precision < 3)
        return counters;
    if (code == INSTRUCTIONS)
        return FIXED(0);
    return core->design == ICE_LAKE ? counters : core->design == GRACEMONT ? 1 : counters & 1;
}

/* x86_pmu_hw_config and intel_pmu_hw_config */
static int open_on_intel(const struct family *family, const struct perf_event_attr *attr,
                         const struct perf_event_attr *leader, struct admitted *event)
{
    const struct core *core = &family->cores[event->core];
    if (attr->precise_ip && core->design == NO_PEBS)
        return EOPNOTSUPP;
    if (core->design == GOLDEN_COVE && event->code == LOAD_LATENCY &&
        attr->sample_type & PERF_SAMPLE_DATA_SRC && !(leader && leader->config == LOADS_AUX))
        return ENODATA;
    if (attr->precise_ip == 3 && core->design >= GOLDEN_COVE) /* glc_limit_period */
        event->least_period = 128;
    event->counters = intel_counters(core, event->code, attr->precise_ip);
    event->is_truly_precise = attr->precise_ip && has_pebs(event->code);
    event->is_mute = attr->precise_ip && (family->fault == FAULT_NO_PEBS ||
                                          (core->design == SKYLAKE && !has_pebs(event->code)));
    event->is_flagged = attr->precise_ip > 1;
    return event->counters ? 0 : EINVAL;
}

/* perf_ibs_init and perf_ibs_check_period, as of Linux 6.15 */
static int open_ibs(const struct family *family, const struct perf_event_attr *attr,
                    struct admitted *event)
{
    *event = (struct admitted){.code = IBS_UNIT | attr->config,
                               .counters = IBS_UNIT,
                               .least_period = 0x90,
                               .period_step = 16,
                               .is_frequent = true,
                               .is_flagged = true,
                               .is_truly_precise = true};
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
        return EOPNOTSUPP;
    return attr->exclude_kernel && !(family->ibs == FILTERED_IBS && attr->config2 & 1) ? EINVAL : 0;
}

static int open_on_core(const struct family *family, const struct perf_event_attr *attr,
                        const struct perf_event_attr *leader, int cpu, struct admitted *event)
{
    const int error = find_code(family, attr, cpu, event);
    if (error)
        return error;
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK && family->branches == NO_BRANCHES)
        return EOPNOTSUPP;
    if (family->maker == INTEL)
        return open_on_intel(family, attr, leader, event);
    event->counters = (UINT64_C(1) << family->cores[event->core].general_counters) - 1;
    if (family->maker == ARM) {
        event->counters |= event->code == generic_events[0].codes[ARM] ? FIXED(1) : 0;
        return 0;
    }
    if (attr->precise_ip) /* forward_event_to_ibs */
        return attr->precise_ip == 3 || event->code != generic_events[0].codes[AMD]
                   ? EOPNOTSUPP
                   : open_ibs(family, attr, event);
    if (!(attr->sample_type & PERF_SAMPLE_BRANCH_STACK) || family->branches == ANY_BRANCHES)
        return 0;
    event->least_period = 17; /* amd_brs_hw_config */
    return event->code != AMD_TAKEN_BRANCHES || attr->freq ||
                   attr->branch_sample_type & PERF_SAMPLE_BRANCH_TYPE_SAVE
               ? EINVAL
               : 0;
}

int family_open(const struct family *family, const struct perf_event_attr *attr,
                const struct perf_event_attr *leader, int cpu, struct admitted *event)
{
    *event = (struct admitted){.least_period = 1, .period_step = 1};
    const int error = family->ibs && attr->type == IBS_TYPE
                          ? open_ibs(family, attr, event)
                          : open_on_core(family, attr, leader, cpu, event);
    event->is_mute |= family->fault == FAULT_MUTE;
    return error || attr->freq || !attr->sample_period ||
                   admitted_takes_period(event, attr->sample_period)
               ? error
               : EINVAL;
}

bool admitted_takes_period(const struct admitted *event, uint64_t period)
{
    return period >= event->least_period && period % event->period_step == 0;
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool assign(const struct admitted *events, uint32_t count, uint64_t taken)
{
    for (uint64_t free = count ? events->counters & ~taken : 0; free; free &= free - 1)
        if (assign(events + 1, count - 1, taken | (free & -free)))
            return true;
    return !count;
}

bool family_fits(const struct family *family, const struct admitted *events, uint32_t count)
{
    return assign(events, count, family->maker == AMD ? 1 : FIXED(1));
}
