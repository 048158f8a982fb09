#include "collector/tracer/communication/tables.h"

#include "collector/tracer/communication/shadow.h"
#include "collector/tracer/objects.h"
#include "collector/tracer/output.h"
#include "collector/tracer/pairs.h"
#include "common/base/bytes.h"

enum { MOST_FIELDS = 4 + LONGEST_ALLOCATION_PATH, FIRST_STAMP_ROOM = 1024, RECENT_BITS = 12 };

struct stamp_entry {
    VgHashNode node;
    uint32_t stamp;
};

struct comm_actor comm_nobody = {.number = ACTOR_NOBODY}, comm_kernel = {.number = ACTOR_KERNEL};
struct comm_object comm_no_object = {.number = OBJECT_NONE}, comm_stack = {.number = OBJECT_STACK};
struct comm_stamp *comm_stamps;
bool comm_counts_stack;

static enum comm_mode recorded_mode;
static VgHashTable *actors, *objects, *stamps, *flows;
static uint32_t last_context, stamp_count, stamp_room;
static uint64_t table_bytes, objects_time;

void *shadow_allocate(size_t size)
{
    return VG_(perm_malloc)(size, sizeof(uint64_t));
}

static void *add_copy(VgHashTable *table, const void *entry, size_t size)
{
    void *copy = copy_for_good(entry, size);
    VG_(HT_add_node)(table, copy);
    table_bytes += size + sizeof(void *);
    return copy;
}

/* For the small caches that spare most look-ups in a table, which has to divide. */
static size_t recent_slot(uint64_t key)
{
    return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_BITS);
}

/* A time at which the load objects were the ones that are mapped now. */
static uint64_t time_of_objects(void)
{
    static uint32_t generation;
    if (generation != objects_generation)
        objects_time = output_now();
    generation = objects_generation;
    return objects_time;
}

static uint32_t mapping_at(Addr address)
{
    const struct object *object = object_at(address);
    return object ? (uint32_t)object->facts.id : 0;
}

uint32_t comm_new_context(void)
{
    tl_assert(last_context < UINT32_MAX);
    return ++last_context;
}

static Word actors_differ(const void *a, const void *b)
{
    const struct comm_actor *x = a, *y = b;
    return x->address != y->address || x->context != y->context || x->generation != y->generation;
}

static struct comm_actor *intern_actor(struct comm_actor key)
{
    key.generation = objects_generation;
    key.node.key = key.address + mix64((uint64_t)key.generation << 32 | key.context);
    struct comm_actor *known = VG_(HT_gen_lookup)(actors, &key, actors_differ);
    if (known)
        return known;
    key.number = FIXED_ACTORS + VG_(HT_count_nodes)(actors);
    key.time = time_of_objects();
    key.mapping = mapping_at(key.address);
    tl_assert(key.number <= INT32_MAX);
    return add_copy(actors, &key, sizeof key);
}

struct comm_actor *comm_instruction_actor(Addr address, uint32_t context, uint32_t thread)
{
    static struct comm_actor *recent[1 << RECENT_BITS];
    struct comm_actor **actor = &recent[recent_slot(address)];
    if (!*actor || (*actor)->address != address || (*actor)->context != context ||
        (*actor)->generation != objects_generation)
        *actor = intern_actor(
            (struct comm_actor){.address = address, .context = context, .thread = thread});
    return *actor;
}

struct comm_actor *comm_new_task(Addr function, uint64_t call, uint32_t thread)
{
    return intern_actor((struct comm_actor){
        .address = function, .call = call, .context = comm_new_context(), .thread = thread});
}

static Word objects_differ(const void *a, const void *b)
{
    const struct comm_object *x = a, *y = b;
    bool differ = x->kind != y->kind || x->depth != y->depth || x->generation != y->generation;
    for (uint32_t i = 0; i < x->depth && !differ; i++)
        differ = x->path[i] != y->path[i];
    return differ;
}

struct comm_object *comm_object_at(enum comm_object_kind kind, const Addr path[], uint32_t depth)
{
    struct comm_object key = {.node.key = objects_generation,
                              .generation = objects_generation,
                              .depth = depth,
                              .kind = kind};
    for (uint32_t i = 0; i < depth; i++) {
        key.path[i] = path[i];
        key.node.key = mix64(key.node.key + path[i]);
    }
    struct comm_object *known = VG_(HT_gen_lookup)(objects, &key, objects_differ);
    if (known)
        return known;
    key.number = FIXED_OBJECTS + VG_(HT_count_nodes)(objects);
    key.time = time_of_objects();
    key.mapping = mapping_at(path[0]);
    return add_copy(objects, &key, sizeof key);
}

static uint32_t append_stamp(struct comm_stamp meaning)
{
    if (stamp_count == stamp_room) {
        tl_assert(stamp_room <= INT32_MAX);
        stamp_room = stamp_room ? 2 * stamp_room : FIRST_STAMP_ROOM;
        comm_stamps = VG_(realloc)("comm.stamps", comm_stamps, stamp_room * sizeof *comm_stamps);
    }
    comm_stamps[stamp_count] = meaning;
    table_bytes += sizeof meaning;
    return stamp_count++;
}

static uint32_t intern_stamp(struct comm_stamp meaning)
{
    struct stamp_entry key = {.node.key =
                                  (UWord)meaning.writer->number << 32 | meaning.object->number};
    const struct stamp_entry *known = VG_(HT_lookup)(stamps, key.node.key);
    if (known)
        return known->stamp;
    key.stamp = append_stamp(meaning);
    add_copy(stamps, &key, sizeof key);
    return key.stamp;
}

uint32_t comm_stamp_of(struct comm_actor *writer, struct comm_object *object)
{
    const uint32_t unwritten = intern_stamp((struct comm_stamp){&comm_nobody, object, stamp_count});
    return writer == &comm_nobody ? unwritten
                                  : intern_stamp((struct comm_stamp){writer, object, unwritten});
}

struct comm_flow *comm_flow_of(struct comm_actor *actor, uint32_t stamp, bool is_write)
{
    if (is_write && recorded_mode != COMM_TASKS)
        stamp = comm_stamps[stamp].unwritten; /* whose bytes are overwritten does not matter */
    const UWord key = (UWord)stamp << 32 | actor->number << 1 | is_write;
    static struct comm_flow *recent[1 << RECENT_BITS];
    struct comm_flow **known = &recent[recent_slot(key)];
    if (!*known || (*known)->node.key != key)
        *known = VG_(HT_lookup)(flows, key);
    if (*known)
        return *known;
    struct comm_object *object = comm_stamps[stamp].object;
    const bool leaves_stamp = is_write && (object != &comm_stack || comm_counts_stack);
    const struct comm_flow flow = {.node.key = key,
                                   .actor = actor,
                                   .result = leaves_stamp ? comm_stamp_of(actor, object) : stamp};
    return add_copy(flows, &flow, sizeof flow);
}

static void write_record(enum comm_record type, const uint64_t fields[], size_t count)
{
    uint8_t payload[MOST_FIELDS * MAX_VARINT_SIZE], *end = payload;
    for (size_t i = 0; i < count; i++)
        end = put_varint(end, fields[i]);
    output_record(BLOCK_COMMUNICATION, (uint8_t)type, payload, (size_t)(end - payload));
}

#define WRITE_RECORD(type, ...) \
    write_record(type, (uint64_t[]){__VA_ARGS__}, COUNT_OF(((uint64_t[]){__VA_ARGS__})))

static uint32_t define_actor(struct comm_actor *actor)
{
    if (actor->number >= FIXED_ACTORS && !actor->is_defined)
        WRITE_RECORD(COMM_ACTOR, actor->number, actor->thread, actor->time, actor->address,
                     actor->call);
    actor->is_defined = true;
    return actor->number;
}

static uint32_t define_object(struct comm_object *object)
{
    if (object->number >= FIXED_OBJECTS && !object->is_defined) {
        uint64_t fields[MOST_FIELDS] = {object->number, object->kind, object->time, object->depth};
        for (uint32_t i = 0; i < object->depth; i++)
            fields[4 + i] = object->path[i];
        write_record(COMM_OBJECT, fields, 4 + object->depth);
    }
    object->is_defined = true;
    return object->number;
}

static void report_flow(const struct comm_flow *flow)
{
    const struct comm_stamp *stamp = &comm_stamps[flow->node.key >> 32];
    if (stamp->object == &comm_stack && !comm_counts_stack)
        return;
    const uint32_t actor = define_actor(flow->actor), object = define_object(stamp->object),
                   writer = define_actor(stamp->writer);
    WRITE_RECORD(flow->node.key & 1 ? COMM_WRITE : COMM_READ, actor, object, writer, flow->bytes,
                 flow->clock);
}

void comm_report(bool is_final)
{
    if (!output_is_recording())
        return;
    VG_(HT_ResetIter)(objects);
    for (struct comm_object *object; (object = VG_(HT_Next)(objects));) {
        if (!object->blocks && !object->bytes)
            continue;
        const uint32_t number = define_object(object);
        WRITE_RECORD(COMM_ALLOCATIONS, number, object->blocks, object->bytes);
        object->blocks = object->bytes = 0;
    }
    VG_(HT_ResetIter)(flows);
    for (struct comm_flow *flow; (flow = VG_(HT_Next)(flows));) {
        if (flow->bytes)
            report_flow(flow);
        flow->bytes = 0;
    }
    const uint64_t touched = shadow_touched();
    WRITE_RECORD(COMM_PROGRESS, is_final, shadow_size(), table_bytes, touched);
}

void comm_tables_start(enum comm_mode recorded, bool counts_stack)
{
    recorded_mode = recorded;
    comm_counts_stack = counts_stack;
    actors = VG_(HT_construct)("comm.actors");
    objects = VG_(HT_construct)("comm.objects");
    stamps = VG_(HT_construct)("comm.stamps");
    flows = VG_(HT_construct)("comm.flows");
    append_stamp((struct comm_stamp){&comm_nobody, &comm_no_object, STAMP_UNEXAMINED});
    tl_assert(comm_stamp_of(&comm_nobody, &comm_no_object) == STAMP_BLANK);
    tl_assert(comm_stamp_of(&comm_nobody, &comm_stack) == STAMP_BLANK_STACK);
    WRITE_RECORD(COMM_SETTINGS, recorded_mode, comm_counts_stack);
}

/* The child's stream has only the load objects that are mapped now, and as of now. */
void comm_tables_forked(uint32_t thread)
{
    objects_time = output_now();
    VG_(HT_ResetIter)(actors);
    for (struct comm_actor *actor; (actor = VG_(HT_Next)(actors));) {
        actor->thread = actor->thread == thread;
        actor->address = mapping_at(actor->address) == actor->mapping ? actor->address : 0;
        actor->time = objects_time;
        actor->is_defined = false;
    }
    VG_(HT_ResetIter)(objects);
    for (struct comm_object *object; (object = VG_(HT_Next)(objects));) {
        object->blocks = object->bytes = 0;
        object->path[0] = mapping_at(object->path[0]) == object->mapping ? object->path[0] : 0;
        object->time = objects_time;
        object->is_defined = false;
    }
    VG_(HT_ResetIter)(flows);
    for (struct comm_flow *flow; (flow = VG_(HT_Next)(flows));)
        flow->bytes = 0;
    WRITE_RECORD(COMM_SETTINGS, recorded_mode, comm_counts_stack);
}
