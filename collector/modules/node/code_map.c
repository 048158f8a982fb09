#include "collector/modules/node/code_map.h"

#include "collector/runtime/objects.h"
#include "collector/runtime/runtime.h"
#include "common/base/chars.h"
#include "common/unwind/rule.h"

enum { CHUNK_BITS = 18, CHUNK_SLOTS = 16384, LIST_EXISTING_CODE = 1 };

/* The chunks of the address space in which V8 has had code. One that another has displaced is
 * walked as any generated code is. */
static _Atomic uint32_t chunks[CHUNK_SLOTS];

/* The builtins that a walk must know. A frame that was optimised and has been given back to the
 * interpreter returns to the very start of one of the resumptions. */
struct landmarks {
    struct span interpreter, baseline_prologue, resumptions[4];
};

/* The builtins in node's file. The landmarks are offsets, and are set before `size`. */
static struct {
    uint64_t start;
    _Atomic uint64_t size;
    struct landmarks marks;
    _Atomic uint64_t recorded_copy;
} builtins;

THREAD_LOCAL struct span builtins_copy;

static THREAD_LOCAL struct span original;
static THREAD_LOCAL struct landmarks *listed; /* while an isolate's builtins are being listed */

static void mark_chunks(uint64_t start, uint64_t size)
{
    for (uint64_t chunk = start >> CHUNK_BITS; chunk <= (start + size) >> CHUNK_BITS; chunk++)
        atomic_store_explicit(&chunks[chunk % CHUNK_SLOTS], (uint32_t)chunk, memory_order_relaxed);
}

static bool is_in_marked_chunk(uint64_t address)
{
    const uint64_t chunk = address >> CHUNK_BITS;
    return chunk && chunks[chunk % CHUNK_SLOTS] == chunk;
}

/* A second mapping of node's file has a bias. */
static struct rule rule_in_node(const struct code_object *object, uint64_t pc, uint64_t lookup)
{
    (void)pc;
    const uint64_t size = builtins.size;
    if (!size || lookup - object->bias - builtins.start >= size)
        return (struct rule){.kind = RULE_NONE};
    mark_chunks(builtins.start + object->bias, size);
    return (struct rule){.kind = RULE_GENERATED};
}

const struct code_object *code_map_start(void)
{
    return objects_use_rules((uintptr_t)v8.find_builtins, rule_in_node);
}

void code_map_list_isolate(struct isolate *isolate, void (*handler)(const struct code_event *))
{
    static atomic_bool has_builtins;
    struct landmarks marks = {0};
    size_t size = 0;
    v8.find_builtins(isolate, &original.address, &size);
    original.size = size;
    builtins_copy = (struct span){0};
    listed = &marks;
    v8.set_code_handler(isolate, LIST_EXISTING_CODE, handler);
    listed = NULL;
    builtins.recorded_copy = builtins_copy.address;
    if (!marks.interpreter.size || atomic_exchange(&has_builtins, true))
        return;
    marks.interpreter.address -= builtins_copy.address;
    marks.baseline_prologue.address -= builtins_copy.address;
    for (size_t i = 0; i < COUNT_OF(marks.resumptions); i++)
        marks.resumptions[i].address -= builtins_copy.address;
    builtins.start = original.address;
    builtins.marks = marks;
    builtins.size = original.size;
    objects_renew_rules(rule_in_node);
}

static bool name_starts_with(const struct code_event *event, const char *prefix)
{
    size_t i = 0;
    while (prefix[i] && i < event->name.length && event->name.text[i] == prefix[i])
        i++;
    return !prefix[i];
}

static bool is_named(const struct code_event *event, const char *name)
{
    return name_starts_with(event, name) && event->name.length == chars_length(name);
}

/* V8 does not say where its copy is. It starts at the lowest of the builtins around the
 * interpreter; older versions keep a few more in the heap, far from those. */
static enum code_news add_builtin(const struct code_event *event)
{
    const struct span code = {NULL, event->start, event->size};
    const bool is_near = code.address + original.size - builtins_copy.address < 2 * original.size;
    if (is_near ? code.address < builtins_copy.address : !listed->interpreter.size)
        builtins_copy = span_contains(&original, code.address)
                            ? original
                            : (struct span){NULL, code.address, original.size};
    const struct {
        const char *name;
        struct span *mark;
    } wanted[] = {{"Builtin:InterpreterEntryTrampoline", &listed->interpreter},
                  {"Builtin:BaselineOutOfLinePrologue", &listed->baseline_prologue},
                  {"Builtin:InterpreterEnterAtBytecode", &listed->resumptions[0]},
                  {"Builtin:InterpreterEnterAtNextBytecode", &listed->resumptions[1]},
                  {"Builtin:BaselineOrInterpreterEnterAtBytecode", &listed->resumptions[2]},
                  {"Builtin:BaselineOrInterpreterEnterAtNextBytecode", &listed->resumptions[3]}};
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (is_named(event, wanted[i].name) && span_contains(&builtins_copy, code.address))
            *wanted[i].mark = code;
    return code.address - builtins.recorded_copy < original.size ? NEWS_OF_NOTHING
                                                                 : NEWS_OF_BUILTIN;
}

enum code_news code_map_add(const struct code_event *event)
{
    if (event->code_type == CODE_BYTECODE)
        return NEWS_OF_CODE;
    mark_chunks(event->type == EVENT_MOVED ? event->new_start : event->start, event->size);
    if (event->type == EVENT_MOVED)
        return NEWS_OF_CODE;
    if (listed &&
        (name_starts_with(event, "Builtin:") || name_starts_with(event, "BytecodeHandler:")))
        return add_builtin(event);
    /* A function whose code is a builtin must not lend that its name. */
    return span_contains(&original, event->start) || span_contains(&builtins_copy, event->start)
               ? NEWS_OF_NOTHING
               : NEWS_OF_CODE;
}

enum code_kind code_map_kind(struct walk_target *target, uint64_t address)
{
    const struct code_object *object =
        is_in_marked_chunk(address) ? target->find_code(target, address, false) : NULL;
    if (!object)
        return KIND_FOREIGN;
    const bool is_in_file = object->segment_count;
    const uint64_t offset =
        address - (is_in_file ? builtins.start + object->bias : builtins_copy.address);
    if (offset >= builtins.size)
        return is_in_file ? KIND_FOREIGN : KIND_GENERATED;
    for (size_t i = 0; i < COUNT_OF(builtins.marks.resumptions); i++)
        if (offset + 1 == builtins.marks.resumptions[i].address)
            return KIND_INTERPRETER;
    return span_contains(&builtins.marks.interpreter, offset)         ? KIND_INTERPRETER
           : span_contains(&builtins.marks.baseline_prologue, offset) ? KIND_BASELINE_PROLOGUE
                                                                      : KIND_BUILTIN;
}
