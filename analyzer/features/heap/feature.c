#include "analyzer/features/heap/allocations.h"
#include "analyzer/features/heap/derivation.h"
#include "analyzer/features/heap/fates.h"
#include "analyzer/features/heap/owners.h"

static const struct metric_traits metrics[] = {
    {JAVA_BYTES_NAME, .may_be_shown = true, .is_in_bytes = true, .ignores_speed = true,
     .language = LANGUAGE_JAVA},
    {ALLOC_BYTES_NAME, .may_be_shown = true, .is_in_bytes = true, .ignores_speed = true},
    {LEAK_BYTES_NAME, .may_be_shown = true, .is_in_bytes = true, .ignores_speed = true},
    {PEAK_BYTES_NAME, .may_be_shown = true, .is_in_bytes = true, .ignores_speed = true},
    {ALLOC_COUNT_NAME, .ignores_speed = true, .is_uneven = true},
    {JAVA_COUNT_NAME, .ignores_speed = true, .is_uneven = true, .language = LANGUAGE_JAVA},
    {0},
};

static bool has_all_allocations(const struct catalog *catalog)
{
    for (guint i = 0; i < catalog->images->len; i++) {
        const struct image *image = catalog->images->pdata[i];
        const struct manifest *manifest = image->process->run->manifest;
        const uint32_t index = manifest_metric(manifest, ALLOC_BYTES_NAME);
        if (index < MAX_METRICS && manifest->metrics[index].period != 1 &&
            (!json_object_get(manifest->details, EXACT_ALLOCATIONS_DETAIL) ||
             image->stream->notes[NOTE_HEAP_SAMPLED]))
            return false;
    }
    return true;
}

static bool has_all_objects(const struct catalog *catalog)
{
    for (guint i = 0; i < catalog->images->len; i++) {
        const struct image *image = catalog->images->pdata[i];
        const struct manifest *manifest = image->process->run->manifest;
        const uint32_t index = manifest_metric(manifest, JAVA_BYTES_NAME);
        if (index < MAX_METRICS && manifest->metrics[index].period != 1 &&
            image->stream->language_facts[LANGUAGE_JAVA])
            return false;
    }
    return true;
}

static void describe_metric(const struct catalog *catalog, struct metric *metric)
{
    const bool is_java = is_of_java_heap(metric);
    metric->is_exact = is_java ? has_all_objects(catalog) : has_all_allocations(catalog);
    if (!metric->is_exact && is_java && has_all_allocations(catalog))
        metric->estimate = "the Java heap's metrics are estimates from a sample of the objects; "
                           "collect -H 1 records every one";
    else if (!metric->is_exact)
        metric->estimate = "the heap's metrics are estimates from a sample of the allocations, "
                           "which may miss a small leak; collect -H 1 records every one";
}

const struct feature heap_feature = {
    .metrics = metrics,
    .open = heap_fates_open,
    .close = (GDestroyNotify)g_array_unref,
    .deriver = &heap_deriver,
    .describe_metric = describe_metric,
    .describe_totals = describe_heap,
    .print_after_functions = print_top_allocations,
    .address_namer = &heap_namer,
};
