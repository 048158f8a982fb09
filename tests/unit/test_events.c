/* Events from their names to the sources that threads open, under the rules of each CPU family. */
#include "collector/plan/events.h"
#include "collector/plan/plan.h"
#include "common/store/staging.h"
#include "tests/pmu/families.h"

#include <errno.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static struct family family;
static int denial; /* of all perf events */
static bool has_counters;
static char *root;

static int admit(const struct source_settings *source, struct admitted *opened)
{
    const struct perf_event_attr companion = {.config = source->companion};
    if (denial || !is_pmu_event(&source->attr))
        return denial;
    return has_counters ? family_open(&family, &source->attr, source->companion ? &companion : NULL,
                                      -1, opened)
                        : ENOENT;
}

static int try_source(const struct source_settings *source)
{
    return admit(source, &(struct admitted){0});
}

static struct admitted admitted_as(const struct source_settings *source)
{
    struct admitted opened = {0};
    assert_int_equal(admit(source, &opened), 0);
    return opened;
}

static struct exercise exercise(const struct source_settings *source, const cpu_set_t *cpus,
                                bool is_sure)
{
    (void)cpus, (void)is_sure;
    const struct admitted opened = admitted_as(source);
    const bool counts = family.fault != FAULT_DEAD && family.fault != FAULT_TAKEN;
    return (struct exercise){true, family.fault != FAULT_TAKEN, counts && !opened.is_mute,
                             !counts              ? 0
                             : opened.is_frequent ? 40000000
                                                  : 100000,
                             40000000};
}

static bool fit(const struct source_settings *const sources[], uint32_t count,
                const cpu_set_t *cpus)
{
    (void)cpus;
    struct admitted events[2 * MAX_SOURCES];
    uint32_t found = 0;
    for (uint32_t i = 0; i < count; i++) {
        events[found++] = admitted_as(sources[i]);
        const struct source_settings companion = {
            .attr = {.type = sources[i]->attr.type, .config = sources[i]->companion}};
        if (sources[i]->companion)
            events[found++] = admitted_as(&companion);
    }
    return family_fits(&family, events, found);
}

/* It lasts until the next. With NULL, the machine has no counters. */
static const struct machine *machine_of(const char *name)
{
    static struct machine machine;
    g_autofree char *folder = g_build_filename(root, name ? name : "none", NULL);
    family = family_named(name ? name : "virtual");
    has_counters = name;
    denial = 0;
    if (name)
        family_write_files(&family, folder);
    machine = machine_describe(folder);
    machine.try_source = try_source;
    machine.exercise = exercise;
    machine.fit = fit;
    CPU_SET(0, &machine.allowed_cpus);
    CPU_SET(1, &machine.allowed_cpus);
    machine.traps_after_data = family.maker != ARM;
    machine.has_safe_timer = true;
    return &machine;
}

/* Returns the error's message, or NULL. */
static char *try_planning(const struct machine *machine, const char *words, struct plan *made)
{
    g_autofree char *line = g_strconcat("collect -w off ", words, " program", NULL);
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
        assert_true(event_encode(machine_of("skylake"), cases[i].asked, &encoded, NULL));
        assert_string_equal(encoded.name, cases[i].name);
        assert_int_equal(encoded.attr.type, PERF_TYPE_RAW);
        assert_int_equal(encoded.attr.config, cases[i].config);
        assert_int_equal(encoded.attr.config1, cases[i].config1);
        assert_int_equal(encoded.cause, cases[i].cause);
    }
    assert_refused(machine_of("skylake"), "-h skl::MEM_LOAD_RETIRED:L9_MISS", "bad event");
    assert_refused(machine_of("skylake"), "-h skl::UNHALTED_CORE_CYCLES:k", "only user mode");
}

/* libpfm4 has its own table of the kernel's generic events. */
static void portable_names_agree_with_libpfm(void **state)
{
    (void)state;
    for (size_t i = 0; i < portable_event_count; i++) {
        g_autofree char *name = g_strconcat("perf::", portable_events[i].name, NULL);
        g_auto(event) encoded = {0};
        assert_true(event_encode(machine_of(NULL), name, &encoded, NULL));
        assert_string_equal(encoded.name, portable_events[i].name);
    }
}

static void names_of_cache_events_agree_with_libpfm(void **state)
{
    (void)state;
    static const char *const names[] = {"L1-dcache-stores", "L1-dcache-prefetch-misses",
                                        "dTLB-loads",       "LLC-store-misses",
                                        "branch-loads",     "node-load-misses"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *name = g_strconcat("perf::", names[i], NULL);
        g_auto(event) ours = {0}, theirs = {0};
        assert_true(event_encode(machine_of(NULL), names[i], &ours, NULL));
        assert_true(event_encode(machine_of(NULL), name, &theirs, NULL));
        assert_string_equal(ours.name, names[i]);
        assert_int_equal(ours.attr.type, theirs.attr.type);
        assert_int_equal(ours.attr.config, theirs.attr.config);
    }
}

static void assert_warned(const struct plan *made, const char *words)
{
    assert_int_equal(made->warnings->len, 1);
    if (!strstr(made->warnings->pdata[0], words))
        fail_msg("%s", (const char *)made->warnings->pdata[0]);
}

static void assert_sound(const struct plan *made)
{
    for (uint32_t i = 0; i < made->source_count; i++) {
        const struct source_settings *source = &made->sources[i];
        const struct admitted opened = admitted_as(source);
        assert_false(opened.is_mute);
        assert_int_equal(source->is_precise, opened.is_truly_precise);
        assert_true(source->is_precise || !(source->attr.sample_type & PERF_SAMPLE_ADDR));
        assert_true(admitted_takes_period(&opened, source->least_period));
        assert_true(admitted_takes_period(&opened, source->attr.sample_period));
        assert_true(!opened.is_frequent || !source->target_interval ||
                    source->least_period > 10000);
        assert_true(source->attr.wakeup_events == 1 && !source->attr.watermark &&
                    !source->attr.freq && source->attr.exclude_kernel);
    }
}

/* Any three events fit on any of these, if need be without precision. */
static void any_three_events_are_alive_and_fit_at_once(void **state)
{
    (void)state;
    static const char *const families[] = {"skylake",   "icelake",    "sapphirerapids",
                                           "alderlake", "zen3",       "zen4",
                                           "neoverse",  "big-little", "virtual"};
    static const char *const names[] = {
        "cycles",        "instructions",    "cache-misses",          "branches,50",
        "branch-misses", "L1-dcache-loads", "L1-dcache-load-misses", "dTLB-load-misses"};
    g_auto(plan) made = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        const struct machine *machine = machine_of(families[i]);
        for (unsigned set = 1; set < 1U << G_N_ELEMENTS(names); set++) {
            g_autoptr(GString) words = g_string_new("--strict");
            for (size_t j = 0; j < G_N_ELEMENTS(names); j++)
                if (set >> j & 1)
                    g_string_append_printf(words, " -h %s", names[j]);
            if (__builtin_popcount(set) > 3)
                continue;
            assert_planned(machine, words->str, &made);
            assert_sound(&made);
            assert_true(!made.is_multiplexed && !made.warnings->len);
            assert_int_equal(made.source_count, made.metric_count * machine->core_type_count);
        }
    }
}

static void assert_precisions(const char *name, const char *words, const char *precisions)
{
    g_auto(plan) made = {0};
    char found[MAX_SOURCES + 1] = "";
    assert_planned(machine_of(name), words, &made);
    assert_sound(&made);
    for (uint32_t i = 0; i < made.source_count; i++)
        found[i] = (char)('0' + made.sources[i].attr.precise_ip);
    assert_string_equal(found, precisions);
}

static void precision_follows_the_event_and_the_set(void **state)
{
    (void)state;
    const char *const usual = "-h cycles,instructions,cache-misses";
    assert_precisions("skylake", usual, "320");
    assert_precisions("sapphirerapids", usual, "320");
    assert_precisions("alderlake", usual, "332200");
    assert_precisions("zen4", usual, "000");
    assert_precisions("neoverse", usual, "000");
    assert_precisions("sapphirerapids", "-h cycles,mem-stores", "22"); /* both want counter 0 */
    assert_precisions("sapphirerapids", "-h branch-misses,100", "2");
    assert_precisions("sapphirerapids", "-h cycles,branch-misses:ppp", "23");
    assert_precisions("skylake", "-h cycles,insts,llm,dcm,dtlbm", "00000");
    assert_precisions("skylake", "-h r20d1,r412e,r10020d1", "300");
}

static void modifiers_go_with_any_kind_of_name(void **state)
{
    (void)state;
    assert_precisions("icelake", "-h cycles:precise=0,r20d1:p,cpu/event=0xc5/upp,insts:P", "0123");
    assert_precisions("icelake", "-h CYCLES:PP,r00c4:Precise=1,cpu/mem-stores/:u", "213");
#if defined(__x86_64__)
    assert_precisions("icelake", "-h icl::MEM_LOAD_RETIRED:L3_MISS:pp", "2");
    assert_precisions("icelake", "-h icl::MEM_LOAD_RETIRED:precise=0:L3_MISS", "0");
#endif
    g_auto(plan) made = {0};
    assert_planned(machine_of("icelake"), "-h cycles:p", &made);
    assert_true(made.metrics[0].precision == PRECISION_NEXT && !made.sources[0].keeps_branches);
    assert_true(made.sources[0].attr.sample_type & PERF_SAMPLE_BRANCH_STACK);
    assert_string_equal(made.metrics[0].name, "cycles");
    static const char *const shortfalls[][2] = {{"skylake", "-h cache-misses:pp"},
                                                {"icelake", "-h cache-misses:pp"},
                                                {"zen3", "-h cycles:p"},
                                                {"virtual", "-h cycles:pp"},
                                                {"neoverse", "-h cycles:ppp"}};
    for (size_t i = 0; i < G_N_ELEMENTS(shortfalls); i++) {
        g_autofree char *strictly = g_strconcat("--strict ", shortfalls[i][1], NULL);
        assert_planned(machine_of(shortfalls[i][0]), shortfalls[i][1], &made);
        assert_sound(&made);
        assert_warned(&made, "cannot be sampled precisely");
        assert_refused(machine_of(shortfalls[i][0]), strictly, "leave out either the modifier");
    }
    assert_refused(machine_of("icelake"), "-h mem-loads:pppp", "takes only the modifiers");
    assert_refused(machine_of("icelake"), "-h cycles:precise=4", "bad event");
    assert_refused(machine_of("icelake"), "-h r00c4:k", "only user mode");
    assert_refused(machine_of("icelake"), "-h cpu/event=1/k", "only user mode");
}

static void events_are_found_in_sysfs(void **state)
{
    (void)state;
    static const struct {
        const char *family, *words, *name;
        uint64_t config, config1;
        enum cause cause;
    } cases[] = {
        {"icelake", "-h cpu/event=0xd1,umask=0x20/,1009", "cpu/event=0xd1,umask=0x20/", 0x20d1, 0,
         CAUSE_MEMORY},
        {"icelake", "-h CPU/Event=60,name=Clocks/", "Clocks", 0x3c, 0, CAUSE_TIME},
        {"icelake", "-h cpu/mem-loads,ldlat=30/P", "cpu/mem-loads,ldlat=30/", 0x1cd, 30,
         CAUSE_MEMORY},
        {"icelake", "-h cpu/event=0xc0,inv,cmask=16/", "cpu/event=0xc0,inv,cmask=16/", 0x108000c0,
         0, CAUSE_OTHER},
        {"icelake", "-h Mem-Stores", "mem-stores", 0x82d0, 0, CAUSE_STORE},
        {"icelake", "-h r003c", "r003c", 0x3c, 0, CAUSE_TIME},
        {"zen3", "-h cpu/event=0x18e,umask=0x1f/", "cpu/event=0x18e,umask=0x1f/", 0x100001f8e, 0,
         CAUSE_OTHER},
        {"neoverse", "-h cpu/event=0x11/", "cpu/event=0x11/", 0x11, 0, CAUSE_TIME},
    };
    g_auto(plan) made = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_planned(machine_of(cases[i].family), cases[i].words, &made);
        assert_sound(&made);
        assert_string_equal(made.metrics[0].name, cases[i].name);
        assert_int_equal(made.sources[0].attr.config, cases[i].config);
        assert_int_equal(made.sources[0].attr.config1, cases[i].config1);
        assert_int_equal(made.metrics[0].cause, cases[i].cause);
    }
    const struct machine *machine = machine_of("icelake");
    assert_refused(machine, "-h cpu/event=0x100/", "holds only 8 bits");
    assert_refused(machine, "-h cpu/evnt=1/", "its fields are cmask, event");
    assert_refused(machine, "-h cpu/event=d1/", "needs a number");
    assert_refused(machine, "-h cpu/event=1", "give PMU/TERMS/");
    assert_refused(machine, "-h software/config=1/", "give cpu");
    assert_refused(machine_of("alderlake"), "-h cpu/event=1/", "give cpu_atom or cpu_core");
    assert_refused(machine_of(NULL), "-h cpu/event=1/", "no hardware counters");
}

static void memory_events_take_whatever_the_cpu_needs(void **state)
{
    (void)state;
    const uint64_t fields = PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT;
    static const char *const families[] = {"skylake", "icelake", "sapphirerapids", "alderlake",
                                           "zen4"};
    g_auto(plan) made = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        const struct machine *machine = machine_of(families[i]);
        for (int is_store = 0; is_store < 2; is_store++) {
            assert_planned(machine, is_store ? "-h mem-stores" : "-h mem-loads", &made);
            assert_sound(&made);
            assert_true(made.source_count == machine->core_type_count && !made.warnings->len);
            for (uint32_t j = 0; j < made.source_count; j++)
                assert_true(made.sources[j].is_precise &&
                            (made.sources[j].attr.sample_type & fields) == fields);
        }
    }
    assert_int_equal(made.sources[0].wanted_operation, PERF_MEM_OP_STORE);
    assert_planned(machine_of("zen4"), "-h cycles:p,1000003", &made);
    assert_sound(&made);
    assert_true(made.sources[0].is_ibs && !made.warnings->len);
    assert_refused(machine_of("zen3"), "-h mem-loads", "Linux 6.14");
    assert_refused(machine_of("virtual"), "-h mem-loads", "PEBS");
    assert_refused(machine_of("neoverse"), "-h mem-stores", "no addresses");
    assert_refused(machine_of(NULL), "-h mem-loads", "no hardware counters");
}

static void an_event_that_misses_a_core_type_says_so(void **state)
{
    (void)state;
    g_auto(plan) made = {0};
    assert_planned(machine_of("alderlake"), "-h cpu_atom/instructions/", &made);
    assert_true(made.source_count == 1 && made.sources[0].misses_cores);
    assert_warned(&made, "taskset -c 1");
    assert_planned(machine_of("alderlake"), "-h r20d1", &made);
    assert_warned(&made, "taskset -c 0");
    const char *const crowd = "-h r1,r2,r3,r4,r5";
    struct machine confined = *machine_of("alderlake");
    assert_refused(&confined, crowd, "cannot be scaled");
    CPU_CLR(1, &confined.allowed_cpus);
    assert_planned(&confined, crowd, &made);
    assert_warned(&made, "take turns");
    assert_false(made.sources[0].misses_cores);
    const struct machine *machine = machine_of("big-little");
    family.knows_no_core_types = true;
    assert_planned(machine, "-h insts", &made);
    assert_int_equal(made.source_count, 1);
    assert_warned(&made, "only some of this CPU's core types");
}

static void a_counter_that_does_not_work_is_named(void **state)
{
    (void)state;
    static const char *const messages[FAULTS] = {[FAULT_DEAD] = "counts nothing",
                                                 [FAULT_MUTE] = "never interrupts",
                                                 [FAULT_TAKEN] = "never gets a counter"};
    g_auto(plan) made = {0};
    const struct machine *machine = machine_of("icelake");
    for (family.fault = FAULT_DEAD; family.fault <= FAULT_TAKEN; family.fault++) {
        assert_refused(machine, "-h instructions", messages[family.fault]);
        assert_planned(machine, "-h cycles", &made);
        assert_string_equal(made.metrics[METRIC_USER].name, "user");
        assert_warned(&made, messages[family.fault]);
    }
    family.fault = FAULT_NO_PEBS;
    assert_planned(machine, "-h cycles", &made);
    assert_sound(&made);
    assert_refused(machine, "-h mem-loads", "never interrupts");
}

static void only_cycles_is_substituted(void **state)
{
    (void)state;
    g_auto(plan) made = {0};
    const struct machine *machine = machine_of(NULL);
    assert_planned(machine, "-h CPU-Cycles,hi,faults,1", &made);
    assert_true(made.metric_count == 3 && made.warnings->len == 1 &&
                made.clock_period == INTERVAL_HI);
    assert_string_equal(made.metrics[METRIC_USER].name, "user");
    assert_string_equal(made.metrics[made.sources[0].metric].name, "page-faults");
    assert_refused(machine, "--strict -h cycles", "no hardware counters");
    assert_refused(machine, "-h instructions", "no hardware counters");

    denial = EPERM;
    assert_planned(machine, "-h cycles", &made);
    assert_true(made.source_count == 0 && made.has_timer && made.clock_period == INTERVAL_ON);
    assert_refused(machine, "-h page-faults", "denied");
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
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_planned(machine_of("skylake"), cases[i].words, &made);
        assert_int_equal(made.clock_period, cases[i].period);
    }
}

static void impossible_sets_of_events_are_refused(void **state)
{
    (void)state;
    const struct machine *machine = machine_of("skylake");
    g_auto(plan) made = {0};
    assert_planned(machine, "-h r1,r2,r3,r4,r5", &made);
    assert_warned(&made, "take turns");
    assert_refused(machine, "-h insts,instructions", "twice");
    assert_refused(machine, "-h r1,r2,r3,r4,r5,r6,r7,r8,r9,ra,rb,rc,rd,re,rf", "too many");
    assert_refused(machine, "-h cs", "only in the kernel");
    assert_refused(machine_of("neoverse"), "-h watch:root", "aarch64");
}

static void branch_stacks_go_with_each_hardware_counter(void **state)
{
    (void)state;
    const uint64_t any = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY;
    g_auto(plan) made = {0};
    assert_planned(machine_of("skylake"), "-b -p on -h cycles,minor-faults", &made);
    const struct perf_event_attr *attr = &made.sources[0].attr;
    assert_int_equal(made.source_count, 3);
    for (uint32_t i = 0; i < made.source_count; i++) {
        assert_int_equal(made.sources[i].keeps_branches, i == 0);
        assert_int_equal(!!(made.sources[i].attr.sample_type & PERF_SAMPLE_BRANCH_STACK), i == 0);
    }
    assert_int_equal(attr->branch_sample_type, any | PERF_SAMPLE_BRANCH_TYPE_SAVE);
    assert_true(attr->precise_ip == 3 && made.warnings->len == 0);

    assert_planned(machine_of("zen3"), "-b -h r00c4,cycles", &made);
    assert_true(made.sources[0].keeps_branches && attr->branch_sample_type == any);
    assert_false(made.sources[1].keeps_branches);
    assert_warned(&made, "no branch stack with cycles");
    assert_refused(machine_of("zen3"), "--strict -b -h r00c4,cycles", "every sample of cycles");
}

static void branch_stacks_are_refused_with_the_reason(void **state)
{
    (void)state;
    assert_refused(machine_of("zen4"), "-b", "such as -h cycles");
    assert_refused(machine_of("zen4"), "-b -h page-faults,watch:root", "such as -h cycles");
    assert_refused(machine_of("zen4"), "-b -h mem-loads",
                   "with mem-loads; this CPU does so with -h cycles");
    assert_refused(machine_of("zen3"), "-b -h cycles", "-h r00c4");
    assert_refused(machine_of("neoverse"), "-b", "no branch stack");
    const struct machine *machine = machine_of(NULL);
    assert_refused(machine, "-b -h cycles", "no hardware counters");
    denial = EPERM;
    assert_refused(machine, "-b -h cycles", "denied");
}

int main(void)
{
    setenv("LIBPFM_ENCODE_INACTIVE", "1", true);
    root = g_dir_make_tmp("test_events.XXXXXX", NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vendors_events_are_encoded),
        cmocka_unit_test(portable_names_agree_with_libpfm),
        cmocka_unit_test(names_of_cache_events_agree_with_libpfm),
        cmocka_unit_test(any_three_events_are_alive_and_fit_at_once),
        cmocka_unit_test(precision_follows_the_event_and_the_set),
        cmocka_unit_test(modifiers_go_with_any_kind_of_name),
        cmocka_unit_test(events_are_found_in_sysfs),
        cmocka_unit_test(memory_events_take_whatever_the_cpu_needs),
        cmocka_unit_test(an_event_that_misses_a_core_type_says_so),
        cmocka_unit_test(a_counter_that_does_not_work_is_named),
        cmocka_unit_test(branch_stacks_go_with_each_hardware_counter),
        cmocka_unit_test(branch_stacks_are_refused_with_the_reason),
        cmocka_unit_test(only_cycles_is_substituted),
        cmocka_unit_test(periods_are_read_in_their_units),
        cmocka_unit_test(impossible_sets_of_events_are_refused)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    remove_tree(root);
    return failures;
}
