/* The test of -compare, on simulated pairs of runs whose true change is known. */
#include "analyzer/metrics/noise.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { SIDE_WIDTH = 2, WIDTH = 2 * SIDE_WIDTH, PERIOD = 1000, TRIALS = 400, MOST_FUNCTIONS = 40 };

static const struct metric time_metric = {.kind = METRIC_TIME, .columns = 1U << 1};

struct scenario {
    size_t functions;
    double samples;  /* of the first function; the nth has 1/n of that */
    double slowdown; /* of the first */
    double drift;    /* the most by which the second run's machine is faster or slower */
    uint64_t others; /* samples of another metric, in each function */
};

/* Poisson, by its normal approximation. */
static uint64_t draw(GRand *random, double mean)
{
    const double normal =
        sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
    return (uint64_t)llround(fmax(mean + normal * sqrt(mean), 0));
}

struct verdicts {
    unsigned first, any_other;
};

static struct verdicts simulate(struct scenario scenario)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct verdicts verdicts = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        uint64_t values[MOST_FUNCTIONS][WIDTH], samples[WIDTH] = {0};
        const double drift = 1 + scenario.drift * g_rand_double_range(random, -1, 1);
        for (size_t i = 0; i < scenario.functions; i++) {
            const double mean = scenario.samples / (double)(i + 1);
            values[i][0] = draw(random, mean);
            values[i][SIDE_WIDTH] = draw(random, mean * drift * (i ? 1 : scenario.slowdown));
            for (size_t side = 0; side < WIDTH; side += SIDE_WIDTH) {
                values[i][side + 1] = PERIOD * values[i][side];
                samples[side + 1] += values[i][side];
                values[i][side] += scenario.others;
            }
        }
        const struct noise noise =
            noise_estimate(&time_metric, SIDE_WIDTH, samples, *values, WIDTH, scenario.functions);
        const struct threshold threshold = noise_threshold(scenario.functions);
        bool is_any = false;
        for (size_t i = 1; i < scenario.functions; i++)
            is_any |= noise_is_exceeded(&noise, values[i], threshold);
        verdicts.first += noise_is_exceeded(&noise, values[0], threshold);
        verdicts.any_other += is_any;
    }
    return verdicts;
}

static void thresholds_are_the_normal_distributions(void **state)
{
    (void)state;
    assert_true(fabs(noise_threshold(2).plain - 2.326) < 0.002);
    assert_true(fabs(noise_threshold(40).net - 3.090) < 0.002);
}

static void equal_runs_are_seldom_flagged_even_on_a_drifting_machine(void **state)
{
    (void)state;
    for (size_t functions = 2; functions <= MOST_FUNCTIONS; functions *= 4) {
        for (int drifts = 0; drifts < 2; drifts++) {
            const struct verdicts verdicts =
                simulate((struct scenario){functions, 5000, 1, 0.3 * drifts, 0});
            assert_in_range(verdicts.first + verdicts.any_other, 0, TRIALS / 20);
        }
    }
}

static void a_tenth_more_in_one_function_is_flagged_there_alone(void **state)
{
    (void)state;
    for (size_t functions = 1; functions <= MOST_FUNCTIONS; functions *= 3) {
        const struct verdicts verdicts = simulate((struct scenario){functions, 12000, 1.1, 0, 0});
        assert_in_range(verdicts.first, TRIALS * 9 / 10, TRIALS);
        assert_in_range(verdicts.any_other, 0, TRIALS / 20);
    }
}

static void samples_of_another_metric_add_no_certainty(void **state)
{
    (void)state;
    const struct verdicts verdicts = simulate((struct scenario){4, 500, 1, 0, 1000000});
    assert_in_range(verdicts.first + verdicts.any_other, 0, TRIALS / 20);
}

static void a_doubling_of_everything_is_no_drift(void **state)
{
    (void)state;
    const uint64_t values[][WIDTH] = {{900, 900, 1800, 1800}, {800, 800, 1600, 1600}};
    const struct noise noise =
        noise_estimate(&time_metric, SIDE_WIDTH, (uint64_t[]){0, 1700, 0, 3400}, *values, WIDTH, 2);
    assert_true(noise_is_exceeded(&noise, values[0], noise_threshold(2)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(thresholds_are_the_normal_distributions),
        cmocka_unit_test(equal_runs_are_seldom_flagged_even_on_a_drifting_machine),
        cmocka_unit_test(a_tenth_more_in_one_function_is_flagged_there_alone),
        cmocka_unit_test(samples_of_another_metric_add_no_certainty),
        cmocka_unit_test(a_doubling_of_everything_is_no_drift)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
