#include "collector/runtime/objects.h"

#include "collector/runtime/budget.h"
#include "collector/runtime/elf_image.h"
#include "collector/runtime/loaded_files.h"
#include "collector/runtime/maps.h"
#include "collector/runtime/memory.h"
#include "collector/runtime/modules.h"
#include "collector/runtime/next.h"
#include "collector/runtime/runtime.h"
#include "common/base/chars.h"
#include "common/format/jit_dump_format.h"
#include "common/unwind/effect.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/stat.h>

enum { MAX_OBJECTS = 4096, PATHS_SIZE = 1 << 20, RECHECK_INTERVAL = 100 * NS_PER_MS };

struct object {
    struct code_object code; /* first, so that each converts to the other */
    struct mapping_facts facts;
    uint64_t build_id_address, mapped_inode, device, inode;
    uint64_t last_scan;
    _Atomic uint64_t checked_unloads, checked_at;
    atomic_bool is_live, was_sampled;
};

/* A dead slot is reused only when all have been used, so a pointer to one stays good for as long
 * as any walk lasts. */
static struct {
    struct lock lock;
    atomic_uint count;
    uint32_t next_to_reuse;
    size_t paths_used;
    uint64_t scans;
    _Atomic uint64_t last_id, unloads;
    atomic_uint unloads_under_way;
    uint32_t dump_count;
    struct jit_dump_facts dumps[MAX_JIT_DUMPS];
    struct object objects[MAX_OBJECTS];
    char paths[PATHS_SIZE];
} table;

struct scan {
    uint64_t wanted; /* an address to describe even if no ELF file holds it */
    bool permanent;
    struct elf_image image; /* of the latest file that is not in the table, if image_inode is set */
    uint64_t image_inode;
    uint64_t known_end;
    bool has_new_file;
};

// NOLINTNEXTLINE: the linker's names for our own bounds
extern const char __ehdr_start[], _end[] __attribute__((visibility("hidden")));

static bool is_runtime(uint64_t address)
{
    return address >= (uintptr_t)__ehdr_start && address < (uintptr_t)_end;
}

uint64_t objects_generation(void)
{
    return table.last_id;
}

uint64_t objects_unloads(void)
{
    return table.unloads;
}

uint64_t objects_new_id(void)
{
    return ++table.last_id;
}

static bool holds(const struct object *object, uint64_t address)
{
    return object && address >= object->code.start && address < object->code.end && object->is_live;
}

static struct object *search(uint64_t address)
{
    for (uint32_t i = table.count; i--;)
        if (holds(&table.objects[i], address))
            return &table.objects[i];
    return NULL;
}

static const char *keep_path(const char *path)
{
    for (uint32_t i = 0; i < table.count; i++)
        if (chars_equal(table.objects[i].facts.path, path))
            return table.objects[i].facts.path;
    const size_t size = chars_length(path) + 1;
    if (size > PATHS_SIZE - table.paths_used)
        return "";
    table.paths_used += size;
    return __builtin_memcpy(table.paths + table.paths_used - size, path, size);
}

static struct object *free_slot(void)
{
    if (table.count < MAX_OBJECTS)
        return &table.objects[table.count];
    for (uint32_t tries = 0; tries < MAX_OBJECTS; tries++) {
        struct object *object = &table.objects[table.next_to_reuse++ % MAX_OBJECTS];
        if (!object->is_live)
            return object;
    }
    runtime_note(NOTE_TOO_MANY_OBJECTS, 0);
    return NULL;
}

static void mark_present(struct object *object)
{
    object->last_scan = table.scans;
    object->checked_unloads = table.unloads;
    object->checked_at = runtime_now();
}

/* Publishes `object`, in place of whatever it overlaps. */
static void add(const struct object *object)
{
    struct object *slot = free_slot();
    if (!slot)
        return;
    for (uint32_t i = 0; i < table.count; i++)
        if (table.objects[i].code.start < object->code.end &&
            object->code.start < table.objects[i].code.end)
            table.objects[i].is_live = false;
    const char *path = keep_path(object->facts.path);
    *slot = *object;
    slot->facts.path = path;
    slot->facts.time = runtime_now();
    slot->facts.id = slot->code.identity = objects_new_id();
    slot->facts.start = object->code.start;
    slot->facts.end = object->code.end;
    write_mapping(&runtime.writer, &slot->facts);
    mark_present(slot);
    slot->is_live = true;
    if (table.count < MAX_OBJECTS)
        table.count++;
}

static void identify_file(struct object *object)
{
    struct stat status = {0};
    if (!loaded_files_status(object->facts.path, object->mapped_inode, &status))
        return;
    object->device = status.st_dev;
    object->inode = status.st_ino;
    object->facts.file_size = (uint64_t)status.st_size;
    object->facts.modified =
        (uint64_t)status.st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)status.st_mtim.tv_nsec;
}

/* The kernel maps the loader, and leaves the gap between its code and its data free for the vDSO or
 * a library. Such a loader's own variables then go unnamed. */
static uint64_t end_before_gap(const struct code_object *code)
{
    for (uint32_t i = 1; i < code->segment_count; i++) {
        const struct span *last = &code->segments[i - 1];
        const uint64_t end = (last->address + last->size + runtime.page_size - 1) /
                             runtime.page_size * runtime.page_size;
        if (!(code->executable_segments >> i) &&
            code->segments[i].address >= end + runtime.page_size)
            return end;
    }
    return code->end;
}

static void add_image(struct scan *scan, const struct maps_line *line)
{
    struct elf_image *image = &scan->image;
    elf_image_index(image);
    struct object object = {.code = image->code,
                            .facts = {.kind = line->inode ? MAPPING_ELF : MAPPING_VDSO,
                                      .bias = image->bias,
                                      .build_id_size = image->build_id_size,
                                      .path = line->path},
                            .build_id_address = image->build_id_address,
                            .mapped_inode = line->inode};
    __builtin_memcpy(object.facts.build_id, image->build_id, image->build_id_size);
    if (image->bias == _r_debug.r_ldbase)
        object.code.end = end_before_gap(&object.code);
    object.code.can_vanish = !scan->permanent;
    object.code.is_hidden = is_runtime(line->start);
    if (image->code.start == getauxval(AT_BASE) || image->entry_point == getauxval(AT_ENTRY))
        object.code.entry_point = image->entry_point;
    if (line->inode)
        identify_file(&object);
    add(&object);
    MODULES_CALL(file_found, line->path);
    scan->has_new_file = true;
    scan->known_end = object.code.end;
    scan->image_inode = 0;
}

static bool has_same_build_id(const struct object *object)
{
    uint8_t now[MAX_BUILD_ID_SIZE];
    bool is_same = memory_read(object->build_id_address, now, object->facts.build_id_size);
    for (size_t i = 0; is_same && i < object->facts.build_id_size; i++)
        is_same = now[i] == object->facts.build_id[i];
    return is_same;
}

/* An inode's number is soon reused, so a file without a build ID is known by its time too. */
static bool is_same_file(const struct object *object, const struct maps_line *line)
{
    if (object->code.start != line->start || object->mapped_inode != line->inode ||
        !object->code.segment_count)
        return false;
    if (!object->code.can_vanish || object->facts.build_id_size)
        return !object->code.can_vanish || has_same_build_id(object);
    struct object now = {.facts.path = line->path, .mapped_inode = line->inode};
    identify_file(&now);
    return chars_equal(object->facts.path, line->path) &&
           (!now.facts.modified || now.facts.modified == object->facts.modified);
}

/* V8 maps a part of its own code again, near the code that it generates. False if it is not such.
 */
static bool describe_second_mapping(const struct maps_line *line)
{
    for (uint32_t i = 0; line->inode && i < table.count; i++) {
        const struct object *first = &table.objects[i];
        /* Its tables are read where the first has them, so we must be able to tell if that goes. */
        const bool can_lend =
            first->is_live && (!first->code.can_vanish || first->facts.build_id_size);
        const uint64_t original =
            can_lend && first->mapped_inode == line->inode &&
                    chars_equal(first->facts.path, line->path)
                ? elf_image_code_at(first->code.start, first->facts.bias, line->offset)
                : 0;
        if (!original)
            continue;
        struct object second = *first;
        code_object_move(&second.code, line->start - original);
        second.facts.bias += line->start - original;
        second.code.bias += line->start - original;
        second.code.start = line->start;
        second.code.end = line->end;
        second.code.entry_point = second.device = second.inode = 0;
        second.code.can_vanish = true;
        second.is_live = second.was_sampled = false;
        add(&second);
        return true;
    }
    return false;
}

/* Code that the loader did not map. */
static void describe_other_code(const struct maps_line *line, uint64_t wanted)
{
    struct object *known = search(line->start);
    if (known && (!known->code.segment_count || known->mapped_inode == line->inode) &&
        known->code.start == line->start && known->code.end == line->end)
        mark_present(known);
    else if (wanted >= line->start && wanted < line->end && !describe_second_mapping(line))
        add(&(struct object){.code = {.start = line->start, .end = line->end, .can_vanish = true},
                             .facts = {.kind = MAPPING_ANONYMOUS, .path = line->path}});
}

/* A JIT compiler may make its code writable instead of executable while that code is on a stack. */
static void keep_generated_code(const struct maps_line *line, uint64_t address)
{
    struct object *known = search(address);
    uint8_t bytes[8];
    const uint64_t size =
        address - line->start < sizeof bytes ? address + 1 - line->start : sizeof bytes;
    const struct span call = {bytes, address + 1 - size, size};
    const uint64_t page = address - address % runtime.page_size;
    if (known && !known->code.segment_count)
        mark_present(known);
    else if (!known && !*line->path && memory_read(call.address, bytes, size) &&
             follows_call(&call, address + 1))
        add(&(struct object){
            .code = {.start = page, .end = page + runtime.page_size, .can_vanish = true},
            .facts = {.kind = MAPPING_ANONYMOUS, .path = line->path}});
}

static void note_jit_dump(const struct maps_line *line)
{
    for (uint32_t i = 0; i < table.dump_count; i++)
        if (table.dumps[i].inode == line->inode)
            return;
    if (table.dump_count == MAX_JIT_DUMPS)
        return;
    struct jit_dump_facts *dump = &table.dumps[table.dump_count++];
    *dump = (struct jit_dump_facts){runtime_now(), line->inode, keep_path(line->path), 0};
    write_process_record(&runtime.writer, jit_dump_fields(dump));
}

static bool scan_line(const struct maps_line *line, void *context)
{
    struct scan *scan = context;
    if (line->start < scan->known_end)
        return true;
    const uint64_t inode = line->inode ? line->inode : chars_equal(line->path, "[vdso]");
    const bool continues_image = inode == scan->image_inode && line->start < scan->image.code.end;
    if (inode && !continues_image && !line->offset && line->is_readable && line->is_private) {
        struct object *known = search(line->start);
        if (known && is_same_file(known, line)) {
            mark_present(known);
            scan->known_end = known->code.end;
            return true;
        }
        scan->image_inode = elf_image_read(line->start, &scan->image) ? inode : 0;
    }
    if (line->is_executable && line->inode && is_jit_dump_path(line->path))
        note_jit_dump(line);
    /* Only code shows that the loader, rather than a reader of files, made the mapping. */
    if (line->is_executable && inode && inode == scan->image_inode &&
        line->start < scan->image.code.end)
        add_image(scan, line);
    else if (line->is_executable)
        describe_other_code(line, scan->wanted);
    else if (!inode && scan->wanted >= line->start && scan->wanted < line->end)
        keep_generated_code(line, scan->wanted);
    return true;
}

static void rescan(uint64_t wanted, bool permanent)
{
    lock_take(&table.lock);

    struct scan scan = {.wanted = wanted, .permanent = permanent};
    table.scans++;
    const int error = maps_visit(scan_line, &scan);
    for (uint32_t i = 0; i < table.count && !error; i++) {
        struct object *object = &table.objects[i];
        if (object->code.can_vanish && object->last_scan != table.scans &&
            (object->code.segment_count || holds(object, wanted)))
            object->is_live = false;
    }
    lock_release(&table.lock);
    if (error)
        runtime_note(NOTE_NO_MAPS, error);
    if (scan.has_new_file)
        loaded_files_announce();
}

void objects_init(bool permanent)
{
    const uint64_t mask = signals_block_all();
    rescan(0, permanent);
    signals_restore(mask);
}

void objects_after_fork(void)
{
    table.lock = (struct lock){0};
    table.unloads_under_way = 0;
    table.unloads++;
    for (uint32_t i = 0; i < table.count; i++) {
        table.objects[i].was_sampled = false;
        if (table.objects[i].is_live)
            write_mapping(&runtime.writer, &table.objects[i].facts);
    }
    for (uint32_t i = 0; i < table.dump_count; i++) {
        table.dumps[i].flags |= JIT_DUMP_IS_INHERITED;
        write_process_record(&runtime.writer, jit_dump_fields(&table.dumps[i]));
    }
}

const struct code_object *objects_use_rules(uint64_t address, own_rule_finder *finder)
{
    struct object *object = search(address);
    if (object)
        object->code.own_rule = finder;
    return (const struct code_object *)object;
}

void objects_renew_rules(own_rule_finder *finder)
{
    for (uint32_t i = 0; i < table.count; i++)
        if (table.objects[i].code.own_rule == finder)
            __atomic_store_n(&table.objects[i].code.identity, objects_new_id(), __ATOMIC_RELAXED);
}

bool objects_confirm(const struct code_object *code)
{
    const struct object *object = (const struct object *)code;
    uint8_t byte;
    return object->is_live && (object->facts.build_id_size ? has_same_build_id(object)
                                                           : memory_read(code->start, &byte, 1));
}

/* Whether the object is still there, as far as that can be told without reading the maps. */
static bool is_current(struct object *object, uint64_t now)
{
    const uint64_t unloads = table.unloads;
    if (!object->code.can_vanish ||
        (object->checked_unloads == unloads && !table.unloads_under_way &&
         now < object->checked_at + RECHECK_INTERVAL))
        return true;
    if (!object->facts.build_id_size || !has_same_build_id(object))
        return false;
    object->checked_unloads = unloads;
    object->checked_at = now;
    return true;
}

static struct object *mark_sampled(struct object *object)
{
    if (object && !object->was_sampled && !atomic_exchange(&object->was_sampled, true) &&
        object->code.segment_count && !object->code.is_hidden) {
        write_sampled(&runtime.writer, object->facts.id);
        runtime_announce();
    }
    return object;
}

/* A broken walk offers the same wrong addresses at every sample, so searches in vain are rationed.
 * Guesses have a ration of their own, or they would starve the rest. */
static struct object *discover(uint64_t address, enum certainty certainty, uint64_t now)
{
    static struct budget in_vain[] = {
        [CODE_GUESSED] = {.time_per_time_spent = 100, .credit = 2 * NS_PER_MS},
        [CODE_LIKELY] = {.time_per_time_spent = 100, .credit = 5 * NS_PER_MS},
        [CODE_CERTAIN] = {.time_per_time_spent = 10, .credit = 20 * NS_PER_MS}};
    if (!budget_allows(&in_vain[certainty], now))
        return NULL;
    const uint64_t began = runtime_now();
    uint8_t byte;
    if (certainty == CODE_CERTAIN || memory_read(address, &byte, 1))
        rescan(address, false);
    struct object *object = search(address);
    if (!object)
        budget_charge(&in_vain[certainty], began);
    return object;
}

const struct code_object *objects_find_code(struct recent_objects *recent, uint64_t address,
                                            uint64_t now, enum certainty certainty)
{
    struct object *object = NULL;
    for (uint32_t i = 0; i < RECENT_OBJECTS && !object; i++)
        if (holds(recent->entry[i], address))
            object = recent->entry[i];
    if (object && is_current(object, now))
        return &mark_sampled(object)->code;

    object = search(address);
    if (!object) {
        object = discover(address, certainty, now);
    } else if (!is_current(object, now)) {
        rescan(address, false);
        object = search(address);
    }
    if (object)
        recent->entry[recent->next++ % RECENT_OBJECTS] = mark_sampled(object);
    return (const struct code_object *)object;
}

bool objects_hold_data(uint64_t address, uint64_t now, bool may_discover)
{
    struct object *object = search(address);
    if (object ? !is_current(object, now) : may_discover) {
        rescan(address, false);
        object = search(address);
    }
    return object && mark_sampled(object)->code.segment_count;
}

bool objects_find_file(uint64_t device, uint64_t inode, uint64_t *bias)
{
    for (uint32_t i = 0; i < table.count; i++) {
        const struct object *object = &table.objects[i];
        if (object->is_live && object->device == device && object->inode == inode) {
            *bias = object->facts.bias;
            return true;
        }
    }
    return false;
}

void objects_begin_unload(void)
{
    table.unloads_under_way++;
}

void objects_end_unload(void)
{
    table.unloads++;
    if (table.unloads_under_way) /* a destructor may have forked */
        table.unloads_under_way--;
}
