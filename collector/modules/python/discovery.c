#include "collector/modules/python/discovery.h"

#include "collector/modules/python/own_memory.h"
#include "collector/runtime/loaded_symbols.h"
#include "collector/runtime/memory.h"
#include "collector/runtime/runtime.h"
#include "common/base/elf_headers.h"

enum {
    MOST_LOADS = 16, /* of a library that is closed and opened again */
    REJECTS = 64,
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

struct library_exports {
    struct python_exports exports; /* first, so that each converts to the other */
    const struct link_map *library;
};

static struct span find_export(const struct python_exports *exports, const char *name)
{
    const struct loaded_symbol symbol =
        look_up(((const struct library_exports *)exports)->library, name);
    return (struct span){NULL, (uintptr_t)symbol.address,
                         symbol.address ? symbol.entry->st_size : 0};
}

static bool adopt(const struct link_map *library)
{
    if (!look_up(library, "Py_GetVersion").address)
        return false;
    found.is_expected = false;
    const struct library_exports exports = {{find_export}, library};
    struct reader reader = own_reader(CARE_COPY, NULL);
    if (found.count == MOST_LOADS ||
        !interpreter_identify(&exports.exports, &reader, &found.all[found.count])) {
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
        struct reader reader = own_reader(CARE_COPY, NULL);
        /* An extension may link a second copy, which then never runs any bytecode. */
        const bool is_superseded = !former || !interpreter_is_there(former, &reader) ||
                                   span_contains(&former->file, object->start);
        lock_take(&found.lock);
        if (found.is_expected && is_superseded)
            examine(object);
        lock_release(&found.lock);
    }
}

static void make_ready(struct walk_target *target)
{
    lock_take(&found.lock);
    struct interpreter *python = &found.all[found.count - 1];
    const struct code_object *object =
        found.is_unready ? target->find_code(target, python->evaluator.address, false) : NULL;
    if (object && object->segment_count && target->confirm(target, object)) {
        interpreter_place(python, object);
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
