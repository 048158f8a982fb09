#include "analyzer/merge/sums.h"

#include "analyzer/load/derivation.h"
#include "analyzer/load/lasting.h"
#include "analyzer/symbols/jit_table.h"
#include "common/host/files.h"

enum {
    KEPT_FLAGS = SAMPLE_WALK_MASK | SAMPLE_HAS_EVENT_PC | SAMPLE_EXACT_PC | SAMPLE_HAS_LAST_BRANCH |
                 SAMPLE_MULTIPLEXED | SAMPLE_MID_INSTRUCTION | SAMPLE_HAS_LANGUAGE |
                 SAMPLE_IS_FURTHER | SAMPLE_IS_UNFINISHED | SAMPLE_IS_UNCHECKED |
                 SAMPLE_HAS_KERNEL_STACK
};

struct summing {
    const struct image *image;
    struct tree_builder *tree;
    struct image_sums result;
    GHashTable *threads; /* by number */
    GArray *remappings;  /* struct remark: when an address may have changed its meaning, in order */
    GHashTable *first_times; /* by the number of remappings so far and the phase */
    /* Of the last sample. */
    const uint64_t *first_time;
    guint epoch, phases;
    struct derivation derivation;
    struct block_reader reader;
};

static guint hash_sum(const void *element)
{
    const struct sum_key *key = element;
    return (guint)mix64(mix64(((uint64_t)key->node << 32 | key->words_node) + key->time) +
                        mix64(key->event_pc + (key->branch_from << 24) + (key->branch_to << 44)) +
                        (key->language_state << 32) + (key->flags << 8) + key->metric +
                        (key->kernel_stack << 40));
}

static gboolean equal_sums(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct sum_key)) == 0;
}

static void free_thread(void *element)
{
    g_hash_table_unref(((struct thread_sums *)element)->sums);
    g_free(element);
}

static int by_number(const void *a, const void *b)
{
    const uint64_t x = ((const struct remark *)a)->number, y = ((const struct remark *)b)->number;
    return (x > y) - (x < y);
}

static GArray *remappings_of(const struct image *image)
{
    GArray *times = g_array_new(false, false, sizeof(struct remark));
    for (guint i = 0; i < image->stream->mappings->len; i++) {
        const struct mapping *mapping = &g_array_index(image->stream->mappings, struct mapping, i);
        bool is_lasting;
        address_space_find(&image->space, mapping->start, mapping->time, &is_lasting);
        if (!is_lasting)
            g_array_append_val(times, ((struct remark){mapping->time, NULL}));
    }
    const struct jit_table *code = image->generated ? image->generated->jit : NULL;
    for (guint i = 0; code && i < code->tenancies->len; i++) {
        const struct tenancy *tenancy = &g_array_index(code->tenancies, struct tenancy, i);
        if (tenancy->is_shared)
            g_array_append_val(times, ((struct remark){tenancy->time, NULL}));
    }
    if (code && code->known_until != UINT64_MAX)
        g_array_append_val(times, ((struct remark){code->known_until + 1, NULL}));
    g_array_sort(times, by_number);
    return times;
}

static uint64_t standing_time(struct summing *summing, uint64_t time)
{
    const GArray *phases = summing->image->stream->phases;
    const guint epoch = remarks_up_to(summing->remappings, time),
                begun = remarks_up_to(phases, time);
    if (summing->first_time && epoch == summing->epoch && begun == summing->phases)
        return *summing->first_time;
    g_autofree char *key = g_strdup_printf(
        "%u %s", epoch, begun ? g_array_index(phases, struct remark, begun - 1).text : "");
    uint64_t *first = g_hash_table_lookup(summing->first_times, key);
    if (!first)
        g_hash_table_insert(summing->first_times, g_steal_pointer(&key),
                            first = g_memdup2(&time, sizeof time));
    summing->epoch = epoch;
    summing->phases = begun;
    summing->first_time = first;
    return *first;
}

static struct thread_sums *take_thread(struct summing *summing)
{
    const struct block_reader *reader = &summing->reader;
    const uint32_t number = (uint32_t)reader->thread_number;
    struct thread_sums *thread = g_hash_table_lookup(summing->threads, GUINT_TO_POINTER(number));
    if (!thread) {
        thread = g_new0(struct thread_sums, 1);
        thread->number = number;
        thread->sums = g_hash_table_new_full(hash_sum, equal_sums, g_free, NULL);
        g_ptr_array_add(summing->result.threads, thread);
        g_hash_table_insert(summing->threads, GUINT_TO_POINTER(number), thread);
    }
    thread->tid = reader->tid;
    if (*reader->thread_name)
        g_strlcpy(thread->name, reader->thread_name, sizeof thread->name);
    return thread;
}

static void take_sample(struct summing *summing, struct thread_sums *thread)
{
    const struct block_reader *reader = &summing->reader;
    const struct sample *sample = &reader->sample;
    const uint64_t leaf = reader->depth ? reader->frames[reader->depth - 1] : 0;
    struct sum_key key = {
        .time = standing_time(summing, sample->time),
        .event_pc = sample->event_pc - leaf,
        .node = tree_builder_add(summing->tree, STACK_OF_FRAMES, reader->frames, reader->depth),
        .flags = sample->flags & KEPT_FLAGS & ~(sample->time_running ? 0U : SAMPLE_MULTIPLEXED),
        .metric = sample->metric};
    if (summing->image->column_of[sample->metric] ==
        summing->image->process->catalog->column_of[MEANS_WALL]) {
        key.flags |= SAMPLE_HAS_SUBJECT;
        key.wall_detail = sample->subject_detail;
    }
    if (key.flags & SAMPLE_HAS_KERNEL_STACK)
        key.kernel_stack = sample->kernel_stack;
    if (key.flags & SAMPLE_HAS_LAST_BRANCH) {
        key.branch_from = sample->branch_from - leaf;
        key.branch_to = sample->branch_to - leaf;
    }
    if (key.flags & SAMPLE_HAS_LANGUAGE) {
        key.language = sample->language;
        key.language_state = sample->language_state;
        key.words_node = tree_builder_add(summing->tree, STACK_OF_WORDS, sample->language_words,
                                          sample->language_depth);
    }
    struct sum *sum = g_hash_table_lookup(thread->sums, &key);
    if (!sum)
        g_hash_table_add(thread->sums, sum = g_memdup2(&(struct sum){.key = key}, sizeof *sum));
    sum->count += reader->count;
    sum->weight += sample_whole_weight(summing->image, sample);
    sum->scaled += sample_scaled_weight(sample);
}

/* False where the loader would count the block as damaged. */
static bool take_records(struct summing *summing)
{
    struct block_reader *reader = &summing->reader;
    struct thread_sums *thread = NULL;
    for (enum record_type type; (type = derivation_next(&summing->derivation, reader));) {
        const uint64_t metric =
            type == RECORD_SAMPLE ? reader->sample.metric : reader->tally_metric;
        if (type == RECORD_THREAD)
            thread = take_thread(summing);
        else if (!thread || summing->image->column_of[metric] == COLUMN_SAMPLES)
            return false;
        else if (type == RECORD_SAMPLE)
            take_sample(summing, thread);
        else if (reader->tally_kind < TALLY_KINDS)
            thread->tallies[reader->tally_kind][metric] += reader->tally_amount;
    }
    return !reader->is_malformed;
}

struct image_sums sum_image(const struct image *image, struct tree_builder *tree)
{
    const struct stream_index *stream = image->stream;
    g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) times = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GArray) remappings = remappings_of(image);
    g_autoptr(GByteArray) buffer = g_byte_array_new();
    g_autofree struct summing *summing = g_new0(struct summing, 1);
    summing->image = image;
    summing->tree = tree;
    summing->result =
        (struct image_sums){g_ptr_array_new_with_free_func(free_thread), stream->damaged_blocks};
    summing->threads = threads;
    summing->remappings = remappings;
    summing->first_times = times;
    tree_builder_begin_image(tree, image);
    auto_close const int fd = open_regular(stream->file, NULL);
    auto_close const int companion = stream->companion ? open_regular(stream->companion, NULL) : -1;
    for (guint i = 0; i < stream_sample_block_count(stream); i++) {
        struct cursor records;
        const struct sample_block block = stream_sample_block(stream, i);
        const bool is_own = block.file == stream->file;
        const bool is_sound =
            stream_read_block(is_own ? fd : companion, block.place, buffer, &records);
        g_clear_pointer(&summing->derivation.state, g_free);
        if (is_own)
            summing->result.damaged_blocks +=
                derivation_start(&summing->derivation, image, block.place);
        summing->derivation.kernel = kernel_join_for(image);
        if (is_sound)
            block_reader_start(&summing->reader, records, image->process->experiment->tree,
                               stream->bases);
        summing->result.damaged_blocks += !is_sound || !take_records(summing);
    }
    g_free(summing->derivation.state);
    return summing->result;
}
