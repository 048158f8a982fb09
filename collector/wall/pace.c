#include "collector/wall/pace.h"

#include "collector/plan/plan.h"
#include "common/base/jitter.h"
#include "common/base/sys.h"

#include <glib.h>

/* Of a processor: one part in so many. */
enum { ROUNDS_SHARE = 40, DORMANT_SHARE = 64, FRUITLESS_FACTOR = 4 };

/* A program that computes on every processor loses all the time that we take. */
enum { CROWDED_DORMANT_SHARE = 256 };

/* Each so much of debt adds the slot's length again. Opening a large library runs some up. */
enum { DEBT_FOR_DOUBLING = 20 * NS_PER_MS };

/* While nothing changes, slots grow to this part of the time for which that has been so. */
enum { QUIET_SLOTS = 128, LONGEST_QUIET_SLOT = LONGEST_QUIET_SLOT_MS * NS_PER_MS };

enum { AVERAGED_ROUNDS = 16, UNUSUAL_COST = 100000, MOST_CREDIT = NS_PER_MS };

uint64_t pace_next_round(struct pace *pace, uint64_t now, uint64_t cost, bool saw_change,
                         bool is_crowded)
{
    const uint64_t passed = pace->last_round ? now - pace->last_round : 0;
    pace->last_round = now;
    pace->last_change = saw_change || !pace->last_change ? now : pace->last_change;
    pace->usual_cost += MIN(cost, 2 * pace->usual_cost + UNUSUAL_COST) / AVERAGED_ROUNDS -
                        pace->usual_cost / AVERAGED_ROUNDS;
    pace->debt = excess(pace->debt + cost, passed / ROUNDS_SHARE);
    const uint64_t credit =
        passed / (is_crowded && !saw_change ? CROWDED_DORMANT_SHARE : DORMANT_SHARE);
    pace->dormant_credit = MIN(pace->dormant_credit + (int64_t)credit, MOST_CREDIT);
    const uint64_t quiet = MIN((now - pace->last_change) / QUIET_SLOTS, LONGEST_QUIET_SLOT),
                   affordable = pace->usual_cost * ROUNDS_SHARE,
                   slot = MAX(MAX(pace->interval, quiet),
                              affordable + affordable * pace->debt / DEBT_FOR_DOUBLING),
                   start = MAX(pace->slot_end, now);
    pace->slot_end = start + slot;
    return start + jitter_next(&pace->seed) % slot;
}

void pace_charge_dormant(struct pace *pace, uint64_t cost, bool found_news)
{
    pace->dormant_credit -= (int64_t)(found_news ? cost : FRUITLESS_FACTOR * cost);
}
