#include "collector/modules/python/interpreter.h"

#include "collector/runtime/loaded_symbols.h"
#include "collector/runtime/memory.h"
#include "collector/runtime/runtime.h"
#include "common/base/elf_headers.h"

enum {
    MOST_LOADS = 16, /* of a library that is closed and opened again */
    REJECTS = 64,
    RELEASE_CANDIDATE = 0xc, /* the layout is settled from that level on */
    FIRST_WITH_OFFSETS = 13,
};

/* What _PyRuntime starts with from 3.13 on, as far as all versions agree. */
struct debug_offsets {
    char cookie[8];
    uint64_t version, is_free_threaded;
    uint64_t runtime_size, finalizing, interpreters;
    uint64_t interpreter_size, id, next, threads;
};

/* Entries are never reused, since other threads may still be reading an earlier one. */
static struct {
    struct lock lock;
    struct interpreter all[MOST_LOADS];
    uint32_t count;
    const struct interpreter *_Atomic ready;
    atomic_bool is_unready, is_expected;
    _Atomic uint64_t rejects[REJECTS]; /* identities of objects */
} found;

/* A `library` of NULL stands for the first that has it. */
static struct loaded_symbol look_up(const struct link_map *library, const char *name)
{
    return library ? loaded_symbol_in(library, name) : loaded_symbol(SCOPE_ALL, name, NULL);
}

/* 0 if it is none that has been released. The oldest two say theirs only through sprintf. */
static uint32_t minor_version(const struct link_map *library)
{
    const unsigned long *version = look_up(library, "Py_Version").address;
    if (version)
        return *version >> 24 == 3 && (*version >> 4 & 15) >= RELEASE_CANDIDATE
                   ? *version >> 16 & 255
                   : 0;
    return look_up(library, "Py_NewRef").address       ? 10
           : look_up(library, "PyCMethod_New").address ? 9
                                                       : 0;
}

/* Some builds for debugging have longer objects. */
static bool fits_code_type(const struct layout *layout, uint64_t type)
{
    static const char wanted[] = "code";
    char name[sizeof wanted];
    uint64_t name_address = 0, size = 0;
    return memory_read(type + layout->object.type_name, &name_address, sizeof name_address) &&
           memory_read(type + layout->object.type_size, &size, sizeof size) &&
           memory_read(name_address, name, sizeof name) &&
           __builtin_memcmp(name, wanted, sizeof name) == 0 &&
           (!layout->code.bytecode || size == layout->code.bytecode);
}

static bool describe(const struct link_map *library, struct interpreter *python)
{
    const struct loaded_symbol evaluator = look_up(library, "_PyEval_EvalFrameDefault");
    const struct debug_offsets *offsets = look_up(library, "_PyRuntime").address;
    const uint32_t minor = minor_version(library);
    if (!evaluator.address || !offsets)
        return false;
    *python = (struct interpreter){
        .runtime = (uintptr_t)offsets,
        .code_type = (uintptr_t)look_up(library, "PyCode_Type").address,
        .evaluator = {evaluator.address, (uintptr_t)evaluator.address, evaluator.entry->st_size}};
    struct layout *layout = &python->layout;
    if (!layout_of(minor, minor >= FIRST_WITH_OFFSETS && offsets->is_free_threaded, layout))
        return false;
    if (minor >= FIRST_WITH_OFFSETS) {
        layout->runtime.interpreters = (uint16_t)offsets->interpreters;
        layout->runtime.finalizing = (uint16_t)offsets->finalizing;
        layout->interpreter.next = (uint16_t)offsets->next;
        layout->interpreter.threads = (uint16_t)offsets->threads;
    }
    return fits_code_type(layout, python->code_type);
}

static bool adopt(const struct link_map *library)
{
    if (!look_up(library, "Py_GetVersion").address)
        return false;
    found.is_expected = false;
    if (found.count == MOST_LOADS || !describe(library, &found.all[found.count])) {
        runtime_note(NOTE_UNKNOWN_PYTHON, 0);
        return false;
    }
    found.count++;
    found.is_unready = true;
    return true;
}

bool interpreter_find_at_start(void)
{
    return adopt(NULL);
}

void interpreter_expect(void)
{
    found.is_expected = true;
}

static bool read_loaded(uint64_t header_address, uint64_t offset, void *out, size_t size)
{
    return memory_read(header_address + offset, out, size);
}

static void examine(const struct code_object *object)
{
    struct elf_headers headers;
    elf_headers_read(read_loaded, object->start, &headers);
    const Elf64_Phdr *first = elf_headers_find(&headers, PT_LOAD),
                     *dynamic = elf_headers_find(&headers, PT_DYNAMIC);
    if (!first || !dynamic)
        return;
    const uint64_t bias = object->start + first->p_offset - first->p_vaddr;
    adopt(&(struct link_map){.l_addr = bias, .l_ld = (void *)(bias + dynamic->p_vaddr)});
}

static void search_stack(struct walk_target *target, const struct stack *stack)
{
    const struct interpreter *former = found.ready;
    for (uint32_t i = 0; i < stack->depth && found.is_expected && !stack->has_guessed; i++) {
        const struct code_object *object = target->find_code(target, stack->frames[i] - 1, true);
        if (!object || !object->segment_count ||
            atomic_exchange(&found.rejects[object->identity % REJECTS], object->identity) ==
                object->identity)
            continue;
        /* An extension may link a second copy, which then never runs any bytecode. */
        const bool is_superseded = !former || !fits_code_type(&former->layout, former->code_type) ||
                                   span_contains(&former->file, object->start);
        lock_take(&found.lock);
        if (found.is_expected && is_superseded)
            examine(object);
        lock_release(&found.lock);
    }
}

/* Only the evaluator branches into its cold part, which has an entry of its own in the unwind
 * tables. Bytes that merely look like branches do not agree on a target, so a vote finds it. */
static struct span cold_part_of(const struct code_object *object, struct span evaluator)
{
    enum { BRANCH_SIZE = 6, FEWEST_VOTES = 8 };
    struct span leader = {0};
    uint32_t votes = 0;
    for (uint64_t i = 0; NATIVE_MACHINE == EM_X86_64 && i + BRANCH_SIZE <= evaluator.size; i++) {
        if (evaluator.bytes[i] != 0x0f || evaluator.bytes[i + 1] >> 4 != 8)
            continue;
        struct cursor distance = cursor_over(evaluator.bytes + i + 2, sizeof(int32_t));
        const uint64_t target = evaluator.address + i + BRANCH_SIZE +
                                (uint64_t)sign_extend(cursor_fixed(&distance, sizeof(int32_t)), 32);
        struct frame_description part;
        if (span_contains(&leader, target))
            votes++;
        else if (!span_contains(&evaluator, target) &&
                 eh_frame_find(&object->index, &object->frames, target, &part) &&
                 (!votes || !--votes))
            leader = (struct span){NULL, part.start, part.end - part.start};
    }
    return votes >= FEWEST_VOTES ? leader : (struct span){0};
}

static void make_ready(struct walk_target *target)
{
    lock_take(&found.lock);
    struct interpreter *python = &found.all[found.count - 1];
    const struct code_object *object =
        found.is_unready ? target->find_code(target, python->evaluator.address, false) : NULL;
    if (object && object->segment_count && target->confirm(target, object)) {
        python->file = (struct span){NULL, object->start, object->end - object->start};
        python->can_vanish = object->can_vanish;
        python->cold_part = cold_part_of(object, python->evaluator);
        found.ready = python;
    }
    found.is_unready = false;
    lock_release(&found.lock);
}

const struct interpreter *interpreter_of(struct walk_target *target, const struct stack *stack)
{
    search_stack(target, stack);
    if (found.is_unready)
        make_ready(target);
    return found.ready;
}

const struct interpreter *interpreter_in_use(void)
{
    return found.ready;
}

bool interpreter_may_be_in(const struct stack *stack)
{
    const struct interpreter *python = found.ready;
    for (uint32_t i = 0; python && i < stack->depth; i++)
        if (is_in_interpreter(python, stack->frames[i]))
            return true;
    return found.is_unready || (found.is_expected && !python);
}

void interpreter_after_fork(void)
{
    found.lock = (struct lock){0};
}
