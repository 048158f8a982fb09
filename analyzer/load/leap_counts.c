#include "analyzer/load/leap_counts.h"

GHashTable *leap_counts_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static struct leap_counts *counts_of(GHashTable *all, void *site)
{
    struct leap_counts *counts = g_hash_table_lookup(all, site);
    if (!counts)
        g_hash_table_insert(all, site, counts = g_new0(struct leap_counts, 1));
    return counts;
}

void leap_counts_add(GHashTable *all, uint32_t site, uint64_t leaps)
{
    struct leap_counts *counts = counts_of(all, GUINT_TO_POINTER(site));
    counts->samples++;
    for (enum leap_sign sign = 0; sign < LEAP_SIGNS; sign++)
        for (uint32_t i = 0; i < LEAP_REGISTERS; i++)
            counts->of_sign[sign][i] += (leaps & leap_bit(sign, i)) != 0;
}

void leap_counts_absorb(GHashTable *whole, GHashTable *part)
{
    GHashTableIter sites;
    void *site;
    g_hash_table_iter_init(&sites, part);
    for (struct leap_counts *added; g_hash_table_iter_next(&sites, &site, (void **)&added);) {
        struct leap_counts *counts = counts_of(whole, site);
        counts->samples += added->samples;
        for (enum leap_sign sign = 0; sign < LEAP_SIGNS; sign++)
            for (uint32_t i = 0; i < LEAP_REGISTERS; i++)
                counts->of_sign[sign][i] += added->of_sign[sign][i];
    }
    g_hash_table_unref(part);
}
