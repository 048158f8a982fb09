#include "analyzer/stacks/profile.h"

#include "analyzer/stacks/resolver.h"
#include "analyzer/stacks/unsampled.h"
#include "common/files.h"

#include <stdio.h>
#include <unistd.h>

enum { BLOCKS_PER_JOB = 16, MOST_JOBS = 64 };

struct work {
    const struct image *image;
    struct block_place place;
};

struct load {
    struct profile *profile;
    const struct load_options *options;
    GArray *work;
    atomic_uint next_work;
    pthread_mutex_t mutex; /* guards all of the profile but its tree */
};

struct loader {
    struct load *load;
    bool is_extra; /* runs in a thread of its own */
    pthread_t thread;
    struct quality quality;
    struct resolver resolver;
    struct block_reader reader;
    const struct image *image;
    int fd;
    uint32_t block_number;
    /* Since the last change of thread, and of phase. */
    struct thread_totals thread_totals;
    struct amounts paused, phase_amounts;
    const char *phase;
    /* The nodes of the previous sample's callers, after the one that they hang from. */
    uint32_t path[MAX_STACK_DEPTH + 2], path_depth;
    uint32_t sites[MAX_STACK_DEPTH + 1];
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

static void flush_phase(struct loader *loader)
{
    struct profile *profile = loader->load->profile;
    if (loader->phase) {
        pthread_mutex_lock(&loader->load->mutex);
        if (!g_hash_table_contains(profile->phases, loader->phase))
            g_hash_table_insert(profile->phases, (char *)loader->phase, g_new0(struct amounts, 1));
        add_values(g_hash_table_lookup(profile->phases, loader->phase), loader->phase_amounts.value,
                   MAX_COLUMNS);
        pthread_mutex_unlock(&loader->load->mutex);
    }
    loader->phase = NULL;
    loader->phase_amounts = (struct amounts){0};
}

static void flush_thread(struct loader *loader)
{
    struct profile *profile = loader->load->profile;
    struct thread_totals *part = &loader->thread_totals;
    if (!part->process)
        return;
    pthread_mutex_lock(&loader->load->mutex);
    struct thread_totals *whole = g_hash_table_lookup(profile->threads, part);
    if (whole) {
        struct amounts sum = whole->amounts;
        add_values(sum.value, part->amounts.value, MAX_COLUMNS);
        if (part->named_in >= whole->named_in)
            *whole = *part;
        whole->amounts = sum;
    } else {
        g_hash_table_add(profile->threads, g_memdup2(part, sizeof *part));
    }
    struct process_totals *process = &profile->processes[part->process->index];
    add_values(process->amounts.value, part->amounts.value, MAX_COLUMNS);
    add_values(process->paused.value, loader->paused.value, MAX_COLUMNS);
    pthread_mutex_unlock(&loader->load->mutex);
    *part = (struct thread_totals){0};
    loader->paused = (struct amounts){0};
}

static void take_thread(struct loader *loader)
{
    const struct block_reader *reader = &loader->reader;
    const uint64_t number = (uint32_t)reader->thread_number;
    flush_thread(loader);
    loader->thread_totals = (struct thread_totals){
        .process = loader->image->process,
        .key = number == 1 ? 0 : (uint64_t)loader->image->index << 32 | number,
        .tid = reader->tid,
        .named_in = loader->block_number};
    g_strlcpy(loader->thread_totals.name, reader->thread_name, sizeof loader->thread_totals.name);
}

static void take_tally(struct loader *loader, uint32_t column)
{
    const uint64_t kind = loader->reader.tally_kind, amount = loader->reader.tally_amount;
    struct tree *tree = loader->load->profile->tree;
    if (kind == TALLY_OVERHEAD || kind == TALLY_UNSAMPLED) {
        tree_add_weight(
            tree,
            tree_child(tree, TREE_ROOT, kind == TALLY_OVERHEAD ? SITE_OVERHEAD : SITE_UNSAMPLED),
            column, amount);
        loader->thread_totals.amounts.value[column] += amount;
    }
    loader->paused.value[column] += kind == TALLY_PAUSED ? amount : 0;
    loader->quality.lost_records += kind == TALLY_LOST_RECORDS ? amount : 0;
    loader->quality.throttles += kind == TALLY_THROTTLES ? amount : 0;
}

/* A counter that had its hardware only part of the time is taken to have gone on at that rate. */
static uint64_t weigh(struct loader *loader, const struct sample *sample, uint32_t column)
{
    if (!(sample->flags & SAMPLE_MULTIPLEXED) || !sample->time_running)
        return sample->weight;
    const uint64_t weight =
        (uint64_t)((unsigned __int128)sample->weight * sample->time_enabled / sample->time_running);
    loader->quality.counted.value[column] += sample->weight;
    loader->quality.scaled.value[column] += weight;
    return weight;
}

static const char *phase_at(const GArray *phases, uint64_t time)
{
    guint low = 0, high = phases->len;
    while (low < high) {
        const guint middle = low + (high - low) / 2;
        if (g_array_index(phases, struct remark, middle).number <= time)
            low = middle + 1;
        else
            high = middle;
    }
    const char *label = low ? g_array_index(phases, struct remark, low - 1).text : "";
    return *label ? label : NULL;
}

static uint32_t intern_stack(struct loader *loader, const struct stack_top *top)
{
    const struct block_reader *reader = &loader->reader;
    struct tree *tree = loader->load->profile->tree;
    const enum walk_status status = reader->sample.flags & SAMPLE_WALK_MASK;
    const uint32_t root =
        status <= WALK_GUESSED
            ? TREE_ROOT
            : tree_child(tree, TREE_ROOT,
                         status == WALK_FAILED ? SITE_UNWIND_FAILED : SITE_TRUNCATED);
    const uint32_t kept =
        root == loader->path[0] ? MIN(MIN(reader->kept, loader->path_depth), top->callers) : 0;
    uint32_t count = 0;
    for (uint32_t i = kept; i < top->callers; i++)
        loader->sites[count++] = resolve_caller(&loader->resolver, loader->image, reader->frames[i],
                                                reader->sample.time);
    if (top->link)
        loader->sites[count++] = top->link;
    loader->sites[count++] = top->leaf;
    loader->path[0] = root;
    loader->path_depth = top->callers;
    if (loader->load->options->skips_stacks)
        return root;
    tree_descend(tree, loader->path + kept, loader->sites, count);
    return loader->path[kept + count];
}

static void take_sample(struct loader *loader, uint32_t column)
{
    const struct load_options *options = loader->load->options;
    const struct sample *sample = &loader->reader.sample;
    const struct stack_top top = resolve_top(&loader->resolver, loader->image, &loader->reader);
    const uint32_t node = intern_stack(loader, &top);
    const uint64_t weight = weigh(loader, sample, column);
    tree_add_weight(loader->load->profile->tree, node, COLUMN_SAMPLES, 1);
    tree_add_weight(loader->load->profile->tree, node, column, weight);

    const char *phase = phase_at(loader->image->stream->phases, sample->time);
    if (phase != loader->phase)
        flush_phase(loader);
    loader->phase = phase;
    struct amounts *const totals[] = {&loader->thread_totals.amounts, &loader->phase_amounts};
    for (size_t i = 0; i < G_N_ELEMENTS(totals); i++) {
        totals[i]->value[COLUMN_SAMPLES]++;
        totals[i]->value[column] += weight;
    }
    loader->quality.walks[sample->flags & SAMPLE_WALK_MASK]++;
    loader->quality.outcomes[top.outcome]++;
    loader->quality.uncertain_callers += top.link == SITE_UNCERTAIN_CALLER;
    if (options->observe)
        options->observe(
            &(struct observed_sample){loader->image, sample, column, weight, top.outcome},
            options->context);
}

/* False if the records make no sense. */
static bool take_records(struct loader *loader)
{
    struct block_reader *reader = &loader->reader;
    for (enum record_type type; (type = block_reader_next(reader));) {
        if (type == RECORD_THREAD) {
            take_thread(loader);
            continue;
        }
        const uint32_t column =
            loader->image
                ->column_of[type == RECORD_SAMPLE ? reader->sample.metric : reader->tally_metric];
        if (column == COLUMN_SAMPLES || !loader->thread_totals.process)
            return false;
        if (type == RECORD_SAMPLE)
            take_sample(loader, column);
        else
            take_tally(loader, column);
    }
    return !reader->is_malformed;
}

static void load_block(struct loader *loader, const struct work *work, GByteArray *buffer)
{
    if (loader->image != work->image) {
        close_descriptor(&loader->fd);
        loader->fd = open_regular(work->image->stream->path, NULL);
        loader->image = work->image;
    }
    struct cursor records;
    bool is_sound = stream_read_block(loader->fd, work->place, buffer, &records);
    if (is_sound) {
        block_reader_start(&loader->reader, records);
        tree_join(loader->load->profile->tree);
        is_sound = take_records(loader);
        tree_part(loader->load->profile->tree);
    }
    loader->quality.damaged_blocks += !is_sound;
    flush_thread(loader);
    flush_phase(loader);
}

/* Every second; on a terminal, in one line that is rubbed out at the end. */
static void show_progress(const struct load *load, int64_t *due, bool is_done)
{
    static bool is_shown;
    const bool is_terminal = isatty(STDERR_FILENO);
    if (is_done && is_shown && is_terminal)
        fputs("\r\033[K", stderr);
    is_shown &= !is_done;
    if (is_done || g_get_monotonic_time() < *due)
        return;
    *due = g_get_monotonic_time() + (is_terminal ? G_USEC_PER_SEC / 4 : 10 * G_USEC_PER_SEC);
    is_shown = true;
    fprintf(stderr, is_terminal ? "\r%s: loading, %.0f%%" : "%s: loading, %.0f%%\n",
            g_get_prgname(), 100.0 * MIN(load->next_work, load->work->len) / load->work->len);
}

static void *run_loader(void *argument)
{
    struct loader *loader = argument;
    struct load *load = loader->load;
    const bool is_main = !loader->is_extra;
    int64_t due = g_get_monotonic_time() + G_USEC_PER_SEC;
    g_autoptr(GByteArray) buffer = g_byte_array_new();
    while ((loader->block_number = load->next_work++) < load->work->len) {
        load_block(loader, &g_array_index(load->work, struct work, loader->block_number), buffer);
        if (is_main)
            show_progress(load, &due, false);
    }
    if (is_main)
        show_progress(load, &due, true);
    close_descriptor(&loader->fd);
    return NULL;
}

static void run_loaders(struct load *load)
{
    const struct load_options *options = load->options;
    const uint32_t useful = MIN(g_get_num_processors(), load->work->len / BLOCKS_PER_JOB + 1);
    const uint32_t count =
        options->observe ? 1 : MIN(options->jobs ? options->jobs : useful, MOST_JOBS);
    g_autofree struct loader *loaders = g_new0(struct loader, count);
    for (uint32_t i = 0; i < count; i++) {
        loaders[i].load = load;
        loaders[i].fd = -1;
        loaders[i].resolver.sites = &load->profile->sites;
        loaders[i].resolver.mutex = &load->mutex;
        loaders[i].resolver.policy = options->policy;
        loaders[i].is_extra = i > 0;
        if (i && pthread_create(&loaders[i].thread, NULL, run_loader, &loaders[i]))
            loaders[i].is_extra = false; /* the others take its share */
    }
    run_loader(&loaders[0]);
    for (uint32_t i = 0; i < count; i++) {
        if (loaders[i].is_extra)
            pthread_join(loaders[i].thread, NULL);
        add_values((uint64_t *)&load->profile->quality, (const uint64_t *)&loaders[i].quality,
                   sizeof(struct quality) / sizeof(uint64_t));
    }
}

struct profile *profile_load(const struct catalog *catalog, const struct load_options *options)
{
    struct profile *profile = g_new(struct profile, 1);
    *profile =
        (struct profile){.catalog = catalog,
                         .tree = tree_new(catalog->width),
                         .processes = g_new0(struct process_totals, catalog->processes->len),
                         .threads = g_hash_table_new_full(hash_thread, equal_threads, g_free, NULL),
                         .phases = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free)};
    sites_init(&profile->sites);
    g_autoptr(GArray) work = g_array_new(false, false, sizeof(struct work));
    for (guint i = 0; i < catalog->images->len; i++) {
        const struct image *image = catalog->images->pdata[i];
        for (guint j = 0; j < image->stream->blocks->len; j++)
            g_array_append_val(work, ((struct work){image, g_array_index(image->stream->blocks,
                                                                         struct block_place, j)}));
        profile->quality.damaged_blocks += image->stream->damaged_blocks;
    }
    run_loaders(&(struct load){profile, options, work, 0, PTHREAD_MUTEX_INITIALIZER});

    for (guint i = 0; i < catalog->processes->len; i++)
        add_values(profile->total.value, profile->processes[i].amounts.value, catalog->width);
    add_unsampled(profile);
    tree_seal(profile->tree);
    profile->links = tree_links(profile->tree);
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    sites_clear(&profile->sites);
    tree_free(profile->tree);
    g_free(profile->links);
    g_free(profile->processes);
    g_hash_table_unref(profile->threads);
    g_hash_table_unref(profile->phases);
    g_free(profile);
}
