/* The weights of samples whose event takes turns on the counters. */
#include "common/format/sample.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* An event has every third turn, from the third on, and one event happens in each unit of time. */
static void scaled_samples_never_run_ahead_of_the_truth(void **state)
{
    (void)state;
    enum { TURN = 4000, PERIOD = 100 };
    struct scaled_sums sums = {0};
    for (uint64_t now = PERIOD; now <= 30 * TURN; now += PERIOD) {
        struct sample sample = {.weight = PERIOD};
        if ((now - 1) / TURN % 3 != 2)
            continue;
        sample_scale_within(&sample, now, sums.counted + PERIOD, sums);
        sums.counted += PERIOD;
        sums.scaled += sample_scaled_weight(&sample);
        assert_true(sums.scaled <= now + PERIOD);
    }
    assert_in_range(sums.scaled, 29 * TURN, 30 * TURN + PERIOD);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scaled_samples_never_run_ahead_of_the_truth)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
