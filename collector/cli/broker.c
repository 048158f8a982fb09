#include "collector/cli/broker.h"

#include "collector/outside/choice.h"
#include "collector/outside/observer.h"
#include "collector/outside/originals.h"
#include "collector/outside/target.h"
#include "collector/protocol/requests.h"
#include "collector/record/process.h"
#include "common/host/files.h"
#include "common/store/stream_index.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_SERVED_AT_END = 1024, SURVIVORS_GLANCE_MS = 500, MOST_START_GLANCES = 100 };

struct broker {
    const struct live_run *run;
    struct archivist *archivist;
    struct observer *observer; /* from the first request for one */
    int socket, stop_fd;
    bool has_lent;
    atomic_bool is_closing;
    GThread *thread;
};

/* Has the kernel clear the word if this thread dies. A robust mutex would do so too, but it keeps
 * pointers beside the word, where a process with fewer rights could change them. */
static void begin_life(atomic_uint *life)
{
    static struct robust_list_head head;
    static struct robust_list entry = {&head.list};
    head = (struct robust_list_head){{&entry}, (long)((uintptr_t)life - (uintptr_t)&entry), NULL};
    syscall(SYS_set_robust_list, &head, sizeof head);
    *life = (unsigned)gettid();
}

struct broker *broker_open(const struct live_run *served)
{
    const struct sockaddr_un address = request_address(served->control_path);
    const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) ||
        bind(fd, (const struct sockaddr *)&address, sizeof address)) {
        close_descriptor(&fd);
        return NULL;
    }
    begin_life(&served->control->broker_life);
    return g_memdup2(&(struct broker){served, .socket = fd, .stop_fd = eventfd(0, EFD_CLOEXEC)},
                     sizeof(struct broker));
}

static bool answer(int socket, uint32_t word, int fd)
{
    return parcel_send(socket, NULL, &(struct parcel){&word, sizeof word, {fd, -1}, 0},
                       MSG_DONTWAIT);
}

/* Opened anew, so that our mark of use does not go along. */
static void lend_control(const struct live_run *served, int socket)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", served->control_fd);
    auto_close const int fd = open(link, O_RDWR | O_CLOEXEC);
    answer(socket, 0, fd);
}

/* A child writes to its parent's stream between vfork and exec. */
static bool may_have_stream(pid_t asker, const char *path)
{
    g_autoptr(stream_index) index = stream_index_read(path, NULL);
    if (!index || !index->has_start || index->pid == (uint64_t)process_inner_id(asker))
        return true;
    const pid_t parent = process_parent(asker);
    return parent && index->pid == (uint64_t)process_inner_id(parent) &&
           process_user(asker) == process_user(parent);
}

static void lend_stream(const struct live_run *served, pid_t asker, uint32_t number, int socket)
{
    g_autofree char *path = run_stream_path(served, number);
    auto_close const int fd =
        number && number <= served->control->stream_count && may_have_stream(asker, path)
            ? open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666)
            : -1;
    answer(socket, 0, fd);
}

static enum obstacle start_observer(struct broker *broker)
{
    if (broker->run->control->has_collect_ended)
        return OBSTACLE_NO_COLLECT;
    if (!process_has_spare_descriptors())
        return OBSTACLE_NO_DESCRIPTORS;
    if (broker->observer)
        return OBSTACLE_NONE;
    if (!outside_is_allowed())
        return OBSTACLE_NO_PERF_EVENTS;
    broker->observer = observer_open(broker->run, 0, NULL);
    if (!broker->observer)
        return OBSTACLE_ATTACH_REFUSED;
    observer_start(broker->observer, broker->archivist);
    return OBSTACLE_NONE;
}

static void observe_exec(struct broker *broker, pid_t pid, uint32_t process, int socket)
{
    enum obstacle refusal = start_observer(broker);
    refusal = refusal ? refusal : observer_await_exec(broker->observer, pid, process);
    if (!answer(socket, refusal, -1) && !refusal) /* it has given up, and may preload instead */
        observer_forget_exec(broker->observer, pid);
}

static enum obstacle observe_child(struct broker *broker, pid_t parent, uint32_t number, int pidfd)
{
    const enum obstacle refusal = start_observer(broker);
    const pid_t child =
        pidfd >= 0 ? process_of_pidfd(pidfd) : target_child_known_as(parent, (pid_t)number);
    if (refusal || process_of_thread(child) != child || process_parent(child) != parent)
        return refusal ? refusal : OBSTACLE_TOO_BRIEF;
    return observer_take_running(broker->observer, child);
}

static void keep_file(struct archivist *archivist, int fd)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd),
                    *path = g_file_read_link(link, NULL);
    if (path)
        archivist_offer(archivist, path, fd, 0, false);
}

static void serve_one(struct broker *broker, const struct request *request,
                      const struct parcel *parcel)
{
    const int socket = parcel->fds[0];
    switch (request->kind) {
    case REQUEST_CONTROL:
        broker->has_lent = true;
        lend_control(broker->run, socket);
        break;
    case REQUEST_STREAM:
        broker->has_lent = true;
        lend_stream(broker->run, parcel->sender, request->number, socket);
        break;
    case REQUEST_PREPARE:
        answer(socket, start_observer(broker), -1);
        break;
    case REQUEST_OBSERVE_EXEC:
        observe_exec(broker, parcel->sender, request->number, socket);
        break;
    case REQUEST_OBSERVE_CHILD:
        answer(socket, observe_child(broker, parcel->sender, request->number, parcel->fds[1]), -1);
        break;
    case REQUEST_FORGET_EXEC:
        if (broker->observer)
            observer_forget_exec(broker->observer, parcel->sender);
        break;
    case REQUEST_HOLD_MAPPED:
        if (broker->archivist)
            originals_keep_all(parcel->sender, broker->archivist);
        break;
    case REQUEST_HOLD_FILE:
        if (broker->archivist)
            keep_file(broker->archivist, parcel->fds[0]);
        break;
    default:
        break;
    }
}

/* Closing an asker's socket is an answer too. */
static void serve_next(struct broker *broker)
{
    const uint64_t *secret = broker->run->secret;
    struct request request;
    struct parcel parcel = {.bytes = &request, .size = sizeof request};
    const long size = parcel_receive(broker->socket, &parcel);
    if (size == sizeof request && parcel.sender &&
        !((request.secret[0] ^ secret[0]) | (request.secret[1] ^ secret[1])))
        serve_one(broker, &request, &parcel);
    close_descriptor(&parcel.fds[0]);
    close_descriptor(&parcel.fds[1]);
}

static bool await_request(const struct broker *broker, int other_fd, int milliseconds)
{
    struct pollfd watched[] = {{broker->socket, POLLIN, 0}, {other_fd, POLLIN, 0}};
    return poll(watched, G_N_ELEMENTS(watched), milliseconds) > 0 && watched[0].revents;
}

/* What has queued up by the end is still served, unless more keeps coming. */
static void *serve(void *state)
{
    struct broker *broker = state;
    originals_survive_truncation();
    for (int left = MOST_SERVED_AT_END; left; left -= broker->is_closing) {
        if (await_request(broker, broker->stop_fd, -1))
            serve_next(broker);
        else if (broker->is_closing)
            break;
    }
    return NULL;
}

/* Whether any process still has the runtime in it. One that is starting may need an answer first,
 * and one whose start has failed is never counted off. */
static bool has_survivors(struct broker *broker)
{
    const struct live_run *served = broker->run;
    for (int glances = 0; glances < MOST_START_GLANCES; glances++) {
        if (presence_is_marked(served->control_fd, PRESENCE_OF_RUNTIME))
            return true;
        if (served->control->starts_under_way <= 0)
            break;
        if (await_request(broker, -1, 1))
            serve_next(broker);
    }
    return presence_is_marked(served->control_fd, PRESENCE_OF_RUNTIME);
}

/* A daemon that has no access to the experiment needs a stream for each child that it makes. */
static _Noreturn void serve_survivors(struct broker *broker)
{
    const struct live_run *served = broker->run;
    process_become_helper((const int[]){broker->socket, served->folder_fd, served->control_fd, -1});
    begin_life(&served->control->broker_life);
    broker->archivist = NULL;
    for (;;) {
        g_autofree char *place = run_find_experiment(served);
        if (await_request(broker, -1, place ? SURVIVORS_GLANCE_MS : 0) && place)
            serve_next(broker);
        else if (!place || !has_survivors(broker))
            _exit(0);
    }
}

void broker_start(struct broker *broker, struct archivist *archivist)
{
    if (!broker)
        return;
    broker->archivist = archivist;
    broker->thread = g_thread_try_new("broker", serve, broker, NULL);
    if (!broker->thread) /* so that nobody waits for an answer */
        shutdown(broker->socket, SHUT_RD);
}

bool broker_close(struct broker *broker)
{
    if (!broker)
        return false;
    struct control *control = broker->run->control;
    broker->is_closing = true;
    eventfd_write(broker->stop_fd, 1);
    if (broker->thread)
        g_thread_join(broker->thread);
    control->has_collect_ended = true;
    if (broker->observer)
        observer_finish(broker->observer, NULL);
    g_clear_pointer(&broker->observer, observer_free);
    const bool goes_on = broker->thread && control->follows_children && has_survivors(broker);
    const pid_t successor = goes_on && (geteuid() == 0 || broker->has_lent) ? fork() : -1;
    if (successor == 0)
        serve_survivors(broker);
    control->broker_life = (unsigned)MAX(successor, 0);
    close(broker->socket);
    close_descriptor(&broker->stop_fd);
    g_free(broker);
    return goes_on;
}
