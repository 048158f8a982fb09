// Prints what a program sees of its 8 KiB signal stacks, in the situation that the argument names.
#define _GNU_SOURCE
#include <err.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum { AUTODISARM = INT_MIN };

static _Alignas(64) char stacks[2][1 << 16];
static ucontext_t outside, suspended[2];
static int turn, kept[2];
static pthread_key_t key;

// 8 KiB, or more where that could not hold two frames.
static void install(int number, int flags)
{
    const size_t frame = getauxval(AT_MINSIGSTKSZ);
    const size_t size = frame > 3584 ? 2 * frame + 1024 : 8192;
    if (sigaltstack(&(stack_t){.ss_sp = stacks[number], .ss_flags = flags, .ss_size = size}, NULL))
        err(1, "sigaltstack");
}

static void report(void)
{
    stack_t now;
    printf("%s\n", !sigaltstack(NULL, &now) && now.ss_sp == stacks[0] ? "own" : "other");
}

static void suspend(int signal)
{
    (void)signal;
    const volatile int own = turn;
    swapcontext(&suspended[own], &outside);
    kept[turn] = own;
    setcontext(&outside);
}

static void raise_and_come_back(void)
{
    static volatile int has_raised;
    has_raised = 0;
    getcontext(&outside);
    if (!has_raised++)
        raise(SIGUSR1);
}

static void suspend_two_handlers(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = suspend, .sa_flags = SA_ONSTACK}, NULL);
    for (turn = 0; turn < 2; turn++) {
        install(turn, AUTODISARM);
        raise_and_come_back();
    }
    for (turn = 0; turn < 2; turn++)
        swapcontext(&outside, &suspended[turn]);
    printf("%d %d\n", kept[0], kept[1]);
}

static void confine(void)
{
    struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigreturn, 0, 1),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    install(0, 0);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}))
        err(1, "prctl");
    report();
}

static void destroy(void *value)
{
    static int rounds;
    if (++rounds < PTHREAD_DESTRUCTOR_ITERATIONS)
        pthread_setspecific(key, value);
    else
        report();
}

static void *end_with_destructor(void *unused)
{
    install(0, 0);
    pthread_key_create(&key, destroy);
    pthread_setspecific(key, &key);
    return unused;
}

int main(int count, char **words)
{
    pthread_t thread;
    if (count == 2 && strcmp(words[1], "suspended") == 0)
        suspend_two_handlers();
    else if (count == 2 && strcmp(words[1], "confined") == 0)
        confine();
    else if (pthread_create(&thread, NULL, end_with_destructor, NULL) == 0)
        pthread_join(thread, NULL);
}
