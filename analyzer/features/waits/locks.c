/* Waits by the lock that they were for. */
#include "analyzer/features/waits/commands.h"
#include "analyzer/features/waits/wait_tally.h"
#include "analyzer/reports/reports.h"
#include "common/format/wait_format.h"

#include <inttypes.h>

static const char *const kind_names[LOCK_KINDS] = {
    [LOCK_MUTEX] = "mutex",         [LOCK_RWLOCK] = "rwlock",   [LOCK_CONDITION] = "condition",
    [LOCK_SEMAPHORE] = "semaphore", [LOCK_BARRIER] = "barrier", [LOCK_JOIN] = "join",
    [LOCK_FUTEX] = "futex"};

/* One row for all processes. Compared builds have only the name in common. */
static struct subject_name name_global(struct location_in_object place, const char *kind,
                                       bool is_compared, GStringChunk *texts)
{
    const struct symbol *variable =
        symbol_table_variable(load_object_symbols(place.object), place.address);
    g_autofree char *base = variable ? demangle(variable->name) : NULL;
    const char *name =
        !base ? chunk_format(texts, "<static>@0x%" PRIx64, place.address)
        : place.address == variable->start
            ? g_string_chunk_insert(texts, base)
            : chunk_format(texts, "%s+%" PRIu64, base, place.address - variable->start);
    const char *label = chunk_format(texts, "%s %s (<%s>)", kind, name, place.object->name);
    return (struct subject_name){
        is_compared
            ? chunk_format(texts, "%s %s", kind, base ? name : label)
            : chunk_format(texts, "%s %p %" PRIu64, kind, (void *)place.object, place.address),
        name,
        kind,
        label,
        {text_cell("global"), object_cell(place.object), {0}, address_cell(place.address)}};
}

static struct subject_name name_lock(struct subject_mention lock, struct naming *naming)
{
    GStringChunk *texts = naming->texts;
    const uint64_t code = lock_detail_kind(lock.detail), where = lock_detail_place(lock.detail);
    const char *kind = code < LOCK_KINDS ? kind_names[code] : "lock";
    if (code == LOCK_JOIN)
        return (struct subject_name){.identity = kind, "<Join>", kind, "<Join>"};
    const struct location_in_object place = image_locate(lock.image, lock.subject, lock.time, NULL);
    const bool is_mapped = place.object && where != PLACE_STACK && where != PLACE_HEAP;
    if (is_mapped && place.object->identity->kind == MAPPING_ELF)
        return name_global(place, kind, naming->is_compared, texts);
    static const struct {
        const char *key, *words;
    } places[] = {[PLACE_UNKNOWN] = {"unknown", "in the memory"},
                  [PLACE_STACK] = {"stack", "on a stack"},
                  [PLACE_HEAP] = {"heap", "in the heap"},
                  [PLACE_MAPPING] = {"mapping", "in a mapping"}};
    if (naming->is_compared) { /* addresses differ from run to run */
        const char *pool = chunk_format(texts, "any %s %s of a process", kind, places[where].words);
        return (struct subject_name){pool, "<Any>", kind, pool, {text_cell(places[where].key)}};
    }
    const uint32_t process = lock.image->process->index + 1;
    const char *name = chunk_format(texts, "0x%" PRIx64, lock.subject);
    const char *label =
        chunk_format(texts, "%s %s %s of process %u%s%s", kind, name, places[where].words, process,
                     is_mapped ? ": " : "", is_mapped ? place.object->identity->path : "");
    return (struct subject_name){chunk_format(texts, "%s %s %u", kind, name, lock.image->index),
                                 name,
                                 kind,
                                 label,
                                 {text_cell(places[where].key),
                                  object_cell(is_mapped ? place.object : NULL),
                                  number_cell(process), address_cell(lock.subject)}};
}

const struct wait_family locks_family = {
    .title = "Locks",
    .option = "-s",
    .keys = {"locks", "locks_stacks", "locks_unfinished"},
    .metrics = {SYNC_WAIT_NAME, SYNC_COUNT_NAME, SYNC_BLAME_NAME},
    .fields = {"place", "object", "process", "address"},
    .roles = {"awaited", NULL, "released"},
    .detail_mask = (1U << LOCK_HOLDER_SHIFT) - 1,
    .name = name_lock,
    .gatherer = &locks_gatherer};

static void *begin(const struct analysis *analysis)
{
    return wait_tally_new(analysis->catalog, &locks_family);
}

const struct gatherer locks_gatherer = {begin, wait_tally_observe, (GDestroyNotify)wait_tally_free};

bool report_locks(const struct analysis *analysis, GError **error)
{
    return report_wait_family(analysis, &locks_family, error);
}
