#include "analyzer/merge/merged_stream.h"

#include "analyzer/merge/block_file.h"
#include "analyzer/merge/sums.h"
#include "common/host/files.h"

struct writer {
    struct block_file out;
    const struct thread_sums *thread;
    uint64_t last_time;
};

static void write_thread(struct writer *writer)
{
    append_number(writer->out.payload, writer->thread->number);
    append_number(writer->out.payload, writer->thread->tid);
    append_string(writer->out.payload, writer->thread->name, strlen(writer->thread->name));
    block_file_add(&writer->out, RECORD_THREAD);
}

static void make_room(struct writer *writer)
{
    if (!block_file_make_room(&writer->out))
        return;
    writer->last_time = 0;
    write_thread(writer);
}

static void write_sum(struct writer *writer, const struct sum *sum)
{
    const struct sum_key *key = &sum->key;
    GByteArray *payload = writer->out.payload;
    make_room(writer);
    append_number(payload, key->flags | SAMPLE_HAS_WEIGHT);
    append_number(payload, key->metric);
    append_number(payload, zigzag(key->time - writer->last_time));
    append_number(payload, sum->count);
    append_number(payload, key->node);
    append_number(payload, sum->weight);
    if (key->flags & SAMPLE_HAS_EVENT_PC)
        append_number(payload, zigzag(key->event_pc));
    if (key->flags & SAMPLE_HAS_LAST_BRANCH) {
        append_number(payload, zigzag(key->branch_from));
        append_number(payload, zigzag(key->branch_to));
    }
    if (key->flags & SAMPLE_MULTIPLEXED) { /* the two times whose ratio gives exactly `scaled` */
        append_number(payload, sum->scaled);
        append_number(payload, sum->weight);
    }
    if (key->flags & SAMPLE_HAS_LANGUAGE) {
        append_number(payload, key->language);
        append_number(payload, key->language_state);
        append_number(payload, key->words_node);
    }
    if (key->flags & SAMPLE_HAS_SUBJECT) {
        append_number(payload, 0);
        append_number(payload, key->wall_detail);
    }
    if (key->flags & SAMPLE_HAS_KERNEL_STACK)
        append_number(payload, key->kernel_stack);
    block_file_add(&writer->out, RECORD_SUM);
    writer->last_time = key->time;
}

/* Neighbours then share most of their stacks, which makes reading fast. */
static int in_tree_order(const void *a, const void *b)
{
    const struct sum_key *x = a, *y = b;
    if (x->time != y->time)
        return x->time < y->time ? -1 : 1;
    return x->node != y->node ? (x->node < y->node ? -1 : 1) : memcmp(x, y, sizeof *x);
}

static void write_thread_sums(struct writer *writer, const struct thread_sums *thread)
{
    writer->thread = thread;
    make_room(writer);
    write_thread(writer);
    for (uint32_t kind = 0; kind < TALLY_KINDS; kind++) {
        for (uint32_t metric = 0; metric < MAX_METRICS; metric++) {
            if (!thread->tallies[kind][metric])
                continue;
            append_number(writer->out.payload, kind);
            append_number(writer->out.payload, metric);
            append_number(writer->out.payload, thread->tallies[kind][metric]);
            block_file_add(&writer->out, RECORD_TALLY);
        }
    }
    g_autoptr(GList) sums = g_list_sort(g_hash_table_get_keys(thread->sums), in_tree_order);
    for (const GList *sum = sums; sum; sum = sum->next)
        write_sum(writer, sum->data);
}

/* Names need all of them. False at one that is damaged, after which the rest would mislead. */
static bool copy_code_blocks(struct writer *writer, const struct stream_index *stream)
{
    const GArray *places = stream->side_blocks[BLOCK_CODE];
    auto_close const int fd = places ? open_regular(stream->file, NULL) : -1;
    g_autoptr(GByteArray) buffer = g_byte_array_new();
    writer->out.kind = BLOCK_CODE;
    for (guint i = 0; places && i < places->len; i++) {
        struct cursor records;
        if (!stream_read_block(fd, g_array_index(places, struct block_place, i), buffer, &records))
            return false;
        g_byte_array_append(writer->out.records, records.at, (guint)cursor_left(&records));
        block_file_end_block(&writer->out);
    }
    return true;
}

static void write_process_records(struct writer *writer, const GArray *records)
{
    for (guint i = 0, serial = 1; i < records->len; i++) {
        const struct process_record *record = &g_array_index(records, struct process_record, i);
        if (record->type == RECORD_MERGED)
            continue;
        block_file_make_room(&writer->out);
        append_number(writer->out.payload, serial++);
        g_byte_array_append(writer->out.payload, g_bytes_get_data(record->payload, NULL),
                            (guint)g_bytes_get_size(record->payload));
        block_file_add(&writer->out, record->type);
    }
}

bool merged_stream_write(const struct image *image, struct tree_builder *tree, const char *path,
                         GError **error)
{
    g_autoptr(GArray) records = stream_index_records(image->stream, error);
    if (!records)
        return false;
    const struct image_sums sums = sum_image(image, tree);
    g_autoptr(GPtrArray) threads = sums.threads;
    g_autoptr(GByteArray) bases = tree_builder_bases(tree);
    struct writer writer = {.out = block_file_create(path, BLOCK_SAMPLES)};
    GByteArray *payload = writer.out.payload;
    for (guint i = 0; i < threads->len; i++)
        write_thread_sums(&writer, threads->pdata[i]);
    block_file_end_block(&writer.out);
    const bool has_all_code = copy_code_blocks(&writer, image->stream);
    writer.out.kind = BLOCK_PROCESS;
    write_process_records(&writer, records);
    /* Last in the file, so that it is missed if the file is cut short; and first by its serial. */
    append_number(payload, 0);
    append_number(payload, sums.damaged_blocks + !has_all_code);
    append_number(payload, image->stream->is_cut_short);
    append_string(payload, bases->data, bases->len);
    block_file_add(&writer.out, RECORD_MERGED);
    return block_file_close(&writer.out, error);
}
