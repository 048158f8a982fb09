#include "common/base/eh_frame.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { BASE = 0x1000, FRAMES = BASE + 20, FIRST = 0x2000, FIRST_SIZE = 0x30 };

/* clang-format off */
static const uint8_t section[] = {
    /* The index: encodings, the distance to the frames, one entry. */
    1, 0x1b, 0x03, 0x3b,  16, 0, 0, 0,  1, 0, 0, 0,  0x00, 0x10, 0, 0,  40, 0, 0, 0,
    /* A common entry: "zR", factors 1 and -8, return column 16, relative addresses, a program. */
    16, 0, 0, 0,  0, 0, 0, 0,  1, 'z', 'R', 0,  1, 0x78, 16,  1, 0x1b,  0x0c, 7, 8,
    /* A description: its common entry, start, size, no augmentation, a program. */
    16, 0, 0, 0,  24, 0, 0, 0,  0xd0, 0x0f, 0, 0,  FIRST_SIZE, 0, 0, 0,  0,  0x41, 0x0e, 16,
    0, 0, 0, 0,
};
/* clang-format on */

static bool find(const uint8_t *bytes, size_t size, uint64_t pc, struct frame_description *found)
{
    const struct span span = {bytes, BASE, size};
    struct frame_index index;
    return frame_index_init(&index, &span, BASE) && eh_frame_find(&index, &span, pc, found);
}

static void finds_exactly_the_covered_addresses(void **state)
{
    (void)state;
    struct frame_description found = {0};
    assert_false(find(section, sizeof section, FIRST - 1, &found));
    assert_false(find(section, sizeof section, FIRST + FIRST_SIZE, &found));
    assert_true(find(section, sizeof section, FIRST + FIRST_SIZE - 1, &found));
    assert_true(find(section, sizeof section, FIRST, &found));
    assert_int_equal(found.start, FIRST);
    assert_int_equal(found.data_factor, -8);
    assert_int_equal(found.return_column, 16);
    assert_int_equal(cursor_left(&found.common_program), 3);
    assert_int_equal(cursor_left(&found.program), 3);
}

static void iteration_skips_common_entries_and_ends(void **state)
{
    (void)state;
    const struct span span = {section, BASE, sizeof section};
    struct frame_description next;
    uint64_t position = FRAMES;
    assert_true(eh_frame_next(&span, &position, &next));
    assert_int_equal(next.end, FIRST + FIRST_SIZE);
    assert_false(eh_frame_next(&span, &position, &next));
}

static void a_cut_section_yields_nothing(void **state)
{
    (void)state;
    for (size_t size = 1; size < sizeof section - 4; size++) {
        uint8_t *copy = memcpy(malloc(size), section, size); /* exact, for the sanitizer */
        struct frame_description found;
        assert_false(find(copy, size, FIRST, &found));
        free(copy);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(finds_exactly_the_covered_addresses),
                                       cmocka_unit_test(iteration_skips_common_entries_and_ends),
                                       cmocka_unit_test(a_cut_section_yields_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
