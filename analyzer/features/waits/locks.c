/* Waits by the lock that they were for. */
#include "analyzer/features/waits/commands.h"
#include "analyzer/features/waits/wait_tally.h"
#include "analyzer/reports/reports.h"
#include "common/format/wait_format.h"

#include <inttypes.h>

#define SYSTEM_V_PREFIX "/SYSV"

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
        .identity = is_compared ? chunk_format(texts, "%s %s", kind, base ? name : label)
                                : chunk_format(texts, "%s %p %" PRIu64, kind, (void *)place.object,
                                               place.address),
        name,
        kind,
        label,
        .cells = {
            text_cell("global"), object_cell(place.object), {0}, address_cell(place.address)}};
}

/* "mutexes in the heap" */
static const char *pool_of(const char *kind, const char *where, GStringChunk *texts)
{
    return chunk_format(texts, "%s%s %s", kind, g_str_has_suffix(kind, "x") ? "es" : "s", where);
}

/* The kernel makes up a path for memory that has no file. Its inode tells it from others. */
static const char *segment_name(const struct mapping *mapping, GStringChunk *texts)
{
    const char *path = mapping->file.path;
    if (g_str_has_prefix(path, SYSTEM_V_PREFIX))
        return chunk_format(texts, "sysv:[%" PRIu64 "]", mapping->shared.inode);
    if (g_str_has_prefix(path, "/memfd:"))
        return path + 1;
    return strcmp(path, "/dev/zero") == 0 || strcmp(path, "/anon_hugepage") == 0
               ? chunk_format(texts, "anonymous:[%" PRIu64 "]", mapping->shared.inode)
               : path;
}

/* One row for all the processes of a run, wherever each has mapped it, and under whatever path. A
 * System V segment has its ID for an inode, which other shared memory may have too. */
static struct subject_name name_shared(struct subject_mention lock, const struct mapping *mapping,
                                       const char *kind, struct naming *naming)
{
    GStringChunk *texts = naming->texts;
    if (naming->is_compared) {
        const char *pool = chunk_format(texts, "any %s in shared memory", kind);
        return (struct subject_name){pool, "<Any>", kind, pool, .cells = {text_cell("shared")}};
    }
    const struct shared_memory *memory = &mapping->shared;
    const uint64_t offset = lock.subject - mapping->start + memory->offset;
    const char *name = chunk_format(texts, "%s+0x%" PRIx64, segment_name(mapping, texts), offset);
    const struct load_object *object =
        image_locate(lock.image, lock.subject, lock.time, NULL).object;
    return (struct subject_name){
        chunk_format(texts, "%s %p %d %" PRIu64 " %" PRIu64 " %" PRIu64, kind,
                     (const void *)lock.image->process->run,
                     g_str_has_prefix(mapping->file.path, SYSTEM_V_PREFIX), memory->device,
                     memory->inode, offset),
        name,
        kind,
        chunk_format(texts, "%s %s in shared memory", kind, name),
        {text_cell("shared"), object_cell(object), {0}, address_cell(offset)},
        pool_of(kind, "in shared memory", texts)};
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
    const struct mapping *mapping =
        address_space_find(&lock.image->space, lock.subject, lock.time, NULL);
    if (is_mapped && mapping && mapping->shared.device)
        return name_shared(lock, mapping, kind, naming);
    static const struct {
        const char *key, *words;
    } places[] = {[PLACE_UNKNOWN] = {"unknown", "in the memory"},
                  [PLACE_STACK] = {"stack", "on a stack"},
                  [PLACE_HEAP] = {"heap", "in the heap"},
                  [PLACE_MAPPING] = {"mapping", "in a mapping"}};
    if (naming->is_compared) { /* addresses differ from run to run */
        const char *pool = chunk_format(texts, "any %s %s of a process", kind, places[where].words);
        return (struct subject_name){pool, "<Any>", kind, pool,
                                     .cells = {text_cell(places[where].key)}};
    }
    const uint32_t process = lock.image->process->index + 1;
    const char *name = chunk_format(texts, "0x%" PRIx64, lock.subject);
    const char *label =
        chunk_format(texts, "%s %s %s of process %u%s%s", kind, name, places[where].words, process,
                     is_mapped ? ": " : "", is_mapped ? place.object->identity->path : "");
    return (struct subject_name){
        chunk_format(texts, "%s %s %u", kind, name, lock.image->index),
        name,
        kind,
        label,
        {text_cell(places[where].key), object_cell(is_mapped ? place.object : NULL),
         number_cell(process), address_cell(lock.subject)},
        pool_of(kind, where == PLACE_UNKNOWN ? "in memory" : places[where].words, texts)};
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
