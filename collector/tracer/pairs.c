#include "collector/tracer/pairs.h"

enum { FIRST_SIZE = 1024 };

static void grow(struct pairs *table)
{
    const struct pairs old = *table;
    const size_t old_size = old.slots ? old.mask + 1 : 0;
    const size_t size = old_size ? 2 * old_size : FIRST_SIZE;
    *table = (struct pairs){VG_(calloc)("pairs", size, sizeof *old.slots), size - 1,
                            (size - old_size) / 2};
    for (size_t i = 0; i < old_size; i++)
        if (old.slots[i].first)
            *pairs_probe(table, old.slots[i].first, old.slots[i].second) = old.slots[i];
    VG_(free)(old.slots);
}

void **pairs_add(struct pairs *table, uintptr_t first, uintptr_t second)
{
    if (!table->room)
        grow(table);
    table->room--;
    struct pair *slot = pairs_probe(table, first, second);
    *slot = (struct pair){first, second, NULL};
    return &slot->value;
}
