#include "collector/plan/machine.h"

#include "collector/plan/options.h"
#include "collector/plan/pmus.h"
#include "common/host/files.h"

#include <errno.h>
#include <sys/utsname.h>

static char *cpu_fact(const char *root, const char *key)
{
    g_autofree char *path = g_build_filename(root, "proc/cpuinfo", NULL),
                    *text = file_text("%s", path),
                    *pattern = g_strdup_printf("^%s\\s*: *(.*)$", key);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return text && g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

char *machine_cpu_fact(const char *key)
{
    return cpu_fact("/", key);
}

char *machine_cpu_name(void)
{
    char *name = machine_cpu_fact("model name");
    if (name)
        return name;
    g_autofree char *maker = machine_cpu_fact("CPU implementer"),
                    *part = machine_cpu_fact("CPU part");
    return maker && part ? g_strdup_printf("implementer %s, part %s", maker, part)
                         : g_strdup("unknown");
}

/* A PMU of cores lists its processors, unless it is x86's only one. */
static void find_core_types(struct machine *machine)
{
    g_autoptr(GPtrArray) names = list_folder(machine->pmu_folder, "");
    for (guint i = 0; i < names->len && machine->core_type_count < MAX_CORE_TYPES; i++) {
        const char *name = names->pdata[i];
        g_autofree char *list = pmu_file(machine->pmu_folder, name, "cpus");
        g_autoptr(GArray) cpus = numbers_in_list(list ? list : "");
        struct perf_event_attr attr;
        if ((!cpus->len && strcmp(name, "cpu") != 0) ||
            !pmu_encode(machine->pmu_folder, name, "", &attr, NULL))
            continue;
        struct core_type *core = &machine->core_types[machine->core_type_count++];
        g_strlcpy(core->pmu, name, sizeof core->pmu);
        core->type = attr.type;
        for (guint j = 0; j < cpus->len; j++)
            CPU_SET((size_t)g_array_index(cpus, int, j), &core->cpus);
    }
}

struct machine machine_describe(const char *root)
{
    struct utsname system = {0};
    uname(&system);
    const bool is_x86 = strcmp(system.machine, "x86_64") == 0;
    g_autofree char *vendor = cpu_fact(root, "vendor_id"),
                    *folder = g_build_filename(root, "sys/bus/event_source/devices", NULL);
    struct machine machine = {
        .try_source = trial_open,
        .exercise = trial_exercise,
        .fit = trial_fit,
        .vendor = !g_strcmp0(vendor, "GenuineIntel") ? VENDOR_INTEL
                  : !g_strcmp0(vendor, "AuthenticAMD") || !g_strcmp0(vendor, "HygonGenuine")
                      ? VENDOR_AMD
                      : VENDOR_OTHER,
        .traps_after_data = is_x86,
        .has_safe_timer = strverscmp(system.release, is_x86 ? "5.10" : "5.16") >= 0};
    g_strlcpy(machine.pmu_folder, folder, sizeof machine.pmu_folder);
    sched_getaffinity(0, sizeof machine.allowed_cpus, &machine.allowed_cpus);
    find_core_types(&machine);
    return machine;
}

struct perf_event_attr machine_clock_event(uint64_t period)
{
    return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .sample_period = period,
                                    .sample_type = PERF_SAMPLE_IP,
                                    .disabled = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1,
                                    .wakeup_events = 1};
}

static char *explain_denial(int error)
{
    const int64_t paranoia = file_number("/proc/sys/kernel/perf_event_paranoid", INT64_MIN);
    if (paranoia == INT64_MIN && error == ENOSYS)
        return g_strdup("this kernel has no perf events; use one built with CONFIG_PERF_EVENTS");
    if (paranoia > 2 && error == EACCES)
        return g_strdup_printf("perf events are denied, as kernel.perf_event_paranoid is %d; "
                               "'sudo sysctl kernel.perf_event_paranoid=2' allows them",
                               (int)paranoia);
    return g_strdup_printf(
        "perf_event_open is denied (%s), probably by a container's seccomp filter or a "
        "security module; with Docker, '--cap-add PERFMON' allows it",
        g_strerror(error));
}

char *machine_explain(const struct machine *machine, uint32_t type, int error)
{
    struct perf_event_attr simplest = machine_clock_event(INTERVAL_ON);
    const int clock_error = machine_try(machine, &simplest);
    if (clock_error == EMFILE || clock_error == ENFILE)
        return g_strdup("no file descriptor is free; raise 'ulimit -n'");
    if (clock_error)
        return explain_denial(clock_error);
    if (type == PERF_TYPE_BREAKPOINT)
        return g_strdup_printf("the kernel gives no hardware watchpoint (%s); a debugger or the "
                               "hypervisor may hold them",
                               g_strerror(error));
    simplest.type = PERF_TYPE_HARDWARE;
    simplest.config = PERF_COUNT_HW_CPU_CYCLES;
    const int cycles_error = type == PERF_TYPE_SOFTWARE ? 0 : machine_try(machine, &simplest);
    if (cycles_error == EOPNOTSUPP)
        return g_strdup(
            "this machine's hardware counters cannot interrupt, so they cannot be sampled");
    if (cycles_error)
        return g_strdup(
            "this machine has no hardware counters; a virtual machine needs its PMU enabled");
    if (error == ENOENT)
        return g_strdup("this CPU has no such counter");
    return g_strdup_printf("the kernel refuses to sample it (%s)", g_strerror(error));
}

char *machine_obstacle(const struct machine *machine, struct perf_event_attr attr)
{
    const int error = machine_try(machine, &attr);
    return error ? machine_explain(machine, attr.type, error) : NULL;
}
