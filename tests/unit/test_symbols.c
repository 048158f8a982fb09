/* The order of ranges, and the memo of frames. */
#include "analyzer/symbols/dwarf_lines.h"
#include "analyzer/symbols/frame_memo.h"
#include "analyzer/symbols/ranges.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void ranges_come_out_in_order_however_they_are_spread(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned bits = 1; bits <= 64; bits++) {
        g_autoptr(GArray) ranges = ranges_new();
        uint64_t sum = 0;
        for (unsigned i = bits * bits % 97 + 2; i--;) {
            const uint64_t start =
                ((uint64_t)g_rand_int(random) << 32 | g_rand_int(random)) >> (64 - bits);
            ranges_add(ranges, start, start + 1, i);
            sum += start ^ i;
        }
        ranges_sort(ranges);
        for (guint i = 0; i < ranges->len; i++) {
            const struct range *range = range_at(ranges, i);
            assert_true(!i || range[-1].start < range->start ||
                        (range[-1].start == range->start && range[-1].value > range->value));
            sum -= range->start ^ range->value;
        }
        assert_int_equal(sum, 0);
    }
}

static void a_memo_comes_back_whole_or_not_at_all(void **state)
{
    (void)state;
    g_autoptr(GHashTable) files = source_files_new();
    const struct source_file *file = source_files_intern(files, "/src/a.c", "00ff");
    const struct source_frame frames[] = {{{"outer", false, {file, 3}, 0}, {file, 5}},
                                          {{NULL, true, {NULL, 0}, 0}, {file, 900}}};
    g_autoptr(GArray) chain =
        g_array_append_vals(g_array_new(false, false, sizeof *frames), frames, 2);
    struct frame_memo memo;
    frame_memo_init(&memo, NULL, files);
    frame_memo_add(&memo, 0x1149, chain, "GNU C17 -O0");
    g_autoptr(GBytes) saved = frame_memo_save(&memo, "trouble");
    frame_memo_clear(&memo);

    frame_memo_init(&memo, g_bytes_ref(saved), files);
    const GArray *found = frame_memo_find(&memo, 0x1149);
    const struct source_frame *restored = (const struct source_frame *)found->data;
    assert_int_equal(found->len, 2);
    assert_string_equal(memo.problem, "trouble");
    assert_string_equal(frame_memo_producer(&memo, 0x1149), "GNU C17 -O0");
    assert_string_equal(restored[0].function.name, "outer");
    assert_true(restored[0].function.declared.file == file && restored[0].place.line == 5);
    assert_true(!restored[1].function.name && restored[1].function.is_mangled &&
                restored[1].place.line == 900);
    frame_memo_clear(&memo);

    const size_t size = g_bytes_get_size(saved);
    for (size_t i = 0; i < 2 * size; i++) {
        uint8_t *damaged = g_memdup2(g_bytes_get_data(saved, NULL), size);
        if (i < size)
            damaged[i] ^= 1;
        frame_memo_init(&memo, g_bytes_new_take(damaged, i < size ? size : i - size), files);
        assert_null(frame_memo_find(&memo, 0x1149));
        frame_memo_clear(&memo);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_come_out_in_order_however_they_are_spread),
        cmocka_unit_test(a_memo_comes_back_whole_or_not_at_all)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
