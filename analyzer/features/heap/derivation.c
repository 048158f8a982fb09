#include "analyzer/features/heap/derivation.h"

#include "analyzer/features/heap/fates.h"
#include "analyzer/input/block_reader.h"

enum { COUNT, LEAKED, AT_PEAK, DERIVED_METRICS };

struct heap_derivation {
    const struct image *image;
    const struct heap_fates *fates;
    uint32_t recorded_metric, metrics[DERIVED_METRICS];
    uint64_t pending[DERIVED_METRICS]; /* the weights still to come for the last allocation */
};

static bool is_first_of_process(const struct image *image, struct block_place place)
{
    const GPtrArray *images = image->process->images;
    const struct image *first = images->pdata[0];
    for (guint i = 1; !first->stream->blocks->len && i < images->len; i++)
        first = images->pdata[i];
    return first == image &&
           g_array_index(image->stream->blocks, struct block_place, 0).offset == place.offset;
}

static void *start(const struct image *image, const struct block_place *place,
                   uint32_t *damaged_blocks)
{
    if (!image_has_heap(image))
        return NULL;
    struct heap_derivation *derivation = g_new(struct heap_derivation, 1);
    *derivation =
        (struct heap_derivation){.image = image,
                                 .fates = heap_fates_of(image->process),
                                 .recorded_metric = image_metric(image, ALLOC_BYTES_NAME),
                                 .metrics = {[COUNT] = image_metric(image, ALLOC_COUNT_NAME),
                                             [LEAKED] = image_metric(image, LEAK_BYTES_NAME),
                                             [AT_PEAK] = image_metric(image, PEAK_BYTES_NAME)}};
    *damaged_blocks += is_first_of_process(image, *place) ? derivation->fates->damaged_blocks : 0;
    return derivation;
}

static void derive(struct heap_derivation *derivation, struct sample *sample)
{
    const struct heap_event event = heap_allocation_of(sample);
    const struct fate *fate = g_hash_table_lookup(
        derivation->fates->fates,
        &(struct heap_key){derivation->image->index, event.time, event.address});
    /* The fraction of a block is rounded by lot, which keeps sums unbiased. */
    const uint64_t span = MAX(event.size, 1), rest = sample->weight % span;
    derivation->pending[COUNT] =
        sample->weight / span + (rest && mix64(event.time ^ event.address) % span < rest);
    derivation->pending[LEAKED] = fate ? fate->leaked : 0;
    derivation->pending[AT_PEAK] = fate ? fate->at_peak : 0;
    sample->weight = event.weight;
}

static enum record_type next(void *state, struct block_reader *reader)
{
    struct heap_derivation *derivation = state;
    struct sample *sample = &reader->sample;
    for (size_t i = 0; i < DERIVED_METRICS; i++) {
        if (!derivation->pending[i] || derivation->metrics[i] == MAX_METRICS)
            continue;
        sample->flags |= SAMPLE_IS_FURTHER;
        sample->metric = derivation->metrics[i];
        sample->weight = derivation->pending[i];
        derivation->pending[i] = 0;
        reader->kept = reader->depth;
        return RECORD_SAMPLE;
    }
    const enum record_type type = block_reader_next(reader);
    if (type == RECORD_SAMPLE && sample->metric == derivation->recorded_metric &&
        sample->flags & SAMPLE_HAS_SUBJECT)
        derive(derivation, sample);
    return type;
}

const struct deriver heap_deriver = {start, next};
