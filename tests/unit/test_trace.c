/* The trace's decoder, on pieces that are spelt out byte by byte from stacktally-experiment(5). */
#include "analyzer/features/trace/decoder.h"
#include "common/code/branch_flags.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define PIECE(...) \
    cursor_over((const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

/* At 0x1000: ldr w0, [x1]; cbnz w0, 0x1000. */
#define ARM_LOOP 64, 0, 0x80, 0x20, 2, 4, 0x20, 0, 0x40, 0xb9, 1, 8, 4, 0xe0, 0xff, 0xff, 0x35, 0

static void describe(const struct trace_entry *entry, void *text)
{
    if (entry->kind == ENTRY_INSTRUCTION) {
        const uint32_t branch = trace_instruction_branch(entry->instruction, entry->falls_through);
        g_string_append_printf(text, "%s%s|", trace_instruction_spelling(entry->instruction),
                               branch & BRANCH_EVENT_NOT_TAKEN ? " (not taken)" : "");
    } else if (entry->data) {
        g_autofree char *data = hex_of(entry->data, entry->size);
        g_string_append_printf(text, "%" PRIx64 " %s|", entry->address, data);
    } else {
        g_string_append(text, entry->kind == ENTRY_GAP ? "gap|" : "event|");
    }
}

static void expect(const char *expected, const struct cursor pieces[], size_t count)
{
    g_autoptr(GArray) mappings = g_array_new(false, false, sizeof(struct mapping));
    g_autoptr(GString) text = g_string_new(NULL);
    struct image image = {0};
    address_space_init(&image.space, mappings);
    struct trace_code *code = trace_code_new(&image);
    struct trace_decoder *decoder = trace_decoder_new(code, describe, text);
    for (size_t i = 0; i < count; i++)
        trace_decoder_read(decoder, pieces[i]);
    assert_string_equal(text->str, expected);
    trace_decoder_free(decoder);
    trace_code_free(code);
    address_space_clear(&image.space);
}

#define LOAD "ldr w0, [x1]|"
#define BRANCH "cbnz w0, #0x1000"

static void aarch64_is_decoded_with_each_guess(void **state)
{
    (void)state;
    const struct cursor pieces[] = {
        PIECE(0, 1, 1, 20, ARM_LOOP, 2, 1, 0x11, 0x80, 5), /* differences from nothing */
        PIECE(1, 1, 0, 2, 2, 1, 0x91, 0x77, 3), /* stride 0x40 less 0x3c; the last word xor 3 */
        PIECE(2, 1, 0, 1, 0, 0x80),             /* stride 4; the last word */
        PIECE(3, 1, 0, 1, 0, 0x09, 23),         /* gap 4 less 12; what memory held */
        PIECE(4, 1, 0, 1, 4, 0x0f),             /* no access, and falls through */
        PIECE(5, 1, 0, 4, 8, 0, 1, 0)};         /* only the first instruction */
    expect(LOAD "40 05000000|" BRANCH "|" LOAD "44 06000000|" BRANCH "|" LOAD "48 06000000|" BRANCH
                "|" LOAD "40 05000000|" BRANCH "|" LOAD BRANCH " (not taken)|" LOAD,
           pieces, COUNT_OF(pieces));
}

static void a_missing_or_malformed_piece_costs_all_up_to_the_next_restart(void **state)
{
    (void)state;
    const struct cursor pieces[] = {PIECE(0, 1, 1, 2, 66, 1), PIECE(2, 1, 0, 2, 66, 2),
                                    PIECE(3, 1, 0, 2, 66, 3),
                                    PIECE(4, 1, 1, 24, ARM_LOOP, 2, 1, 2, 9, 66, 4, 0x0f),
                                    PIECE(5, 1, 1, 20, ARM_LOOP, 2, 1, 0x33, 1)};
    expect("event|gap|" LOAD BRANCH "|gap|" LOAD "gap|", pieces, COUNT_OF(pieces));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(aarch64_is_decoded_with_each_guess),
        cmocka_unit_test(a_missing_or_malformed_piece_costs_all_up_to_the_next_restart)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
