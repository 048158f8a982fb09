#include "collector/tracer/counts.h"

#include "collector/tracer/output.h"
#include "collector/tracer/pairs.h"

/* Checkpoints may repeat a record in this many nanoseconds: about 200 KB a second. */
enum { TIME_PER_REPEAT = 50000, FREE_REPEATS = 20000 };

/* The counters of one block in one context. */
struct cell {
    struct block *block;
    struct context *context;
    struct cell *successors[2]; /* those that were bound after it, the latest first */
    struct cell *next_changed;
    bool is_changed, was_written;
    uint64_t counters[];
};

uint64_t running_stretch;
struct context *current_context;

static struct pairs cells;
static struct context *first_changed, **last_changed = &first_changed;
static uint64_t pending_repeats, repeats_written, first_checkpoint;

static struct {
    struct sample_history history;
    const struct guest_thread *thread; /* of the block's latest records */
    const struct context *context;     /* the same; its sites are at the end of `frames` */
    uint64_t frames[MAX_CONTEXT_DEPTH + 1];
    uint8_t payload[(MAX_CONTEXT_DEPTH + 16) * MAX_VARINT_SIZE];
} writer;

static __attribute__((noinline)) struct cell *find_cell(struct context *context,
                                                        struct block *block)
{
    void **slot = pairs_at(&cells, (uintptr_t)context, (uintptr_t)block);
    struct cell *cell = *slot;
    if (!cell) {
        cell = *slot = allocate_for_good(sizeof *cell + block->counter_count * sizeof(uint64_t));
        *cell = (struct cell){.block = block, .context = context, .successors = {cell, cell}};
        for (uint32_t i = 0; i < block->charge_count; i++)
            contexts_charge(block->charges[i].metric == EXACT_INSTRUCTIONS);
    }
    return cell;
}

static __attribute__((noinline)) void mark_changed(struct cell *cell)
{
    struct context *context = cell->context;
    if (!context->changed_cells) {
        *last_changed = context;
        last_changed = &context->next_changed;
    }
    pending_repeats += cell->was_written ? cell->block->charge_count : 0;
    cell->is_changed = true;
    cell->next_changed = context->changed_cells;
    context->changed_cells = cell;
}

static bool is_for(const struct cell *cell, const struct block *block)
{
    return cell->block == block && cell->context == current_context;
}

/* Cells are mostly bound in the same order as the last time, which saves the table's cache misses.
 */
void counts_bind(struct block *block)
{
    static struct cell none = {.successors = {&none, &none}}, *previous = &none;
    struct cell **successors = previous->successors, *cell = successors[0];
    if (!is_for(cell, block)) {
        cell = is_for(successors[1], block) ? successors[1] : find_cell(current_context, block);
        successors[1] = successors[0];
        successors[0] = cell;
    }
    previous = cell;
    block->context = cell->context;
    block->counters = cell->counters;
    if (!cell->is_changed)
        mark_changed(cell);
}

/* Starts a block if a record of that size needs one. */
static bool make_room(size_t size)
{
    if (output_has_room(BLOCK_SAMPLES, MAX_THREAD_RECORD_SIZE + size))
        return true;
    if (!output_begin_block(BLOCK_SAMPLES, MAX_THREAD_RECORD_SIZE + size))
        return false;
    sample_history_forget(&writer.history);
    writer.thread = NULL;
    writer.context = NULL;
    return true;
}

static void name_thread(const struct guest_thread *thread)
{
    uint8_t payload[MAX_THREAD_RECORD_SIZE];
    output_record(BLOCK_SAMPLES, RECORD_THREAD, payload, encode_thread(payload, &thread->identity));
    writer.thread = thread;
}

void counts_write_thread(const struct guest_thread *thread)
{
    if (make_room(0))
        name_thread(thread);
}

/* Samples of one context differ only in their leaf, so their sites are compared once. */
static struct sample_change compare(const struct context *context, const struct sample *sample,
                                    Addr instruction)
{
    const uint32_t depth = context->depth + 1;
    uint64_t *frames = writer.frames + COUNT_OF(writer.frames) - depth;
    if (context == writer.context) {
        const uint32_t kept = depth - (frames[0] != instruction + 1);
        frames[0] = instruction + 1;
        return (struct sample_change){sample, {frames, depth, kept}, {0}};
    }
    frames[0] = instruction + 1;
    uint64_t *site = frames + 1;
    for (const struct context *outer = context; outer->parent; outer = outer->parent)
        *site++ = outer->site;
    return sample_history_compare(&writer.history, sample, frames, depth);
}

static void write_charge(const struct context *context, const struct count_charge *charge,
                         uint64_t count, uint64_t now)
{
    const struct sample sample = {
        .flags = (context->is_truncated ? WALK_TRUNCATED : WALK_WHOLE) |
                 (charge->metric == EXACT_INSTRUCTIONS ? 0 : SAMPLE_IS_FURTHER),
        .metric = charge->metric,
        .time = now,
        .weight = count * charge->amount};
    const uint32_t new_frames = context == writer.context ? 1 : context->depth + 1;
    const size_t others = 8; /* fields */
    if (!output_has_room(BLOCK_SAMPLES,
                         MAX_THREAD_RECORD_SIZE + (new_frames + others) * MAX_VARINT_SIZE) &&
        !make_room((context->depth + 1 + others) * MAX_VARINT_SIZE))
        return;
    if (writer.thread != context->thread)
        name_thread(context->thread);
    const struct sample_change change = compare(context, &sample, charge->instruction);
    output_record(BLOCK_SAMPLES, RECORD_SAMPLE, writer.payload,
                  encode_sample(writer.payload, &writer.history, &change));
    sample_history_advance(&writer.history, &change);
    writer.context = context;
}

/* `now` is 0 to drop the counts. */
static void empty_cell(const struct context *context, struct cell *cell, uint64_t now)
{
    struct block *block = cell->block;
    for (uint32_t i = 0; now && i < block->charge_count; i++)
        if (cell->counters[block->charges[i].counter])
            write_charge(context, &block->charges[i], cell->counters[block->charges[i].counter],
                         now);
    for (uint32_t i = 0; i < block->counter_count; i++)
        cell->counters[i] = 0;
    cell->is_changed = false;
    cell->was_written = now;
    block->context = NULL;
}

static void empty_all(uint64_t now)
{
    while (first_changed) {
        struct context *context = first_changed;
        for (struct cell *cell = context->changed_cells; cell; cell = cell->next_changed)
            empty_cell(context, cell, now);
        first_changed = context->next_changed;
        context->next_changed = NULL;
        context->changed_cells = NULL;
    }
    last_changed = &first_changed;
    pending_repeats = 0;
}

void counts_flush(void)
{
    empty_all(output_is_recording() ? output_now() : 0);
}

void counts_checkpoint(uint64_t now)
{
    if (!first_checkpoint)
        first_checkpoint = now;
    if (repeats_written + pending_repeats >
        FREE_REPEATS + (now - first_checkpoint) / TIME_PER_REPEAT)
        return;
    repeats_written += pending_repeats;
    counts_flush();
}

void counts_settle_fault(Addr instruction)
{
    struct block *block = (struct block *)(running_stretch & ((UINT64_C(1) << STRETCH_SHIFT) - 1));
    const uint64_t counter = running_stretch >> STRETCH_SHIFT;
    running_stretch = 0;
    if (!block)
        return;
    block->counters[counter]--;
    const uint64_t now = output_now();
    for (uint32_t i = 0; i < block->charge_count; i++)
        if (block->charges[i].counter == counter && block->charges[i].instruction < instruction)
            write_charge(block->context, &block->charges[i], 1, now);
}

void counts_after_fork(void)
{
    empty_all(0);
    repeats_written = first_checkpoint = 0;
    contexts_after_fork();
}
