/* Any bytes as the memory of a Python of any version, and as a stack in it. Addresses wrap around
 * the input, so that nearly every pointer leads somewhere. */
#include "common/python/description.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { DEPTH = 8, MOST_BYTES_READ = 1 << 21, HANDLE = 0, EVALUATOR = 64, FILE_SIZE = 192 };

static struct span input;
static uint64_t budget;

static bool read_input(struct reader *reader, uint64_t address, void *out, size_t size)
{
    (void)reader;
    budget = excess(budget, size + THREAD_READ_SIZE);
    for (size_t i = 0; budget && i < size; i++)
        ((uint8_t *)out)[i] = input.bytes[(address + i) % input.size];
    return budget;
}

static uint32_t new_number(struct fact_keeper *keeper)
{
    return keeper->stream;
}

static void record(struct fact_keeper *keeper, const uint8_t *fact, size_t size)
{
    (void)keeper;
    if (size > MAX_RECORD_TEXT_SIZE || *fact > PYTHON_FACT_FUNCTION)
        abort();
}

static size_t find_file(struct fact_keeper *keeper, char path[LONGEST_FACT_TEXT + 1], size_t length,
                        struct stat *status)
{
    (void)keeper, (void)status;
    path[length] = 0;
    return length;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct known_places places;
    static struct python_chain chain;
    static struct description said;
    static uint8_t copy[LARGEST_VIEW];
    static uint64_t words[MAX_WORDS];
    static uint32_t stream;
    struct cursor choices = cursor_over(data, size);
    const uint64_t version = cursor_fixed(&choices, 1), shape = cursor_fixed(&choices, 1);
    uint64_t frames[DEPTH], stack_pointers[DEPTH];
    for (uint32_t i = 0; i < DEPTH; i++) {
        frames[i] = cursor_fixed(&choices, 1);
        stack_pointers[i] = (i ? stack_pointers[i - 1] : 0) + (cursor_fixed(&choices, 1) << 8);
    }
    struct interpreter python = {.evaluator = {NULL, EVALUATOR, EVALUATOR},
                                 .file = {.size = FILE_SIZE}};
    if (choices.failed || !layout_of(version & 15, version & 16, &python.layout))
        return 0;
    input = (struct span){choices.at, 0, cursor_left(&choices)};
    budget = input.size ? MOST_BYTES_READ : 0;

    const struct stack stack = {frames,
                                stack_pointers,
                                DEPTH,
                                1 + shape % DEPTH,
                                (enum walk_status)(shape >> 3 & 3),
                                .has_guessed = shape & 32};
    const struct registers registers = {0};
    struct reader reader = {CARE_COPY, read_input, .copy = copy};
    struct fact_keeper keeper = {&places, ++stream, 0, new_number, record, find_file};
    struct subject subject = {
        {&python, &reader, &stack, .registers = shape & 64 ? NULL : &registers},
        HANDLE,
        &(struct known_state){0},
        .care = CARE_COPY,
        .keeper = &keeper};
    describe_subject(&subject, &chain, &said);
    description_export(&said, 0, words);
    if (said.count > MAX_WORDS || (said.count && !python_word_is_anchor(words[said.count - 1])))
        abort();
    return 0;
}
