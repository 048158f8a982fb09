/* The shadow memory of --comm, against a plain array. */
#include "collector/tracer/communication/shadow.c" // NOLINT(bugprone-suspicious-include): it is in no archive

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { WINDOW = 5 * PAGE_BYTES };

static GPtrArray *blocks;

void *shadow_allocate(size_t size)
{
    g_ptr_array_add(blocks, g_malloc(size));
    return blocks->pdata[blocks->len - 1];
}

static void assert_stamps(uint64_t base, const uint32_t *model, uint64_t size)
{
    for (uint64_t at = 0; at < size;) {
        uint32_t stamp;
        const uint64_t run = shadow_run(base + at, size - at, &stamp);
        assert_in_range(run, 1, size - at);
        for (const uint64_t end = at + run; at < end; at++)
            assert_int_equal(stamp, model[at]);
    }
}

/* Mostly short, but up to the whole window; and often at the ends of lines and pages. */
static uint32_t random_extent(GRand *random, uint32_t most)
{
    static const uint32_t scales[] = {9, 200, WINDOW + 1}, units[] = {1, 1, 64, PAGE_BYTES};
    const uint32_t unit = units[g_rand_int(random) % 4],
                   extent = g_rand_int(random) % scales[g_rand_int(random) % 3] / unit * unit;
    return MIN(extent, most);
}

static void test_agrees_with_an_array(void **state)
{
    (void)state;
    static uint32_t model[WINDOW];
    static bool is_touched[WINDOW];
    const uint64_t base = (UINT64_C(1) << 39) - 2 * PAGE_BYTES; /* across three levels of tables */
    const uint64_t touched_before = shadow_touched();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (uint32_t step = 0; step < 1500; step++) {
        const uint32_t start =
                           step % 2 ? g_rand_int(random) % WINDOW : random_extent(random, WINDOW),
                       size = random_extent(random, WINDOW - start);
        if (step % 5 == 0) {
            const uint32_t to = random_extent(random, start);
            shadow_copy(base + to, base + start, size);
            memmove(model + to, model + start, size * sizeof *model);
        } else if (step % 50 == 49) {
            shadow_touch(base + start, size);
            memset(is_touched + start, true, size);
        } else {
            const uint32_t stamp = UINT32_MAX - g_rand_int(random) % 4;
            shadow_fill(base + start, size, stamp);
            for (uint32_t i = 0; i < size; i++)
                model[start + i] = stamp;
        }
        if (step % 3 == 0)
            memset(shadow_cache, 0, sizeof shadow_cache);
        assert_stamps(base, model, WINDOW);
    }
    uint64_t touched = 0;
    for (uint32_t i = 0; i < WINDOW; i++)
        touched += is_touched[i];
    assert_in_range(touched, 1, WINDOW - 1);
    assert_int_equal(shadow_touched() - touched_before, touched);
}

static void test_a_huge_range_costs_only_its_ends(void **state)
{
    (void)state;
    const uint64_t start = (UINT64_C(1) << 44) + 5, size = UINT64_C(1) << 43,
                   before = shadow_size();
    shadow_fill(start, size, 7);
    assert_stamps(start - 1, (uint32_t[]){0, 7}, 2);
    assert_stamps(start + size - 1, (uint32_t[]){7, 0}, 2);
    assert_in_range(shadow_size() - before, 1, 64 * 1024);
}

static void test_the_worst_case_is_under_four_and_a_half_bytes(void **state)
{
    (void)state;
    const uint64_t start = UINT64_C(1) << 32, size = 1 << 20, before = shadow_size();
    for (uint64_t round = 0; round < 2; round++) { /* the second reuses what the first gave up */
        for (uint64_t at = round * size; at < (round + 1) * size; at += SHADOW_LINE_SIZE)
            shadow_fill(start + at, 1, 1);
        shadow_fill(start, 2 * size, 0);
        assert_in_range(shadow_size() - before, 4 * size, 4 * size + (round + 1) * size * 3 / 10);
    }
}

int main(void)
{
    blocks = g_ptr_array_new_with_free_func(g_free);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_agrees_with_an_array),
        cmocka_unit_test(test_a_huge_range_costs_only_its_ends),
        cmocka_unit_test(test_the_worst_case_is_under_four_and_a_half_bytes),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    g_ptr_array_unref(blocks);
    return failures;
}
