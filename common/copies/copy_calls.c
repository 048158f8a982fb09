#include "common/copies/copy_calls.h"

#include "common/copies/copy_outline.h"
#include "common/unwind/effect.h"

enum {
    MOST_FOLLOWED = 8, /* functions that one call may lead to */
    LARGEST_CHOOSER = 1024,
    MOST_LOOKS = 4096, /* at the jumps or calls of one function */
};

enum { LINKED_CALL = 0x15ff, LINKED_JUMP = 0x25ff, LINKED_SIZE = 6, STUB_SIZE = 16, ELSEWHERE = 1 };

const struct span *text_at(const struct code_map *code, uint64_t address)
{
    const struct code_object *object = code->find(code->context, address);
    return object ? code_object_text(object, address) : NULL;
}

struct span function_at(const struct code_map *code, uint64_t address)
{
    const struct code_object *object = code->find(code->context, address);
    const struct span *text = object ? code_object_text(object, address) : NULL;
    struct frame_description found;
    if (!text || !object->file ||
        !eh_frame_find(&object->index, &object->frames, address, &found) ||
        !span_contains(text, found.start) || !span_contains(text, found.end - 1) ||
        found.end <= found.start || code->find(code->context, found.start) != object)
        return (struct span){0};
    return (struct span){text->bytes + (found.start - text->address), found.start,
                         found.end - found.start};
}

/* What the x86 instruction "call *SLOT(%rip)" or "jmp *SLOT(%rip)" at `address` goes through, or 0.
 */
static uint64_t slot_at(const struct code_map *code, uint64_t address, uint16_t opcode)
{
    const struct span *text = text_at(code, address);
    if (!text)
        return 0;
    struct cursor bytes = cursor_at(text, address);
    return cursor_fixed(&bytes, 2) == opcode
               ? address + LINKED_SIZE + (uint64_t)sign_extend(cursor_fixed(&bytes, 4), 32)
               : 0;
}

#if defined(__aarch64__)
/* "adrp x16, PAGE; ldr x17, [x16, OFFSET]", perhaps after a mark for indirect branches. */
static uint64_t slot_of_stub(const struct code_map *code, uint64_t stub)
{
    const struct span *text = text_at(code, stub);
    struct effect first;
    if (!text || !effect_at(text, stub, &first))
        return 0;
    const uint64_t start = first.is_entry_mark ? stub + first.length : stub;
    struct cursor words = cursor_at(text, start);
    const uint64_t page = cursor_fixed(&words, 4), load = cursor_fixed(&words, 4);
    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0;
    const int64_t pages = sign_extend((page >> 5 & 0x7ffff) << 2 | (page >> 29 & 3), 21);
    return ((start >> 12) + (uint64_t)pages) << 12 | (load >> 10 & 0x1ff) << 3;
}
#else
/* A stub may begin with a mark for indirect branches, and a prefix. */
static uint64_t slot_of_stub(const struct code_map *code, uint64_t stub)
{
    enum { ENTRY_MARK_SIZE = 4 };
    const struct span *text = text_at(code, stub);
    struct effect first;
    const uint64_t jump = text && effect_at(text, stub, &first) && first.is_entry_mark
                              ? stub + ENTRY_MARK_SIZE
                              : stub;
    const uint64_t slot = slot_at(code, jump, LINKED_JUMP);
    return slot || !text || !effect_at(text, jump, &first) || first.flow != FLOW_LINKED_JUMP
               ? slot
               : slot_at(code, jump + 1, LINKED_JUMP);
}
#endif

/* An indirect function, such as memcpy, is code that chooses one of those that it refers to. Gives
 * the one around `likely`, or 0. */
static uint64_t choice_of(const struct code_map *code, uint64_t chooser, uint64_t likely)
{
    const struct span text = function_at(code, chooser), choice = function_at(code, likely);
    if (text.size > LARGEST_CHOOSER)
        return 0;
    for (uint64_t at = text.address;
         choice.size && at + sizeof(int32_t) <= text.address + text.size; at++) {
        struct cursor bytes = cursor_at(&text, at);
        const uint64_t distance = (uint64_t)sign_extend(cursor_fixed(&bytes, sizeof(int32_t)), 32);
        if (at + sizeof(int32_t) + distance == choice.address)
            return choice.address;
    }
    return 0;
}

/* Where a transfer from `from` ends, if that is in its own object or in that of `likely`. It goes
 * to `target` or through `slot`. Gives 0 if that is not known, and ELSEWHERE if it is neither. */
static uint64_t follow_link(const struct code_map *code, uint64_t from, uint64_t target,
                            uint64_t slot, uint64_t likely)
{
    slot = target ? slot_of_stub(code, target) : slot;
    if (!slot || likely - target < STUB_SIZE)
        return target;
    const struct code_object *own = code->find(code->context, from),
                             *other = code->find(code->context, likely);
    const char *name = own && own->file ? code_object_import(own, slot) : NULL;
    if (!name || !other || !other->file)
        return 0;
    bool is_chooser;
    const uint64_t there = code_object_export(other, name, &is_chooser);
    if (there)
        return is_chooser ? choice_of(code, there, likely) : there;
    const uint64_t here = code_object_export(own, name, &is_chooser);
    return here ? (is_chooser ? 0 : here) : own == other ? ELSEWHERE : 0;
}

uint64_t callee_before(const struct code_map *code, uint64_t return_address, uint64_t likely)
{
    const struct span *text = text_at(code, return_address - 1);
    const uint64_t direct = text ? direct_callee(text, return_address) : 0;
    return follow_link(code, return_address - 1, direct && text_at(code, direct) ? direct : 0,
                       slot_at(code, return_address - LINKED_SIZE, LINKED_CALL), likely);
}

bool calls_stub(const struct code_map *code, uint64_t return_address)
{
    const struct span *text = text_at(code, return_address - 1);
    return text && slot_of_stub(code, direct_callee(text, return_address));
}

static const struct outline *outline_of(const struct code_map *code, const struct span *function)
{
    return code_object_outline(code->find(code->context, function->address), function);
}

/* The functions that one call can be running, by way of tail calls and cold parts. */
struct reach {
    struct span functions[MOST_FOLLOWED];
    uint32_t count;
    bool is_open; /* there may be others */
};

static bool reach_has(const struct reach *reach, uint64_t address)
{
    for (uint32_t i = 0; i < reach->count; i++)
        if (span_contains(&reach->functions[i], address))
            return true;
    return false;
}

static void reach_add(const struct code_map *code, struct reach *reach, uint64_t address)
{
    if (address == ELSEWHERE || reach_has(reach, address))
        return;
    const struct span function = function_at(code, address);
    if (function.size && reach->count < MOST_FOLLOWED)
        reach->functions[reach->count++] = function;
    else
        reach->is_open = true;
}

/* Whether a call of `callee` can be running at `pc`. */
static enum fit leads_to(const struct code_map *code, uint64_t callee, uint64_t pc)
{
    struct reach reach = {.is_open = !function_at(code, pc).size};
    reach_add(code, &reach, callee);
    for (uint32_t i = 0; i < reach.count; i++) {
        const struct span *function = &reach.functions[i];
        if (reach_has(&reach, pc))
            return reach.count == 1 ? FIT_SURELY : FIT_POSSIBLY;
        const struct outline *outline = outline_of(code, function);
        reach.is_open |= outline->may_go_anywhere || outline->exits->len > MOST_LOOKS;
        for (guint j = 0; j < MIN(outline->exits->len, MOST_LOOKS); j++) {
            const uint64_t target = function->address + g_array_index(outline->exits, uint64_t, j);
            if (!reach_has(&reach, target))
                reach_add(code, &reach, follow_link(code, function->address, target, 0, pc));
        }
    }
    return reach.is_open ? FIT_POSSIBLY : FIT_NOT;
}

enum fit fit_of_call(const struct code_map *code, uint64_t frame, uint64_t return_address)
{
    const struct span *text = text_at(code, return_address - 1);
    if (!text)
        return code->find(code->context, return_address - 1) ? FIT_POSSIBLY : FIT_NOT;
    const uint64_t callee = callee_before(code, return_address, frame - 1);
    if (callee)
        return leads_to(code, callee, frame - 1);
    return follows_call(text, return_address) || is_signal_return(text, return_address)
               ? FIT_POSSIBLY
               : FIT_NOT;
}

uint32_t count_calls(const struct code_map *code, const struct span *caller, uint64_t pc,
                     uint64_t *return_address)
{
    const struct span function = function_at(code, pc);
    const struct outline *outline = caller->size ? outline_of(code, caller) : NULL;
    const GArray *returns = outline && !outline->is_partial ? outline->returns : NULL;
    uint32_t count = 0;
    for (guint i = 0; returns && returns->len <= MOST_LOOKS && i < returns->len; i++) {
        const uint64_t place = caller->address + g_array_index(returns, uint64_t, i);
        if (span_contains(&function, callee_before(code, place, pc))) {
            *return_address = place;
            count++;
        }
    }
    return count;
}
