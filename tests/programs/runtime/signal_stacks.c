// Prints what handlers see of their stacks, in the situation that the argument names. The output
// must be the same with the profiler as without.
#include <alloca.h>
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <execinfo.h>
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { AUTODISARM = INT_MIN, LARGE = 1 << 16, GUARD = 1 << 16 };

static stack_t stack;
static volatile size_t frame_size; // of a signal, with a small handler's
static sigjmp_buf outside;

static void install(size_t size, int flags)
{
    char *guard = mmap(NULL, GUARD + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    stack = (stack_t){.ss_sp = guard + GUARD, .ss_flags = flags, .ss_size = size};
    if (mprotect(stack.ss_sp, size, PROT_READ | PROT_WRITE) || sigaltstack(&stack, NULL))
        err(1, "installing a stack");
}

static void handle(int number, void (*handler)(int), int flags)
{
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
}

// How far below the top of the last stack, or -1 if elsewhere.
static long depth_of(const void *address)
{
    const uintptr_t offset = (uintptr_t)address - (uintptr_t)stack.ss_sp;
    return offset < stack.ss_size ? (long)(stack.ss_size - offset) : -1;
}
#define DEPTH() depth_of(__builtin_frame_address(0))

// Calls nothing, and lasts for some tens of samples.
__attribute__((noinline)) static void spin(void)
{
    for (volatile long i = 0; i < 100000000; i++)
        continue;
}

static void measure(int number)
{
    (void)number;
    frame_size = (size_t)DEPTH();
}

static void report(int number)
{
    stack_t now, raw;
    sigset_t mask;
    void *callers[32];
    sigaltstack(NULL, &now);
    syscall(SYS_sigaltstack, NULL, &raw);
    printf("signal %d at %ld, own %d %d, flags %x, ", number, DEPTH(), now.ss_sp == stack.ss_sp,
           raw.ss_sp == stack.ss_sp, now.ss_flags);
    printf("error %d, ", now.ss_flags == SS_ONSTACK && sigaltstack(&stack, NULL) ? errno : 0);
    sigprocmask(SIG_BLOCK, NULL, &mask);
    printf("blocks %d %d, ", sigismember(&mask, SIGUSR1), sigismember(&mask, SIGINT));
    printf("whole stack %d\n", backtrace(callers, 32) > 3);
}

static void fill(int number)
{
    volatile char *rest = alloca(stack.ss_size - frame_size - 512);
    rest[0] = (char)number;
    spin();
    rest[1] = rest[0];
}

static void fills_large_stack(void)
{
    handle(SIGUSR1, fill, SA_ONSTACK);
    raise(SIGUSR1);
}

// The loader saves about a signal frame's worth of registers, and LD_BIND_NOT repeats that.
static void bind_often(int number)
{
    for (int i = 0; i < 300000; i++)
        srand48(number);
}

static void binds_on_disarmed_stack(void)
{
    install(2 * frame_size + 2048, AUTODISARM);
    handle(SIGUSR1, bind_often, SA_ONSTACK);
    raise(SIGUSR1);
}

static ucontext_t scheduler, suspended[2];
static volatile int turn;

static void suspend(int number)
{
    const volatile int own = turn + number;
    swapcontext(&suspended[turn], &scheduler);
    frame_size = (size_t)(own - number);
    setcontext(&scheduler);
}

static void suspends_two_handlers(void)
{
    static volatile int raised;
    handle(SIGUSR1, suspend, SA_ONSTACK);
    for (turn = 0; turn < 2; turn++) {
        install(frame_size + 2048, 0);
        getcontext(&scheduler);
        if (raised == turn && ++raised)
            raise(SIGUSR1);
        spin();
    }
    for (turn = 0; turn < 2; turn++) {
        swapcontext(&scheduler, &suspended[turn]);
        printf("%zu\n", frame_size);
    }
}

static void runs_on_small_stack(void)
{
    install(frame_size + 512, 0);
    frame_size = 0;
    raise(SIGUSR1);
    spin();
    printf("%zu\n", frame_size);
}

static void leaves_idle_stack_alone(void)
{
    memset(stack.ss_sp, 1, stack.ss_size);
    spin();
    printf("%d\n", !memchr(stack.ss_sp, 0, stack.ss_size));
}

static void nest(int number)
{
    report(number);
    raise(SIGUSR2);
    kill(getpid(), SIGURG); // the profiler's raise has a frame of its own
    raise(SIGHUP);
    report(number);
}

static void nests(void)
{
    handle(SIGUSR1, nest, SA_ONSTACK);
    handle(SIGUSR2, report, SA_ONSTACK);
    handle(SIGURG, report, SA_ONSTACK);
    handle(SIGHUP, report, 0);
    raise(SIGUSR1);
    raise(SIGURG);
    handle(SIGURG, report, 0);
    raise(SIGURG);
    report(0);
}

static void takes_several_at_once(void)
{
    const int numbers[] = {SIGUSR1, SIGUSR2, SIGTERM, SIGURG};
    sigset_t all, former;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &former);
    for (int i = 0; i < 4; i++) {
        handle(numbers[i], report, SA_ONSTACK);
        raise(numbers[i]);
    }
    sigsuspend(&former);
}

static void report_flags(int number)
{
    stack_t now;
    sigaltstack(NULL, &now);
    printf("signal %d, on it %d, flags %x\n", number, DEPTH() > 0, now.ss_flags);
}

static void rearms(void)
{
    install(LARGE, AUTODISARM);
    handle(SIGUSR1, report_flags, SA_ONSTACK);
    for (int i = 0; i < 2; i++) {
        raise(SIGUSR1);
        report_flags(0);
    }
}

static void jump_out(int number)
{
    report(number);
    siglongjmp(outside, 1);
}

static volatile int is_endless = 1;

static int recurse(volatile char *outer)
{
    volatile char inner[256] = {*outer};
    return is_endless ? recurse(inner) + inner[1] : 0;
}

// Its signal stack lies above its ordinary one, which a fortified siglongjmp finds suspicious.
static void *overflow_twice(void *above)
{
    stack = (stack_t){.ss_sp = above, .ss_size = LARGE};
    sigaltstack(&stack, NULL);
    for (volatile int i = 0; i < 2; i++)
        if (!sigsetjmp(outside, 1))
            recurse(&(char){0});
    report(0);
    return NULL;
}

static void survives_overflows(void)
{
    _Alignas(64) char above[LARGE];
    pthread_t thread;
    handle(SIGSEGV, jump_out, SA_ONSTACK);
    pthread_create(&thread, NULL, overflow_twice, above);
    pthread_join(thread, NULL);
}

static struct sigaction chained;

static void chain(int number, siginfo_t *info, void *context)
{
    chained.sa_sigaction(number, info, context);
    printf("%d %d\n", info->si_signo, depth_of(info) > 0 && depth_of(context) > 0);
}

static void chains_in_child(void)
{
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_sigaction = chain, .sa_flags = SA_ONSTACK | SA_SIGINFO},
              &chained);
    printf("%d\n", chained.sa_handler == measure);
    fflush(stdout);
    if (fork() == 0)
        raise(SIGUSR1);
    else
        wait(NULL);
}

static volatile int ticks, strays;

static void tick(int number)
{
    volatile double scratch = number;
    scratch = scratch * scratch;
    ticks++;
    strays += DEPTH() < 0;
}

// Two timers interrupt each other's handlers at any instruction.
static void keeps_registers_in_storm(void)
{
    const int numbers[] = {SIGUSR1, SIGUSR2};
    timer_t timers[2];
    for (int i = 0; i < 2; i++) {
        const struct timespec period = {0, 50000 + 1013 * i};
        handle(numbers[i], tick, SA_ONSTACK);
        timer_create(CLOCK_MONOTONIC,
                     &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = numbers[i]},
                     &timers[i]);
        timer_settime(timers[i], 0, &(struct itimerspec){period, period}, NULL);
    }
    double sum = 0;
    long count = 0;
    for (; ticks < 20000; count++)
        sum += 1;
    for (int i = 0; i < 2; i++)
        timer_delete(timers[i]);
    printf("%d, %d elsewhere\n", sum == (double)count, strays);
}

static void calls_go(void)
{
    void *library = dlopen("./library.so", RTLD_NOW);
    if (!library)
        errx(1, "%s", dlerror());
    printf("%d\n", ((int (*)(void))dlsym(library, "recovers"))());
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"full", fills_large_stack},          {"binding", binds_on_disarmed_stack},
                 {"suspended", suspends_two_handlers}, {"small", runs_on_small_stack},
                 {"idle", leaves_idle_stack_alone},    {"nested", nests},
                 {"together", takes_several_at_once},  {"rearmed", rearms},
                 {"overflow", survives_overflows},     {"chained", chains_in_child},
                 {"storm", keeps_registers_in_storm},  {"go", calls_go}};
    backtrace(&(void *){0}, 1); // loads the unwinder
    install(LARGE, 0);
    handle(SIGUSR1, measure, SA_ONSTACK);
    raise(SIGUSR1);
    for (size_t i = 0; count == 2 && i < sizeof cases / sizeof *cases; i++)
        if (strcmp(words[1], cases[i].name) == 0) {
            cases[i].run();
            return puts("done") < 0;
        }
    errx(2, "no such case");
}
