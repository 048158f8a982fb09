#include "common/perf/ordering.h"

void ordering_add(struct ordering *ordering, struct timed_record record)
{
    if (ordering->count == ordering->room) {
        ordering->room = MAX(2 * ordering->room, 1024);
        ordering->records = g_renew(struct timed_record, ordering->records, ordering->room);
        ordering->spare = g_renew(struct timed_record, ordering->spare, ordering->room);
    }
    ordering->records[ordering->count++] = record;
    ordering->latest = MAX(ordering->latest, record.time);
}

static size_t end_of_stretch(const struct ordering *ordering, size_t start)
{
    size_t end = MIN(start + 1, ordering->count);
    while (end < ordering->count && ordering->records[end - 1].time <= ordering->records[end].time)
        end++;
    return end;
}

/* Merges each two neighbouring stretches. Returns how many that leaves, at most. */
static size_t merge_pairs(struct ordering *ordering)
{
    struct timed_record *const from = ordering->records, *out = ordering->spare;
    size_t pairs = 0;
    for (size_t left = 0; left < ordering->count; pairs++) {
        const size_t middle = end_of_stretch(ordering, left),
                     end = end_of_stretch(ordering, middle);
        size_t right = middle;
        while (left < middle && right < end)
            *out++ = from[right].time < from[left].time ? from[right++] : from[left++];
        out = mempcpy(out, from + left, (middle - left) * sizeof *out);
        out = mempcpy(out, from + right, (end - right) * sizeof *out);
        left = end;
    }
    ordering->records = ordering->spare;
    ordering->spare = from;
    return pairs;
}

void ordering_release(struct ordering *ordering, uint64_t limit, record_taker *take, void *context)
{
    if (!ordering->count)
        return;
    while (merge_pairs(ordering) > 1)
        continue;
    size_t done = 0;
    for (; done < ordering->count && ordering->records[done].time <= limit; done++)
        take(&ordering->records[done], context);
    ordering->count -= done;
    memmove(ordering->records, ordering->records + done,
            ordering->count * sizeof *ordering->records);
}

void ordering_clear(struct ordering *ordering)
{
    g_free(ordering->records);
    g_free(ordering->spare);
    *ordering = (struct ordering){0};
}
