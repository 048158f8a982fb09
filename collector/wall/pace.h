/* Decides when the watcher looks, so that it keeps to a small share of one processor.
 *
 * Time is cut into slots, and each has one round at a random moment. No loop of the program's can
 * keep step with that. Times are in nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Zero but for the first three members to begin with. */
struct pace {
    uint64_t interval; /* that was asked for */
    uint64_t slot_end, seed;
    uint64_t usual_cost, debt; /* of a round; and what rounds have cost beyond their share */
    uint64_t last_round, last_change;
    int64_t dormant_credit; /* the CPU time that is left for looks at dormant threads */
};

/* After a round that cost so much CPU time, returns the moment of the next. `saw_change` says that
 * a sleep has begun or ended, and `is_crowded` that the program has work for every processor. */
uint64_t pace_next_round(struct pace *pace, uint64_t now, uint64_t cost, bool saw_change,
                         bool is_crowded);

/* For a look at a dormant thread. One that has found nothing new counts several times. */
void pace_charge_dormant(struct pace *pace, uint64_t cost, bool found_news);
