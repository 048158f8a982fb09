/* stacks WAY: leaves and enters functions in that way, and calls `mark` at each point where the
 * stack is to be checked. Built at -O2, with every function kept whole. */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __clang__
#define WHOLE __attribute__((noinline))
#else
#define WHOLE __attribute__((noipa))
#endif
/* Keeps the call before it from being a tail call. */
#define AND_RETURN() __asm__ volatile("")
#define MARK() (mark(), ({ AND_RETURN(); }))

enum { ROUNDS = 3, STACK_SIZE = 65536 };

volatile int marks;
static char **arguments;

WHOLE void mark(void)
{
    marks++;
}

static sigjmp_buf landing;

WHOLE void jumper(void)
{
    siglongjmp(landing, 1);
}

WHOLE void middle(void (*inner)(void))
{
    inner();
    MARK();
}

WHOLE void jumps(void)
{
    for (volatile int i = 0; i < ROUNDS; i++) {
        if (!sigsetjmp(landing, 1))
            middle(jumper);
        MARK();
    }
}

WHOLE void handler(int number)
{
    MARK();
    if (number == SIGUSR2)
        siglongjmp(landing, 1);
}

WHOLE void raiser(int number)
{
    kill(getpid(), number);
    while (number == SIGUSR2)
        pause();
    MARK();
}

/* The alternate stack lies above the frames that its handlers interrupt. */
WHOLE void signals(void)
{
    char space[STACK_SIZE];
    sigaltstack(&(stack_t){.ss_sp = space, .ss_size = sizeof space}, NULL);
    for (volatile int flags = 0; flags <= SA_ONSTACK; flags += SA_ONSTACK) {
        const struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
        sigaction(SIGUSR1, &action, NULL);
        sigaction(SIGUSR2, &action, NULL);
        raiser(SIGUSR1);
        if (!sigsetjmp(landing, 1))
            raiser(SIGUSR2);
        MARK();
    }
}

WHOLE int odd(int count);

WHOLE int even(int count)
{
    return count ? odd(count - 1) : (MARK(), 1);
}

WHOLE int odd(int count)
{
    return count ? even(count - 1) : (MARK(), 0);
}

WHOLE int by_linkage(void)
{
    return getppid();
}

WHOLE void tails(void)
{
    marks += even(100000);
    for (int i = 0; i < ROUNDS; i++)
        marks += by_linkage();
    MARK();
}

static ucontext_t home, fiber_contexts[2];

WHOLE void yield(int index)
{
    swapcontext(&fiber_contexts[index], &home);
    MARK();
}

WHOLE void fiber(int index)
{
    for (int i = 0; i < ROUNDS; i++)
        yield(index);
    MARK();
}

WHOLE void resume(int index)
{
    swapcontext(&home, &fiber_contexts[index]);
    MARK();
}

/* One fiber's stack is inside this frame, and the other's on the heap. */
WHOLE void fibers(void)
{
    char space[STACK_SIZE];
    for (int i = 0; i < 2; i++) {
        getcontext(&fiber_contexts[i]);
        fiber_contexts[i].uc_stack =
            (stack_t){.ss_sp = i ? malloc(STACK_SIZE) : space, .ss_size = STACK_SIZE};
        fiber_contexts[i].uc_link = &home;
        makecontext(&fiber_contexts[i], (void (*)(void))fiber, 1, i);
    }
    for (int i = 0; i < 2 * (ROUNDS + 1); i++)
        resume(i % 2);
    MARK();
}

WHOLE void *worker(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    for (int i = 0; i < 100000; i++)
        MARK();
    return unused;
}

WHOLE void threads(void)
{
    pthread_t all[ROUNDS];
    for (int i = 0; i < ROUNDS; i++)
        pthread_create(&all[i], NULL, worker, NULL);
    for (int i = 0; i < ROUNDS; i++)
        pthread_join(all[i], NULL);
    MARK();
}

WHOLE void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        mark();
    AND_RETURN();
}

WHOLE void deep(void)
{
    descend(atoi(arguments[2]));
    MARK();
}

WHOLE int fibonacci(int index)
{
    const int sum = index < 2 ? index : fibonacci(index - 1) + fibonacci(index - 2);
    __asm__ volatile("" : : "r"(sum));
    return sum;
}

WHOLE void wide(void)
{
    marks += fibonacci(atoi(arguments[2]));
    MARK();
}

WHOLE void once(void)
{
    MARK();
}

WHOLE void in_child(void)
{
    MARK();
}

WHOLE void children(void)
{
    MARK();
    if (fork() == 0)
        in_child();
    wait(NULL);
    execl("/no/such/program", "none", NULL);
    execl(arguments[0], "renamed", "once", NULL);
}

WHOLE void plugins(void)
{
    for (char **name = arguments + 2; *name; name++) {
        void *library = dlopen(*name, RTLD_LAZY);
        (*(void (**)(void (*)(void)))dlsym(library, "start"))(mark);
        dlclose(library);
    }
}

WHOLE void waits(void)
{
    MARK();
    puts("waiting");
    fflush(stdout);
    pause();
}

WHOLE void crashes(void)
{
    MARK();
    *(volatile int *)8 = 0;
}

WHOLE void unknown(void)
{
#ifdef __x86_64__
    __asm__ volatile(".byte 0x62, 0xf1, 0x7d, 0x48, 0xef, 0xc0"); /* vpxord on zmm0 */
#else
    __asm__ volatile(".inst 0x2518e3e0"); /* ptrue, of SVE */
#endif
}

int main(int count, char **words)
{
#define WAY(name)   \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {WAY(jumps), WAY(signals), WAY(tails),  WAY(fibers),   WAY(threads),
                WAY(deep),  WAY(wide),    WAY(once),   WAY(children), WAY(plugins),
                WAY(waits), WAY(crashes), WAY(unknown)};
    arguments = words;
    for (size_t i = 0; count > 1 && i < sizeof ways / sizeof *ways; i++)
        if (strcmp(words[1], ways[i].name) == 0)
            ways[i].run();
    return 0;
}
