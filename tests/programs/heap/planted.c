/* Allocations whose sizes, numbers and fates are known. The argument names a scene. */
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <stacktally.h>

#define SITE static __attribute__((noinline))
#define CHECK(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), abort()))

enum { MB = 1 << 20, PIECE = 65536 /* a multiple of any page size */, HANDED = 1000 };

static void *volatile kept;
static volatile size_t too_much = SIZE_MAX / 2;

SITE void churn(void)
{
    for (int i = 0; i < 1000; i++)
        free(kept = malloc(100));
}

SITE void leak(void)
{
    for (int i = 0; i < 7; i++)
        kept = calloc(3, 1000); /* the leak */
}

SITE void spike(void)
{
    void *blocks[5];
    for (int i = 0; i < 5; i++)
        kept = blocks[i] = malloc(10 * MB);
    for (int i = 0; i < 5; i++)
        free(blocks[i]);
}

SITE void empty(void)
{
    for (int i = 0; i < 5; i++)
        free(kept = malloc(0));
}

SITE void aligned(void)
{
    void *block;
    CHECK(posix_memalign(&block, 64, 1) == 0);
    free(kept = block);
    free(kept = memalign(64, 20));
    free(kept = aligned_alloc(4, 300));
    free(kept = valloc(4000));
}

SITE void grow(void)
{
    kept = realloc(NULL, 10);
    kept = realloc(kept, 200);
    kept = reallocarray(kept, 3, 1000);
    CHECK(!realloc(kept, too_much));
    CHECK(!reallocarray(kept, too_much, 4));
}

SITE void fail(void)
{
    CHECK(!(kept = malloc(too_much)) && !(kept = calloc(too_much, 4)));
    errno = EDOM;
    free(kept = malloc(1));
    CHECK(errno == EDOM);
}

static void *handed[HANDED];

SITE void *produce(void *unused)
{
    for (int i = 0; i < HANDED; i++)
        handed[i] = malloc(48);
    return unused;
}

SITE void *consume(void *unused)
{
    for (int i = 1; i < HANDED; i++)
        free(handed[i]);
    return unused;
}

static void in_thread(void *(*routine)(void *))
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, routine, NULL) && !pthread_join(thread, NULL));
}

SITE void map(void)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS, access = PROT_READ | PROT_WRITE;
    char *holed = mmap(NULL, 8 * PIECE, access, flags, -1, 0);
    munmap(holed + 2 * PIECE, 3 * PIECE);
    mmap(holed, PIECE, PROT_NONE, flags | MAP_FIXED, -1, 0);
    char *moved = mremap(mmap(NULL, PIECE, access, flags, -1, 0), PIECE, 2 * PIECE, MREMAP_MAYMOVE);
    CHECK(munmap(moved, 2 * PIECE) == 0);
    kept = mmap(NULL, 100 * MB, PROT_NONE, flags, -1, 0);
}

static void exact(void)
{
    churn();
    leak();
    spike();
    empty();
    aligned();
    grow();
    fail();
    in_thread(produce);
    in_thread(consume);
    map();
}

/* The child frees a block of its parent's, and has a higher peak before its exec than after. */
static void family(char *self)
{
    produce(NULL);
    if (fork() == 0) {
        consume(NULL);
        spike();
        execl(self, self, "leak", NULL);
    }
    wait(NULL);
}

static void paused(void)
{
    produce(NULL);
    stacktally_pause();
    consume(NULL);
    leak();
    stacktally_resume();
}

#define SHARE(name, size)          \
    SITE void name(void)           \
    {                              \
        free(kept = malloc(size)); \
        kept = NULL;               \
    }
SHARE(small, 240)
SHARE(medium, 3840)
SHARE(large, 57856)
SHARE(huge, 200000)

/* A round is 64 KiB, so that a fixed interval would beat with it. 2.1 GB in all. */
static void shares(void)
{
    for (int round = 0; round < 30000; round++) {
        for (int i = 0; i < 16; i++)
            small();
        medium();
        large();
        if (round % 40 == 0)
            huge();
    }
}

/* Half of the blocks are seldom sampled, and then stand for very many. */
static void uneven(void)
{
    for (int i = 0; i < 500000; i++) {
        free(kept = malloc(1));
        free(kept = malloc(400));
    }
}

SITE void nest(int levels)
{
    levels ? nest(levels - 1) : small();
}

/* Enough, from stacks of enough depths, to be spread over all of a thread's writers. */
SITE void *bustle(void *name)
{
    for (int i = 0; i < 60000; i++) {
        nest(i % 40);
        if (i == 50000)
            prctl(PR_SET_NAME, name);
    }
    leak();
    return NULL;
}

static void busy(void)
{
    pthread_t thread;
    bustle("parent");
    spike();
    if (fork() == 0) {
        bustle("child");
        return;
    }
    wait(NULL);
    CHECK(!pthread_create(&thread, NULL, bustle, "first") && !pthread_join(thread, NULL));
    CHECK(!pthread_create(&thread, NULL, bustle, "second") && !pthread_join(thread, NULL));
}

static sigjmp_buf escape;
static volatile sig_atomic_t alarms;

SITE void on_alarm(int number)
{
    (void)number;
    munmap(mmap(NULL, PIECE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PIECE);
    if (++alarms % 2 == 0)
        siglongjmp(escape, 1);
}

/* mmap is safe in a handler, and to jump out of. */
static void interrupted(void)
{
    signal(SIGALRM, on_alarm);
    if (!sigsetjmp(escape, 1))
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    while (alarms < 400)
        munmap(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
    signal(SIGALRM, SIG_IGN);
    churn();
    printf("%d\n", alarms);
}

static pthread_key_t key;

/* Puts off its free to the last round of destructors, when the thread's sampling has ended. */
static void destroy(void *block)
{
    static int rounds;
    if (++rounds < 4) {
        pthread_setspecific(key, block);
        return;
    }
    free(block);
    leak();
}

SITE void *set_key(void *unused)
{
    pthread_setspecific(key, malloc(777));
    return unused;
}

static void late(void)
{
    pthread_key_create(&key, destroy);
    in_thread(set_key);
}

/* Leaves about 2 KiB of the stack. */
SITE void *descend(void *bottom)
{
    volatile char padding[64];
    if ((char *)padding - (char *)bottom > 2048)
        descend(bottom);
    else
        churn();
    padding[0] = 0;
    return NULL;
}

static void cramped(void)
{
    char *guard = mmap(NULL, 4 * PIECE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attributes;
    pthread_t thread;
    free(kept = malloc(1)); /* binding them lazily takes more stack than is left */
    mprotect(guard, PIECE, PROT_NONE);
    pthread_attr_init(&attributes);
    CHECK(!pthread_attr_setstack(&attributes, guard + PIECE, 3 * PIECE));
    CHECK(!pthread_create(&thread, &attributes, descend, guard + PIECE));
    pthread_join(thread, NULL);
}

#define TOUCH(name, pages)                         \
    SITE void name(void)                           \
    {                                              \
        const size_t page = (size_t)getpagesize(); \
        volatile char *block = malloc(64 * MB);    \
        for (size_t i = 1; i <= pages; i++)        \
            block[i * page] = 1;                   \
        free((void *)block);                       \
    }
TOUCH(first_owner, 100)
TOUCH(second_owner, 300)

int main(int count, char **arguments)
{
    const char *scene = count > 1 ? arguments[1] : "";
    if (!strcmp(scene, "exact") || !strcmp(scene, "killed"))
        exact();
    if (!strcmp(scene, "killed"))
        raise(SIGKILL);
    if (!strcmp(scene, "family"))
        family(arguments[0]);
    if (!strcmp(scene, "leak"))
        for (int i = count > 2 ? atoi(arguments[2]) : 1; i--;)
            leak();
    if (!strcmp(scene, "paused"))
        paused();
    if (!strcmp(scene, "shares"))
        shares();
    if (!strcmp(scene, "interrupted"))
        interrupted();
    if (!strcmp(scene, "cramped"))
        cramped();
    if (!strcmp(scene, "uneven"))
        uneven();
    if (!strcmp(scene, "busy"))
        busy();
    if (!strcmp(scene, "late"))
        late();
    if (!strcmp(scene, "touch")) {
        prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
        first_owner();
        second_owner();
    }
    return 0;
}
