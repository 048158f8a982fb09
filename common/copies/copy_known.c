#include "common/copies/copy_known.h"

#include "common/base/bytes.h"

enum { CONVINCING_TIMES = 4 };

static uint64_t slot_of(uint64_t address)
{
    return mix64(address) % KNOWN_PLACES;
}

/* The first place keeps its slot, since to forget that a call has several targets would be unsafe.
 */
void known_add_call(struct known_calls *known, uint64_t return_address, uint64_t function)
{
    struct known_place *place = &known->places[slot_of(return_address)];
    if (!place->address)
        *place = (struct known_place){return_address, function, 0};
    if (place->address == return_address) {
        place->function = place->function == function ? function : 0;
        place->times += place->times < CONVINCING_TIMES;
    }
}

bool known_has_call(const struct known_calls *known, uint64_t return_address, uint64_t function)
{
    const struct known_place *place = &known->places[slot_of(return_address)];
    return function && place->address == return_address && place->function == function &&
           place->times == CONVINCING_TIMES;
}

/* A function that shares the slot only gets less trust. */
void known_add_recursion(struct known_calls *known, uint64_t function)
{
    known->is_recursive[slot_of(function)] = true;
}

bool known_has_recursion(const struct known_calls *known, uint64_t function)
{
    return known->is_recursive[slot_of(function)];
}
