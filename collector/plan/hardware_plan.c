#include "collector/plan/hardware_plan.h"

#include "collector/plan/pmus.h"
#include "common/host/text.h"

#include <errno.h>
#include <inttypes.h>

#define MEMORY_FIELDS (PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT)

enum {
    HIGHEST_FLOOR = 256,  /* of the periods that any CPU takes */
    FREQUENT_GAP = 10,    /* nanoseconds between events in our trial, below which one is frequent */
    PERIODS_FOR_PROOF = 4 /* that must pass without a sample before an event is called mute */
};

/* Intel's highest precision takes no period below 128. A frequent event starts higher, or our
 * handler would overflow it many times. */
static const struct period_range every_cycle = {100003, 2000003}, frequent = {10007, 500009},
                                 rare = {131, 100003};

/* One event on one type of core. */
struct attempt {
    const struct machine *machine;
    const struct event_encoding *counted;
    const struct event_request *request;
    const struct portable_event *portable; /* that it is, under whatever name; or NULL */
    struct source_settings source;
    enum cause cause;
};

static bool has_code(const struct machine *machine, const char *pmu, const char *name,
                     const struct perf_event_attr *attr)
{
    struct perf_event_attr named;
    return pmu_encode(machine->pmu_folder, pmu, name, &named, NULL) &&
           (named.type == attr->type || attr->type == PERF_TYPE_RAW) &&
           named.config == attr->config;
}

/* Knows the common events by their codes, which the kernel lists for x86 and for Arm. */
static const struct portable_event *portable_with_code(const struct machine *machine,
                                                       const char *pmu,
                                                       const struct perf_event_attr *attr)
{
    static const struct {
        const char *name;
        uint64_t generic;
    } known[] = {{"cpu-cycles", PERF_COUNT_HW_CPU_CYCLES},
                 {"cpu_cycles", PERF_COUNT_HW_CPU_CYCLES},
                 {"instructions", PERF_COUNT_HW_INSTRUCTIONS},
                 {"inst_retired", PERF_COUNT_HW_INSTRUCTIONS},
                 {"ref-cycles", PERF_COUNT_HW_REF_CPU_CYCLES},
                 {"branch-instructions", PERF_COUNT_HW_BRANCH_INSTRUCTIONS}};
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (has_code(machine, pmu, known[i].name, attr))
            return portable_event_of(PERF_TYPE_HARDWARE, known[i].generic);
    return NULL;
}

static bool is_named(const struct attempt *attempt, const char *name)
{
    return attempt->portable && strcmp(attempt->portable->name, name) == 0;
}

static bool is_steady(const struct attempt *attempt)
{
    return attempt->cause == CAUSE_TIME || is_named(attempt, "instructions");
}

static struct period_range range_of(const struct attempt *attempt)
{
    return is_steady(attempt)                                                      ? every_cycle
           : is_named(attempt, "branches") || is_named(attempt, "L1-dcache-loads") ? frequent
                                                                                   : rare;
}

/* Whether the work of a trial cannot but cause it. */
static bool is_sure(const struct attempt *attempt)
{
    static const char *const sure[] = {"cycles",          "ref-cycles",    "instructions",
                                       "branches",        "branch-misses", "cache-references",
                                       "L1-dcache-loads", "cache-misses",  NULL};
    return attempt->source.is_ibs ||
           (attempt->portable && g_strv_contains(sure, attempt->portable->name));
}

/* Adds the fields to the event's samples if the kernel accepts them. */
static void try_adding(const struct machine *machine, struct source_settings *source,
                       uint64_t fields)
{
    struct source_settings richer = *source;
    richer.attr.sample_type |= fields;
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        richer.attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY;
    if (machine->try_source(&richer) == 0)
        *source = richer;
}

/* The kernel judges a period when an event is opened as it does when the period is changed. */
static int try_shortest(const struct machine *machine, struct source_settings source)
{
    source.attr.sample_period = source.least_period;
    return machine->try_source(&source);
}

static int raise_floor(const struct machine *machine, struct source_settings *source)
{
    struct source_settings raised = *source;
    int error = try_shortest(machine, raised);
    while (error == EINVAL && raised.least_period < HIGHEST_FLOOR) {
        raised.least_period = UINT64_C(1) << g_bit_storage(raised.least_period);
        error = try_shortest(machine, raised);
    }
    raised.attr.sample_period = MAX(raised.attr.sample_period, raised.least_period);
    if (!error)
        *source = raised;
    return error;
}

/* Returns what is wrong with it, or NULL. */
static const char *find_fault(struct attempt *attempt)
{
    struct source_settings *source = &attempt->source, tried = *source;
    /* A very short period would only flood the trial with interrupts. */
    tried.least_period = source_legal_period(source, MAX(source->least_period, rare.least));
    const struct exercise seen = attempt->machine->exercise(
        &tried, machine_cpus_of(attempt->machine, source->core_type), is_sure(attempt));
    if (!seen.has_run)
        return NULL;
    if (source->target_interval && seen.count * FREQUENT_GAP > seen.nanoseconds)
        source->least_period =
            MAX(source->least_period, source_legal_period(source, frequent.least));
    if (seen.has_sampled)
        return NULL;
    if (!seen.had_counter)
        return "it opens but never gets a counter; another profiler, the NMI watchdog or the "
               "hypervisor holds those that could count it";
    if (!seen.count && is_sure(attempt))
        return "it opens but counts nothing, as where a hypervisor offers counters that it does "
               "not pass through";
    return seen.count < PERIODS_FOR_PROOF * tried.least_period
               ? NULL
               : "it counts but never interrupts, as where a hypervisor does not pass the "
                 "counters' interrupt through";
}

/* Returns why it cannot be sampled at its present precision, or NULL. */
static char *try_precision(struct attempt *attempt)
{
    const struct machine *machine = attempt->machine;
    struct source_settings *source = &attempt->source;
    /* A lower precision is a better way out than a longer period. */
    const int error = source->attr.precise_ip == HIGHEST_PRECISION ? try_shortest(machine, *source)
                                                                   : raise_floor(machine, source);
    if (error)
        return machine_explain(machine, source->attr.type, error);
    if (source->is_precise && (source->attr.precise_ip || source->is_ibs) &&
        (attempt->cause == CAUSE_MEMORY || attempt->cause == CAUSE_STORE))
        try_adding(machine, source, MEMORY_FIELDS);
    if (source->attr.precise_ip == 1) /* the last branch tells where control came from */
        try_adding(machine, source, PERF_SAMPLE_BRANCH_STACK);
    return g_strdup(find_fault(attempt));
}

/* Settles on the most that works. Returns why nothing does, or NULL. */
static char *negotiate(struct attempt *attempt, int highest, int lowest)
{
    const struct source_settings plain = attempt->source;
    for (int precision = highest;; precision--) {
        attempt->source = plain;
        attempt->source.attr.precise_ip = (unsigned)precision & HIGHEST_PRECISION;
        attempt->source.is_precise &= precision || plain.is_ibs;
        char *obstacle = try_precision(attempt);
        if (!obstacle || precision <= lowest)
            return obstacle;
        g_free(obstacle);
    }
}

static char *settle_on_intel(struct attempt *attempt, const char *pmu)
{
    const struct machine *machine = attempt->machine;
    const struct event_encoding *counted = attempt->counted;
    struct source_settings *source = &attempt->source;
    const bool is_load = has_code(machine, pmu, LOADS_EVENT, &source->attr);
    /* Without precision these have no addresses, and may not count at all. */
    const int lowest = (is_load || event_is_memory_access(counted)) && counted->precision;
    struct perf_event_attr companion;
    if (is_load && pmu_encode(machine->pmu_folder, pmu, "mem-loads-aux", &companion, NULL))
        source->companion = companion.config;
    source->is_precise = intel_event_is_precise(&source->attr) && !counted->is_known_imprecise;
    source->is_precision_fixed = counted->precision >= 0;
    const int highest = counted->precision >= 0 ? counted->precision
                        : source->is_precise    ? HIGHEST_PRECISION
                                                : 0;
    char *obstacle = negotiate(attempt, highest, lowest);
    struct source_settings imprecise = *source;
    imprecise.attr.precise_ip = 0;
    if (!obstacle || !machine->try_source(source) || machine->try_source(&imprecise))
        return obstacle;
    g_free(obstacle);
    return g_strdup("it needs Intel's precise sampling (PEBS), which this kernel does not offer; "
                    "few virtual machines do");
}

/* `terms` are those of the PMU ibs_op, or NULL if the event has its encoding already. */
static char *settle_on_ibs(struct attempt *attempt, const char *terms)
{
    const struct machine *machine = attempt->machine;
    struct perf_event_attr attr = attempt->counted->attr, filter;
    if (terms && !pmu_encode(machine->pmu_folder, "ibs_op", terms, &attr, NULL))
        return g_strdup("on AMD it needs instruction-based sampling (IBS), which this kernel does "
                        "not offer; few virtual machines do");
    if (!pmu_encode(machine->pmu_folder, "ibs_op", "swfilt", &filter, NULL))
        return g_strdup("on AMD it needs instruction-based sampling (IBS), which can be confined "
                        "to user mode only since Linux 6.14");
    attr.config2 |= filter.config2;
    struct source_settings *source = &attempt->source;
    *source = counter_source(attr, attempt->request, every_cycle);
    source->is_ibs = source->is_precise = true;
    source->attr.exclude_hv = 0;
    source->attr.sample_period = source_legal_period(source, source->attr.sample_period);
    source->least_period = source_legal_period(source, source->least_period);
    if (event_is_memory_access(attempt->counted))
        source->wanted_operation =
            attempt->cause == CAUSE_STORE ? PERF_MEM_OP_STORE : PERF_MEM_OP_LOAD;
    if (!terms)
        try_adding(machine, source, MEMORY_FIELDS);
    char *obstacle = negotiate(attempt, 0, 0);
    return obstacle || !source->wanted_operation || source->attr.sample_type & PERF_SAMPLE_DATA_SRC
               ? obstacle
               : g_strdup("this kernel does not tell loads from stores in IBS's samples");
}

static char *settle_on_amd(struct attempt *attempt)
{
    const struct machine *machine = attempt->machine;
    const uint32_t type = attempt->counted->attr.type;
    const int precision = attempt->counted->precision;
    if (event_is_memory_access(attempt->counted))
        return settle_on_ibs(attempt, "cnt_ctl=1"); /* which counts operations, and not cycles */
    if (type >= PERF_TYPE_MAX && type != machine->core_types[0].type)
        return settle_on_ibs(attempt, NULL);
    if (is_named(attempt, "cycles") && precision && precision != PRECISION_UNSAID) {
        struct attempt precise = *attempt;
        g_autofree char *obstacle = settle_on_ibs(&precise, "");
        if (!obstacle) {
            *attempt = precise;
            return NULL;
        }
    }
    return negotiate(attempt, 0, 0);
}

/* The event's encoding for that core type. False if it has none there. */
static bool encode_for_core(const struct machine *machine, const struct event_encoding *counted,
                            uint32_t index, struct perf_event_attr *attr)
{
    const struct core_type *core = &machine->core_types[index];
    *attr = counted->attr;
    if (counted->sysfs_name)
        return pmu_encode(machine->pmu_folder, core->pmu, counted->sysfs_name, attr, NULL) ||
               (machine->vendor == VENDOR_AMD && event_is_memory_access(counted));
    if (!machine_is_hybrid(machine))
        return true;
    if (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE) {
        attr->config |= (uint64_t)core->type << PMU_TYPE_SHIFT;
        return true;
    }
    /* Arm gives a raw code to the PMU of whichever core opens it, so each must be named. */
    if (attr->type == PERF_TYPE_RAW && machine->vendor == VENDOR_OTHER)
        attr->type = core->type;
    return attr->type == core->type;
}

static char *draft_on_core(struct attempt *attempt, uint32_t index, struct perf_event_attr attr)
{
    const struct machine *machine = attempt->machine;
    const char *pmu = machine->core_types[index].pmu;
    attempt->portable = portable_event_on_any_core(&attr);
    attempt->cause = attempt->counted->cause;
    if (attr.type != PERF_TYPE_HARDWARE && attr.type != PERF_TYPE_HW_CACHE) {
        attempt->portable = portable_with_code(machine, pmu, &attr);
        if (attempt->portable)
            attempt->cause = attempt->portable->cause;
        else if (attempt->cause == CAUSE_OTHER && machine->vendor == VENDOR_INTEL &&
                 intel_event_is_precise(&attr))
            attempt->cause = intel_event_cause(&attr);
    }
    attempt->source = counter_source(attr, attempt->request, range_of(attempt));
    attempt->source.core_type = (uint8_t)index;
    attempt->source.is_steady = is_steady(attempt);
    return machine->vendor == VENDOR_INTEL ? settle_on_intel(attempt, pmu)
           : machine->vendor == VENDOR_AMD ? settle_on_amd(attempt)
                                           : negotiate(attempt, 0, 0); /* Arm ignores precision */
}

/* Before Linux 6.6, a generic event cannot name one of Arm's core types. The kernel picks one. */
static void draft_untyped(const struct machine *machine, const struct event_encoding *counted,
                          const struct event_request *request, struct draft *draft)
{
    const bool may_help = machine_is_hybrid(machine) && machine->vendor == VENDOR_OTHER &&
                          portable_event_on_any_core(&counted->attr);
    for (uint32_t i = 0; may_help && i < machine->core_type_count && !draft->count; i++) {
        struct attempt attempt = {machine, counted, request, .cause = CAUSE_OTHER};
        g_autofree char *obstacle = draft_on_core(&attempt, i, counted->attr);
        if (!obstacle)
            draft->sources[draft->count++] = attempt.source;
        draft->cause = attempt.cause;
    }
}

static char *explain_absence(const struct machine *machine)
{
    return machine->core_type_count && machine->vendor == VENDOR_OTHER
               ? g_strdup("this CPU's counters record no addresses; Arm's SPE does, but gives no "
                          "call stacks")
           : machine->core_type_count
               ? g_strdup("the kernel offers no such event here; it needs Intel's precise sampling "
                          "(PEBS), which few virtual machines have")
               : machine_explain(machine, PERF_TYPE_RAW, ENOENT);
}

static void find_shortfalls(const struct event_encoding *counted,
                            const struct event_request *request, const struct draft *draft,
                            GPtrArray *shortfalls)
{
    int granted = HIGHEST_PRECISION;
    uint64_t period = request->period;
    bool is_precise = true, lacks_addresses = false;
    for (const struct source_settings *source = draft->sources;
         source < draft->sources + draft->count; source++) {
        granted = MIN(granted, source->is_ibs ? HIGHEST_PRECISION : (int)source->attr.precise_ip);
        period = source->is_ibs ? period : MAX(period, source->attr.sample_period);
        is_precise &= source->is_precise;
        lacks_addresses |= source->is_precise && !(source->attr.sample_type & PERF_SAMPLE_ADDR);
    }
    if (counted->precision > 0 && !is_precise)
        texts_add(shortfalls,
                  "%s cannot be sampled precisely here, so its samples fall "
                  "some instructions late",
                  counted->name);
    else if (counted->precision > granted)
        texts_add(shortfalls, "%s gets precision %d here, and not %d", counted->name, granted,
                  counted->precision);
    if (request->period && period > request->period)
        texts_add(shortfalls,
                  "%s gets a period of %" PRIu64 ", since this CPU takes none much shorter",
                  counted->name, period);
    if (lacks_addresses && (draft->cause == CAUSE_MEMORY || draft->cause == CAUSE_STORE))
        texts_add(shortfalls,
                  "the kernel gives no data addresses with %s, so -data "
                  "cannot name what it touched",
                  counted->name);
}

/* The list of those on which the event counts, if the program may run on others too; or NULL. */
static char *processors_if_partial(const struct machine *machine, const struct draft *draft)
{
    cpu_set_t others = machine->allowed_cpus;
    g_autoptr(GString) served = g_string_new(NULL);
    for (uint32_t i = 0; i < draft->count; i++) {
        const struct core_type *core = &machine->core_types[draft->sources[i].core_type];
        g_autofree char *cpus = pmu_file(machine->pmu_folder, core->pmu, "cpus");
        g_string_append_printf(served, "%s%s", i ? "," : "", cpus ? cpus : "");
        CPU_OR(&others, &others, &core->cpus);
        CPU_XOR(&others, &others, &core->cpus);
    }
    return draft->count < machine->core_type_count && CPU_COUNT(&others) ? g_strdup(served->str)
                                                                         : NULL;
}

char *hardware_draft(const struct machine *machine, const struct event_encoding *counted,
                     const struct event_request *request, struct draft *draft,
                     GPtrArray *shortfalls)
{
    const uint32_t core_types = MAX(machine->core_type_count, 1);
    g_autofree char *obstacle = NULL;
    for (uint32_t i = 0; i < core_types; i++) {
        struct attempt attempt = {machine, counted, request, .cause = CAUSE_OTHER};
        struct perf_event_attr attr;
        if (!encode_for_core(machine, counted, i, &attr))
            continue;
        char *refusal = draft_on_core(&attempt, i, attr);
        if (refusal) {
            g_free(obstacle);
            obstacle = refusal;
        } else {
            draft->sources[draft->count++] = attempt.source;
            draft->cause = attempt.cause;
        }
    }
    if (!draft->count)
        draft_untyped(machine, counted, request, draft);
    if (!draft->count)
        return obstacle ? g_steal_pointer(&obstacle) : explain_absence(machine);
    g_autofree char *served = processors_if_partial(machine, draft);
    for (uint32_t i = 0; i < draft->count; i++)
        draft->sources[i].misses_cores = served;
    if (served)
        texts_add(shortfalls,
                  "%s counts on only some of this CPU's core types; keep the "
                  "program on those with 'taskset -c %s'",
                  counted->name, served);
    find_shortfalls(counted, request, draft, shortfalls);
    return NULL;
}
