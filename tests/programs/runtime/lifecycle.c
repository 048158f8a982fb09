/* Processes that fork, end, give things up or confine themselves around a call of `work`. */
#include "burn.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOBODY = 65534 };

DEFINE_BURNER(work)
DEFINE_BURNER(other_work)

static void await_success(pid_t child)
{
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void forks(void)
{
    const pid_t child = fork();
    if (child == 0) {
        other_work();
        _exit(0);
    }
    work();
    await_success(child);
}

static void fails_exec(void)
{
    execl("./not-a-program", "not-a-program", NULL);
    CHECK(errno == ENOEXEC);
    work();
}

/* Works once the test has opened the pipe `go`, which it does after collect has ended. */
static void becomes_daemon(void)
{
    CHECK(daemon(1, 0) == 0);
    const int go = open("go", O_WRONLY);
    work();
    CHECK(write(go, "done", 4) == 4);
}

static void calls_exit(void)
{
    atexit(work);
}

static void calls_raw_exit(void)
{
    work();
    syscall(SYS_exit_group, 0);
}

static void calls_quick_exit(void)
{
    at_quick_exit(work);
    quick_exit(0);
}

static void *outlive_main(void *main_thread)
{
    pthread_join((pthread_t)main_thread, NULL);
    work();
    return NULL;
}

static void ends_main_first(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, outlive_main, (void *)pthread_self());
    pthread_exit(NULL);
}

static void kills_group(void)
{
    work();
    kill(0, SIGKILL);
}

/* Stacks that are long and always new make a stream grow quickly. */
static __attribute__((noinline)) int descend(int depth, unsigned path)
{
    static volatile int sink;
    if (!depth)
        for (int i = 0; i < 20000; i++)
            sink = i;
    else if ((path = path * 1103515245 + 12345) >> 30 & 1)
        sink = descend(depth - 1, path) + 1;
    else
        sink = descend(depth - 1, ~path) * 3 + sink;
    return sink;
}

static void records_much(void)
{
    unsigned round = 0;
    for (const long end = thread_ms() + 3 * BURN_MS; thread_ms() < end;)
        descend(2000, round++);
    work();
    puts("ok");
}

static void exhausts_descriptors(void)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}) == 0);
    while (open("/dev/null", O_RDONLY) >= 0)
        continue;
    records_much();
    CHECK(fcntl(STDIN_FILENO, F_GETFD) >= 0);
}

static void close_everything(void)
{
    for (int fd = 3; fd < 4096; fd++)
        close(fd);
}

static void drops_privileges(void)
{
    close_everything();
    CHECK(chdir("/") == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    const pid_t child = fork();
    if (child == 0) {
        other_work();
        _exit(0);
    }
    await_success(child);
    records_much();
}

static void changes_root(void)
{
    close_everything();
    CHECK(chroot("empty") == 0 && chdir("/") == 0);
    records_much();
}

static void confine(unsigned verdict)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW), BPF_STMT(BPF_RET | BPF_K, verdict)};
    const struct sock_fprog filter = {COUNT_OF(rules), rules};
    work();
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
          syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) == 0);
    other_work();
    CHECK(system("exit 0") == 0);
}

static void confines_to_kill(void)
{
    confine(SECCOMP_RET_KILL_PROCESS);
}

static void confines_to_fail(void)
{
    confine(SECCOMP_RET_ERRNO | EPERM);
}

int main(int count, char **arguments)
{
    static const struct test_case cases[] = {{"fork", forks},
                                             {"failed-exec", fails_exec},
                                             {"daemon", becomes_daemon},
                                             {"exit", calls_exit},
                                             {"exit_group", calls_raw_exit},
                                             {"quick_exit", calls_quick_exit},
                                             {"pthread_exit", ends_main_first},
                                             {"kill-group", kills_group},
                                             {"much", records_much},
                                             {"exhaust", exhausts_descriptors},
                                             {"setuid", drops_privileges},
                                             {"chroot", changes_root},
                                             {"seccomp-kill", confines_to_kill},
                                             {"seccomp-errno", confines_to_fail}};
    return run_case(cases, COUNT_OF(cases), count > 1 ? arguments[1] : NULL);
}
