#include "collector/tracer/objects.h"

#include "collector/tracer/internals.h"
#include "collector/tracer/mode.h"
#include "collector/tracer/object_files.h"
#include "collector/tracer/output.h"
#include "collector/tracer/selection.h"
#include "common/base/bisect.h"

#include <pub_tool_aspacehl.h>

/* How many symbols may lie inside another before an address behind them is no longer found. */
enum { MOST_NESTED = 16 };

uint32_t objects_generation = 1;

static struct object *objects;
static uint64_t last_id;

/* Valgrind reads a file's symbols and DWARF from here. */
WRAPPER(ULong, vgPlain_di_notify_mmap, void)
{
    return 0;
}

static bool overlaps(const struct object *object, Addr start, Addr end)
{
    return object->facts.start < end && start < object->facts.end;
}

const struct object *object_within(Addr start, Addr end)
{
    const struct object *object = objects;
    while (object && !overlaps(object, start, end))
        object = object->next;
    return object;
}

const struct object *object_at(Addr address)
{
    static const struct object *last;
    static uint32_t generation;
    if (generation != objects_generation || !last || !overlaps(last, address, address + 1))
        last = object_within(address, address + 1);
    generation = objects_generation;
    return last;
}

static bool holds(const struct guest_symbol *symbol, Addr address, bool is_data)
{
    return address < symbol->end && (symbol->kind == SYMBOL_DATA) == is_data;
}

static const struct guest_symbol *symbol_at(Addr address, bool is_data)
{
    const struct object *object = object_at(address);
    size_t rank =
        object ? COUNT_LEADING(object->symbol_count, i, object->symbols[i].start <= address) : 0;
    const struct guest_symbol *found = NULL;
    for (size_t missed = 0; rank-- && missed < MOST_NESTED;) {
        const struct guest_symbol *symbol = &object->symbols[rank];
        if (found && symbol->start != found->start)
            break;
        if (holds(symbol, address, is_data))
            found = symbol;
        else
            missed++;
    }
    return found;
}

const struct guest_symbol *function_at(Addr address)
{
    return symbol_at(address, false);
}

const struct guest_symbol *variable_at(Addr address)
{
    return symbol_at(address, true);
}

struct guest_extent function_extent(Addr address)
{
    const struct guest_symbol *symbol = function_at(address);
    if (symbol && !symbol->is_label)
        return (struct guest_extent){symbol->start, symbol->end};
    const struct object *object = object_at(address);
    struct frame_description entry;
    return object && object->files && object->files->frames.size &&
                   eh_frame_find(&object->files->index, &object->files->frames, address, &entry)
               ? (struct guest_extent){entry.start, entry.end}
               : (struct guest_extent){0};
}

bool is_in_resolver(Addr address)
{
    const struct guest_symbol *const first = function_at(address);
    for (const struct guest_symbol *alias = first; alias && alias->start == first->start; alias++)
        if (alias->kind == SYMBOL_IFUNC)
            return true;
    return false;
}

const char *symbol_readable_name(const struct guest_symbol *symbol)
{
    const char *name = NULL;
    VG_(demangle)(True, False, symbol->name, &name);
    return name;
}

static void write_object(struct object *object)
{
    object->facts.time = output_now();
    if (output_is_recording())
        write_mapping(output_process_writer(), &object->facts);
}

static void write_as_run(const struct object *object)
{
    if (output_is_recording())
        write_sampled(output_process_writer(), object->facts.id);
}

static void free_object(struct object *object)
{
    object_files_close(object);
    VG_(free)((char *)object->facts.path);
    VG_(free)(object);
}

void objects_forget(Addr start, Addr end)
{
    for (struct object **link = &objects; *link;) {
        struct object *object = *link;
        if (!overlaps(object, start, end)) {
            link = &object->next;
            continue;
        }
        MODE_HOOK(object_unloaded, object);
        selections_remove_object(object);
        *link = object->next;
        free_object(object);
        objects_generation++;
    }
}

/* What is no ELF file is added only once `running`, an address in it, is not 0. */
static void add(const NSegment *mapping, Addr running)
{
    const char *path = VG_(am_get_filename)(mapping);
    struct object *object = VG_(calloc)("object", 1, sizeof *object);
    object->facts.path = VG_(strdup)("object", path ? path : "");
    if (!path || !object_files_open(object, mapping) ||
        (running && !overlaps(object, running, running + 1))) {
        object_files_close(object);
        *object = (struct object){.facts = {.kind = MAPPING_ANONYMOUS,
                                            .start = mapping->start,
                                            .end = mapping->end + 1,
                                            .path = object->facts.path}};
        if (!running) {
            free_object(object);
            return;
        }
        /* A region may have grown, or have been joined to its neighbour. */
        for (const struct object *other; (other = object_within(object->facts.start, running));)
            object->facts.start = other->facts.end;
        for (const struct object *other; (other = object_within(running, object->facts.end));)
            object->facts.end = other->facts.start;
    }
    object->facts.id = ++last_id;
    object->next = objects;
    objects = object;
    objects_generation++;
    write_object(object);
    selections_add_object(object);
    MODE_HOOK(object_loaded, object);
}

void objects_discover(Addr start, Addr end)
{
    Int count = 0;
    Addr *starts = VG_(get_segment_starts)(SkFileC, &count);
    for (Int i = 0; i < count; i++) {
        const NSegment mapping = *VG_(am_find_nsegment)(starts[i]);
        if (mapping.hasX && mapping.start < end && start <= mapping.end &&
            !object_within(mapping.start, mapping.end + 1))
            add(&mapping, 0);
    }
    VG_(free)(starts);
}

void objects_note_running(Addr address)
{
    const NSegment *found = object_at(address) ? NULL : VG_(am_find_nsegment)(address);
    if (found) {
        const NSegment mapping = *found; /* allocating may move the original */
        add(&mapping, address);
    }
    struct object *object = (struct object *)object_at(address);
    if (!object || object->was_run)
        return;
    object->was_run = true;
    write_as_run(object);
    output_announce();
}

void objects_after_fork(void)
{
    for (struct object *object = objects; object; object = object->next) {
        write_object(object);
        if (object->was_run)
            write_as_run(object);
    }
}
