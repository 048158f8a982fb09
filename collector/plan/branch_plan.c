#include "collector/plan/branch_plan.h"

#include "common/host/text.h"

/* Types are worth asking for, since generated code cannot be decoded later. Returns 0 or an error
 * number. */
static int negotiate(const struct machine *machine, struct source_settings *source)
{
    struct source_settings trial = *source;
    trial.attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
    trial.attr.branch_sample_type =
        PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_TYPE_SAVE;
    int error = machine->try_source(&trial);
    if (error) {
        trial.attr.branch_sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_TYPE_SAVE;
        error = machine->try_source(&trial);
    }
    if (!error)
        *source = trial;
    return error;
}

/* Says what would help, which depends on whether cycles would do. */
static bool refuse(const struct machine *machine, const char *counter, GError **error)
{
    struct perf_event_attr cycles = machine_clock_event(INTERVAL_ON);
    cycles.type = PERF_TYPE_HARDWARE;
    cycles.config = PERF_COUNT_HW_CPU_CYCLES;
    g_autofree char *reason = plan_obstacle(machine, "cycles");
    if (reason)
        return fail(error, FAILURE_INPUT,
                    "cannot record branches: -b needs a hardware counter, but %s. Leave -b out, or "
                    "use --trace, which follows every branch without hardware",
                    reason);
    const int stack_error = negotiate(machine, &(struct source_settings){.attr = cycles});
    if (stack_error)
        return fail(
            error, FAILURE_INPUT,
            "cannot record branches: the kernel gives no branch stack (%s). That takes "
            "Intel's LBR, Arm's BRBE or AMD's Zen 4 (on some Zen 3, -h r00c4), and a virtual "
            "machine must pass it through. Leave -b out, or use --trace",
            g_strerror(stack_error));
    return counter
               ? fail(error, FAILURE_INPUT,
                      "cannot record branches with %s; this CPU does so with -h cycles", counter)
               : fail(error, FAILURE_USAGE,
                      "-b records branches with each sample of a hardware counter, and none is "
                      "sampled; add one, such as -h cycles");
}

bool plan_branch_stacks(const struct machine *machine, bool is_strict, struct plan *made,
                        GError **error)
{
    bool has_any = false, lacks[MAX_METRICS] = {false};
    const char *lacking = NULL;
    for (uint32_t i = 0; i < made->source_count; i++) {
        struct source_settings *source = &made->sources[i];
        if (!is_hardware_event(&source->attr))
            continue;
        source->keeps_branches = negotiate(machine, source) == 0;
        has_any |= source->keeps_branches;
        if (!source->keeps_branches) {
            lacks[source->metric] = true;
            lacking = made->metrics[source->metric].name;
        }
    }
    if (!has_any)
        return refuse(machine, lacking, error);
    if (lacking && is_strict)
        return fail(
            error, FAILURE_INPUT,
            "cannot record branches with every sample of %s; leave out either that or --strict",
            lacking);
    for (uint32_t i = 0; i < made->metric_count; i++)
        if (lacks[i])
            texts_add(made->warnings,
                      "the kernel gives no branch stack with %s, at least on "
                      "some cores, so -branches counts only other samples",
                      made->metrics[i].name);
    return true;
}
