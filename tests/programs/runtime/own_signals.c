/* Programs that use SIGURG, with which the runtime samples, and must see only their own. */
#include "burn.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

DEFINE_BURNER(work)

static volatile sig_atomic_t calls;
static sigset_t urgent;

static void count_call(int number)
{
    calls++;
}

static void handles(void)
{
    struct sigaction seen;
    CHECK(signal(SIGURG, count_call) == SIG_DFL);
    work();
    CHECK(calls == 0 && sigaction(SIGURG, NULL, &seen) == 0 && seen.sa_handler == count_call);
    for (int i = 1; i <= 30000; i++)
        CHECK((i % 3 == 0   ? raise(SIGURG)
               : i % 3 == 1 ? kill(getpid(), SIGURG)
                            : pthread_kill(pthread_self(), SIGURG)) == 0 &&
              calls == i);
}

static void blocks(void)
{
    sigset_t seen;
    signal(SIGURG, count_call);
    sigprocmask(SIG_BLOCK, &urgent, NULL);
    work();
    CHECK(sigpending(&seen) == 0 && !sigismember(&seen, SIGURG));
    CHECK(sigprocmask(SIG_BLOCK, NULL, &seen) == 0 && sigismember(&seen, SIGURG));
    raise(SIGURG);
    CHECK(calls == 0 && sigpending(&seen) == 0 && sigismember(&seen, SIGURG));
    sigprocmask(SIG_UNBLOCK, &urgent, NULL);
    CHECK(calls == 1);
}

static void waits(void)
{
    siginfo_t info;
    sigprocmask(SIG_BLOCK, &urgent, NULL);
    sigqueue(getpid(), SIGURG, (union sigval){42});
    CHECK(sigwaitinfo(&urgent, &info) == SIGURG && info.si_value.sival_int == 42);
    work();
    CHECK(sigtimedwait(&urgent, NULL, &(struct timespec){0}) == -1 && errno == EAGAIN);
}

static void reads(void)
{
    struct signalfd_siginfo info;
    sigprocmask(SIG_BLOCK, &urgent, NULL);
    const int fd = signalfd(-1, &urgent, SFD_NONBLOCK);
    work();
    CHECK(read(fd, &info, sizeof info) == -1 && errno == EAGAIN);
    kill(getpid(), SIGURG);
    CHECK(read(fd, &info, sizeof info) == sizeof info && info.ssi_pid == (unsigned)getpid());
}

/* As PostgreSQL's processes wake each other. */
static void works_after_reading(void)
{
    struct signalfd_siginfo info;
    sigprocmask(SIG_BLOCK, &urgent, NULL);
    const int fd = signalfd(-1, &urgent, 0);
    for (int i = 0; i < 1000; i++)
        CHECK(kill(getpid(), SIGURG) == 0 && read(fd, &info, sizeof info) == sizeof info &&
              info.ssi_code == SI_USER);
    work();
    CHECK(poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) == 0);
}

static void works_while_pending(void)
{
    sigset_t seen;
    signal(SIGURG, count_call);
    sigprocmask(SIG_BLOCK, &urgent, NULL);
    raise(SIGURG);
    work();
    CHECK(calls == 0 && sigpending(&seen) == 0 && sigismember(&seen, SIGURG));
    sigprocmask(SIG_UNBLOCK, &urgent, NULL);
    CHECK(calls == 1);
}

static void count_spare_call(int number)
{
    calls += 100;
}

static void uses_spare_signal_too(void)
{
    signal(SIGURG, count_call);
    CHECK(signal(SIGSTKFLT, count_spare_call) == SIG_DFL);
    work();
    CHECK(calls == 0 && raise(SIGSTKFLT) == 0 && raise(SIGURG) == 0 && calls == 101);
}

static void resets_by_number(void)
{
    const unsigned long by_default[4] = {0};
    signal(SIGURG, count_call);
    for (int number = 1; number < 32; number++)
        syscall(SYS_rt_sigaction, number, by_default, NULL, 8);
    CHECK(syscall(SYS_rt_sigaction, SIGSTKFLT, by_default, 1L, 8) == -1 && errno == EFAULT);
    work();
    CHECK(raise(SIGURG) == 0 && calls == 0);
}

static void work_in_handler(int number)
{
    work();
    calls++;
}

static void works_in_handler(void)
{
    struct sigaction action = {.sa_handler = work_in_handler};
    sigfillset(&action.sa_mask);
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0 && calls == 1);
}

int main(int count, char **arguments)
{
    static const struct test_case cases[] = {{"handler", handles},
                                             {"blocked", blocks},
                                             {"sigwait", waits},
                                             {"signalfd", reads},
                                             {"after-signalfd", works_after_reading},
                                             {"pending", works_while_pending},
                                             {"both", uses_spare_signal_too},
                                             {"reset", resets_by_number},
                                             {"in-handler", works_in_handler}};
    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);
    return run_case(cases, COUNT_OF(cases), count > 1 ? arguments[1] : NULL);
}
