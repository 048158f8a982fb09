#include "analyzer/features/heap/replay.h"

#include "analyzer/input/block_reader.h"
#include "common/host/files.h"

/* One block's events. */
struct source {
    struct block_place place;
    bool is_side;
    struct heap_event next;
    GArray *events; /* NULL unless it is being read */
    guint taken;
};

struct replay {
    int fd;
    uint32_t metric, damaged_blocks;
    bool wants_accesses;
    GByteArray *buffer;
    struct block_reader reader;
};

static guint hash_key(const void *element)
{
    const struct heap_key *key = element;
    return (guint)mix64(mix64(key->time + key->image) + key->address);
}

static gboolean equal_keys(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct heap_key)) == 0;
}

GHashTable *heap_table_new(void)
{
    return g_hash_table_new_full(hash_key, equal_keys, g_free, NULL);
}

uint32_t image_metric(const struct image *image, const char *name)
{
    return manifest_metric(image->process->run->manifest, name);
}

bool image_has_heap(const struct image *image)
{
    return image_has_single_samples(image) && image_metric(image, ALLOC_BYTES_NAME) < MAX_METRICS;
}

struct heap_event heap_allocation_of(const struct sample *sample)
{
    const uint64_t size = sample->subject_detail >> HEAP_SIZE_SHIFT;
    return (struct heap_event){sample->time, sample->subject, size, size ? sample->weight : 0,
                               sample->subject_detail & HEAP_IS_MAPPING ? EVENT_MAPPED
                                                                        : EVENT_ALLOCATED};
}

static int compare_events(const void *a, const void *b)
{
    const struct heap_event *x = a, *y = b;
    return x->time != y->time ? (x->time < y->time ? -1 : 1) : (int)x->kind - (int)y->kind;
}

/* False if they make no sense. */
static bool read_ends(struct cursor records, GArray *events)
{
    struct heap_event event = {0};
    struct cursor payload;
    for (uint64_t type; stream_next_record(&records, &type, &payload);) {
        event.time += cursor_difference(&payload);
        event.address += cursor_difference(&payload);
        event.size = cursor_varint(&payload);
        event.kind = type == HEAP_FREED ? EVENT_FREED : EVENT_UNMAPPED;
        if (payload.failed)
            return false;
        if (type == HEAP_FREED || type == HEAP_UNMAPPED)
            g_array_append_val(events, event);
    }
    return !records.failed;
}

static void read_samples(struct replay *replay, struct cursor records, GArray *events)
{
    const struct sample *sample = &replay->reader.sample;
    block_reader_start(&replay->reader, records, NULL, NULL);
    for (enum record_type type; (type = block_reader_next(&replay->reader));) {
        if (type != RECORD_SAMPLE)
            continue;
        if (sample->metric == replay->metric && sample->flags & SAMPLE_HAS_SUBJECT) {
            const struct heap_event event = heap_allocation_of(sample);
            g_array_append_val(events, event);
        } else if (replay->wants_accesses && sample->flags & SAMPLE_HAS_DATA_ADDRESS &&
                   sample->data_place == PLACE_HEAP) {
            const struct heap_event event = {
                .time = sample->time, .address = sample->data_address, .kind = EVENT_ACCESSED};
            g_array_append_val(events, event);
        }
    }
}

/* A signal handler's records can come before those of the call that it interrupted. */
static void put_in_order(GArray *events)
{
    const struct heap_event *all = (const struct heap_event *)events->data;
    guint ordered = 1;
    while (ordered < events->len && compare_events(&all[ordered - 1], &all[ordered]) <= 0)
        ordered++;
    if (ordered < events->len)
        g_array_sort(events, compare_events);
}

/* False if it is damaged. */
static bool open_source(struct replay *replay, struct source *source)
{
    struct cursor records;
    source->events = g_array_new(false, false, sizeof(struct heap_event));
    bool is_sound = stream_read_block(replay->fd, source->place, replay->buffer, &records);
    if (is_sound && source->is_side)
        is_sound = read_ends(records, source->events);
    else if (is_sound)
        read_samples(replay, records, source->events);
    put_in_order(source->events);
    return is_sound;
}

/* False, having closed it, at its end. */
static bool advance(struct source *source)
{
    if (source->taken >= source->events->len) {
        g_clear_pointer(&source->events, g_array_unref);
        return false;
    }
    source->next = g_array_index(source->events, struct heap_event, source->taken++);
    return true;
}

static void add_sources(struct replay *replay, const GArray *places, bool is_side, GArray *sources)
{
    for (guint i = 0; places && i < places->len; i++) {
        struct source source = {.place = g_array_index(places, struct block_place, i),
                                .is_side = is_side};
        /* The loader counts damaged sample blocks. */
        replay->damaged_blocks += !open_source(replay, &source) && is_side;
        if (!advance(&source))
            continue;
        g_clear_pointer(&source.events, g_array_unref);
        g_array_append_val(sources, source);
    }
}

/* `queue` is a binary heap but for the element at `at`. */
static void sift_down(struct source **queue, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child +=
            child + 1 < count && compare_events(&queue[child + 1]->next, &queue[child]->next) < 0;
        if (compare_events(&queue[at]->next, &queue[child]->next) <= 0)
            return;
        struct source *const later = queue[at];
        queue[at] = queue[child];
        queue[child] = later;
    }
}

uint32_t heap_replay(const struct image *image, bool wants_accesses, heap_visitor *visit,
                     void *context)
{
    if (!image_has_heap(image))
        return 0;
    auto_close const int fd = open_regular(image->stream->file, NULL);
    g_autoptr(GByteArray) buffer = g_byte_array_new();
    g_autofree struct replay *replay = g_new0(struct replay, 1);
    replay->fd = fd;
    replay->metric = image_metric(image, ALLOC_BYTES_NAME);
    replay->wants_accesses = wants_accesses;
    replay->buffer = buffer;
    g_autoptr(GArray) sources = g_array_new(false, false, sizeof(struct source));
    add_sources(replay, image->stream->blocks, false, sources);
    add_sources(replay, image->stream->side_blocks[BLOCK_HEAP], true, sources);

    size_t count = sources->len;
    g_autofree struct source **queue = g_new(struct source *, count);
    for (size_t i = count; i--;) {
        queue[i] = &g_array_index(sources, struct source, i);
        sift_down(queue, count, i);
    }
    while (count) {
        struct source *first = queue[0];
        visit(&first->next, context);
        if (!first->events)
            open_source(replay, first);
        if (!advance(first))
            queue[0] = queue[--count];
        sift_down(queue, count, 0);
    }
    return replay->damaged_blocks;
}
