#include "collector/tracer/trace_encoder.h"

#include "collector/launch/chars.h"
#include "collector/tracer/output.h"

enum {
    PIECE_SIZE = 2048,          /* a piece ends with the operation that passes this */
    RESTART_INTERVAL = 4 << 20, /* in bytes: the most that damage costs */
    /* A word and its tag take 9 bytes, and a shape is shorter than its longest run. */
    PIECE_ROOM = PIECE_SIZE + 12 * SLOT_WORDS,
};

#ifdef VGA_amd64
#define MACHINE TRACE_X86_64
#else
#define MACHINE TRACE_AARCH64
#endif

static struct {
    bool is_open;
    uint8_t *at, *body; /* in `piece` */
    uint64_t limit, piece_number, since_restart, thread;
    uint32_t epoch, shape_count, depth;
    struct trace_successors *successors; /* of the last shape */
    struct trace_successors orphans;     /* those, if there is no such shape */
    struct trace_model model;
    uint8_t piece[PIECE_ROOM];
} encoder;

static void begin_piece(bool restarts)
{
    uint8_t *at = put_varint(encoder.piece, encoder.piece_number++);
    *at++ = MACHINE;
    *at++ = restarts;
    if (restarts) {
        encoder.epoch++;
        encoder.since_restart = encoder.shape_count = encoder.depth = 0;
        encoder.orphans = (struct trace_successors){0};
        encoder.successors = &encoder.orphans;
        VG_(memset)(&encoder.model, 0, sizeof encoder.model);
        *at++ = TRACE_SWITCH;
        at = put_varint(at, encoder.thread);
    }
    encoder.at = encoder.body = at;
}

void trace_open(void)
{
    const char *limit = tracer_option("trace-limit");
    encoder.limit = chars_number(&limit, 10);
    encoder.is_open = output_is_recording();
    encoder.piece_number = 0;
    encoder.thread = 1;
    begin_piece(true);
}

bool trace_is_open(void)
{
    return encoder.is_open;
}

void trace_flush(void)
{
    if (!encoder.is_open || encoder.at == encoder.body)
        return;
    const bool is_full = !output_claim_trace((size_t)(encoder.at - encoder.piece), encoder.limit);
    if (is_full) {
        encoder.at = encoder.body;
        *encoder.at++ = TRACE_FULL;
        output_note(NOTE_TRACE_FULL, 0);
    }
    const size_t size = (size_t)(encoder.at - encoder.piece);
    encoder.is_open =
        output_record(BLOCK_TRACE, RECORD_TRACE_PIECE, encoder.piece, size) && !is_full;
    encoder.since_restart += size;
    begin_piece(encoder.since_restart >= RESTART_INTERVAL);
}

static inline void end_operation(uint8_t *at)
{
    encoder.at = at;
    if (at >= encoder.piece + PIECE_SIZE)
        trace_flush();
}

void trace_put_event(enum trace_operation operation, const uint64_t *fields, size_t count)
{
    if (!encoder.is_open)
        return;
    uint8_t *at = encoder.at;
    *at++ = (uint8_t)operation;
    for (size_t i = 0; i < count; i++)
        at = put_varint(at, fields[i]);
    end_operation(at);
}

void trace_put_thread(uint64_t number)
{
    if (number == encoder.thread)
        return;
    encoder.thread = number;
    trace_put_event(TRACE_SWITCH, &number, 1);
}

void trace_forget_shape(const struct trace_shape *shape)
{
    if (encoder.successors != &shape->successors)
        return;
    encoder.orphans = shape->successors;
    encoder.successors = &encoder.orphans;
}

static __attribute__((noinline)) uint8_t *put_shape(uint8_t *at, struct trace_shape *shape)
{
    shape->epoch = encoder.epoch;
    shape->number = ++encoder.shape_count;
    shape->successors = (struct trace_successors){0};
    *at++ = TRACE_SHAPE;
    at = put_varint(put_varint(at, shape->time), shape->address);
    *at++ = (uint8_t)progress_steps(shape->whole);
    const uint8_t *code = shape->code;
    for (uint32_t i = 0, site = 0; i < progress_steps(shape->whole); i++) {
        const struct shape_step *step = &shape->steps[i];
        *at++ = step->length;
        VG_(memcpy)(at, code, step->length);
        code += step->length;
        at = put_varint(at + step->length, step->end_site - site);
        for (; site < step->end_site; site++) {
            shape->sites[site].last = (struct trace_site){0};
            at = put_varint(at,
                            (uint64_t)shape->sites[site].size << 1 | shape->sites[site].is_write);
        }
    }
    return at;
}

/* Writes the difference from the nearer guess, and returns the half of a tag that describes it.
 * Which is nearer, and by how much, cannot be predicted, so nothing here branches. */
static inline unsigned put_guessed(uint8_t **at, uint64_t value, struct trace_guesses guesses)
{
    const uint64_t first = zigzag(value - guesses.first), second = zigzag(value - guesses.second);
    /* The second guess is never used with 8 bytes, as that would spell TAG_NO_ACCESS. */
    const uint64_t is_second = (second < first) & (second >> 48 == 0);
    const uint64_t folded = first ^ ((first ^ second) & (0 - is_second));
    const unsigned bytes = (unsigned)(71 - __builtin_clzll(folded | 1)) / 8 - (folded == 0);
    __builtin_memcpy(*at, &folded, sizeof folded);
    *at += bytes + (bytes == TAG_LENGTH_MASK);
    return (bytes - bytes / 8) | (unsigned)is_second * TAG_SECOND_GUESS;
}

static inline unsigned put_word(uint8_t **at, struct trace_site *site, uint64_t address,
                                uint32_t size, uint64_t word)
{
    const uint64_t mask = trace_mask(size < 8 ? size : 8);
    const struct trace_guesses guesses = trace_guess_word(&encoder.model, site, address, mask);
    trace_learn_word(&encoder.model, site, address, mask, word & mask);
    return put_guessed(at, word & mask, guesses) << TAG_DATA_SHIFT;
}

static inline uint8_t *put_access(uint8_t *at, struct shape_site *site, const uint64_t *slot)
{
    const uint64_t address = *slot++;
    const uint32_t size = site->size;
    uint8_t *tag = at++;
    if (__builtin_expect(address == NO_ACCESS, 0)) {
        *tag = TAG_NO_ACCESS;
        return at;
    }
    const struct trace_guesses guesses = trace_guess_address(&encoder.model, &site->last);
    trace_learn_address(&encoder.model, &site->last, address);
    const unsigned half = put_guessed(&at, address, guesses);
    *tag = (uint8_t)(half | put_word(&at, &site->last, address, size, *slot));
    for (uint32_t done = 8; __builtin_expect(done < size, 0); done += 8) {
        tag = at++;
        *tag = (uint8_t)put_word(&at, &site->last, address + done, size - done, *++slot);
    }
    return at;
}

static inline uint8_t *put_run_heading(uint8_t *at, struct run_part part)
{
    struct trace_shape *shape = part.shape;
    uint8_t *const operation = at++;
    unsigned fields = shape->number != encoder.successors->latest;
    if (fields & (shape->number != encoder.successors->earlier)) {
        fields = RUN_NUMBERED;
        at = put_varint(at, shape->number);
    }
    trace_learn_successor(encoder.successors, shape->number);
    encoder.successors = &shape->successors;

    const uint32_t change = part.depth - encoder.depth;
    encoder.depth = part.depth;
    if (change + 1 > 2) {
        fields |= RUN_AT_DEPTH;
        at = put_varint(at, part.depth);
    } else {
        fields |= (unsigned)((change == 1) * RUN_DEEPER | (change + 1 == 0) * RUN_SHALLOWER);
    }
    if (part.first_step || (part.progress & ~(uint32_t)PROGRESS_FALLS_THROUGH) != shape->whole) {
        fields |= RUN_IS_PART;
        *at++ = (uint8_t)part.first_step;
        *at++ = (uint8_t)progress_steps(part.progress);
        at = put_varint(at, progress_sites(part.progress));
    }
    *operation =
        (uint8_t)(fields | (part.progress & PROGRESS_FALLS_THROUGH ? RUN_FALLS_THROUGH : 0));
    return at;
}

void trace_put_run(struct run_part part)
{
    if (!encoder.is_open)
        return;
    struct trace_shape *shape = part.shape;
    uint8_t *at = shape->epoch == encoder.epoch ? encoder.at : put_shape(encoder.at, shape);
    at = put_run_heading(at, part);
    struct shape_site *site = shape->sites, *const end = site + progress_sites(part.progress);
    const uint64_t *slot = trace_run.slots;
    if (part.first_step)
        for (; site < shape->sites + shape->steps[part.first_step - 1].end_site; site++)
            slot += slot_words(site->size);
    for (; site < end; site++) {
        at = put_access(at, site, slot);
        slot += slot_words(site->size);
    }
    end_operation(at);
}
