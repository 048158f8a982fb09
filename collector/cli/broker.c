#include "collector/cli/broker.h"

#include "collector/cli/process.h"
#include "collector/launch/requests.h"
#include "collector/outside/choice.h"
#include "collector/outside/observer.h"
#include "collector/outside/originals.h"
#include "collector/outside/target.h"
#include "common/files.h"
#include "common/stream_index.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

struct broker {
    const struct options *asked;
    const struct plan *plan;
    const struct run *run;
    struct archivist *archivist;
    struct observer *observer; /* from the first request for one */
    int socket;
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

struct broker *broker_open(const struct options *asked, const struct plan *made,
                           const struct run *served)
{
    const struct sockaddr_un address = request_address(served->control_path);
    const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) ||
        bind(fd, (const struct sockaddr *)&address, sizeof address)) {
        close_descriptor(&fd);
        return NULL;
    }
    begin_life(&served->control->broker_life);
    return g_memdup2(&(struct broker){asked, made, served, .socket = fd}, sizeof(struct broker));
}

static bool answer(int socket, uint32_t word, int fd)
{
    return parcel_send(socket, NULL, &(struct parcel){&word, sizeof word, {fd, -1}, 0},
                       MSG_DONTWAIT);
}

/* Opened anew, so that our mark of use does not go along. */
static void lend_control(const struct run *served, int socket)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", served->control_fd);
    auto_close const int fd = open(link, O_RDWR | O_CLOEXEC);
    answer(socket, 0, fd);
}

/* A child writes to its parent's stream between vfork and exec. */
static bool may_have_stream(pid_t asker, const char *path)
{
    g_autoptr(stream_index) index = stream_index_read(path, NULL);
    struct target_state state = {0};
    if (!index || !index->has_start || index->pid == (uint64_t)process_inner_id(asker))
        return true;
    return target_state(asker, &state) && index->pid == (uint64_t)process_inner_id(state.parent) &&
           process_user(asker) == process_user(state.parent);
}

static void lend_stream(const struct run *served, pid_t asker, uint32_t number, int socket)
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
    if (broker->observer)
        return OBSTACLE_NONE;
    if (!outside_is_allowed())
        return OBSTACLE_NO_PERF_EVENTS;
    broker->observer = observer_open(broker->asked, broker->plan, broker->run, 0, NULL);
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
    struct target_state state;
    if (refusal || !target_state(child, &state) || state.parent != parent)
        return refusal ? refusal : OBSTACLE_TOO_BRIEF;
    return observer_take_running(broker->observer, child);
}

static void keep_file(struct archivist *archivist, int fd)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd),
                    *path = g_file_read_link(link, NULL);
    if (path)
        archivist_keep(archivist, path, fd, 0);
}

static void serve_one(struct broker *broker, const struct request *request,
                      const struct parcel *parcel)
{
    const int socket = parcel->fds[0];
    switch (request->kind) {
    case REQUEST_CONTROL:
        lend_control(broker->run, socket);
        break;
    case REQUEST_STREAM:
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

/* Closing an asker's socket is an answer too. What has queued up by the end is still served. */
static void *serve(void *state)
{
    struct broker *broker = state;
    const uint64_t *secret = broker->run->secret;
    originals_survive_truncation();
    for (long size = 1; size > 0 || size == -EINTR || (size == 0 && !broker->is_closing);) {
        struct request request;
        struct parcel parcel = {.bytes = &request, .size = sizeof request};
        size = parcel_receive(broker->socket, &parcel, 0);
        if (size == sizeof request && parcel.sender &&
            !((request.secret[0] ^ secret[0]) | (request.secret[1] ^ secret[1])))
            serve_one(broker, &request, &parcel);
        close_descriptor(&parcel.fds[0]);
        close_descriptor(&parcel.fds[1]);
    }
    return NULL;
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

void broker_close(struct broker *broker)
{
    if (!broker)
        return;
    broker->run->control->broker_life = 0;
    broker->is_closing = true;
    shutdown(broker->socket, SHUT_RD);
    if (broker->thread)
        g_thread_join(broker->thread);
    if (broker->observer)
        observer_finish(broker->observer, NULL);
    observer_free(broker->observer);
    close(broker->socket);
    g_free(broker);
}
