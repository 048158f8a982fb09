#include "collector/plan/fitting.h"

#include "collector/plan/events.h"

enum { EXACT_PRECISION = 2 }; /* the lowest at which Intel's records name the instruction itself */

/* The highest precision is to be had on one counter or two. Without any, cycles and instructions
 * can move to counters of their own. */
enum concession { KEEP_ONE_HIGHEST, KEEP_EXACT, FREE_COMMON, CONCESSIONS };

static void concede(struct source_settings *const sources[], uint32_t count, enum concession step)
{
    bool is_highest_taken = step != KEEP_ONE_HIGHEST;
    for (uint32_t i = 0; i < count; i++)
        is_highest_taken |=
            sources[i]->is_precision_fixed && sources[i]->attr.precise_ip == HIGHEST_PRECISION;
    for (uint32_t i = 0; i < count; i++) {
        struct source_settings *source = sources[i];
        if (source->is_precision_fixed)
            continue;
        if (source->attr.precise_ip == HIGHEST_PRECISION && is_highest_taken)
            source->attr.precise_ip = EXACT_PRECISION;
        is_highest_taken |= source->attr.precise_ip == HIGHEST_PRECISION;
        if (step == FREE_COMMON)
            source_forgo_precision(source);
    }
}

static bool fit_on_core(const struct machine *machine, struct source_settings *const sources[],
                        uint32_t count, uint32_t core_type)
{
    struct source_settings exact[MAX_SOURCES];
    for (enum concession step = 0; step < CONCESSIONS; step++) {
        for (uint32_t i = 0; i < count; i++)
            exact[i] = *sources[i];
        concede(sources, count, step);
        if (machine->fit((const struct source_settings *const *)sources, count,
                         machine_cpus_of(machine, core_type)))
            return true;
    }
    for (uint32_t i = 0; i < count; i++) /* the last concession was in vain */
        *sources[i] = exact[i];
    return false;
}

bool fit_counters(const struct machine *machine, struct source_settings *sources, uint32_t count)
{
    bool fits = true;
    for (uint32_t core_type = 0; core_type < MAX(machine->core_type_count, 1); core_type++) {
        struct source_settings *together[MAX_SOURCES];
        uint32_t found = 0;
        for (uint32_t i = 0; i < count; i++)
            if (is_hardware_event(&sources[i].attr) && sources[i].core_type == core_type)
                together[found++] = &sources[i];
        fits &= found < 2 || fit_on_core(machine, together, found, core_type);
    }
    return fits;
}

/* From EXACT_PRECISION up, the rare record that is not flagged is safer taken as merely late. */
enum precision precision_of_metric(const struct source_settings *sources, uint32_t count,
                                   uint32_t metric)
{
    for (uint32_t i = 0; i < count; i++)
        if (sources[i].metric == metric &&
            (!sources[i].is_precise || sources[i].attr.precise_ip != 1))
            return PRECISION_SKID;
    return PRECISION_NEXT;
}
