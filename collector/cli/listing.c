#include "collector/cli/listing.h"

#include "collector/plan/cpu_events.h"
#include "collector/plan/plan.h"
#include "collector/plan/pmus.h"

#include <stdio.h>

enum { NAME_WIDTH = 24, LINE_WIDTH = 100 };

static void print_wrapped(const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    int column = 0;
    for (char **word = words; *word; word++) {
        if (column && column + (int)strlen(*word) >= LINE_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += printf(column ? " %s" : "      %s", *word);
    }
    if (column)
        putchar('\n');
}

static void print_cpu_event(const char *name, const char *masks, const char *description,
                            void *context)
{
    (void)context;
    printf("  %s\n", name);
    print_wrapped(description);
    print_wrapped(masks);
}

/* Events that are missing for one reason are listed together. Takes over `reason`. */
static void sort_event(const char *name, const char *aliases, const char *description, char *reason,
                       GPtrArray *reasons, GPtrArray *missing)
{
    guint index = 0;
    if (!reason) {
        printf(*aliases ? "  %-*s %s (also: %s)\n" : "  %-*s %s%s\n", NAME_WIDTH, name, description,
               aliases);
    } else if (g_ptr_array_find_with_equal_func(reasons, reason, g_str_equal, &index)) {
        g_autofree char *others = missing->pdata[index];
        missing->pdata[index] = g_strconcat(others, " ", name, NULL);
        g_free(reason);
    } else {
        g_ptr_array_add(reasons, reason);
        g_ptr_array_add(missing, g_strdup(name));
    }
}

static void print_names(const struct machine *machine, const char *pmu, const char *kind)
{
    g_autoptr(GPtrArray) names = pmu_names(machine->pmu_folder, pmu, kind);
    g_ptr_array_add(names, NULL);
    g_autofree char *text = g_strjoinv(" ", (char **)names->pdata);
    print_wrapped(text);
}

static void print_pmu(const struct machine *machine, const char *pmu)
{
    printf("\nThe kernel's names for events, as NAME or %s/NAME/:\n", pmu);
    print_names(machine, pmu, "events");
    printf("The fields of a code, as %s/FIELD=NUMBER,.../:\n", pmu);
    print_names(machine, pmu, "format");
}

void listing_print(const struct machine *machine)
{
    g_autoptr(GPtrArray) reasons = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) missing = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *cpu = machine_cpu_name();
    printf("Events for 'collect -h EVENT[,PERIOD]' on this machine (%s):\n", cpu);
    for (size_t i = 0; i < portable_event_count; i++) {
        const struct portable_event *known = &portable_events[i];
        sort_event(known->name, known->aliases, known->description,
                   plan_obstacle(machine, known->name), reasons, missing);
    }
    sort_event(LOADS_EVENT, "", "a sample of the loads, with addresses and latencies",
               plan_obstacle(machine, LOADS_EVENT), reasons, missing);
    sort_event(STORES_EVENT, "", "a sample of the stores, with addresses",
               plan_obstacle(machine, STORES_EVENT), reasons, missing);
    sort_event("watch:SYMBOL[:rw]", "", "writes to a global variable; with :rw, reads too",
               plan_watch_obstacle(machine), reasons, missing);
    for (guint i = 0; i < reasons->len; i++) {
        printf("\nNot available: %s.\n", (const char *)reasons->pdata[i]);
        print_wrapped(missing->pdata[i]);
    }
    g_autofree char *no_counters = plan_obstacle(machine, "cycles");
    if (no_counters) {
        puts("\n'collect -h cycles' samples CPU time instead, unless --strict is given.");
        return;
    }
    for (uint32_t i = 0; i < machine->core_type_count; i++)
        print_pmu(machine, machine->core_types[i].pmu);
    if (!cpu_events_table()) {
        puts("\nThis CPU's own events have no names here:");
        g_autofree char *advice = g_strdup_printf(LIBPFM_TOO_OLD ".", machine->core_types[0].pmu);
        print_wrapped(advice);
        return;
    }
    puts("\nThis CPU's own events, as NAME[:MASK]. A raw code such as r01c2 works too.");
    cpu_events_visit(print_cpu_event, NULL);
}
