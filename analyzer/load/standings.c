#include "analyzer/load/standings.h"

#include "analyzer/load/lasting.h"
#include "analyzer/load/lives.h"
#include "analyzer/load/wall.h"
#include "common/host/containers.h"
#include "common/host/files.h"

/* What ends within this part of its owner's life from the owner's end has lasted as long. */
enum { SHUTDOWN_SHARE = 20 };

/* A launcher starts one thread, and joins it for nearly all its life, before any other begins. */
enum { LAUNCH_GAP = 2000000 };
#define NEARLY_ALL 0.9

/* Of a thread's life, for a kind of wait to count as one that it rests in. */
#define LEAST_REST 0.01

/* The same, for a leader to do more than look after the others. */
#define LEAST_WORK 0.02

static void free_standing(void *element)
{
    measured_waits_clear(&((struct standing *)element)->measured);
    g_free(element);
}

static struct standing *find(const struct image *image, uint64_t number)
{
    return image->standings
               ? g_hash_table_lookup(image->standings, GUINT_TO_POINTER((uint32_t)number))
               : NULL;
}

const struct standing *standing_of(const struct image *image, uint64_t thread_number)
{
    static const struct standing unknown = {.rank = RANK_BACKGROUND};
    const struct standing *standing = find(image, thread_number);
    return standing ? standing : &unknown;
}

static double life_of(const struct standing *standing)
{
    return (double)excess(standing->end, standing->start);
}

static void read_totals(const struct image *image)
{
    const GArray *records = image->stream->other_records;
    for (guint i = 0; i < records->len; i++) {
        const struct process_record *record = &g_array_index(records, struct process_record, i);
        if (record->type != RECORD_WAIT_TOTAL)
            continue;
        struct cursor payload = cursor_of(record->payload);
        struct standing *standing = find(image, cursor_varint(&payload));
        const uint64_t caller = cursor_varint(&payload), detail = cursor_varint(&payload),
                       length = cursor_varint(&payload);
        if (!standing || payload.failed)
            continue;
        standing->awaited[wall_detail_kind(detail)] += length;
        measured_waits_add_watched(&standing->measured, caller, detail, length);
    }
}

static void read_measured_waits(const struct image *image)
{
    g_autofree struct block_reader *reader = g_new(struct block_reader, 1);
    g_autoptr(GByteArray) buffer = g_byte_array_new();
    auto_close const int fd = open_regular(image->stream->file, NULL);
    for (guint i = 0; i < image->stream->blocks->len; i++) {
        struct cursor records;
        struct standing *standing = NULL;
        if (!stream_read_block(fd, g_array_index(image->stream->blocks, struct block_place, i),
                               buffer, &records))
            continue;
        block_reader_start(reader, records, image->process->experiment->tree, image->stream->bases);
        for (enum record_type type; (type = block_reader_next(reader));)
            if (type == RECORD_THREAD)
                standing = find(image, reader->thread_number);
            else if (type == RECORD_SAMPLE && standing &&
                     wall_takes_waits_of(image->process, image->column_of[reader->sample.metric]))
                measured_waits_add(&standing->measured, reader,
                                   sample_whole_weight(image, &reader->sample));
    }
}

static void read_standings(struct image *image)
{
    g_autoptr(GHashTable) lives = lives_in(image);
    image->standings = g_hash_table_new_full(NULL, NULL, NULL, free_standing);
    GHashTableIter each;
    void *number;
    const struct life *life;
    for (g_hash_table_iter_init(&each, lives);
         g_hash_table_iter_next(&each, &number, (void **)&life);) {
        const uint64_t occasion = life->last.occasion;
        const struct standing standing = {
            .start = life->first.time,
            .end = occasion > READING_MEANWHILE ? life->last.time : UINT64_MAX,
            .ends_itself = occasion == READING_AT_THREAD_END || occasion == READING_AT_OWN_EXIT,
            .running = life->last.running};
        g_hash_table_insert(image->standings, number, g_memdup2(&standing, sizeof standing));
    }
    read_totals(image);
    for (uint32_t column = 1; column < image->process->catalog->width; column++) {
        if (wall_takes_waits_of(image->process, column) && image->process->columns >> column & 1) {
            read_measured_waits(image);
            break;
        }
    }
    for (g_hash_table_iter_init(&each, lives);
         g_hash_table_iter_next(&each, &number, (void **)&life);) {
        struct standing *standing = g_hash_table_lookup(image->standings, number);
        const bool spans_life =
            standing->end != UINT64_MAX && !image->process->run->manifest->has_window;
        measured_waits_settle(&standing->measured, spans_life ? life_blocked(life) : UINT64_MAX);
        if (standing->end != UINT64_MAX)
            continue;
        standing->end = life->first.time + life->last.running + life->last.queued;
        for (enum awaited kind = 0; kind < AWAITED_KINDS; kind++)
            standing->end += standing->awaited[kind];
        standing->end = MAX(MAX(standing->end, life->last.time), image_last_seen(image));
    }
}

static bool any_waits_for(const struct image *image, enum awaited kind)
{
    g_autoptr(GList) all = image->standings ? g_hash_table_get_values(image->standings) : NULL;
    for (const GList *link = all; link; link = link->next) {
        const struct standing *standing = link->data;
        if ((double)standing->awaited[kind] > LEAST_REST * life_of(standing))
            return true;
    }
    return false;
}

/* The thread that does the program's main work, or NULL. */
static struct standing *leader_of(const struct image *image)
{
    struct standing *first = find(image, 1), *second = find(image, 2), *last = first;
    const struct standing *third = find(image, 3);
    if (!first)
        return NULL;
    if (second && (double)first->awaited[AWAITS_THREAD] > NEARLY_ALL * life_of(first) &&
        life_of(second) > NEARLY_ALL * life_of(first) &&
        (!third || third->start > second->start + LAUNCH_GAP))
        return second;
    /* The first may have called pthread_exit. */
    g_autoptr(GList) all = g_hash_table_get_values(image->standings);
    for (const GList *link = all; link; link = link->next)
        last = ((const struct standing *)link->data)->end > last->end ? link->data : last;
    return first->ends_itself && (double)(last->end - first->end) > life_of(last) / SHUTDOWN_SHARE
               ? last
               : first;
}

/* `owner` leads the process that it is a thread or a child of. `is_target` says that the owner's
 * waits were most likely for this one, even if it has been killed. */
static bool is_awaited_by(const struct standing *standing, const struct standing *owner,
                          bool is_target)
{
    const uint64_t *awaited = owner->awaited;
    const double delegated = (double)(awaited[AWAITS_THREAD] + awaited[AWAITS_CHILD] +
                                      awaited[AWAITS_FUTEX] + awaited[AWAITS_PIPE] +
                                      awaited[AWAITS_EVENT] + awaited[AWAITS_INPUT]),
                 shutdown = life_of(owner) / SHUTDOWN_SHARE;
    return (double)excess(owner->end, standing->end) > shutdown ||
           (delegated > life_of(standing) / 2 &&
            (is_target ? (double)excess(standing->end, owner->end) < shutdown
                       : standing->ends_itself && standing->end <= owner->end));
}

/* From outside, a thread's last reading does not tell a kill from an exit. */
static bool has_finished(const struct image *image)
{
    const struct process *process = image->process;
    const struct run_summary *summary = &process->run->summary;
    return image->stream->has_ended && standing_of(image, 1)->ends_itself &&
           (!process_is_waited_for(process) ||
            (summary->exit_status != STATUS_UNKNOWN && !summary->fatal_signal));
}

struct kin {
    const struct image *parent; /* as it was when the process began; or NULL */
    const struct process *last_child;
    struct standing *leader;
    bool serves;
};

static enum rank rank_of_leader(const struct image *image, const struct kin *kin)
{
    const struct image *parent = kin[image->index].parent;
    const struct standing *owner = parent ? kin[parent->index].leader : NULL;
    if ((kin[image->index].serves && !has_finished(image)) ||
        (owner && !is_awaited_by(kin[image->index].leader, owner,
                                 kin[parent->index].last_child == image->process &&
                                     !kin[parent->index].serves)))
        return RANK_BACKGROUND;
    /* A fork that runs no other program is one of its parent's workers. */
    return owner && (kin[parent->index].serves ||
                     g_strv_equal((const char *const *)image->stream->command,
                                  (const char *const *)parent->stream->command))
               ? RANK_AWAITED
               : RANK_LEADER;
}

static void rank_threads(const struct image *image, const struct kin *kin, bool has_children)
{
    const struct standing *leader = kin[image->index].leader;
    const bool was_killed_in_join = leader && !has_finished(image) && !kin[image->index].serves &&
                                    (double)leader->awaited[AWAITS_THREAD] > life_of(leader) / 2;
    g_autoptr(GList) all = g_hash_table_get_values(image->standings);
    for (const GList *link = all; link; link = link->next) {
        struct standing *standing = link->data;
        standing->has_children = has_children;
        standing->rank = standing == leader ? rank_of_leader(image, kin)
                         : leader && is_awaited_by(standing, leader, was_killed_in_join)
                             ? RANK_AWAITED
                             : RANK_BACKGROUND;
        standing->may_be_awaited = was_killed_in_join && standing->rank == RANK_AWAITED &&
                                   !is_awaited_by(standing, leader, false);
    }
}

static char *key_of(const struct image *image, uint64_t pid)
{
    return g_strdup_printf("%p %" G_GUINT64_FORMAT, (const void *)image->process->run, pid);
}

static int by_start(const void *a, const void *b)
{
    const uint64_t x = (*(const struct image *const *)a)->stream->start_time,
                   y = (*(const struct image *const *)b)->stream->start_time;
    return (x > y) - (x < y);
}

void standings_find(struct catalog *catalog)
{
    g_autoptr(GPtrArray) images = g_ptr_array_new();
    for (guint i = 0; i < catalog->images->len; i++) {
        struct image *image = catalog->images->pdata[i];
        if (catalog->column_of[MEANS_WALL] &&
            process_column(image->process, catalog->column_of[MEANS_WALL]))
            g_ptr_array_add(images, image);
    }
    g_ptr_array_sort(images, by_start);
    g_autofree struct kin *kin = g_new0(struct kin, catalog->images->len);
    g_autoptr(GHashTable) latest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < images->len; i++) {
        struct image *image = images->pdata[i];
        g_autofree char *parent_key = key_of(image, image->stream->parent_pid);
        const struct image *parent = g_hash_table_lookup(latest, parent_key);
        read_standings(image);
        kin[image->index] =
            (struct kin){parent, NULL, leader_of(image), any_waits_for(image, AWAITS_REQUEST)};
        if (parent)
            kin[parent->index].last_child = image->process;
        g_hash_table_add(parents, parent ? (void *)parent->process : NULL);
        g_hash_table_insert(latest, key_of(image, image->stream->pid), image);
    }
    for (guint i = 0; i < images->len; i++) {
        const struct image *image = images->pdata[i];
        rank_threads(image, kin, g_hash_table_contains(parents, image->process));
    }
}

/* Then its sleeps and its requests to others are part of the work that it gets there. */
static bool waits_for_work(const struct standing *standing)
{
    const uint64_t *awaited = standing->awaited;
    return (double)(awaited[AWAITS_FUTEX] + awaited[AWAITS_PIPE] + awaited[AWAITS_EVENT] +
                    awaited[AWAITS_REQUEST]) > LEAST_REST * life_of(standing);
}

bool wait_is_idle(const struct standing *standing, uint64_t detail, enum wait_purpose purpose)
{
    const enum awaited kind = purpose == PURPOSE_SLEEP  ? AWAITS_TIME
                              : purpose == PURPOSE_JOIN ? AWAITS_THREAD
                                                        : wall_detail_kind(detail);
    const enum rank rank = purpose == PURPOSE_TASK ? RANK_LEADER : standing->rank;
    const bool is_explained = detail & (WALL_BESIDE_WORK | WALL_BESIDE_WAIT);
    if (kind == AWAITS_DEVICE || kind == AWAITS_CPU || purpose == PURPOSE_TASK_SLEEP)
        return false;
    if (kind == AWAITS_CHILD)
        return standing->has_children || is_explained;
    if (purpose == PURPOSE_HOUSEKEEPING || kind == AWAITS_THREAD || kind == AWAITS_REQUEST ||
        kind == AWAITS_INPUT || kind == AWAITS_RESUMPTION)
        return true;
    if (purpose == PURPOSE_LOCK) /* but make "acquires" a job's token from its busy children */
        return (kind == AWAITS_PIPE || kind == AWAITS_EVENT) && standing->has_children &&
               is_explained;
    if (kind == AWAITS_TIME &&
        (rank == RANK_LEADER || (standing->may_be_awaited && !waits_for_work(standing))))
        return detail & WALL_BESIDE_WORK &&
               (double)standing->running < LEAST_WORK * life_of(standing);
    /* Sleeps that are made of futexes cannot be told from its waits for work. */
    if (kind == AWAITS_TIME && wall_detail_kind(detail) == AWAITS_FUTEX)
        return rank == RANK_BACKGROUND;
    if (kind == AWAITS_TIME || kind == AWAITS_REPLY)
        return rank == RANK_BACKGROUND && !waits_for_work(standing);
    return is_explained || rank < (kind == AWAITS_PIPE ? RANK_AWAITED : RANK_LEADER);
}

bool standings_show_service(const struct catalog *catalog)
{
    for (guint i = 0; i < catalog->images->len; i++) {
        const struct image *image = catalog->images->pdata[i];
        const struct standing *first = standing_of(image, 1);
        if (any_waits_for(image, AWAITS_REQUEST) ||
            (double)(first->awaited[AWAITS_INPUT] + first->awaited[AWAITS_RESUMPTION]) >
                life_of(first) / 2)
            return true;
    }
    return false;
}
