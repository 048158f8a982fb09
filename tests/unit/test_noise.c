/* The test of -compare, on simulated pairs of runs whose true change is known. */
#include "analyzer/metrics/noise.h"
#include "analyzer/metrics/quantile.h"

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

static double normal(GRand *random)
{
    return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
}

/* Poisson, by its normal approximation. */
static uint64_t draw(GRand *random, double mean)
{
    return (uint64_t)llround(fmax(mean + normal(random) * sqrt(mean), 0));
}

static struct noise noise_between(uint32_t runs, bool allows_drift)
{
    return (struct noise){&time_metric, SIDE_WIDTH, {runs, runs}, .allows_drift = allows_drift};
}

static bool is_marked(const struct noise *noise, const uint64_t *values, size_t tests)
{
    const struct thresholds thresholds = noise_thresholds(noise, tests);
    return noise_judge(noise, values, -1, &thresholds).is_beyond_noise;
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
        struct noise noise = noise_between(1, scenario.drift > 0);
        noise_estimate(&noise, samples, *values, WIDTH, scenario.functions);
        bool is_any = false;
        for (size_t i = 1; i < scenario.functions; i++)
            is_any |= is_marked(&noise, values[i], scenario.functions);
        verdicts.first += is_marked(&noise, values[0], scenario.functions);
        verdicts.any_other += is_any;
    }
    return verdicts;
}

static void quantiles_are_those_of_the_published_tables(void **state)
{
    (void)state;
    static const double tables[][3] = {{0.01, 0, 2.326},  {0.001, 0, 3.090}, {0.025, 1, 12.706},
                                       {0.025, 2, 4.303}, {0.005, 5, 4.032}, {0.025, 8, 2.306}};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        assert_true(fabs(exceeded_with_chance(tables[i][0], (uint32_t)tables[i][1]) -
                         tables[i][2]) < 0.002);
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

static void a_change_of_everything_is_drift_only_if_asked_and_never_a_doubling(void **state)
{
    (void)state;
    for (uint64_t percent = 144; percent <= 200; percent += 56) {
        for (int allows_drift = 0; allows_drift < 2; allows_drift++) {
            uint64_t values[MOST_FUNCTIONS][WIDTH], samples[WIDTH] = {0};
            for (size_t i = 0; i < MOST_FUNCTIONS; i++)
                for (size_t column = 0; column < WIDTH; column++)
                    samples[column] += values[i][column] =
                        20 * (column < SIDE_WIDTH ? 100 : percent);
            struct noise noise = noise_between(1, allows_drift);
            noise_estimate(&noise, samples, *values, WIDTH, MOST_FUNCTIONS);
            assert_int_equal(is_marked(&noise, values[0], MOST_FUNCTIONS),
                             !allows_drift || percent == 200);
        }
    }
}

static void an_amount_without_samples_is_tested_too(void **state)
{
    (void)state;
    const uint64_t values[][WIDTH] = {{10, 10000, 10, 10000}, {0, 300000, 0, 900000}};
    struct noise noise = noise_between(1, false);
    noise_estimate(&noise, (uint64_t[]){0, 10, 0, 10}, *values, WIDTH, 2);
    assert_true(is_marked(&noise, values[1], 2));
}

/* How often five runs a side, which vary by 3%, have their total marked as risen. */
static unsigned rises_among_repeats(double slowdown)
{
    enum { RUNS = 5, SAMPLES = 1000 };
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    unsigned rises = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        uint64_t values[WIDTH] = {0};
        double squares = 0;
        for (size_t side = 0; side < WIDTH; side += SIDE_WIDTH) {
            for (int run = 0; run < RUNS; run++) {
                const uint64_t count =
                    (uint64_t)(SAMPLES * (side ? slowdown : 1) * (1 + 0.03 * normal(random)));
                values[side] += count;
                values[side + 1] += PERIOD * count;
                squares += pow((double)(PERIOD * count), 2);
            }
            squares -= pow((double)values[side + 1], 2) / RUNS;
        }
        struct noise noise = noise_between(RUNS, false);
        noise_estimate(&noise, (uint64_t[]){0, values[0], 0, values[SIDE_WIDTH]}, values, WIDTH, 1);
        const struct thresholds thresholds = noise_thresholds(&noise, 1);
        rises += values[SIDE_WIDTH] > values[0] &&
                 noise_judge(&noise, values, squares / (2 * RUNS - 2), &thresholds).is_beyond_noise;
    }
    return rises;
}

static void repeated_runs_tell_a_tenth_more_from_the_machines_noise(void **state)
{
    (void)state;
    assert_in_range(rises_among_repeats(1), 1, TRIALS / 20);
    assert_in_range(rises_among_repeats(1.1), TRIALS * 18 / 20, TRIALS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantiles_are_those_of_the_published_tables),
        cmocka_unit_test(equal_runs_are_seldom_flagged_even_on_a_drifting_machine),
        cmocka_unit_test(a_tenth_more_in_one_function_is_flagged_there_alone),
        cmocka_unit_test(samples_of_another_metric_add_no_certainty),
        cmocka_unit_test(a_change_of_everything_is_drift_only_if_asked_and_never_a_doubling),
        cmocka_unit_test(an_amount_without_samples_is_tested_too),
        cmocka_unit_test(repeated_runs_tell_a_tenth_more_from_the_machines_noise)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
