/* The lengths that a logbook makes of looks, against a simulated thread whose waits are known. */
#include "collector/wall/logbook.h"
#include "common/base/jitter.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { US = 1000, MS = 1000000, START = 1000 * MS, KINDS = 3 };

/* In each cycle it works, and then waits once at each stack. */
struct simulation {
    uint64_t work, waits[KINDS];
    uint64_t stolen; /* the part of the work that its clocks do not count */
    uint64_t blind; /* a look misses so much of each wait's end, and sees as much before that end */
    uint64_t cycles;
    double found[KINDS];
};

static void add_wait(const struct wait *wait, uint64_t length, void *context)
{
    ((struct simulation *)context)->found[wait->detail] += (double)length;
}

static void simulate(struct simulation *thread, uint64_t seed)
{
    const uint64_t cycle = thread->work + thread->waits[0] + thread->waits[1] + thread->waits[2];
    GBytes *stacks[KINDS] = {g_bytes_new("a", 1), g_bytes_new("b", 1), g_bytes_new("c", 1)};
    struct logbook logbook;
    logbook_init(&logbook, START, (struct balance){.time = START});
    uint64_t last_sleep = UINT64_MAX;
    for (uint64_t slot = 0; slot + MS <= thread->cycles * cycle; slot += MS) {
        const uint64_t time = slot + jitter_next(&seed) % MS, round = time / cycle;
        uint64_t end = thread->work, kind = 0;
        while (time % cycle >= end && kind < KINDS)
            end += thread->waits[kind++];
        const uint64_t left = end - time % cycle, sleep = round * KINDS + kind;
        if (!kind || left < thread->blind) {
            logbook_see_awake(&logbook, START + time);
            continue;
        }
        if (sleep == last_sleep)
            logbook_see_same_sleep(&logbook, START + time, 0);
        else
            logbook_see_new_sleep(
                &logbook, START + time,
                (struct wait){stacks[kind - 1], kind - 1, .was_ending = left < 2 * thread->blind},
                0);
        last_sleep = sleep;
        if (logbook_is_due(&logbook))
            logbook_settle(&logbook,
                           (struct balance){START + time,
                                            (round + 1) * (thread->work - thread->stolen), 0,
                                            sleep},
                           add_wait, thread);
    }
    const uint64_t end = START + thread->cycles * cycle;
    logbook_see_awake(&logbook, end);
    logbook_settle(&logbook,
                   (struct balance){end, thread->cycles * (thread->work - thread->stolen), 0,
                                    thread->cycles * KINDS},
                   add_wait, thread);
    logbook_clear(&logbook);
    for (int kind = 0; kind < KINDS; kind++)
        g_bytes_unref(stacks[kind]);
}

static double error_of(const struct simulation *thread, int kind)
{
    return fabs(thread->found[kind] - (double)(thread->cycles * thread->waits[kind]));
}

/* Each end lies in a gap of under two slots, half of which it gets. */
static void a_long_wait_is_right_to_the_gaps_at_its_ends(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 50; seed++) {
        struct simulation thread = {7 * MS + 300 * US, {20 * MS, 100 * MS, 33 * MS}, .cycles = 1};
        simulate(&thread, seed);
        for (int kind = 0; kind < KINDS; kind++)
            assert_true(error_of(&thread, kind) < 3 * MS);
    }
}

static void stolen_time_is_given_to_no_wait(void **state)
{
    (void)state;
    struct simulation thread = {5000UL * MS, {20 * MS, 30 * MS, 40 * MS}, 200 * MS, .cycles = 1};
    simulate(&thread, 1);
    for (int kind = 0; kind < KINDS; kind++)
        assert_true(error_of(&thread, kind) < 3 * MS);
}

/* 200,000 looks find the shortest wait 8,000 times or more, so its standard error is near 1%. Half
 * of it is missed at the blind watcher's looks, which scaling alone would not give back. */
static void short_waits_keep_their_shares(void **state)
{
    (void)state;
    for (uint64_t blind = 0; blind <= 20 * US; blind += 20 * US) {
        struct simulation thread = {
            100 * US, {40 * US, 100 * US, 260 * US}, .blind = blind, .cycles = 400000};
        simulate(&thread, 2);
        for (int kind = 0; kind < KINDS; kind++)
            assert_true(error_of(&thread, kind) <
                        0.05 * (double)(thread.cycles * thread.waits[kind]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_wait_is_right_to_the_gaps_at_its_ends),
        cmocka_unit_test(stolen_time_is_given_to_no_wait),
        cmocka_unit_test(short_waits_keep_their_shares)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
