#include "collector/wall/roster.h"

#include "collector/wall/namespaces.h"
#include "common/base/sys.h"

#include <sys/resource.h>

/* So few threads all stay active. Beyond the second number, new ones start as dormant. */
enum { FEW_THREADS = 48, MOST_ACTIVE_NEWCOMERS = 64 };
enum { LOOKS_BEFORE_DORMANT = 16 };

/* Threads whose files stay open, which leaves most descriptors to the archive. */
enum { MOST_KEPT_FILES = 128, DESCRIPTORS_PER_KEPT = 32 };

/* For a notice that was begun by a process which has been killed, and for one of a thread's end. */
enum { LONGEST_AWAITED_NOTICE = 100 * NS_PER_MS };

void roster_init(struct roster *roster, const struct live_run *recorded,
                 struct archivist *archivist)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    *roster = (struct roster){
        .most_kept_files = (uint32_t)MIN(files.rlim_cur / DESCRIPTORS_PER_KEPT, MOST_KEPT_FILES),
        .space = g_new0(struct look_space, 1),
        .own_namespace = namespace_own()};
    roster->space->inner_tids = g_hash_table_new(NULL, NULL);
    watched_run_init(&roster->shared, recorded, archivist);
}

/* `change` is 1 or -1. */
static void count_doing(struct roster *roster, const struct watched_thread *thread, int change)
{
    const bool counts = thread->queue == &roster->active;
    const uint32_t work = counts && thread->doing == DOING_WORK ? (uint32_t)change : 0,
                   wait = counts && thread->doing == DOING_OUTER_WAIT ? (uint32_t)change : 0;
    roster->workers += work;
    roster->outer_waits += wait;
    thread->image->outer_waits += wait;
}

static void leave_queue(struct roster *roster, struct watched_thread *thread)
{
    count_doing(roster, thread, -1);
    g_queue_unlink(thread->queue, &thread->link);
}

static void set_keeps_files(struct roster *roster, struct glancer *glancer, bool is_wanted)
{
    if (is_wanted && !glancer->keeps_files && roster->kept_files < roster->most_kept_files) {
        glancer->keeps_files = true;
        roster->kept_files++;
    } else if (!is_wanted && glancer->keeps_files) {
        glancer_close_files(glancer);
        roster->kept_files--;
    }
}

static void join_queue(struct roster *roster, struct watched_thread *thread, GQueue *queue)
{
    thread->queue = queue;
    thread->is_dormant = queue != &roster->active;
    g_queue_push_tail_link(queue, &thread->link);
    count_doing(roster, thread, 1);
    set_keeps_files(roster, &thread->glancer, !thread->is_dormant);
}

static void end_thread(struct roster *roster, struct watched_thread *thread,
                       const struct notice *end)
{
    struct watched_image *image = thread->image;
    leave_queue(roster, thread);
    set_keeps_files(roster, &thread->glancer, false);
    g_hash_table_remove(image->threads, GUINT_TO_POINTER(thread->identity.number));
    g_hash_table_remove(roster->space->inner_tids, watched_thread_key(image, thread->identity.tid));
    watched_thread_finish(thread, end);
    if (g_hash_table_size(image->threads))
        return;
    g_hash_table_remove(roster->shared.images, GUINT_TO_POINTER(image->process.stream.number));
    watched_image_free(image);
}

static bool is_foreign(const struct roster *roster, const struct notice *notice)
{
    return notice->pid_namespace && notice->pid_namespace != roster->own_namespace;
}

static void begin_thread(struct roster *roster, struct watched_image *image,
                         const struct notice *birth, bool has_runtime)
{
    const pid_t pid = image ? (pid_t)image->process.pid
                      : is_foreign(roster, birth)
                          ? namespace_find_process(birth->pid_namespace, (pid_t)birth->pid)
                          : (pid_t)birth->pid;
    const pid_t tid = birth->tid == birth->pid || pid <= 0 ? pid
                      : is_foreign(roster, birth) ? namespace_find_thread(pid, (pid_t)birth->tid)
                                                  : (pid_t)birth->tid;
    if (tid <= 0)
        return;
    if (!image) {
        image = watched_image_new(&roster->shared, pid, birth->stream, has_runtime);
        g_hash_table_insert(roster->shared.images, GUINT_TO_POINTER(birth->stream), image);
    }
    struct watched_thread *thread = watched_thread_new(image, birth, tid);
    g_hash_table_insert(image->threads, GUINT_TO_POINTER(birth->number), thread);
    g_hash_table_add(roster->space->inner_tids, watched_thread_key(image, birth->tid));
    thread->may_be_dormant = roster->active.length >= MOST_ACTIVE_NEWCOMERS && birth->number > 1;
    join_queue(roster, thread, thread->may_be_dormant ? &roster->newcomers : &roster->active);
}

static void take_notice(struct roster *roster, const struct notice *notice, bool has_runtime)
{
    struct watched_image *image =
        g_hash_table_lookup(roster->shared.images, GUINT_TO_POINTER(notice->stream));
    struct watched_thread *thread =
        image ? g_hash_table_lookup(image->threads, GUINT_TO_POINTER(notice->number)) : NULL;
    if (thread && notice->flags & NOTICE_ENDS)
        end_thread(roster, thread, notice);
    else if (!thread && !(notice->flags & NOTICE_ENDS) && notice->stream &&
             notice->stream <= roster->shared.run->control->stream_count)
        begin_thread(roster, image, notice, has_runtime);
}

void roster_read_notices(struct roster *roster)
{
    const struct notices *notices = &roster->shared.run->control->notices;
    const uint64_t posted = notices->posted, now = roster->shared.tasks.now;
    roster->next_notice = CLAMP(roster->next_notice, excess(posted, NOTICE_SLOTS), posted);
    for (struct notice notice; roster->next_notice < posted; roster->next_notice++) {
        if (notices_read(notices, roster->next_notice, &notice)) {
            take_notice(roster, &notice, true);
        } else if (!roster->stuck_since || now - roster->stuck_since < LONGEST_AWAITED_NOTICE) {
            roster->stuck_since = roster->stuck_since ? roster->stuck_since : now;
            break;
        }
        roster->stuck_since = 0;
    }
    for (struct notice *notice; (notice = g_async_queue_try_pop(roster->shared.run->own_notices));
         g_free(notice))
        take_notice(roster, notice, false);
    for (struct watched_thread *thread; (thread = g_queue_peek_head(&roster->gone)) &&
                                        now > thread->gone_at + LONGEST_AWAITED_NOTICE;)
        end_thread(roster, thread, &(struct notice){.time = thread->logbook.last_look});
    watched_run_tidy(&roster->shared);
}

static uint32_t flags_for(const struct roster *roster, const struct watched_thread *thread)
{
    return (roster->workers ? WALL_BESIDE_WORK : 0U) |
           (roster->outer_waits > thread->image->outer_waits ? WALL_BESIDE_WAIT : 0U);
}

/* The end of such a sleep is more likely to matter than that of a wait for work. */
static bool is_of_interest(const struct roster *roster, const struct watched_thread *thread)
{
    const bool is_first = thread->identity.number <= 2; /* java runs main on its second */
    return (is_first && thread->image->process.stream.number == 1) ||
           (roster->active.length < FEW_THREADS && (is_first || thread->doing != DOING_NOTHING));
}

bool roster_look(struct roster *roster, struct watched_thread *thread)
{
    const struct control *control = roster->shared.run->control;
    const uint64_t now = roster->shared.tasks.now;
    const bool was_in_wait = watched_thread_waits(thread),
               is_paused =
                   control_is_paused(control, now) ||
                   notices_say_paused(&control->notices, thread->image->process.stream.number);
    /* A look's weight includes half of the next gap, so that gap must not depend on what it finds.
     */
    GQueue *next = thread->may_be_dormant ? &roster->dormant : &roster->active;
    const bool is_newcomer = thread->queue == &roster->newcomers;
    leave_queue(roster, thread);
    if (!watched_thread_look(thread, roster->space, flags_for(roster, thread), is_paused)) {
        thread->gone_at = now;
        next = &roster->gone;
    } else if (is_newcomer && thread->doing == DOING_WORK) {
        next = &roster->active; /* or its second look would come after everyone's first */
    }
    thread->may_be_dormant =
        roster->active.length + roster->dormant.length >= FEW_THREADS &&
        !is_of_interest(roster, thread) &&
        (thread->same_looks >= LOOKS_BEFORE_DORMANT || (thread->is_dormant && thread->same_looks));
    join_queue(roster, thread, next);
    return !thread->same_looks && (was_in_wait || watched_thread_waits(thread));
}

void roster_flush(struct roster *roster)
{
    GQueue *const queues[] = {&roster->active, &roster->dormant};
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        for (const GList *link = queues[i]->head; link; link = link->next)
            watched_thread_flush(link->data);
    GHashTableIter images;
    g_hash_table_iter_init(&images, roster->shared.images);
    for (void *image; g_hash_table_iter_next(&images, NULL, &image);)
        watched_image_flush(image);
}

void roster_finish(struct roster *roster, uint64_t end)
{
    GQueue *const queues[] = {&roster->active, &roster->dormant, &roster->newcomers, &roster->gone};
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        for (struct watched_thread *thread; (thread = g_queue_peek_head(queues[i]));)
            end_thread(roster, thread,
                       &(struct notice){.time = thread->gone_at ? MIN(thread->gone_at, end) : end});
    g_hash_table_unref(roster->space->inner_tids);
    sockets_clear(&roster->space->sockets);
    g_free(roster->space);
    watched_run_clear(&roster->shared);
}
