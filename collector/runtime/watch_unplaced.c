#include "collector/runtime/watch_unplaced.h"

#include "collector/runtime/runtime.h"

enum {
    TELLING_GAP = 4 * BRIEFEST_REST,
    SURGE = 4, /* times a loop's pace */
    MOST_SURGES = 4,
    SURGE_SHORTENING = 8, /* of which adjust_rest_limit may give back a factor of 2 */
};

bool watch_leave_unplaced(struct watch_turns *turns, double accesses)
{
    const struct watch_loop *loop = current_loop(&turns->loops), *fastest = loop;
    for (uint32_t i = 0; i < MOST_WATCH_LOOPS; i++)
        if (turns->loops.all[i].measured_rate > fastest->measured_rate)
            fastest = &turns->loops.all[i];
    const uint64_t leaders = fastest->of_source[turns->leader];
    const bool is_known = leaders && fastest->measured_rate > SURGE * loop->measured_rate;
    bool has_others = false;
    for (uint32_t i = 0; i < runtime.source_count; i++) {
        has_others |= i != turns->leader && watch_is_busy(turns, i);
        const double part = is_known && watch_is_busy(turns, i)
                                ? (double)fastest->of_source[i] / (double)leaders
                                : 0;
        turns->unplaced[i] += (uint64_t)(i == turns->leader ? accesses : accesses * part);
    }
    return is_known || !has_others;
}

void watch_set_aside_surge(struct watch_turns *turns)
{
    struct watch_loop *loop = current_loop(&turns->loops);
    const double former_rate = loop->measured_rate;
    const bool is_fast =
        former_rate > 0 && turns->gap >= TELLING_GAP && turns->pace.rate > SURGE * former_rate;
    loop->surges = is_fast ? loop->surges + 1 : 0;
    if (!is_fast || loop->surges > MOST_SURGES) {
        loop->measured_rate = turns->pace.rate;
        return;
    }
    watch_leave_unplaced(turns, (turns->pace.rate - former_rate) * (double)turns->gap);
    turns->pace.rate = former_rate;
    const uint64_t part = turns->gap / SURGE_SHORTENING,
                   shorter = part > TELLING_GAP ? part : TELLING_GAP;
    if (loop->surges > 1 && shorter < loop->rest_limit)
        loop->rest_limit = shorter;
}
