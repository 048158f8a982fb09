/* The periods that are chosen from outside, and the stolen time that is taken out of totals. */
#include "collector/outside/periods.h"
#include "collector/outside/stolen_time.h"
#include "common/store/manifest.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { MS = 1000000, SAMPLES = 2000, SEEDS = 50 };

static void no_round_beat_keeps_step_with_a_period_of_time(void **state)
{
    (void)state;
    static const uint64_t beats[] = {MS / 10,     MS / 8,  MS / 5,      MS / 4, MS / 2,
                                     MS,          2 * MS,  5 * MS / 2,  4 * MS, 5 * MS,
                                     25 * MS / 3, 10 * MS, 50 * MS / 3, 20 * MS};
    const double standard_error = sqrt(0.3 * 0.7 / SAMPLES);
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        const uint64_t period = period_of_time(MS, seed);
        assert_in_range(period, MS * 9 / 10, MS * 11 / 10);
        for (size_t which = 0; which < G_N_ELEMENTS(beats); which++) {
            const uint64_t beat = beats[which];
            double hits = 0;
            for (uint64_t i = 0; i < SAMPLES; i++)
                hits += i * period % beat < beat * 3 / 10;
            assert_true(fabs(hits / SAMPLES - 0.3) < 4 * standard_error);
        }
    }
}

static void a_period_of_events_shares_no_factor_with_a_short_loop(void **state)
{
    (void)state;
    assert_int_equal(period_of_events(1, 0), 1);
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        const uint64_t period = period_of_events(1000, seed);
        assert_in_range(period, 800, 1201);
        for (uint64_t loop = 2; loop < 800; loop++)
            assert_int_not_equal(period % loop, 0);
    }
}

static void stolen_time_is_no_part_of_a_total(void **state)
{
    (void)state;
    const struct machine_time fifth_stolen = {800 * MS, 200 * MS}, none = {1000 * MS, 0};
    assert_int_equal(without_stolen_time(500 * MS, 410 * MS, fifth_stolen), 410 * MS);
    assert_int_equal(without_stolen_time(500 * MS, 0, fifth_stolen), 400 * MS);
    /* The kernel's total lacks a child that nobody waited for. */
    assert_int_equal(without_stolen_time(500 * MS, 100 * MS, none), 500 * MS);
    assert_int_equal(without_stolen_time(28 * MS, 20 * MS, none), 28 * MS);
    const struct machine_time large = {UINT64_C(98000) * MS, UINT64_C(2000) * MS};
    assert_int_equal(without_stolen_time(1000 * MS, 10 * MS, large), 980 * MS);

    const struct run_summary summary = {.user_time = 400 * MS, .inflated_time = 500 * MS};
    assert_int_equal(run_summary_without_stolen(&summary, MS), MS * 4 / 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_round_beat_keeps_step_with_a_period_of_time),
        cmocka_unit_test(a_period_of_events_shares_no_factor_with_a_short_loop),
        cmocka_unit_test(stolen_time_is_no_part_of_a_total)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
