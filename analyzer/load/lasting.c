#include "analyzer/load/lasting.h"

uint32_t lasting_columns(const struct catalog *catalog)
{
    uint32_t columns = 0;
    for (uint32_t i = 0; i < catalog->sides.width; i++)
        if (catalog->columns[i].traits && catalog->columns[i].traits->lasts)
            columns |= 1U << i;
    return columns;
}

uint32_t unfinished_count_column(const struct catalog *catalog, uint32_t column)
{
    const struct metric_traits *traits = catalog->columns[column].traits;
    return traits && traits->counter ? catalog_column(catalog, traits->counter) : COLUMN_SAMPLES;
}

uint64_t image_last_seen(const struct image *image)
{
    const struct process *process = image->process;
    return image->stream->has_ended ? image->stream->end_time
           : process->death_time    ? process->death_time
                                    : process->run->last_heartbeat;
}

uint64_t sample_whole_weight(const struct image *image, const struct sample *sample)
{
    if (!(sample->flags & SAMPLE_IS_UNFINISHED) || !image_has_single_samples(image))
        return sample->weight;
    const uint64_t end = image_last_seen(image), length = end - MIN(end, sample->time);
    return sample->weight ? MIN(length, sample->weight) : length; /* up to the end of -t */
}

uint64_t lasting_selected_length(const struct image *image, const struct sample *sample,
                                 const struct selection *selection)
{
    const uint64_t length = sample_whole_weight(image, sample);
    if (!selection->has_span)
        return length;
    const __int128 elapsed = (__int128)sample->time - image->process->run->start_time;
    const __int128 start = sample->flags & SAMPLE_IS_UNFINISHED ? elapsed : elapsed - length;
    const __int128 from = selection->from ? MAX(start, selection->from) : start,
                   until = MIN(start + length, selection->until);
    return until > from ? (uint64_t)(until - from) : 0;
}

uint64_t lasting_selected_end(const struct image *image, const struct sample *sample,
                              const struct selection *selection)
{
    const uint64_t end =
        excess(sample->time +
                   (sample->flags & SAMPLE_IS_UNFINISHED ? sample_whole_weight(image, sample) : 0),
               image->process->run->start_time);
    return selection->has_span ? MIN(end, selection->until) : end;
}
