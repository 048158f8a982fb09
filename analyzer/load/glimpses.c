#include "analyzer/load/glimpses.h"

enum { MOST_GLIMPSES = 4096, SHORTEST_GLIMPSE = 3000000 };

struct glimpses glimpses_new(const struct catalog *catalog)
{
    const struct experiment *experiment = catalog->experiments->pdata[0];
    const struct run *run = experiment->runs->len == 1 ? experiment->runs->pdata[0] : NULL;
    if (catalog->experiments->len > 1 || !run || !run->has_summary ||
        !experiment->abilities.has_single_samples || !experiment->abilities.has_times)
        return (struct glimpses){0};
    const uint64_t length = MAX(SHORTEST_GLIMPSE, run->summary.elapsed / MOST_GLIMPSES + 1);
    const uint32_t count = (uint32_t)(run->summary.elapsed / length) + 1;
    return (struct glimpses){g_new0(struct glimpse, count), count, length};
}

void glimpses_absorb(struct glimpses *whole, struct glimpses *part)
{
    for (uint32_t i = 0; i < part->count; i++)
        if (part->all[i].lot > whole->all[i].lot)
            whole->all[i] = part->all[i];
    g_clear_pointer(&part->all, g_free);
}
