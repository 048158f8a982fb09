#include "common/copies/copy_ahead.h"

#include "common/unwind/effect.h"

#include <glib.h>

enum { MOST_PLACES = 256 };

/* Breadth first, so each place is met at its least distance. */
struct places {
    struct place {
        uint64_t address;
        uint32_t distance;
    } all[MOST_PLACES];
    uint32_t count;
};

/* False if there is no room. */
static bool add_place(struct places *places, uint64_t address, uint32_t distance)
{
    for (uint32_t i = places->count; i--;)
        if (places->all[i].address == address)
            return true;
    if (places->count == MOST_PLACES)
        return false;
    places->all[places->count++] = (struct place){address, distance};
    return true;
}

static bool moves_stack(const struct effect *effect)
{
    bool moves = effect->clobbered & REGISTER_BIT(REGISTER_SP);
    for (uint32_t i = 0; i < effect->move_count; i++)
        moves |= effect->moves[i].kind != MOVE_STORE && effect->moves[i].reg == REGISTER_SP;
    return moves;
}

struct ahead look_ahead(const struct span *function, uint64_t pc, uint32_t limit)
{
    struct ahead ahead = {.to_exit = limit + 1};
    struct places places; /* not cleared: it is large */
    places.count = 0;
    add_place(&places, pc, 1);
    for (uint32_t i = 0; i < places.count && places.all[i].distance <= limit; i++) {
        const struct place place = places.all[i];
        struct effect effect = {0};
        bool stays = effect_at(function, place.address, &effect) &&
                     (effect_falls_through(&effect) || effect.flow == FLOW_JUMP);
        const uint64_t next = place.address + effect.length;
        if (stays && effect.flow != FLOW_JUMP)
            stays = add_place(&places, next, place.distance + 1);
        if (stays && (effect.flow == FLOW_JUMP || effect.flow == FLOW_BRANCH))
            stays = add_place(&places, effect.target, place.distance + 1);
        if (stays && moves_stack(&effect) && ahead.shift_count < MOST_SHIFTS)
            ahead.shifts[ahead.shift_count++] = next;
        /* Where a switch leads is not known. */
        ahead.may_call |= effect.flow == FLOW_CALL || (!stays && effect.flow != FLOW_RETURN);
        if (!stays)
            ahead.to_exit = MIN(ahead.to_exit, place.distance);
    }
    return ahead;
}
