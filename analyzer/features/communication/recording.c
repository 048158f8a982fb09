#include "analyzer/features/communication/recording.h"

#include "common/host/files.h"

static bool define(GHashTable *index, GArray *array, uint64_t number, const void *element)
{
    if (g_hash_table_contains(index, GSIZE_TO_POINTER(number)))
        return false;
    g_hash_table_insert(index, GSIZE_TO_POINTER(number), GUINT_TO_POINTER(array->len));
    g_array_append_vals(array, element, 1);
    return true;
}

void comm_recording_free(struct comm_recording *recording)
{
    if (!recording)
        return;
    g_array_unref(recording->actors);
    g_array_unref(recording->objects);
    g_array_unref(recording->accesses);
    g_hash_table_unref(recording->actor_index);
    g_hash_table_unref(recording->object_index);
    g_free(recording);
}

/* Fails the cursor if the number has not been defined. */
static uint32_t read_reference(struct cursor *fields, GHashTable *index)
{
    void *found = NULL;
    if (!g_hash_table_lookup_extended(index, GSIZE_TO_POINTER(cursor_varint(fields)), NULL, &found))
        cursor_fail(fields);
    return GPOINTER_TO_UINT(found);
}

static bool read_settings(struct comm_recording *recording, struct cursor *fields)
{
    const uint64_t mode = cursor_varint(fields), has_stacks = cursor_varint(fields);
    if (fields->failed || mode >= COMM_MODES)
        return false;
    recording->has_settings = true;
    recording->mode = (enum comm_mode)mode;
    recording->has_stacks = has_stacks;
    return true;
}

static bool read_actor(struct comm_recording *recording, struct cursor *fields)
{
    const uint64_t number = cursor_varint(fields);
    struct comm_actor actor = {.thread = (uint32_t)cursor_varint(fields)};
    actor.time = cursor_varint(fields);
    actor.address = cursor_varint(fields);
    actor.call = cursor_varint(fields);
    return !fields->failed && define(recording->actor_index, recording->actors, number, &actor);
}

static bool read_object(struct comm_recording *recording, struct cursor *fields)
{
    const uint64_t number = cursor_varint(fields), kind = cursor_varint(fields),
                   time = cursor_varint(fields), depth = cursor_varint(fields);
    struct comm_object object = {.time = time,
                                 .depth = (uint32_t)MIN(depth, LONGEST_ALLOCATION_PATH)};
    for (uint32_t i = 0; i < object.depth; i++)
        object.path[i] = cursor_varint(fields);
    if (fields->failed || kind >= OBJECT_KINDS || !depth)
        return false;
    object.kind = (enum comm_object_kind)kind;
    return define(recording->object_index, recording->objects, number, &object);
}

static bool read_allocations(struct comm_recording *recording, struct cursor *fields)
{
    const uint32_t index = read_reference(fields, recording->object_index);
    const uint64_t blocks = cursor_varint(fields), bytes = cursor_varint(fields);
    if (fields->failed)
        return false;
    struct comm_object *object = &g_array_index(recording->objects, struct comm_object, index);
    object->blocks += blocks;
    object->bytes += bytes;
    return true;
}

static bool read_access(struct comm_recording *recording, struct cursor *fields, bool is_write)
{
    struct comm_access access = {.is_write = is_write};
    access.actor = read_reference(fields, recording->actor_index);
    access.object = read_reference(fields, recording->object_index);
    access.last_writer = read_reference(fields, recording->actor_index);
    access.bytes = cursor_varint(fields);
    access.clock = cursor_varint(fields);
    if (!fields->failed && access.bytes)
        g_array_append_val(recording->accesses, access);
    return !fields->failed;
}

static bool read_progress(struct comm_recording *recording, struct cursor *fields)
{
    const uint64_t has_ended = cursor_varint(fields), shadow = cursor_varint(fields),
                   tables = cursor_varint(fields), touched = cursor_varint(fields);
    if (fields->failed)
        return false;
    recording->has_ended = has_ended;
    recording->sizes = (struct comm_sizes){shadow, tables, touched};
    return true;
}

static bool read_record(struct comm_recording *recording, uint64_t type, struct cursor *fields)
{
    switch (type) {
    case COMM_SETTINGS:
        return read_settings(recording, fields);
    case COMM_ACTOR:
        return read_actor(recording, fields);
    case COMM_OBJECT:
        return read_object(recording, fields);
    case COMM_ALLOCATIONS:
        return read_allocations(recording, fields);
    case COMM_READ:
    case COMM_WRITE:
        return read_access(recording, fields, type == COMM_WRITE);
    case COMM_PROGRESS:
        return read_progress(recording, fields);
    default:
        return true;
    }
}

static struct comm_recording *comm_recording_new(void)
{
    struct comm_recording *recording = g_new(struct comm_recording, 1);
    *recording =
        (struct comm_recording){.actors = g_array_new(false, false, sizeof(struct comm_actor)),
                                .objects = g_array_new(false, false, sizeof(struct comm_object)),
                                .accesses = g_array_new(false, false, sizeof(struct comm_access)),
                                .actor_index = g_hash_table_new(NULL, NULL),
                                .object_index = g_hash_table_new(NULL, NULL)};
    for (uint64_t i = 0; i < FIXED_ACTORS; i++)
        define(recording->actor_index, recording->actors, i, &(struct comm_actor){0});
    for (uint64_t i = 0; i < FIXED_OBJECTS; i++)
        define(recording->object_index, recording->objects, i, &(struct comm_object){0});
    return recording;
}

struct comm_recording *comm_recording_read(const struct stream_index *stream)
{
    const GArray *blocks = stream->side_blocks[BLOCK_COMMUNICATION];
    if (!blocks)
        return NULL;
    struct comm_recording *recording = comm_recording_new();
    g_autoptr(GByteArray) buffer = g_byte_array_new();
    auto_close const int fd = open_regular(stream->file, NULL);
    for (guint i = 0; i < blocks->len; i++) {
        struct cursor records, fields;
        const bool is_read =
            stream_read_block(fd, g_array_index(blocks, struct block_place, i), buffer, &records);
        for (uint64_t type; is_read && stream_next_record(&records, &type, &fields);)
            recording->damaged += !read_record(recording, type, &fields);
        recording->damaged += !is_read || records.failed;
    }
    return recording;
}
