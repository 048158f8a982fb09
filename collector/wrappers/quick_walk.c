#include "collector/wrappers/quick_walk.h"

#include "common/unwind/rule_cache.h"

/* A library can go without passing through our dlclose. */
enum { KNOWLEDGE_LIFETIME = 100 * NS_PER_MS };

__asm__(".text\n.globl frame_registers_capture\n.hidden frame_registers_capture\n"
        ".type frame_registers_capture, %function\nframe_registers_capture:\n.cfi_startproc\n"
#if defined(__x86_64__)
        "mov (%rsp), %rax; mov %rax, (%rdi); lea 8(%rsp), %rax; mov %rax, 8(%rdi)\n"
        "mov %rbp, 16(%rdi); mov %rbx, 24(%rdi); ret\n"
#else
        "mov x1, sp; stp x30, x1, [x0]; stp x29, x19, [x0, #16]; ret\n"
#endif
        ".cfi_endproc\n.size frame_registers_capture, . - frame_registers_capture\n");

static bool is_current(const struct known_code *known, uint64_t now)
{
    return now < known->valid_until && known->generation == objects_generation() &&
           known->unloads == objects_unloads();
}

static const struct known_object *find(const struct known_code *known, uint64_t address)
{
    for (uint32_t i = 0; i < known->count; i++)
        if (address - known->objects[i].start < known->objects[i].size)
            return &known->objects[i];
    return NULL;
}

static void learn(struct known_code *known, struct thread *thread, uint64_t address, uint64_t now)
{
    const struct code_object *object =
        find(known, address) ? NULL
                             : objects_find_code(&thread->objects, address, now, CODE_GUESSED);
    const struct span *text = object ? code_object_text(object, address) : NULL;
    if (!text)
        return;
    const uint32_t slot =
        known->count < KNOWN_OBJECTS ? known->count++ : known->next++ % KNOWN_OBJECTS;
    known->objects[slot] =
        (struct known_object){text->address, text->size, object->identity, object->is_hidden};
}

void known_code_learn(struct known_code *known, struct thread *thread, uint64_t now)
{
    if (!is_current(known, now)) {
        known->generation = objects_generation();
        known->unloads = objects_unloads();
        known->valid_until = now + KNOWLEDGE_LIFETIME;
        known->count = 0;
        thread_update_name(thread);
    }
    learn(known, thread, (uintptr_t)quick_walk, now);
    for (uint32_t i = 0; i < thread->stack.depth && thread->stack.status == WALK_WHOLE; i++)
        learn(known, thread, thread->stack.frames[i] - 1, now);
}

/* The part of the thread's stack that is in use. */
struct extent {
    uint64_t low, size;
};

static inline bool restore(struct location location, uint64_t cfa, struct extent memory,
                           uint64_t *value)
{
    if (location.mode != LOCATION_MEMORY)
        return true;
    const uint64_t address = cfa + (uint64_t)(int64_t)location.offset;
    if (address - memory.low > memory.size - sizeof *value)
        return false;
    __builtin_memcpy(value, (const void *)address, sizeof *value);
    return true;
}

static inline bool step(const struct rule *rule, struct extent memory, struct frame_registers *at)
{
    const uint64_t cfa =
        (rule->cfa.base == REGISTER_SP ? at->sp : at->fp) + (uint64_t)(int64_t)rule->cfa.offset;
    if (rule->kind != RULE_PLAIN || cfa <= at->sp ||
        !restore(rule->return_address, cfa, memory, &at->pc) ||
        !restore(rule->fp, cfa, memory, &at->fp) || !restore(rule->base, cfa, memory, &at->base))
        return false;
    at->pc = strip_signature(at->pc);
    at->sp = cfa;
    return true;
}

bool quick_walk(const struct known_code *known, const struct thread *thread,
                const struct frame_registers *start, uint64_t function, uint64_t now,
                struct stack *stack)
{
    if (start->sp < thread->stack_low || start->sp + sizeof(uint64_t) > thread->stack_high ||
        !is_current(known, now) || (function && !find(known, function)))
        return false;
    const struct extent memory = {start->sp, thread->stack_high - start->sp};
    uint64_t *frame = stack->frames, *const end = frame + stack->capacity;
    if (function)
        *frame++ = function + 1;
    struct frame_registers at = *start;
    at.pc++; /* the full walker takes the first for an interrupted instruction */
    struct known_object object = {0};
    while (frame < end) {
        if (at.pc - 1 - object.start >= object.size) {
            const struct known_object *found = find(known, at.pc - 1);
            if (!found)
                return false;
            object = *found;
        }
        const struct rule *rule = rule_cache_find(object.identity, at.pc - 1);
        if (!rule)
            return false;
        *frame = at.pc;
        frame += !object.is_hidden;
        if (rule->kind != RULE_OUTERMOST && !step(rule, memory, &at))
            return false;
        if (rule->kind == RULE_OUTERMOST || !at.pc) {
            stack->depth = (uint32_t)(frame - stack->frames);
            stack->status = WALK_WHOLE;
            return true;
        }
    }
    return false;
}
