/* The merging of rings' records, against a plain stable sort. */
#include "common/perf/ordering.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>

#include <cmocka.h>

enum { RINGS = 5, ROUNDS = 40, TRIALS = 50 };

static void keep(const struct timed_record *record, void *released)
{
    g_array_append_vals(released, record, 1);
}

static int by_time(const void *a, const void *b)
{
    const uint64_t x = ((const struct timed_record *)a)->time,
                   y = ((const struct timed_record *)b)->time;
    return (x > y) - (x < y);
}

/* In each round, every ring gives what it gained up to a moment of its own, with many ties. */
static void try_rounds(GRand *random)
{
    g_autoptr(GArray) added = g_array_new(false, false, sizeof(struct timed_record));
    g_autoptr(GArray) released = g_array_new(false, false, sizeof(struct timed_record));
    struct ordering ordering = {0};
    uint64_t clocks[RINGS] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t earliest = UINT64_MAX;
        for (int ring = 0; ring < RINGS; ring++) {
            for (int count = g_rand_int_range(random, 0, 80); count; count--) {
                clocks[ring] += (uint64_t)g_rand_int_range(random, 0, 3);
                const struct timed_record record = {clocks[ring], GUINT_TO_POINTER(added->len),
                                                    NULL};
                g_array_append_val(added, record);
                ordering_add(&ordering, record);
            }
            earliest = MIN(earliest, clocks[ring]);
        }
        ordering_release(&ordering, earliest, keep, released);
        assert_true(!ordering.count || ordering.records[0].time > earliest);
    }
    ordering_release(&ordering, UINT64_MAX, keep, released);
    ordering_clear(&ordering);
    g_array_sort(added, by_time);
    assert_int_equal(released->len, added->len);
    assert_memory_equal(released->data, added->data, added->len * sizeof(struct timed_record));
}

static void rounds_come_out_as_a_stable_sort(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int trial = 0; trial < TRIALS; trial++)
        try_rounds(random);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(rounds_come_out_as_a_stable_sort)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
