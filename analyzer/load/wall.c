#include "analyzer/load/wall.h"

#include "analyzer/load/kernel_cause.h"
#include "analyzer/load/languages.h"
#include "analyzer/load/thread_times.h"
#include "analyzer/symbols/system_calls.h"

/* A thread that has run for less, and that nothing waits for, has done no more than start. */
enum { START_WORK = 1000000 };

uint32_t wall_cause(struct resolver *resolver, uint64_t detail, uint32_t leaf, bool is_measured)
{
    const enum awaited kind = wall_detail_kind(detail);
    const int64_t call = wall_detail_call(detail);
    if (kind == AWAITS_CPU)
        return SITE_QUEUED;
    if (call == NO_SYSTEM_CALL && is_measured)
        return SITE_TOTAL;
    /* These keys are beyond those of kernel_cause. */
    const uint64_t key = wall_detail(kind, call) << 1;
    const struct cached_address *known = address_cache_find(&resolver->causes, key + 2, leaf + 1);
    if (known->context)
        return known->site;
    pthread_mutex_lock(resolver->mutex);
    struct load_object *object = site_at(resolver->sites, leaf)->object;
    const char *name = object ? system_call_numbered(object, call) : NULL;
    g_autofree char *frame = g_strconcat(SYSTEM_CALL_PREFIX, name ? name : "unknown", ">", NULL);
    const uint32_t cause = sites_named(resolver->sites, kind == AWAITS_RESUMPTION ? STOPPED_NAME
                                                        : call == NO_SYSTEM_CALL  ? FAULTS_NAME
                                                                                  : frame);
    pthread_mutex_unlock(resolver->mutex);
    address_cache_add(&resolver->causes, (struct cached_address){key + 2, leaf + 1, cause});
    return cause;
}

struct rest {
    struct thread_totals *thread;
    int64_t running; /* samples of CPU time overshoot as often as not in a brief thread */
    uint64_t queued, blocked;
};

static bool spans_life(const struct profile *profile, const struct process *process)
{
    return !process->run->manifest->has_window &&
           are_all_zero(profile->processes[process->index].paused.value, MAX_COLUMNS);
}

static struct rest rest_of(struct thread_totals *thread, const struct thread_times *times)
{
    const struct process *process = thread->process;
    const uint32_t *column_of = process->catalog->column_of;
    const uint64_t *values = thread->amounts.value + process->first_column;
    const uint64_t running = column_of[MEANS_USER_TIME] ? values[column_of[MEANS_USER_TIME]] +
                                                              values[column_of[MEANS_SYSTEM_TIME]]
                                                        : 0,
                   not_running = excess(values[column_of[MEANS_WALL]], running),
                   missing = excess(times->elapsed - times->running, not_running),
                   queued = MIN(excess(times->queued, thread->states.time[STATE_QUEUED]), missing);
    /* Waits that were sampled too long take from the rest. */
    const uint64_t surplus = excess(not_running, times->elapsed - times->running);
    return (struct rest){thread, (int64_t)(times->running - running - surplus), queued,
                         missing - queued};
}

static void add_at(struct profile *profile, struct thread_totals *thread, enum thread_state state,
                   const uint32_t *sites, size_t count, uint64_t amount)
{
    const struct process *process = thread->process;
    const uint32_t column = process_column(process, profile->catalog->column_of[MEANS_WALL]);
    uint32_t node = TREE_ROOT;
    if (!amount)
        return;
    for (size_t i = 0; i < count; i++)
        node = tree_child(profile->tree, node, sites[i]);
    tree_add_weight(profile->tree, node, column, amount);
    thread->amounts.value[column] += amount;
    thread->states.time[state] += state == STATE_RUNNING ? 0 : amount;
    profile->processes[process->index].amounts.value[column] += amount;
    profile->images[thread_image(thread)->index].value[column] += amount;
}

static bool has_never_worked(const struct thread_totals *thread)
{
    const struct standing *standing = standing_of(thread_image(thread), (uint32_t)thread->key);
    return thread->key && standing->rank == RANK_BACKGROUND && standing->running < START_WORK;
}

void wall_add_rest(struct profile *profile, const struct selection *selection)
{
    const uint32_t wall = profile->catalog->column_of[MEANS_WALL];
    static const uint32_t unseen[] = {SITE_IDLE, SITE_UNSEEN};
    if (!wall || selection->has_span || selection->phase || selection->filters_stacks)
        return;
    g_autoptr(GHashTable) times_of = thread_times_of(profile);
    g_autoptr(GPtrArray) threads = profile_threads(profile);
    g_autoptr(GArray) rests = g_array_new(false, false, sizeof(struct rest));
    double net[MAX_SIDES] = {0}, shortfalls[MAX_SIDES] = {0};
    for (guint i = 0; i < threads->len; i++) {
        struct thread_totals *thread = threads->pdata[i];
        const struct thread_times *times = g_hash_table_lookup(times_of, thread);
        if (!times || !process_column(thread->process, wall) ||
            !spans_life(profile, thread->process) || !selection_takes_thread(selection, thread))
            continue;
        const struct rest rest = rest_of(thread, times);
        net[thread->process->side] += (double)rest.running;
        shortfalls[thread->process->side] += (double)MAX(rest.running, 0);
        g_array_append_val(rests, rest);
    }
    tree_join(profile->tree);
    for (guint i = 0; i < rests->len; i++) {
        const struct rest *rest = &g_array_index(rests, struct rest, i);
        const uint32_t side = rest->thread->process->side;
        const bool is_idle = has_never_worked(rest->thread);
        if (rest->running > 0 && net[side] > 0)
            add_at(profile, rest->thread, STATE_RUNNING, &(uint32_t){SITE_UNSAMPLED}, 1,
                   (uint64_t)((double)rest->running * net[side] / shortfalls[side]));
        add_at(profile, rest->thread, STATE_QUEUED, &(uint32_t){SITE_QUEUED}, 1, rest->queued);
        add_at(profile, rest->thread, is_idle ? STATE_IDLE : STATE_UNSEEN, unseen + !is_idle,
               1 + is_idle, rest->blocked);
    }
    tree_part(profile->tree);
}
