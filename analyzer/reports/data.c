/* Events by the data that they touched: object, cache line, page and level of memory. */
#include "analyzer/reports/reports.h"
#include "analyzer/reports/shares.h"
#include "analyzer/symbols/names.h"

#include <inttypes.h>
#include <linux/perf_event.h>

enum { CACHE_LINE_SIZE = 64, SMALL_PAGE_SIZE = 4096, ADDRESSES_SHOWN = 10 };

enum axis { BY_OBJECT, BY_LINE, BY_PAGE, BY_LEVEL, AXES };

struct datum {
    const char *name, *kind;
    const struct load_object *object;
    const struct symbol *variable; /* tells namesakes apart */
    const struct image *image;     /* addresses mean nothing across images */
    uint64_t address;
    /* The rest is no part of the key. */
    bool is_shared; /* by several named things */
    uint64_t latency, latency_samples;
    uint64_t values[];
};

struct tally {
    size_t width;
    GHashTable *known[AXES];
    GPtrArray *data[AXES]; /* in order of first sight */
    GStringChunk *names;
    const struct address_namer *namer; /* or NULL */
    void *naming;
};

static guint hash_datum(const void *key)
{
    const struct datum *datum = key;
    return (guint)mix64(datum->image ? datum->address + datum->image->index
                                     : (uintptr_t)datum->name + (uintptr_t)datum->variable);
}

static gboolean equal_data(const void *a, const void *b)
{
    const struct datum *x = a, *y = b;
    return x->image == y->image &&
           (x->image ? x->address == y->address
                     : x->name == y->name && x->object == y->object && x->variable == y->variable);
}

static void count(struct tally *tally, enum axis axis, const struct datum *key,
                  const struct observed_sample *observed)
{
    struct datum *datum = g_hash_table_lookup(tally->known[axis], key);
    if (!datum) {
        datum = g_malloc0(sizeof *datum + tally->width * sizeof *datum->values);
        *datum = *key;
        g_hash_table_add(tally->known[axis], datum);
        g_ptr_array_add(tally->data[axis], datum);
    }
    datum->is_shared |= datum->name != key->name;
    observed_add(observed, datum->values + observed->image->process->first_column);
    datum->latency += observed->sample->latency;
    datum->latency_samples += observed->sample->latency != 0;
}

static const char *level_of(uint64_t data_source)
{
    static const struct {
        uint64_t bits;
        const char *name;
    } old_levels[] = {{PERF_MEM_LVL_L1, "L1"},
                      {PERF_MEM_LVL_LFB, "fill buffer"},
                      {PERF_MEM_LVL_L2, "L2"},
                      {PERF_MEM_LVL_L3, "L3"},
                      {PERF_MEM_LVL_LOC_RAM, "RAM"},
                      {PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, "remote RAM"},
                      {PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, "remote cache"},
                      {PERF_MEM_LVL_IO, "I/O"},
                      {PERF_MEM_LVL_UNC, "uncached"}};
    static const char *const numbered[16] = {[1] = "L1",
                                             [2] = "L2",
                                             [3] = "L3",
                                             [4] = "L4",
                                             [8] = "uncached",
                                             [9] = "CXL",
                                             [10] = "I/O",
                                             [11] = "cache",
                                             [12] = "fill buffer",
                                             [13] = "RAM",
                                             [14] = "persistent memory"};
    const union perf_mem_data_src source = {.val = data_source};
    const char *name = numbered[source.mem_lvl_num];
    const bool is_remote = name && source.mem_remote;
    for (size_t i = 0; i < G_N_ELEMENTS(old_levels) && !name; i++)
        name = source.mem_lvl & old_levels[i].bits ? old_levels[i].name : NULL;
    const bool is_miss = source.mem_lvl & PERF_MEM_LVL_MISS && !(source.mem_lvl & PERF_MEM_LVL_HIT);
    g_autofree char *level =
        name ? g_strconcat(is_remote ? "remote " : "", name, is_miss ? " miss" : "", NULL) : NULL;
    return g_intern_string(level);
}

static struct datum mapped_datum(struct tally *tally, const struct observed_sample *observed)
{
    const struct location_in_object place =
        image_locate(observed->image, observed->sample->data_address, observed->sample->time, NULL);
    if (!place.object)
        return (struct datum){.name = "<Unknown address>", .kind = "unknown"};
    const bool is_file = place.object->identity->kind == MAPPING_FILE;
    const struct symbol *variable =
        is_file ? NULL : symbol_table_variable(load_object_symbols(place.object), place.address);
    g_autofree char *name = variable  ? demangle(variable->name)
                            : is_file ? g_strdup(place.object->identity->path)
                                      : g_strdup_printf("<Other> (<%s>)", place.object->name);
    return (struct datum){.name = g_string_chunk_insert_const(tally->names, name),
                          .kind = variable  ? "global"
                                  : is_file ? "file"
                                            : "object",
                          .object = place.object,
                          .variable = variable};
}

static struct datum heap_datum(struct tally *tally, const struct observed_sample *observed)
{
    const struct load_object *object = NULL;
    const char *owner = tally->namer ? tally->namer->name(tally->naming, observed, &object) : NULL;
    return owner ? (struct datum){.name = owner, .kind = "allocation", .object = object}
                 : (struct datum){.name = "<Heap>", .kind = "heap"};
}

static const char *why_invalid(const struct observed_sample *observed)
{
    if (!(observed->sample->flags & SAMPLE_HAS_DATA_ADDRESS))
        return "<No address>";
    if (outcome_keeps_data_address(observed->outcome))
        return NULL;
    return observed->outcome == OUTCOME_BRANCH_TARGET ? "<Invalid: branch target>"
           : observed->outcome == OUTCOME_UNVALIDATED ? "<Invalid: unvalidated>"
           : observed->outcome == OUTCOME_AMBIGUOUS   ? "<Invalid: ambiguous>"
                                                      : "<Invalid: no candidate>";
}

static void observe(const struct observed_sample *observed, void *context)
{
    struct tally *tally = context;
    const struct sample *sample = observed->sample;
    const char *level =
        sample->flags & SAMPLE_HAS_DATA_SOURCE ? level_of(sample->data_source) : NULL;
    if (level)
        count(tally, BY_LEVEL, &(struct datum){.name = level, .kind = "level"}, observed);
    struct datum datum = {.name = why_invalid(observed), .kind = "invalid"};
    if (datum.name) {
        count(tally, BY_OBJECT, &datum, observed);
        return;
    }
    datum = sample->data_place == PLACE_MAPPING ? mapped_datum(tally, observed)
            : sample->data_place == PLACE_STACK ? (struct datum){.name = "<Stack>", .kind = "stack"}
            : sample->data_place == PLACE_HEAP
                ? heap_datum(tally, observed)
                : (struct datum){.name = "<Unknown address>", .kind = "unknown"};
    count(tally, BY_OBJECT, &datum, observed);
    datum.image = observed->image;
    datum.address = sample->data_address / CACHE_LINE_SIZE * CACHE_LINE_SIZE;
    count(tally, BY_LINE, &datum, observed);
    datum.address = sample->data_address / SMALL_PAGE_SIZE * SMALL_PAGE_SIZE;
    count(tally, BY_PAGE, &datum, observed);
}

static void *begin(const struct analysis *analysis)
{
    struct tally *tally = g_new(struct tally, 1);
    *tally = (struct tally){.width = analysis->catalog->width, .names = g_string_chunk_new(4096)};
    for (enum axis axis = 0; axis < AXES; axis++) {
        tally->known[axis] = g_hash_table_new(hash_datum, equal_data);
        tally->data[axis] = g_ptr_array_new_with_free_func(g_free);
    }
    FOR_FEATURES_WITH(address_namer, feature) {
        tally->namer = feature->address_namer;
    }
    const struct load_options options = {.policy = analysis->policy, .mode = analysis->view_mode};
    tally->naming = tally->namer ? tally->namer->begin(analysis->catalog, &options) : NULL;
    return tally;
}

static void discard(void *state)
{
    struct tally *tally = state;
    for (enum axis axis = 0; axis < AXES; axis++) {
        g_hash_table_unref(tally->known[axis]);
        g_ptr_array_unref(tally->data[axis]);
    }
    if (tally->namer)
        tally->namer->end(tally->naming);
    g_string_chunk_free(tally->names);
    g_free(tally);
}

/* The tree does not hold addresses, so that its size follows stacks alone. */
const struct gatherer data_gatherer = {begin, observe, discard};

static void add_datum(struct report_table *table, const struct datum *datum)
{
    const uint64_t latency = datum->latency_samples ? datum->latency / datum->latency_samples : 0;
    const char *label = datum->variable
                            ? table_format(table, "%s (<%s>)", datum->name, datum->object->name)
                            : datum->name;
    if (strcmp(datum->kind, "allocation") == 0)
        label = table_format(table, "allocated by %s", label);
    if (datum->image)
        label = table_format(table, "0x%" PRIx64 " in process %u: %s%s", datum->address,
                             datum->image->process->index + 1, label,
                             datum->is_shared ? " and others" : "");
    if (latency)
        label = table_format(table, "%s, mean latency %" PRIu64 " cycles", label, latency);
    const struct cell none = {0};
    shares_add(table, label, datum->values,
               (struct cell[]){text_cell(datum->name), text_cell(datum->kind),
                               object_cell(datum->object),
                               datum->image ? number_cell(datum->image->process->index + 1) : none,
                               datum->image ? address_cell(datum->address) : none,
                               latency ? number_cell(latency) : none});
}

bool report_data(const struct analysis *analysis, GError **error)
{
    if (!require_single_samples(analysis->catalog->experiments, "-data", "data addresses", error))
        return false;
    static const char *const fields[] = {"name",         "kind",    "object", "process",
                                         "data_address", "latency", NULL};
    static const struct {
        const char *key, *title, *rest;
        size_t text_limit;
    } parts[AXES] = {{"data", "Data objects", "<Unsampled or overhead>", USUAL_TEXT_LIMIT},
                     {"data_lines", "Cache lines", "<No valid address>", ADDRESSES_SHOWN},
                     {"data_pages", "Pages", "<No valid address>", ADDRESSES_SHOWN},
                     {"data_levels", "Memory levels", "<Not recorded>", USUAL_TEXT_LIMIT}};
    struct tally *tally = analysis_gather(analysis, &data_gatherer);
    if (!tally->data[BY_LINE]->len)
        say("warning: no sample has a valid data address; record with -h page-faults, -h "
            "watch:SYMBOL or a precise memory event");
    if (tally->namer)
        tally->namer->warn(tally->naming);
    for (enum axis axis = 0; axis < AXES; axis++) {
        if (axis == BY_OBJECT || tally->data[axis]->len) {
            struct report_table *table =
                shares_new(analysis, parts[axis].key, parts[axis].title, fields);
            for (guint i = 0; i < tally->data[axis]->len; i++)
                add_datum(table, tally->data[axis]->pdata[i]);
            shares_print(analysis, table, parts[axis].rest, parts[axis].text_limit);
        }
    }
    discard(tally);
    return true;
}
