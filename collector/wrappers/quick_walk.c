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
        __builtin_memset(known->steps, 0, sizeof known->steps);
        thread_update_name(thread);
    }
    learn(known, thread, (uintptr_t)quick_walk, now);
    for (uint32_t i = 0; i < thread->stack.depth && thread->stack.status == WALK_WHOLE; i++)
        learn(known, thread, thread->stack.frames[i] - 1, now);
}

/* False if it is too far from the CFA. */
static bool take_offset(struct location location, int16_t *offset)
{
    const bool is_saved = location.mode == LOCATION_MEMORY;
    *offset = (int16_t)(is_saved ? location.offset : 0);
    return !is_saved || (*offset == location.offset && *offset < 0 && *offset % 8 == 0);
}

static __attribute__((noinline)) bool learn_step(const struct known_code *known, uint64_t pc,
                                                 struct known_step *step)
{
    const struct known_object *object = find(known, pc - 1);
    const struct rule *rule = object ? rule_cache_find(object->identity, pc - 1) : NULL;
    if (!rule || (rule->kind != RULE_PLAIN && rule->kind != RULE_OUTERMOST))
        return false;
    *step = (struct known_step){.cfa_offset = rule->cfa.offset,
                                .is_from_fp = rule->cfa.base == REGISTER_FP,
                                .is_hidden = object->is_hidden,
                                .is_outermost = rule->kind == RULE_OUTERMOST};
    if (!step->is_outermost && !(take_offset(rule->return_address, &step->pc_offset) &&
                                 take_offset(rule->fp, &step->fp_offset)))
        return false;
    atomic_signal_fence(memory_order_seq_cst); /* a handler may jump away at any time */
    step->pc = pc;
    return true;
}

static inline uint64_t word_at(uint64_t address)
{
    uint64_t word;
    __builtin_memcpy(&word, (const void *)address, sizeof word);
    return word;
}

/* Plain rules use only the stack and frame pointers, so the base register need not be followed. */
bool quick_walk(struct known_code *known, const struct thread *thread,
                const struct frame_registers *start, uint64_t function, uint64_t now,
                struct stack *stack)
{
    const uint64_t low = start->sp, high = thread->stack_high;
    if (low < thread->stack_low || !is_current(known, now) || (function && !find(known, function)))
        return false;
    uint64_t *frame = stack->frames, *const end = frame + stack->capacity;
    if (function)
        *frame++ = function + 1;
    uint16_t *guess = &known->last_first;
    /* The full walker takes the first address for that of an interrupted instruction. */
    for (uint64_t pc = start->pc + 1, sp = low, fp = start->fp; pc;) {
        if (known->steps[*guess].pc != pc)
            *guess = (uint16_t)(rule_hash(pc) >> (64 - KNOWN_STEP_BITS));
        struct known_step *step = &known->steps[*guess];
        if (frame == end || (step->pc != pc && !learn_step(known, pc, step)))
            return false;
        guess = &step->last_caller;
        *frame = pc;
        frame += !step->is_hidden;
        if (step->is_outermost)
            break;
        const uint64_t cfa = (step->is_from_fp ? fp : sp) + (uint64_t)(int64_t)step->cfa_offset;
        const uint64_t pc_at = cfa + (uint64_t)(int64_t)step->pc_offset,
                       fp_at = cfa + (uint64_t)(int64_t)step->fp_offset;
        if (cfa <= sp || cfa > high || pc_at < low || fp_at < low)
            return false;
        pc = strip_signature(word_at(pc_at));
        fp = step->fp_offset ? word_at(fp_at) : fp;
        sp = cfa;
    }
    stack->depth = (uint32_t)(frame - stack->frames);
    stack->status = WALK_WHOLE;
    return true;
}
