/* Runs and words are encoded apart, each by a loop that hardly branches: how many words a run has,
 * and how well they are guessed, is as hard to predict as the program itself. */
#include "collector/tracer/trace/encoder.h"

#include "collector/tracer/machine.h"
#include "collector/tracer/output.h"
#include "collector/tracer/trace/file.h"
#include "common/base/chars.h"

#ifdef VGA_amd64
#include <cpuid.h>
#endif

#define INLINE static inline __attribute__((always_inline))

enum {
    PIECE_SIZE = 2048,          /* a piece ends with the batch that passes this */
    RESTART_INTERVAL = 4 << 20, /* in bytes: the most that damage costs */
    /* Each run of a log may bring a new shape, and have each instruction as a part. */
    OPERATIONS_ROOM = PIECE_SIZE + LOG_RUNS * 4096 + 2 * LOG_ROOM,
    WORDS_ROOM = PIECE_SIZE + 17 * LOG_ROOM + TRACE_READ_BEYOND,
};
_Static_assert(OPERATIONS_ROOM + WORDS_ROOM < TRACE_LONGEST_PIECE, "any piece can be written");

/* What the operations so far have left behind. */
struct course {
    uint8_t *at;
    struct trace_successors *successors; /* of the last shape */
    uint32_t depth;
};

static struct {
    bool is_open, restarts, has_fast_bits;
    uint64_t limit, piece_number, since_restart, thread;
    uint32_t epoch, shape_count;
    struct course course;
    struct trace_successors of_start;
    uint8_t *next_word;
    uint64_t address; /* of the last word */
    uint64_t memory[TRACE_MEMORY_WORDS];
    uint8_t operations[OPERATIONS_ROOM], words[WORDS_ROOM];
} encoder;

static void begin_piece(bool restarts)
{
    encoder.restarts = restarts;
    encoder.course.at = encoder.operations;
    encoder.next_word = encoder.words;
    if (!restarts)
        return;
    encoder.epoch++;
    encoder.since_restart = encoder.address = encoder.shape_count = 0;
    encoder.of_start = (struct trace_successors){0};
    VG_(memset)(encoder.memory, 0, sizeof encoder.memory);
    encoder.operations[0] = TRACE_SWITCH;
    encoder.course =
        (struct course){put_varint(encoder.operations + 1, encoder.thread), &encoder.of_start, 0};
}

static bool has_fast_bits(void)
{
#ifdef VGA_amd64
    unsigned a, b, c, d;
    return __get_cpuid(0x80000001, &a, &b, &c, &d) && c & bit_LZCNT &&
           __get_cpuid_count(7, 0, &a, &b, &c, &d) && b & bit_BMI2;
#else
    return false;
#endif
}

void trace_open(void)
{
    const char *limit = tracer_option("trace-limit");
    encoder.limit = chars_number(&limit, 10);
    encoder.is_open = output_is_recording();
    encoder.has_fast_bits = has_fast_bits();
    encoder.piece_number = 0;
    encoder.thread = 1;
    trace_file_reset();
    begin_piece(true);
}

bool trace_is_open(void)
{
    return encoder.is_open;
}

static void end_piece(void)
{
    size_t operations = (size_t)(encoder.course.at - encoder.operations),
           words = (size_t)(encoder.next_word - encoder.words);
    if (!encoder.is_open || !operations)
        return;
    const bool is_full = !output_claim_trace(operations + words, encoder.limit);
    if (is_full) {
        encoder.operations[0] = TRACE_FULL;
        operations = 1;
        words = 0;
        output_note(NOTE_TRACE_FULL, 0);
    }
    uint8_t heading[TRACE_READ_BEYOND], *at = put_varint(heading, encoder.piece_number++);
    *at++ = IS_X86 ? TRACE_X86_64 : TRACE_AARCH64;
    *at++ = encoder.restarts;
    const struct piece_part parts[] = {{heading, (size_t)(put_varint(at, operations) - heading)},
                                       {encoder.operations, operations},
                                       {encoder.words, words}};
    encoder.is_open = trace_file_add(parts, COUNT_OF(parts)) && !is_full;
    if (is_full)
        trace_file_flush();
    encoder.since_restart += operations + words;
    begin_piece(encoder.since_restart >= RESTART_INTERVAL);
}

void trace_flush(void)
{
    end_piece();
    encoder.is_open = encoder.is_open && trace_file_flush();
}

void trace_end_batch(void)
{
    if (encoder.course.at - encoder.operations + (encoder.next_word - encoder.words) >= PIECE_SIZE)
        end_piece();
}

void trace_put_event(enum trace_operation operation, const uint64_t *fields, size_t count)
{
    if (!encoder.is_open)
        return;
    *encoder.course.at++ = (uint8_t)operation;
    for (size_t i = 0; i < count; i++)
        encoder.course.at = put_varint(encoder.course.at, fields[i]);
    trace_end_batch();
}

void trace_put_thread(uint64_t number)
{
    if (number == encoder.thread)
        return;
    encoder.thread = number;
    trace_put_event(TRACE_SWITCH, &number, 1);
}

static uint8_t *put_sites(uint8_t *at, struct trace_shape *shape, uint32_t first, uint32_t end)
{
    uint32_t count = 0;
    for (uint32_t site = first; site < end; site++)
        count += shape->accesses[site].size != 0;
    at = put_varint(at, count);
    for (uint32_t site = first; site < end;) {
        const struct shape_access access = shape->accesses[site];
        at = put_varint(at, (uint64_t)access.size << 1 | access.is_write);
        for (uint32_t offset = 0; offset < access.size; offset += 8)
            shape->sites[site++] = trace_site_at(offset, access.size);
    }
    return at;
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
    for (uint32_t i = 0; i < progress_steps(shape->whole); i++) {
        const struct shape_step *step = &shape->steps[i];
        *at++ = step->length;
        VG_(memcpy)(at, code, step->length);
        code += step->length;
        at = put_sites(at + step->length, shape, i ? step[-1].end_site : 0, step->end_site);
    }
    return at;
}

INLINE void put_run(struct course *course, const struct logged_run *run, unsigned fields)
{
    struct trace_shape *shape = run->shape;
    uint8_t *operation = course->at;
    if (__builtin_expect(shape->epoch != encoder.epoch, 0))
        operation = put_shape(operation, shape);
    uint8_t *at = operation + 1;
    const uint32_t number = shape->number;
    const unsigned is_other = number != course->successors->latest;
    const unsigned is_new = is_other & (number != course->successors->earlier);
    trace_learn_successor(course->successors, number);
    if (__builtin_expect(is_new, 0))
        at = put_varint(at, number);
    fields |= is_other + is_new;

    static const uint8_t changes[] = {RUN_SHALLOWER, 0, RUN_DEEPER};
    const uint32_t depth = run->depth & ~IN_SELECTED_CALL, change = depth - course->depth + 1;
    if (__builtin_expect(change < sizeof changes, 1)) {
        fields |= changes[change];
    } else {
        fields |= RUN_AT_DEPTH;
        at = put_varint(at, depth);
    }
    fields |= run->progress & RUN_FALLS_THROUGH;
    *course = (struct course){at, &shape->successors, depth};
    *operation = (uint8_t)fields;
}

const struct logged_run *trace_put_plain_runs(const struct logged_run *run,
                                              const struct logged_run *end, size_t *words)
{
    struct course course = encoder.course;
    size_t sites = 0;
    for (; run < end && (run->progress & ~(uint32_t)RUN_FALLS_THROUGH) == run->shape->plain;
         run++) {
        sites += progress_sites(run->progress);
        put_run(&course, run, 0);
    }
    encoder.course = course;
    *words += sites;
    return run;
}

void trace_put_part(struct logged_run run, uint32_t first_step)
{
    const bool is_whole =
        !first_step && (run.progress & ~(uint32_t)RUN_FALLS_THROUGH) == run.shape->whole;
    struct course *course = &encoder.course;
    put_run(course, &run, is_whole ? 0 : RUN_IS_PART);
    if (is_whole)
        return;
    *course->at++ = (uint8_t)first_step;
    *course->at++ = (uint8_t)progress_steps(run.progress);
    course->at = put_varint(course->at, progress_sites(run.progress));
}

/* Writes the smaller of two differences, and returns the half of a tag that describes it. */
INLINE unsigned put_smaller(uint8_t **at, uint64_t first, uint64_t second)
{
#define EIGHT(x) x, x, x, x, x, x, x, x
    /* By the number of leading zeros. */
    static const uint8_t lengths[] = {EIGHT(8), EIGHT(8), EIGHT(6), EIGHT(5), EIGHT(4),
                                      EIGHT(3), EIGHT(2), EIGHT(1), 0};
    static const uint8_t codes[] = {EIGHT(7), EIGHT(7), EIGHT(6), EIGHT(5), EIGHT(4),
                                    EIGHT(3), EIGHT(2), EIGHT(1), 0};
    const unsigned is_second = second < first;
    const uint64_t smaller = is_second ? second : first;
    const unsigned zeros = smaller ? (unsigned)__builtin_clzll(smaller) : 64;
    __builtin_memcpy(*at, &smaller, sizeof smaller);
    *at += lengths[zeros];
    return codes[zeros] + is_second * TAG_SECOND_GUESS;
}

INLINE void put_words(size_t first, size_t end)
{
    uint8_t *at = encoder.next_word;
    uint64_t previous = encoder.address;
    for (size_t i = first; i < end; i++) {
        const uint64_t address = trace_log.addresses[i];
        uint8_t *const tag = at++;
        if (__builtin_expect(address == NO_ACCESS, 0)) {
            *tag = TAG_NO_ACCESS;
            continue;
        }
        struct trace_site *site = trace_log.sites[i];
        const uint64_t word = trace_log.words[i] & site->mask;
        const struct trace_guesses places = trace_guess_address(site, previous);
        trace_learn_address(site, previous, address);
        const struct trace_guesses words = trace_guess_word(site, encoder.memory);
        trace_learn_word(site, encoder.memory, words, word);
        previous = address;
        const unsigned low =
            put_smaller(&at, zigzag(address - places.first), zigzag(address - places.second));
        const unsigned high = put_smaller(&at, word ^ words.first, word ^ words.second);
        *tag = (uint8_t)(low | high << TAG_DATA_SHIFT);
        if (__builtin_expect(*tag == TAG_NO_ACCESS, 0)) { /* taken, so spell the 0 out */
            *tag |= 1 << TAG_DATA_SHIFT;
            *at++ = 0;
        }
    }
    encoder.next_word = at;
    encoder.address = previous;
}

#ifdef VGA_amd64
__attribute__((target("lzcnt,bmi2")))
#endif
static void
put_words_with_fast_bits(size_t first, size_t end)
{
    put_words(first, end);
}

void trace_put_words(size_t first, size_t end)
{
    if (encoder.has_fast_bits)
        put_words_with_fast_bits(first, end);
    else
        put_words(first, end);
}
