#include "analyzer/load/ranks.h"

struct place {
    uint32_t number, count;
};

static struct place place_of(const struct process *process)
{
    if (process->run->rank.count)
        return (struct place){process->run->rank.number, process->run->rank.count};
    for (guint i = process->images->len; i--;) {
        const struct stream_index *stream =
            ((const struct image *)process->images->pdata[i])->stream;
        if (stream->rank_count)
            return (struct place){stream->rank, stream->rank_count};
    }
    return (struct place){NO_RANK, 0};
}

uint32_t process_rank(const struct process *process)
{
    return place_of(process).number;
}

static int by_rank(const void *a, const void *b)
{
    const uint32_t x = process_rank(*(void *const *)a), y = process_rank(*(void *const *)b);
    return (x > y) - (x < y);
}

static void clear_group(void *element)
{
    g_ptr_array_unref(((struct rank_group *)element)->processes);
}

GArray *ranks_of(const struct catalog *catalog, const struct selection *selection)
{
    g_autoptr(GPtrArray) processes = g_ptr_array_new();
    for (guint i = 0; i < catalog->processes->len; i++) {
        struct process *process = catalog->processes->pdata[i];
        if (process_rank(process) != NO_RANK &&
            (!selection || selection_takes_process(selection, process)))
            g_ptr_array_add(processes, process);
    }
    g_ptr_array_sort(processes, by_rank);
    GArray *ranks = g_array_new(false, false, sizeof(struct rank_group));
    g_array_set_clear_func(ranks, clear_group);
    struct rank_group group = {NO_RANK, NULL};
    for (guint i = 0; i < processes->len; i++) {
        const uint32_t number = process_rank(processes->pdata[i]);
        if (number != group.number) {
            group = (struct rank_group){number, g_ptr_array_new()};
            g_array_append_val(ranks, group);
        }
        g_ptr_array_add(group.processes, processes->pdata[i]);
    }
    return ranks;
}

struct amounts rank_total(const struct profile *profile, const struct rank_group *rank)
{
    struct amounts total = {0};
    for (guint i = 0; i < rank->processes->len; i++) {
        const struct process *process = rank->processes->pdata[i];
        const struct process_totals *totals = &profile->processes[process->index];
        add_values(total.value, totals->amounts.value, MAX_COLUMNS);
        if (process->run->rank.count)
            add_values(total.value, totals->rest_of_run.value, MAX_COLUMNS);
    }
    return total;
}

struct roll_call {
    uint32_t expected;
    GHashTable *present;
};

static void free_roll_call(void *element)
{
    g_hash_table_unref(((struct roll_call *)element)->present);
    g_free(element);
}

struct absent_ranks ranks_absent(const struct catalog *catalog)
{
    g_autoptr(GHashTable) by_launch = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func(free_roll_call);
    for (guint i = 0; i < catalog->processes->len; i++) {
        const struct process *process = catalog->processes->pdata[i];
        const struct place place = place_of(process);
        if (!place.count)
            continue;
        const char *launch = process->run->rank.launch;
        g_autofree char *key =
            launch ? g_strdup_printf("%u of %s", place.count, launch)
                   : g_strdup_printf("%u under %p", place.count, (const void *)process->run);
        struct roll_call *call = g_hash_table_lookup(by_launch, key);
        if (!call) {
            call = g_new(struct roll_call, 1);
            *call = (struct roll_call){place.count, g_hash_table_new(NULL, NULL)};
            g_ptr_array_add(calls, call);
            g_hash_table_insert(by_launch, g_steal_pointer(&key), call);
        }
        g_hash_table_add(call->present, GUINT_TO_POINTER(place.number));
    }
    struct absent_ranks absent = {0};
    for (guint i = 0; i < calls->len; i++) {
        const struct roll_call *call = calls->pdata[i];
        const uint32_t lacking = call->expected - g_hash_table_size(call->present);
        while (lacking && !absent.count &&
               g_hash_table_contains(call->present, GUINT_TO_POINTER(absent.first)))
            absent.first++;
        absent.count += lacking;
        absent.expected += call->expected;
    }
    return absent;
}
