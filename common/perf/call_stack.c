#include "common/perf/call_stack.h"

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

enum { USUAL_MAX_STACK = 127, UNMAPPED_FRAME = 1 };

struct building {
    struct sample_scene *scene;
    uint64_t *frames;
    uint32_t depth;
    uint32_t flags;
    uint16_t first_mode; /* that the chain starts in */
    bool has_user_frame, skips_kernel;
};

/* Outside its mode, or before its time, an address could pass for another object's. */
static const struct region *add_frame(struct building *stack, uint16_t mode, uint64_t frame)
{
    const struct region *region = scene_find(stack->scene, mode, frame - 1);
    stack->frames[stack->depth++] = region ? frame : UNMAPPED_FRAME;
    stack->has_user_frame |= mode == PERF_RECORD_MISC_USER;
    return region;
}

static uint16_t mode_of_context(uint64_t marker)
{
    return marker == (uint64_t)PERF_CONTEXT_USER     ? PERF_RECORD_MISC_USER
           : marker == (uint64_t)PERF_CONTEXT_KERNEL ? PERF_RECORD_MISC_KERNEL
                                                     : PERF_RECORD_MISC_HYPERVISOR;
}

/* Most of a chain stays in one region, so those return addresses need no looking up. */
static uint32_t add_callers_within(struct building *stack, const struct region *region,
                                   struct cursor *chain)
{
    const uint64_t start = region->start, size = MIN(region->end, PERF_CONTEXT_MAX - 1) - start;
    const size_t most = cursor_left(chain) / sizeof(uint64_t);
    uint64_t *const frames = stack->frames + stack->depth, address;
    uint32_t count = 0;
    for (; count < most && start < PERF_CONTEXT_MAX - 1; count++) {
        memcpy(&address, chain->at + count * sizeof address, sizeof address);
        if (address - 1 - start >= size)
            break;
        frames[count] = address;
    }
    cursor_take(chain, count * sizeof address);
    stack->depth += count;
    return count;
}

/* The first address in each mode is where that was interrupted, and the others are return
 * addresses. Code without frame pointers leads the kernel astray, to words that are no code. */
static void add_callchain(struct building *stack, const struct perf_event_attr *attr,
                          struct cursor chain, uint16_t mode, bool wants_user_callers)
{
    struct transcriber *transcriber = stack->scene->transcriber;
    uint32_t entries = 0;
    for (bool is_first = true; cursor_left(&chain);) {
        const uint64_t address = cursor_fixed(&chain, sizeof address);
        if (address == CONTEXT_USER_DEFERRED) {
            transcriber->deferred_callchains++;
            return;
        }
        if (address >= (uint64_t)PERF_CONTEXT_MAX) {
            mode = mode_of_context(address);
            is_first = true;
            continue;
        }
        const bool is_user_caller = mode == PERF_RECORD_MISC_USER && !is_first;
        if (is_user_caller && (!wants_user_callers || !address))
            return;
        entries++;
        if (mode != PERF_RECORD_MISC_USER && stack->skips_kernel)
            continue;
        stack->first_mode = stack->depth ? stack->first_mode : mode;
        const struct region *region = add_frame(stack, mode, address + is_first);
        if (!region && is_user_caller) {
            stack->depth--;
            stack->flags = WALK_FAILED;
            return;
        }
        is_first = false;
        entries += is_user_caller ? add_callers_within(stack, region, &chain) : 0;
    }
    if (entries == (attr->sample_max_stack ? attr->sample_max_stack : USUAL_MAX_STACK))
        stack->flags = WALK_TRUNCATED;
}

/* The hardware's stack of calls has their own addresses, and not where they return to. */
static void add_recorded_calls(struct building *stack, struct cursor branches)
{
    for (struct branch call; perf_next_branch(&branches, &call) && call.from;) {
        if (!stack->has_user_frame)
            add_frame(stack, PERF_RECORD_MISC_USER, call.to + 1);
        add_frame(stack, PERF_RECORD_MISC_USER, call.from + 1);
    }
}

static bool is_runtime(const char *path)
{
    const char *name = strrchr(path, '/');
    return name && g_str_has_prefix(name, "/libstacktally");
}

static const struct code_object *find_code(void *context, uint64_t address)
{
    struct sample_scene *scene = context;
    const struct region *mapped = regions_find(&scene->process->regions, address);
    struct region *region =
        mapped && mapped->is_executable ? scene_find(scene, PERF_RECORD_MISC_USER, address) : NULL;
    if (!region)
        return NULL;
    const bool is_new = !region->code;
    const struct code_object *code = region_code(region);
    if (is_new && scene->transcriber->hides_runtime)
        region->code->is_hidden = is_runtime(region->file->path);
    return code;
}

/* Where user mode was interrupted, or 0 if the chain does not say. */
static uint64_t first_user_entry(struct cursor chain)
{
    while (cursor_left(&chain) &&
           cursor_fixed(&chain, sizeof(uint64_t)) != (uint64_t)PERF_CONTEXT_USER)
        continue;
    return cursor_fixed(&chain, sizeof(uint64_t));
}

static void add_walked_copy(struct building *stack, struct transcribed_event *event, uint16_t misc,
                            const struct perf_sample *recorded)
{
    const struct stack_copy *copy = &recorded->copy;
    const bool is_exact = misc & PERF_RECORD_MISC_EXACT_IP;
    struct stack walked = {.frames = stack->frames + stack->depth,
                           .capacity = MAX_STACK_DEPTH - stack->depth};
    if ((is_exact || event->is_precise) && event->attr.type != PERF_TYPE_BREAKPOINT &&
        copy_registers(copy).pc == recorded->ip)
        walk_late_copy(copy,
                       (struct late_sample){first_user_entry(copy->chain), is_exact, &event->late,
                                            &stack->scene->transcriber->known_calls},
                       find_code, stack->scene, &walked);
    else
        walk_copy(copy, find_code, stack->scene, &walked);
    if (walked.status == WALK_TRUNCATED && !cursor_left(&copy->bytes))
        walked.status = WALK_FAILED; /* as in the midst of an exec: no larger copy would help */
    stack->depth += walked.depth;
    stack->flags = walked.status;
    stack->scene->transcriber->short_copies += walked.status == WALK_TRUNCATED;
}

uint32_t call_stack_build(struct sample_scene *scene, struct transcribed_event *event,
                          uint16_t misc, const struct perf_sample *recorded, struct sample *sample)
{
    const struct perf_event_attr *attr = &event->attr;
    const uint16_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    G_STATIC_ASSERT(UINT16_MAX / sizeof(uint64_t) + 2 < MAX_STACK_DEPTH);
    struct transcriber *transcriber = scene->transcriber;
    struct building stack = {scene, transcriber->frames, .flags = SAMPLE_IS_UNCHECKED};
    const bool has_copy = attr->sample_type & PERF_SAMPLE_STACK_USER && recorded->register_abi,
               walks_copy = has_copy && transcriber->walks_copies &&
                            recorded->register_abi == PERF_SAMPLE_REGS_ABI_64,
               has_calls = cursor_left(&recorded->branches) &&
                           attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
    /* An event in user mode may be noticed only once the kernel has been entered. */
    const bool is_late = mode != PERF_RECORD_MISC_USER && attr->exclude_kernel &&
                         (walks_copy || first_user_entry(recorded->callchain)),
               hides_pc = (transcriber->hides_kernel || is_late) && mode != PERF_RECORD_MISC_USER;
    stack.skips_kernel = hides_pc || mode == PERF_RECORD_MISC_USER;
    transcriber->unwalked_copies += has_copy && !walks_copy;
    add_callchain(&stack, attr, recorded->callchain, mode, !walks_copy && !has_calls);

    /* A precise event's PC is older than the registers that the chain or the copy starts from. */
    const bool lacks_leaf =
        stack.depth ? stack.first_mode != mode : !walks_copy || mode != PERF_RECORD_MISC_USER;
    const uint64_t leaf =
        !hides_pc && scene_find(scene, mode, recorded->ip) ? recorded->ip + 1 : UNMAPPED_FRAME;
    if (lacks_leaf && !hides_pc) {
        memmove(stack.frames + 1, stack.frames, stack.depth++ * sizeof *stack.frames);
        stack.frames[0] = leaf;
        stack.has_user_frame |= mode == PERF_RECORD_MISC_USER;
    }
    if (walks_copy) {
        stack.depth -= stack.has_user_frame;
        add_walked_copy(&stack, event, misc, recorded);
    } else if (has_calls) {
        add_recorded_calls(&stack, recorded->branches);
    } else if (attr->sample_type & PERF_SAMPLE_STACK_USER && !has_copy &&
               stack.flags == SAMPLE_IS_UNCHECKED) {
        stack.flags = WALK_WHOLE; /* the task has no user stack */
    }
    if (!stack.depth)
        stack.frames[stack.depth++] = leaf;
    sample->event_pc = (hides_pc ? stack.frames[0] : leaf) - 1;
    sample->flags |=
        stack.flags | (sample->event_pc != stack.frames[0] - 1 ? SAMPLE_HAS_EVENT_PC : 0);
    return stack.depth;
}
