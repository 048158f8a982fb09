#include "analyzer/load/lives.h"

#include "common/host/containers.h"

static bool parse_reading(const struct process_record *record, struct reading *reading)
{
    if (record->type != RECORD_THREAD_TIMES)
        return false;
    struct cursor payload = cursor_of(record->payload);
    reading->number = cursor_varint(&payload);
    reading->occasion = cursor_varint(&payload);
    reading->flags = cursor_varint(&payload);
    reading->time = cursor_varint(&payload);
    reading->running = cursor_varint(&payload);
    reading->queued = cursor_varint(&payload);
    return !payload.failed && reading->occasion < READING_OCCASIONS;
}

/* A thread may take one more reading while another ends the process. */
static bool is_over(const struct life *life, const struct image *image, uint64_t next_occasion)
{
    return life->last.occasion == READING_AT_THREAD_END ||
           (life->last.occasion == READING_AT_OTHER_EXIT && image->stream->has_ended &&
            next_occasion == READING_MEANWHILE);
}

GHashTable *lives_in(const struct image *image)
{
    GHashTable *lives = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const GArray *records = image->stream->other_records;
    for (guint i = 0; i < records->len; i++) {
        struct reading reading;
        if (!parse_reading(&g_array_index(records, struct process_record, i), &reading))
            continue;
        void *key = GUINT_TO_POINTER((uint32_t)reading.number);
        struct life *life = g_hash_table_lookup(lives, key);
        if (!life && reading.occasion == READING_FIRST)
            g_hash_table_insert(lives, key,
                                g_memdup2(&(struct life){reading, reading}, sizeof *life));
        else if (life && !is_over(life, image, reading.occasion))
            life->last = reading;
    }
    return lives;
}
