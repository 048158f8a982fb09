#include "analyzer/load/profile.h"

#include "analyzer/load/lasting.h"
#include "analyzer/load/loader.h"
#include "analyzer/load/unsampled.h"
#include "analyzer/load/wall.h"
#include "common/host/parallel.h"

#include <stdio.h>
#include <unistd.h>

enum { MOST_JOBS = 64 };

struct load {
    GArray *tasks; /* struct block_task */
    uint32_t tasks_at_once;
    atomic_uint next_task;
};

struct job {
    struct load *load;
    struct loader *loader;
    bool shows_progress;
};

static guint hash_thread(const void *key)
{
    const struct thread_totals *thread = key;
    return (guint)mix64(thread->key ^ (uint64_t)thread->process->index << 24);
}

static gboolean equal_threads(const void *a, const void *b)
{
    const struct thread_totals *x = a, *y = b;
    return x->process == y->process && x->key == y->key;
}

GHashTable *thread_set_new(void)
{
    return g_hash_table_new_full(hash_thread, equal_threads, g_free, NULL);
}

struct thread_totals *thread_set_find(GHashTable *set, const struct process *process, uint64_t key)
{
    return g_hash_table_lookup(set, &(struct thread_totals){.process = process, .key = key});
}

static int compare_threads(const void *a, const void *b)
{
    const struct thread_totals *x = *(void *const *)a, *y = *(void *const *)b;
    if (x->process != y->process)
        return x->process->index < y->process->index ? -1 : 1;
    return (x->key > y->key) - (x->key < y->key);
}

GPtrArray *profile_threads(const struct profile *profile)
{
    GPtrArray *threads = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, profile->threads);
    for (void *thread; g_hash_table_iter_next(&iterator, &thread, NULL);)
        g_ptr_array_add(threads, thread);
    g_ptr_array_sort(threads, compare_threads);
    return threads;
}

struct thread_states profile_states(const struct profile *profile)
{
    const uint32_t wall = profile->catalog->column_of[MEANS_WALL];
    struct thread_states sum = {0};
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, profile->threads);
    for (const struct thread_totals *thread;
         wall && g_hash_table_iter_next(&iterator, (void **)&thread, NULL);) {
        add_values(sum.time, thread->states.time, STATES);
        sum.time[STATE_RUNNING] += thread->amounts.value[thread->process->first_column + wall];
    }
    for (enum thread_state state = STATE_QUEUED; state < STATES; state++)
        sum.time[STATE_RUNNING] -= sum.time[state];
    return sum;
}

static guint hash_waiter(const void *key)
{
    const struct waiter *waiter = key;
    return (guint)mix64(mix64(waiter->thread_key + (uintptr_t)waiter->process) + waiter->node);
}

static gboolean equal_waiters(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct waiter)) == 0;
}

static void number_threads(struct profile *profile)
{
    g_autoptr(GPtrArray) threads = profile_threads(profile);
    struct thread_totals **all = (struct thread_totals **)threads->pdata;
    for (guint i = 0; i < threads->len; i++)
        all[i]->number = i && all[i - 1]->process == all[i]->process ? all[i - 1]->number + 1 : 1;
}

/* On a terminal, in one line that is rubbed out at the end. Returns when it is due again. */
static int64_t show_progress(const struct load *load)
{
    const bool is_terminal = isatty(STDERR_FILENO);
    fprintf(stderr, is_terminal ? "\r%s: loading, %.0f%%" : "%s: loading, %.0f%%\n",
            g_get_prgname(), 100.0 * MIN(load->next_task, load->tasks->len) / load->tasks->len);
    return g_get_monotonic_time() + (is_terminal ? G_USEC_PER_SEC / 4 : 10 * G_USEC_PER_SEC);
}

static void *run_job(void *argument)
{
    const struct job *job = argument;
    struct load *load = job->load;
    const GArray *tasks = load->tasks;
    const int64_t first_due = g_get_monotonic_time() + G_USEC_PER_SEC;
    int64_t due = first_due;
    for (guint first;
         (first = atomic_fetch_add(&load->next_task, load->tasks_at_once)) < tasks->len;) {
        loader_take(job->loader, &g_array_index(tasks, struct block_task, first),
                    MIN(load->tasks_at_once, tasks->len - first));
        if (job->shows_progress && g_get_monotonic_time() >= due)
            due = show_progress(load);
    }
    if (due != first_due && isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
    return NULL;
}

static void run_jobs(struct profile *profile, const struct load_options *options, GArray *tasks)
{
    const uint32_t useful = MIN(g_get_num_processors(), tasks->len / LOADER_LANES + 1);
    const uint32_t count =
        options->observe ? 1 : MIN(options->jobs ? options->jobs : useful, MOST_JOBS);
    struct load load = {tasks, options->observe ? 1 : CLAMP(tasks->len / count, 1, LOADER_LANES),
                        0};
    pthread_mutex_t mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP; /* held only for a moment */
    struct job jobs[MOST_JOBS];
    for (uint32_t i = 0; i < count; i++)
        jobs[i] = (struct job){&load, loader_new(profile, options, &mutex), i == 0};
    run_in_parallel(run_job, jobs, sizeof *jobs, count);
    for (uint32_t i = 0; i < count; i++)
        loader_finish(jobs[i].loader);
    profile->jobs = count;
}

static void add_tasks(struct profile *profile, const GPtrArray *images,
                      const struct experiment *only, GArray *tasks)
{
    for (guint i = 0; i < images->len; i++) {
        const struct image *image = images->pdata[i];
        if (only && image->process->experiment != only)
            continue;
        for (guint j = 0; j < stream_sample_block_count(image->stream); j++) {
            const struct sample_block block = stream_sample_block(image->stream, j);
            const struct block_task task = {image, block.file, block.place, tasks->len};
            g_array_append_val(tasks, task);
        }
        profile->quality.damaged_blocks += image->stream->damaged_blocks;
    }
}

struct profile *profile_load(const struct catalog *catalog, const struct load_options *asked)
{
    static const struct selection everything;
    struct load_options complete = *asked;
    const struct load_options *options = &complete;
    complete.selection = asked->selection ? asked->selection : &everything;
    struct profile *profile = g_new(struct profile, 1);
    *profile =
        (struct profile){.catalog = catalog,
                         .tree = tree_new(catalog->width),
                         .processes = g_new0(struct process_totals, catalog->processes->len),
                         .images = g_new0(struct amounts, catalog->images->len),
                         .glimpses = glimpses_new(catalog),
                         .leaps = leap_counts_new(),
                         .threads = thread_set_new(),
                         .waiters = g_hash_table_new_full(hash_waiter, equal_waiters, g_free, NULL),
                         .unfinished = g_array_new(false, false, sizeof(struct unfinished_sample)),
                         .phases = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free)};
    if (options->sites)
        profile->sites = (struct sites){g_ptr_array_ref(options->sites->all),
                                        g_hash_table_ref(options->sites->known)};
    else
        sites_init(&profile->sites);
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct block_task));
    const GPtrArray *processes = options->part ? options->part : catalog->processes;
    if (!options->part)
        add_tasks(profile, catalog->images, options->experiment, tasks);
    for (guint i = 0; options->part && i < processes->len; i++)
        add_tasks(profile, ((const struct process *)processes->pdata[i])->images, NULL, tasks);
    run_jobs(profile, options, tasks);
    if (!options->part)
        wall_add_rest(profile, options->selection);

    for (guint i = 0; i < processes->len; i++) {
        const struct process *process = processes->pdata[i];
        add_values(profile->total.value, profile->processes[process->index].amounts.value,
                   catalog->width);
    }
    if (!options->part)
        add_unsampled(profile, options->selection, options->experiment);
    number_threads(profile);
    tree_seal(profile->tree);
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    sites_clear(&profile->sites);
    tree_free(profile->tree);
    g_free(profile->processes);
    g_free(profile->images);
    g_hash_table_unref(profile->leaps);
    g_free(profile->glimpses.all);
    g_hash_table_unref(profile->threads);
    g_hash_table_unref(profile->waiters);
    g_hash_table_unref(profile->phases);
    g_array_unref(profile->unfinished);
    g_free(profile);
}
