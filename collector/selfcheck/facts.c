#include "collector/selfcheck/facts.h"

#include "collector/plan/cpu_events.h"
#include "collector/plan/hardware_plan.h"
#include "collector/plan/pmus.h"
#include "common/host/text.h"

#include <gnu/libc-version.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { LABEL_WIDTH = 24 };

static void G_GNUC_PRINTF(2, 3) print_fact(const char *label, const char *format, ...)
{
    g_autofree char *text = FORMATTED(format), *line = text_printable(text);
    printf("  %-*s %s\n", LABEL_WIDTH, label, line);
}

static void print_cpu(void)
{
    static const char *const keys[] = {"vendor_id", "cpu family", "model", "stepping", "microcode"};
    g_autofree char *name = machine_cpu_name(), *flags = machine_cpu_fact("flags");
    g_autoptr(GString) text = g_string_new(name);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        g_autofree char *value = machine_cpu_fact(keys[i]);
        if (value)
            g_string_append_printf(text, ", %s %s", keys[i], value);
    }
    print_fact("CPU", "%s; %u processors", text->str, g_get_num_processors());
    g_autofree char *maker = pmu_file("/sys/class/dmi", "id", "sys_vendor");
    print_fact("hypervisor", "%s; the machine's maker is %s",
               !flags                         ? "not known"
               : strstr(flags, " hypervisor") ? "yes"
                                              : "none",
               maker ? maker : "not known");
}

static void print_settings(void)
{
    static const char *const names[] = {"perf_event_paranoid", "perf_event_max_sample_rate",
                                        "perf_event_mlock_kb", "nmi_watchdog"};
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *value = pmu_file("/proc/sys", "kernel", names[i]);
        g_string_append_printf(text, "%s%s %s", i ? ", " : "", names[i], value ? value : "absent");
    }
    print_fact("settings", "%s", text->str);
    struct rlimit files = {0}, locked = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    getrlimit(RLIMIT_MEMLOCK, &locked);
    g_autofree char *kibibytes = locked.rlim_cur == RLIM_INFINITY
                                     ? g_strdup("unlimited")
                                     : g_strdup_printf("%" PRIu64, (uint64_t)locked.rlim_cur >> 10);
    print_fact("limits", "%s, ulimit -n %" PRIu64 ", ulimit -l %s", geteuid() ? "not root" : "root",
               (uint64_t)files.rlim_cur, kibibytes);
}

static void print_pmu(const struct machine *machine, const char *pmu)
{
    g_autofree char *type = pmu_file(machine->pmu_folder, pmu, "type"),
                    *cpus = pmu_file(machine->pmu_folder, pmu, "cpus"),
                    *label = g_strconcat("PMU ", pmu, NULL);
    if (!type)
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "type %s, processors %s", type, cpus ? cpus : "all");
    g_autoptr(GPtrArray) names = pmu_names(machine->pmu_folder, pmu, "caps");
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename("caps", names->pdata[i], NULL),
                        *value = pmu_file(machine->pmu_folder, pmu, path);
        g_string_append_printf(text, ", %s %s", (const char *)names->pdata[i], value ? value : "");
    }
    print_fact(label, "%s", text->str);
}

static void print_event(const struct machine *machine, const char *name)
{
    g_auto(event) counted = {0};
    g_autoptr(GPtrArray) shortfalls = g_ptr_array_new_with_free_func(g_free);
    struct draft draft = {0};
    if (!event_encode(machine, name, &counted, NULL))
        return;
    g_autofree char *obstacle = hardware_draft(
        machine, &counted, &(struct event_request){.interval = INTERVAL_ON}, &draft, shortfalls);
    if (obstacle)
        print_fact(name, "%s", obstacle);
    for (const struct source_settings *source = draft.sources; source < draft.sources + draft.count;
         source++) {
        struct source_settings shortest = *source;
        shortest.attr.sample_period = 1;
        while (shortest.attr.sample_period < source->least_period && machine->try_source(&shortest))
            shortest.attr.sample_period *= 2;
        print_fact(name,
                   "type %u, config %#llx, precise_ip %u, sample_type %#llx%s, periods from %llu",
                   source->attr.type, source->attr.config, (unsigned)source->attr.precise_ip,
                   source->attr.sample_type, source->companion ? ", in a group" : "",
                   shortest.attr.sample_period);
    }
}

void facts_print(const struct machine *machine)
{
    struct utsname system = {0};
    uname(&system);
    puts("\nMachine");
    print_cpu();
    print_fact("system", "Linux %s on %s, glibc %s", system.release, system.machine,
               gnu_get_libc_version());
    print_settings();
    for (uint32_t i = 0; i < machine->core_type_count; i++)
        print_pmu(machine, machine->core_types[i].pmu);
    print_pmu(machine, "ibs_op");
    if (!machine->core_type_count)
        print_fact("PMU", "none");
    print_fact("libpfm4's table", "%s",
               cpu_events_table() ? cpu_events_table() : "none for this CPU");
    if (!machine->core_type_count)
        return;
    puts("\nEvents");
    for (size_t i = 0; i < portable_event_count; i++)
        if (portable_events[i].type != PERF_TYPE_SOFTWARE)
            print_event(machine, portable_events[i].name);
    print_event(machine, LOADS_EVENT);
    print_event(machine, STORES_EVENT);
}
