#include "analyzer/load/unsampled.h"

/* One run's processes, added up. */
struct balance {
    struct profile *profile;
    const struct run *run;
    uint32_t first_column; /* of the experiment's side */
    bool is_whole;         /* all its processes are selected */
    struct amounts recorded, paused;
    uint64_t *unshared;    /* the columns of what is no process's share */
    uint32_t user, system; /* columns */
};

static uint64_t share_of(uint64_t amount, uint64_t part, uint64_t whole)
{
    return whole ? (uint64_t)((unsigned __int128)amount * part / whole) : 0;
}

static uint64_t cpu_of(const struct balance *balance, const struct amounts *amounts)
{
    return amounts->value[balance->user] + amounts->value[balance->system];
}

static void add(const struct balance *balance, uint32_t column, uint64_t amount)
{
    struct tree *tree = balance->profile->tree;
    if (!amount)
        return;
    tree_join(tree);
    tree_add_weight(tree, tree_child(tree, TREE_ROOT, SITE_UNSAMPLED), column, amount);
    tree_part(tree);
    balance->profile->total.value[column] += amount;
    balance->unshared[column] += amount;
}

/* Nothing says when it was spent, so if recording was paused it gets the recorded share. */
static uint64_t while_recording(const struct balance *balance, uint64_t amount, uint64_t recorded,
                                uint64_t paused)
{
    return paused || balance->run->manifest->has_window
               ? share_of(amount, recorded, recorded + paused)
               : amount;
}

/* The process's own clock, less its samples. They overshoot as often as not in a short process. */
static int64_t rest_of_process(const struct balance *balance, const struct process *process)
{
    const struct process_totals *totals = &balance->profile->processes[process->index];
    const uint64_t explained = cpu_of(balance, &totals->amounts) + cpu_of(balance, &totals->paused);
    uint64_t clock = 0;
    for (guint i = 0; i < process->images->len; i++)
        clock = MAX(clock, ((const struct image *)process->images->pdata[i])->stream->cpu_time);
    return (int64_t)(process_last_stream(process)->has_ended ? clock - explained
                                                             : excess(clock, explained));
}

static void balance_time(const struct balance *balance, const GPtrArray *processes,
                         const struct run_summary *kernel)
{
    const uint64_t recorded = cpu_of(balance, &balance->recorded),
                   paused = cpu_of(balance, &balance->paused);
    uint64_t net = 0, shortfalls = 0;
    for (guint i = 0; i < processes->len; i++) {
        const int64_t rest = rest_of_process(balance, processes->pdata[i]);
        net += (uint64_t)rest;
        shortfalls += rest > 0 ? (uint64_t)rest : 0;
    }
    const uint64_t by_clocks = (int64_t)net > 0 ? net : 0;
    const uint64_t by_kernel =
        kernel ? excess(kernel->user_time + kernel->system_time, recorded + paused) : 0;
    const uint64_t rest = while_recording(balance, MAX(by_clocks, by_kernel), recorded, paused);
    /* Without the kernel's word it is system time, as most of a process's start and end is. */
    const uint64_t user =
        kernel ? excess(kernel->user_time, balance->recorded.value[balance->user]) : 0;
    const uint64_t system =
        kernel ? excess(kernel->system_time, balance->recorded.value[balance->system]) : 0;
    add(balance, balance->user, share_of(rest, user, user + system));
    add(balance, balance->system, rest - share_of(rest, user, user + system));

    for (guint i = 0; i < processes->len; i++) {
        const struct process *process = processes->pdata[i];
        const int64_t shortfall = rest_of_process(balance, process);
        const uint64_t share =
            shortfall > 0 ? share_of(MIN(rest, shortfalls), (uint64_t)shortfall, shortfalls) : 0;
        uint64_t *values = balance->profile->processes[process->index].amounts.value;
        /* Each share is rounded, and together they must not exceed either column. */
        uint64_t *unshared = balance->unshared;
        const uint64_t in_user = MIN(share_of(share, user, user + system), unshared[balance->user]),
                       in_system = MIN(share - in_user, unshared[balance->system]);
        values[balance->user] += in_user;
        values[balance->system] += in_system;
        unshared[balance->user] -= in_user;
        unshared[balance->system] -= in_system;
    }
}

static uint32_t column_in_run(const struct balance *balance, enum meaning meaning)
{
    const struct catalog *catalog = balance->profile->catalog;
    const uint32_t column = catalog->column_of[meaning];
    return catalog_columns_in(catalog, balance->run->manifest) >> column & 1
               ? balance->first_column + column
               : COLUMN_SAMPLES;
}

/* Faults are sampled in user mode only, while the kernel also counts those that it takes itself. */
static void balance_faults(const struct balance *balance, enum meaning meaning, uint64_t counted)
{
    const uint32_t column = column_in_run(balance, meaning);
    const uint64_t recorded = balance->recorded.value[column],
                   paused = balance->paused.value[column];
    if (column != COLUMN_SAMPLES)
        add(balance, column,
            while_recording(balance, excess(counted, recorded + paused), recorded, paused));
}

static void balance_run(struct balance *balance, const GPtrArray *processes)
{
    for (guint i = 0; i < processes->len; i++) {
        const struct process_totals *totals =
            &balance->profile->processes[((const struct process *)processes->pdata[i])->index];
        add_values(balance->recorded.value, totals->amounts.value, MAX_COLUMNS);
        add_values(balance->paused.value, totals->paused.value, MAX_COLUMNS);
    }
    /* The kernel's totals include children, whether or not we followed them. */
    const struct run_summary *kernel =
        balance->is_whole && balance->run->has_summary && balance->run->manifest->follows_children
            ? &balance->run->summary
            : NULL;
    balance->user = column_in_run(balance, MEANS_USER_TIME);
    balance->system = column_in_run(balance, MEANS_SYSTEM_TIME);
    if (balance->user && balance->system)
        balance_time(balance, processes, kernel);
    if (kernel) {
        balance_faults(balance, MEANS_FAULTS, kernel->minor_faults + kernel->major_faults);
        balance_faults(balance, MEANS_MINOR_FAULTS, kernel->minor_faults);
        balance_faults(balance, MEANS_MAJOR_FAULTS, kernel->major_faults);
    }
}

void add_unsampled(struct profile *profile, const struct selection *selection,
                   const struct experiment *only)
{
    if (selection_divides_processes(selection))
        return;
    const struct catalog *catalog = profile->catalog;
    g_autoptr(GHashTable) divided = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_run =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < catalog->experiments->len; i++) {
        const struct experiment *experiment = catalog->experiments->pdata[i];
        for (guint j = 0; j < experiment->runs->len; j++)
            g_hash_table_insert(by_run, experiment->runs->pdata[j], g_ptr_array_new());
    }
    for (guint i = 0; i < catalog->processes->len; i++) {
        struct process *process = catalog->processes->pdata[i];
        if (selection_takes_process(selection, process))
            g_ptr_array_add(g_hash_table_lookup(by_run, process->run), process);
        else
            g_hash_table_add(divided, (void *)process->run);
    }
    for (guint i = 0; i < catalog->experiments->len; i++) {
        const struct experiment *experiment = catalog->experiments->pdata[i];
        for (guint j = 0; j < experiment->runs->len && (!only || only == experiment); j++) {
            const struct run *run = experiment->runs->pdata[j];
            const GPtrArray *processes = g_hash_table_lookup(by_run, run);
            struct amounts unshared = {0};
            balance_run(&(struct balance){.profile = profile,
                                          .run = run,
                                          .first_column =
                                              side_of(&catalog->sides, i) * catalog->sides.width,
                                          .is_whole = processes->len
                                                          ? !g_hash_table_contains(divided, run)
                                                          : !selection->processes,
                                          .unshared = unshared.value},
                        processes);
            if (processes->len)
                profile->processes[((const struct process *)processes->pdata[0])->index]
                    .rest_of_run = unshared;
        }
    }
}
