/* Events from their names to the sources that threads open, on machines that we describe. */
#include "collector/cli/events.h"
#include "collector/cli/plan.h"

#include <errno.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { CORE_PMU = 4, ATOM_PMU = 10 };

static struct kernel {
    int denial;
    bool has_counters, has_branch_stack, knows_core_types;
    unsigned highest_precision;
    bool lacks_branch_types,
        has_ibs; /* to which precise events go, and which has no branch stack */
    uint64_t config_without_branches;
} kernel;

static int try_event(const struct perf_event_attr *attr)
{
    if (kernel.denial || attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_BREAKPOINT)
        return kernel.denial;
    if (!kernel.has_counters ||
        (attr->type == PERF_TYPE_HARDWARE && attr->config >> 32 && !kernel.knows_core_types))
        return ENOENT;
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
        ((kernel.lacks_branch_types && attr->branch_sample_type & PERF_SAMPLE_BRANCH_TYPE_SAVE) ||
         (kernel.has_ibs && attr->precise_ip) ||
         (attr->config && attr->config == kernel.config_without_branches)))
        return EINVAL;
    return attr->precise_ip > kernel.highest_precision ||
                   (attr->sample_type & PERF_SAMPLE_BRANCH_STACK && !kernel.has_branch_stack)
               ? EOPNOTSUPP
               : 0;
}

static const struct machine intel = {
    .try_event = try_event, .has_pebs = true, .traps_after_data = true, .has_safe_timer = true};
static const struct machine arm = {.try_event = try_event, .has_safe_timer = true};

/* Returns the error's message, or NULL. */
static char *try_planning(const struct machine *machine, const char *words, struct plan *made)
{
    g_autofree char *line = g_strconcat("collect ", words, " program", NULL);
    g_auto(GStrv) arguments = g_strsplit(line, " ", -1);
    g_auto(options) asked = {0};
    g_autoptr(GError) error = NULL;
    plan_clear(made);
    return options_parse((int)g_strv_length(arguments), arguments, &asked, &error) &&
                   plan_make(&asked, machine, "/proc/self/exe", made, &error)
               ? NULL
               : g_strdup(error->message);
}

static void assert_planned(const struct machine *machine, const char *words, struct plan *made)
{
    g_autofree char *problem = try_planning(machine, words, made);
    if (problem)
        fail_msg("%s: %s", words, problem);
}

static void assert_refused(const struct machine *machine, const char *words, const char *reason)
{
    g_auto(plan) made = {0};
    g_autofree char *problem = try_planning(machine, words, &made);
    if (!problem || !strstr(problem, reason))
        fail_msg("%s: %s", words, problem ? problem : "accepted");
}

/* The codes are the vendors': the event in the low byte, and its mask in the next. */
static void vendors_events_are_encoded(void **state)
{
    (void)state;
#if !defined(__x86_64__)
    print_message("skipped: libpfm4 knows only its own architecture\n");
    skip();
#endif
    static const struct {
        const char *asked, *name;
        uint64_t config, config1;
        enum cause cause;
    } cases[] = {
        {"skl::mem_load_retired.l3_miss", "MEM_LOAD_RETIRED:L3_MISS", 0x20d1, 0, CAUSE_MEMORY},
        {"icl::MEM_LOAD_RETIRED:L3_MISS:precise=2", "MEM_LOAD_RETIRED:L3_MISS", 0x20d1, 0,
         CAUSE_MEMORY},
        {"spr::MEM_LOAD_RETIRED:L3_MISS", "MEM_LOAD_RETIRED:L3_MISS", 0x20d1, 0, CAUSE_MEMORY},
        {"spr::MEM_TRANS_RETIRED:LOAD_LATENCY:ldlat=30", "MEM_TRANS_RETIRED:LOAD_LATENCY:ldlat=30",
         0x1cd, 30, CAUSE_MEMORY},
        {"icl::MEM_INST_RETIRED:ALL_STORES", "MEM_INST_RETIRED:ALL_STORES", 0x82d0, 0, CAUSE_STORE},
        {"skl::BR_MISP_RETIRED:CONDITIONAL", "BR_MISP_RETIRED:CONDITIONAL", 0x1c5, 0, CAUSE_BRANCH},
        {"skl::UNHALTED_CORE_CYCLES", "UNHALTED_CORE_CYCLES", 0x3c, 0, CAUSE_TIME},
        {"amd64_fam19h_zen3::CYCLES_NOT_IN_HALT", "CYCLES_NOT_IN_HALT", 0x76, 0, CAUSE_TIME},
        {"amd64_fam19h_zen3::retired_instructions", "RETIRED_INSTRUCTIONS", 0xc0, 0, CAUSE_OTHER},
        {"R01C2", "r01c2", 0x1c2, 0, CAUSE_OTHER},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(event) encoded = {0};
        assert_true(event_encode(cases[i].asked, &encoded, NULL));
        assert_string_equal(encoded.name, cases[i].name);
        assert_int_equal(encoded.attr.type, PERF_TYPE_RAW);
        assert_int_equal(encoded.attr.config, cases[i].config);
        assert_int_equal(encoded.attr.config1, cases[i].config1);
        assert_int_equal(encoded.cause, cases[i].cause);
    }
    assert_refused(&intel, "-h skl::MEM_LOAD_RETIRED:L9_MISS", "bad event");
    assert_refused(&intel, "-h skl::UNHALTED_CORE_CYCLES:k", "only user mode");
}

/* libpfm4 has its own table of the kernel's generic events. */
static void portable_names_agree_with_libpfm(void **state)
{
    (void)state;
    for (size_t i = 0; i < portable_event_count; i++) {
        g_autofree char *name = g_strconcat("perf::", portable_events[i].name, NULL);
        g_auto(event) encoded = {0};
        assert_true(event_encode(name, &encoded, NULL));
        assert_string_equal(encoded.name, portable_events[i].name);
    }
}

static void precision_steps_down_to_what_the_kernel_grants(void **state)
{
    (void)state;
    g_auto(plan) made = {0};
    for (unsigned highest = 0; highest <= 3; highest++) {
        kernel = (struct kernel){
            .has_counters = true, .has_branch_stack = true, .highest_precision = highest};
        assert_planned(&intel, "-h cache-misses,1009", &made);
        const struct perf_event_attr *attr = &made.sources[0].attr;
        assert_int_equal(attr->precise_ip, highest);
        assert_int_equal(made.metrics[0].precision, highest ? PRECISION_NEXT : PRECISION_SKID);
        assert_int_equal(!!(attr->sample_type & PERF_SAMPLE_DATA_SRC), highest > 0);
        assert_int_equal(!!(attr->sample_type & PERF_SAMPLE_BRANCH_STACK), highest == 1);
        assert_int_equal(attr->sample_period, 1009);
        assert_true(attr->wakeup_events == 1 && !attr->watermark && !attr->freq &&
                    attr->exclude_kernel);
    }
    assert_planned(&arm, "-h cache-misses", &made);
    assert_int_equal(made.metrics[0].precision, PRECISION_SKID);
    assert_false(made.sources[0].attr.sample_type & PERF_SAMPLE_ADDR);
    kernel = (struct kernel){.has_counters = true, .highest_precision = 1};
    assert_planned(&intel, "-h branch-misses", &made);
    assert_false(made.sources[0].attr.sample_type & PERF_SAMPLE_BRANCH_STACK);
}

static void a_hybrid_cpu_has_a_source_for_each_core_type(void **state)
{
    (void)state;
    const struct machine hybrid = {
        .try_event = try_event, .core_type_count = 2, .core_types = {CORE_PMU, ATOM_PMU}};
    g_auto(plan) made = {0};
    kernel = (struct kernel){.has_counters = true, .knows_core_types = true};
    assert_planned(&hybrid, "-h insts", &made);
    assert_true(made.metric_count == 1 && made.source_count == 2 && made.warnings->len == 0);
    for (uint32_t i = 0; i < 2; i++) {
        assert_int_equal(made.sources[i].attr.config,
                         (uint64_t)hybrid.core_types[i] << 32 | PERF_COUNT_HW_INSTRUCTIONS);
        assert_true(made.sources[i].shares_time && made.sources[i].metric == 0);
    }
    kernel.knows_core_types = false;
    assert_planned(&hybrid, "-h insts", &made);
    assert_true(made.source_count == 1 && made.warnings->len == 1);
}

static void only_cycles_is_substituted(void **state)
{
    (void)state;
    g_auto(plan) made = {0};
    kernel = (struct kernel){0};
    assert_planned(&intel, "-h CPU-Cycles,hi,faults,1", &made);
    assert_true(made.metric_count == 3 && made.warnings->len == 1 &&
                made.clock_period == INTERVAL_HI);
    assert_string_equal(made.metrics[METRIC_USER].name, "user");
    assert_string_equal(made.metrics[made.sources[0].metric].name, "page-faults");
    assert_refused(&intel, "--strict -h cycles", "no hardware counters");
    assert_refused(&intel, "-h instructions", "no hardware counters");

    kernel.denial = EPERM;
    assert_planned(&intel, "-h cycles", &made);
    assert_true(made.source_count == 0 && made.has_timer && made.clock_period == INTERVAL_ON);
    assert_refused(&intel, "-h page-faults", "denied");
}

static void periods_are_read_in_their_units(void **state)
{
    (void)state;
    static const struct {
        const char *words;
        uint64_t period;
    } cases[] = {{"-q", 1000000},     {"-p hi", 250000},
                 {"-p lo", 10000000}, {"-p 2.5", 2500000},
                 {"-p 500u", 500000}, {"-h cpu-clock,70000", 70000},
                 {"-h cycles", 0},    {"-p on -h cycles,,insts,", 1000000}};
    g_auto(plan) made = {0};
    kernel = (struct kernel){.has_counters = true};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_planned(&intel, cases[i].words, &made);
        assert_int_equal(made.clock_period, cases[i].period);
    }
}

static void impossible_sets_of_events_are_refused(void **state)
{
    (void)state;
    kernel = (struct kernel){.has_counters = true};
    assert_refused(&intel, "-h insts,instructions", "twice");
    assert_refused(&intel, "-h r1,r2,r3,r4,r5,r6,r7,r8,r9,ra,rb,rc,rd,re,rf", "too many");
    assert_refused(&intel, "-h cs", "only in the kernel");
    assert_refused(&arm, "-h watch:kernel", "aarch64");
}

static void branch_stacks_go_with_each_hardware_counter(void **state)
{
    (void)state;
    const uint64_t any = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY;
    g_auto(plan) made = {0};
    kernel =
        (struct kernel){.has_counters = true, .has_branch_stack = true, .highest_precision = 2};
    assert_planned(&intel, "-b -p on -h cycles,minor-faults", &made);
    const struct perf_event_attr *attr = &made.sources[0].attr;
    assert_int_equal(made.source_count, 3);
    for (uint32_t i = 0; i < made.source_count; i++) {
        assert_int_equal(made.sources[i].keeps_branches, i == 0);
        assert_int_equal(!!(made.sources[i].attr.sample_type & PERF_SAMPLE_BRANCH_STACK), i == 0);
    }
    assert_int_equal(attr->branch_sample_type, any | PERF_SAMPLE_BRANCH_TYPE_SAVE);
    assert_true(attr->precise_ip == 2 && made.warnings->len == 0);

    kernel.lacks_branch_types = kernel.has_ibs = true;
    assert_planned(&intel, "-b -h cache-misses", &made);
    assert_true(made.sources[0].keeps_branches && attr->branch_sample_type == any);
    assert_true(attr->precise_ip == 0 && made.metrics[0].precision == PRECISION_SKID);
    assert_false(attr->sample_type & PERF_SAMPLE_ADDR);

    kernel =
        (struct kernel){.has_counters = true, .has_branch_stack = true, .highest_precision = 1};
    assert_planned(&intel, "-h cycles", &made); /* only the newest, for attribution */
    assert_true(attr->sample_type & PERF_SAMPLE_BRANCH_STACK && !made.sources[0].keeps_branches);

    struct machine hybrid = intel;
    hybrid.core_types[hybrid.core_type_count++] = CORE_PMU;
    hybrid.core_types[hybrid.core_type_count++] = ATOM_PMU;
    kernel.knows_core_types = true;
    kernel.config_without_branches = (uint64_t)ATOM_PMU << 32;
    assert_planned(&hybrid, "-b -h cycles", &made);
    assert_true(made.sources[0].keeps_branches && !made.sources[1].keeps_branches);
    assert_non_null(strstr(made.warnings->pdata[0], "no branch stack with cycles"));
    assert_refused(&hybrid, "--strict -b -h cycles", "every sample of cycles");
}

static void branch_stacks_are_refused_with_the_reason(void **state)
{
    (void)state;
    kernel = (struct kernel){
        .has_counters = true, .has_branch_stack = true, .config_without_branches = 0xc0};
    assert_refused(&intel, "-b", "such as -h cycles");
    assert_refused(&intel, "-b -h page-faults,watch:kernel", "such as -h cycles");
    assert_refused(&intel, "-b -h r00c0", "with r00c0; this CPU does so with -h cycles");
    kernel = (struct kernel){.has_counters = true};
    assert_refused(&intel, "-b -h cycles", "no branch stack");
    assert_refused(&arm, "-b", "no branch stack");
    kernel = (struct kernel){0};
    assert_refused(&intel, "-b -h cycles", "no hardware counters");
    kernel = (struct kernel){.denial = EPERM};
    assert_refused(&intel, "-b -h cycles", "denied");
}

int main(void)
{
    setenv("LIBPFM_ENCODE_INACTIVE", "1", true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vendors_events_are_encoded),
        cmocka_unit_test(portable_names_agree_with_libpfm),
        cmocka_unit_test(precision_steps_down_to_what_the_kernel_grants),
        cmocka_unit_test(a_hybrid_cpu_has_a_source_for_each_core_type),
        cmocka_unit_test(branch_stacks_go_with_each_hardware_counter),
        cmocka_unit_test(branch_stacks_are_refused_with_the_reason),
        cmocka_unit_test(only_cycles_is_substituted),
        cmocka_unit_test(periods_are_read_in_their_units),
        cmocka_unit_test(impossible_sets_of_events_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
