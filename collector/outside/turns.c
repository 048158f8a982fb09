#include "collector/outside/turns.h"

#include "common/base/sys.h"

#include <glib.h>

#define SLEEPERS_GAP 1.25
#define LONGEST_GAP 4.0 /* so that one long sleep makes no sleeper */

/* A turn holds a few samples. A change reaches every thread, so where that takes long, turns are
 * longer. */
#define USUAL_PERIODS 8.0
#define BRIEF_PERIODS 1.5
enum {
    LEAST_PERIOD = NS_PER_MS,
    USUAL_PER_COST = 200,
    BRIEF_PER_COST = 20,
    BRIEF_SPELL = 100 * NS_PER_MS,
    GAPS_AVERAGED = 16,
};

void turns_see_clock_sample(struct turns *turns, uint32_t tid, uint64_t time, uint64_t period)
{
    struct pace *pace = &turns->paces[tid % PACED_THREADS];
    if (pace->tid != tid)
        *pace = (struct pace){tid, time - period, 1};
    pace->gap += (MIN((double)(time - pace->time) / (double)period, LONGEST_GAP) - pace->gap) /
                 GAPS_AVERAGED;
    pace->time = time;
    if (pace->gap > SLEEPERS_GAP)
        turns->brief_until = time + BRIEF_SPELL;
}

void turns_plan(struct turns *turns, uint64_t now, uint64_t cost)
{
    const double period = (double)MAX(turns->clock_period, LEAST_PERIOD);
    const double mean = now < turns->brief_until
                            ? MAX(BRIEF_PERIODS * period, BRIEF_PER_COST * (double)cost)
                            : MAX(USUAL_PERIODS * period, USUAL_PER_COST * (double)cost);
    turns->next_time = now + (uint64_t)(mean * g_random_double_range(0.5, 1.5));
}
