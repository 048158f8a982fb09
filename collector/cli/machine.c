#include "collector/cli/machine.h"

#include "collector/cli/options.h"
#include "common/files.h"

#include <errno.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#define PMU_FOLDER "/sys/bus/event_source/devices"

static int try_event(const struct perf_event_attr *attr)
{
    struct perf_event_attr copy = *attr; /* the kernel may write its size back */
    auto_close const int fd =
        (int)syscall(SYS_perf_event_open, &copy, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? errno : 0;
}

static int64_t number_in(const char *path, int64_t otherwise)
{
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_ascii_strtoll(text, NULL, 10)
                                                        : otherwise;
}

static char *cpu_fact(const char *key)
{
    g_autofree char *text = NULL, *pattern = g_strdup_printf("^%s\\s*: *(.*)$", key);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_file_get_contents("/proc/cpuinfo", &text, NULL, NULL) &&
                   g_regex_match(regex, text, 0, &match)
               ? g_match_info_fetch(match, 1)
               : NULL;
}

char *machine_cpu_name(void)
{
    char *name = cpu_fact("model name");
    if (name)
        return name;
    g_autofree char *maker = cpu_fact("CPU implementer"), *part = cpu_fact("CPU part");
    return maker && part ? g_strdup_printf("implementer %s, part %s", maker, part)
                         : g_strdup("unknown");
}

/* A core PMU lists its CPUs where it does not serve them all. */
static void find_core_types(struct machine *machine)
{
    g_autoptr(GPtrArray) names = list_folder(PMU_FOLDER, "");
    for (guint i = 0; i < names->len && machine->core_type_count < MAX_CORE_TYPES; i++) {
        g_autofree char *cpus = g_build_filename(PMU_FOLDER, names->pdata[i], "cpus", NULL);
        g_autofree char *type = g_build_filename(PMU_FOLDER, names->pdata[i], "type", NULL);
        if (number_in(cpus, -1) >= 0)
            machine->core_types[machine->core_type_count++] = (uint32_t)number_in(type, 0);
    }
    if (machine->core_type_count == 1)
        machine->core_type_count = 0;
}

struct machine machine_describe(void)
{
    struct utsname system = {0};
    uname(&system);
    const bool is_x86 = strcmp(system.machine, "x86_64") == 0;
    g_autofree char *vendor = cpu_fact("vendor_id");
    struct machine machine = {.try_event = try_event,
                              .has_pebs = g_strcmp0(vendor, "GenuineIntel") == 0,
                              .traps_after_data = is_x86,
                              .has_safe_timer =
                                  strverscmp(system.release, is_x86 ? "5.10" : "5.16") >= 0};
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
    const int64_t paranoia = number_in("/proc/sys/kernel/perf_event_paranoid", INT64_MIN);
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
    const int clock_error = machine->try_event(&simplest);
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
    const int cycles_error = type == PERF_TYPE_SOFTWARE ? 0 : machine->try_event(&simplest);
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
