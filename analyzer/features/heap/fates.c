#include "analyzer/features/heap/fates.h"

#include "analyzer/features/heap/extents.h"
#include "common/host/containers.h"

#include <pthread.h>

/* A block, or a part of a mapping. */
struct piece {
    uint64_t address; /* first, as the key of `blocks` */
    uint64_t time, weight;
};

struct ledger {
    GHashTable *blocks; /* a set of the live struct piece */
    GTree *mappings;
    uint64_t live, peak, peak_time;
    GArray *ended_since_peak; /* struct piece, of those that were live at it */
};

static guint hash_address(const void *key)
{
    return (guint)mix64(*(const uint64_t *)key);
}

static void end_piece(struct ledger *ledger, struct piece piece)
{
    ledger->live -= piece.weight;
    if (piece.time <= ledger->peak_time)
        g_array_append_val(ledger->ended_since_peak, piece);
}

static void end_part(const struct heap_event *origin, uint64_t size, void *ledger)
{
    end_piece(ledger, (struct piece){origin->address, origin->time, size});
}

/* A block that is still live where another begins was freed by a function that we do not wrap. */
static void take_event(const struct heap_event *event, void *context)
{
    struct ledger *ledger = context;
    void *ended;
    if (event->kind == EVENT_MAPPED || event->kind == EVENT_UNMAPPED) {
        extents_remove(ledger->mappings, event->address, heap_event_end(event), end_part, ledger);
    } else if (g_hash_table_steal_extended(ledger->blocks, &event->address, &ended, NULL)) {
        end_piece(ledger, *(struct piece *)ended);
        g_free(ended);
    }
    if (event->kind == EVENT_MAPPED) {
        extents_add(ledger->mappings, event);
        ledger->live += heap_event_end(event) - event->address;
    } else if (event->kind == EVENT_ALLOCATED) {
        const struct piece piece = {event->address, event->time, event->weight};
        g_hash_table_add(ledger->blocks, g_memdup2(&piece, sizeof piece));
        ledger->live += piece.weight;
    }
    if (ledger->live > ledger->peak) {
        ledger->peak = ledger->live;
        ledger->peak_time = event->time;
        g_array_set_size(ledger->ended_since_peak, 0);
    }
}

static void settle(GHashTable *fates, const struct image *image, const struct ledger *ledger,
                   struct piece piece, bool is_leaked)
{
    const struct fate wanted = {.key = {image->index, piece.time, piece.address}};
    struct fate *fate = set_intern(fates, &wanted, sizeof wanted);
    fate->leaked += is_leaked ? piece.weight : 0;
    fate->at_peak += piece.time <= ledger->peak_time ? piece.weight : 0;
}

/* Returns the image's peak. */
static uint64_t add_image(struct heap_fates *result, const struct image *image)
{
    g_autoptr(GHashTable) blocks = g_hash_table_new_full(hash_address, g_int64_equal, g_free, NULL);
    g_autoptr(GTree) mappings = range_map_new(g_free);
    g_autoptr(GArray) ended = g_array_new(false, false, sizeof(struct piece));
    struct ledger ledger = {.blocks = blocks, .mappings = mappings, .ended_since_peak = ended};
    result->damaged_blocks += heap_replay(image, false, take_event, &ledger);

    for (guint i = 0; i < ended->len; i++)
        settle(result->fates, image, &ledger, g_array_index(ended, struct piece, i), false);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, blocks);
    for (void *block; g_hash_table_iter_next(&iterator, &block, NULL);)
        settle(result->fates, image, &ledger, *(struct piece *)block, true);
    for (GTreeNode *node = g_tree_node_first(mappings); node; node = g_tree_node_next(node)) {
        const struct extent *left = g_tree_node_key(node);
        settle(result->fates, image, &ledger,
               (struct piece){left->origin.address, left->origin.time, left->end - left->start},
               true);
    }
    return ledger.peak;
}

/* An exec starts a new heap, so the peak is that of one image. */
static void work_out(struct heap_fates *result, const struct process *process)
{
    result->fates = heap_table_new();
    uint64_t highest = 0, highest_image = 0;
    for (guint i = 0; i < process->images->len; i++) {
        const struct image *image = process->images->pdata[i];
        const uint64_t peak = add_image(result, image);
        highest_image = peak > highest ? image->index : highest_image;
        highest = MAX(highest, peak);
    }
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, result->fates);
    for (void *element; g_hash_table_iter_next(&iterator, &element, NULL);) {
        struct fate *fate = element;
        fate->at_peak = fate->key.image == highest_image ? fate->at_peak : 0;
    }
}

/* One process's. */
struct kept_fates {
    pthread_mutex_t mutex;
    struct heap_fates result; /* zero until it is needed */
};

static void clear_kept(void *element)
{
    g_clear_pointer(&((struct kept_fates *)element)->result.fates, g_hash_table_unref);
}

void *heap_fates_open(struct catalog *catalog)
{
    GArray *by_process = g_array_new(false, false, sizeof(struct kept_fates));
    g_array_set_clear_func(by_process, clear_kept);
    for (guint i = 0; i < catalog->processes->len; i++)
        g_array_append_val(by_process, ((struct kept_fates){.mutex = PTHREAD_MUTEX_INITIALIZER}));
    return by_process;
}

const struct heap_fates *heap_fates_of(const struct process *process)
{
    const GArray *by_process = catalog_state_of(process->catalog, &heap_feature);
    struct kept_fates *kept = &g_array_index(by_process, struct kept_fates, process->index);
    pthread_mutex_lock(&kept->mutex);
    if (!kept->result.fates)
        work_out(&kept->result, process);
    pthread_mutex_unlock(&kept->mutex);
    return &kept->result;
}
