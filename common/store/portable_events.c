#include "common/store/portable_events.h"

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

const struct portable_event *portable_event_of(uint32_t type, uint64_t config)
{
    for (size_t i = 0; i < portable_event_count; i++)
        if (portable_events[i].type == type && portable_events[i].config == config)
            return &portable_events[i];
    return NULL;
}

enum cause cause_in_event_name(const char *name)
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

const struct portable_event *portable_event_on_any_core(const struct perf_event_attr *attr)
{
    const bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    return portable_event_of(attr->type, is_generic ? (uint32_t)attr->config : attr->config);
}

/* The low byte of a config, which has meant the same since Sandy Bridge. The mask is the next. */
enum {
    INTEL_CYCLES = 0x3c,
    INTEL_INSTRUCTIONS = 0xc0,
    INTEL_OPERATIONS = 0xc2,
    INTEL_BRANCHES = 0xc4,
    INTEL_MISPREDICTIONS = 0xc5,
    INTEL_FRONT_END = 0xc6,
    INTEL_LATENCY = 0xcd,
    INTEL_ACCESSES = 0xd0,
    INTEL_LAST_OF_LOADS = 0xd4,
};
enum { L1D_STORES = PERF_COUNT_HW_CACHE_L1D | PERF_COUNT_HW_CACHE_OP_WRITE << 8 };

enum cause intel_event_cause(const struct perf_event_attr *attr)
{
    const uint8_t code = (uint8_t)attr->config, mask = (uint8_t)(attr->config >> 8);
    if (code == INTEL_BRANCHES || code == INTEL_MISPREDICTIONS)
        return CAUSE_BRANCH;
    if (code == INTEL_LATENCY || code == INTEL_ACCESSES)
        return (mask & 3) == 2 ? CAUSE_STORE : CAUSE_MEMORY;
    return code == INTEL_CYCLES                                   ? CAUSE_TIME
           : code > INTEL_ACCESSES && code <= INTEL_LAST_OF_LOADS ? CAUSE_MEMORY
                                                                  : CAUSE_OTHER;
}

bool intel_event_is_precise(const struct perf_event_attr *attr)
{
    static const char *const precise[] = {"cycles",        "instructions",    "branches",
                                          "branch-misses", "L1-dcache-loads", NULL};
    const struct portable_event *portable = portable_event_on_any_core(attr);
    const uint8_t code = (uint8_t)attr->config;
    if (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE)
        return portable ? g_strv_contains(precise, portable->name)
                        : (uint32_t)attr->config == L1D_STORES;
    /* Cycles, instructions on the fixed counter, two older ways to cycles, and aborted
     * transactions. */
    static const uint64_t whole_codes[] = {INTEL_CYCLES, 0x100, 0x108000c0,
                                           0x108001c0,   0x4c8, 0x4c9};
    for (size_t i = 0; i < G_N_ELEMENTS(whole_codes); i++)
        if (attr->config == whole_codes[i])
            return true;
    /* The bits above the mask make an event count cycles in which something happens. */
    return attr->config <= UINT16_MAX &&
           (code == INTEL_INSTRUCTIONS || code == INTEL_OPERATIONS || code == INTEL_FRONT_END ||
            (code != INTEL_CYCLES && intel_event_cause(attr) != CAUSE_OTHER));
}

const struct portable_event *portable_event_named(const char *name)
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
