/* The arithmetic of -s and -i, on waits whose lengths are known. The runtime's parts are not in any
 * archive, so they are compiled in, with a clock that only seeds them. */
#include "collector/modules/waits/contention.c" // NOLINT(bugprone-suspicious-include)
#include "collector/modules/waits/weights.c"    // NOLINT(bugprone-suspicious-include)

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { THRESHOLD = 100000 };

uint64_t runtime_now(void)
{
    return 1;
}

static void assert_within(uint64_t value, uint64_t truth, uint64_t margin)
{
    assert_in_range(value, truth - margin, truth + margin);
}

/* A round is a fifth of the threshold, so fixed points would always fall in the same wait. Each
 * wait is chosen at least 2,500 times, for a deviation of 2% at most. */
static void test_a_million_short_waits_keep_their_sums(void **state)
{
    (void)state;
    enum { ROUNDS = 250000, STACKS = 4 };
    static const uint64_t lengths[STACKS] = {1000, 3000, 7000, 9000};
    struct weights sums[STACKS] = {0};
    uint64_t total = 0, samples = 0;
    for (size_t i = 0; i < (size_t)ROUNDS * STACKS; i++) {
        const struct weights weights = weights_choose(SERIES_LOCKS, lengths[i % STACKS], THRESHOLD);
        sums[i % STACKS].time += weights.time;
        sums[i % STACKS].count += weights.count;
        total += weights.time;
        samples += weights.time != 0;
    }
    for (size_t i = 0; i < STACKS; i++) {
        assert_within(sums[i].time, lengths[i] * ROUNDS, lengths[i] * ROUNDS / 8);
        assert_within(sums[i].count, ROUNDS, ROUNDS / 8);
    }
    assert_within(total, (uint64_t)ROUNDS * THRESHOLD / 5, THRESHOLD);
    assert_true(samples < ROUNDS / 5 + 100);
}

static void test_long_waits_and_the_first_short_ones_are_exact(void **state)
{
    (void)state;
    assert_int_equal(weights_choose(SERIES_IO, 5, THRESHOLD).time, 5);
    for (uint64_t time = THRESHOLD; time < THRESHOLD + 1000; time++) {
        const struct weights weights = weights_choose(SERIES_IO, time, THRESHOLD);
        assert_true(weights.time == time && weights.count == 1);
    }
}

static void test_a_release_is_blamed_for_each_waiter_once(void **state)
{
    (void)state;
    static const int mutex;
    const uint64_t start = (UINT64_C(1) << 48) - 150; /* the account wraps round meanwhile */
    struct contention *slot = contention_join(&mutex, start);
    assert_ptr_equal(contention_join(&mutex, start + 100), slot);
    assert_int_equal(contention_settle(slot, start + 300), 300 + 200);
    contention_leave(slot, start + 310);
    assert_int_equal(contention_settle(slot, start + 400), 10 + 100);
    assert_int_equal(contention_settle(slot, start + 390), 0);
    assert_ptr_equal(contention_of(&mutex), slot);
    contention_leave(slot, start + 410);
    assert_null(contention_of(&mutex));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_million_short_waits_keep_their_sums),
        cmocka_unit_test(test_long_waits_and_the_first_short_ones_are_exact),
        cmocka_unit_test(test_a_release_is_blamed_for_each_waiter_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
