/* `causes NAME` spends half a second of CPU time in one way. Each way either is a known cause of
 * slowness, or only looks like one. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define WAY static __attribute__((noinline)) void
#define KEEP(value) __asm__ volatile("" : "+r"(value) : : "memory")

enum { LARGE = 1 << 24, PAGE = 4096, TURNS = 2000 };

static int zeros, randoms;
static unsigned char buffer[LARGE];
static pthread_barrier_t start;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

WAY small_reads(void)
{
    for (int i = 0; i < TURNS; i++)
        if (read(zeros, buffer, 7) != 7) /* small_reads */
            abort();
}

WAY large_reads(void)
{
    if (read(zeros, buffer, LARGE) != LARGE)
        abort();
}

/* The run's mean is small, but the time is in the large ones. */
WAY mixed_reads(void)
{
    if (read(randoms, buffer, LARGE / 64) < 0) /* mixed_reads */
        abort();
    for (int i = 0; i < LARGE / 64 / 400; i++)
        if (read(zeros, buffer, 1) != 1)
            abort();
}

static void ignore(int number)
{
    (void)number;
}

WAY signals(void)
{
    signal(SIGUSR1, ignore);
    for (int i = 0; i < TURNS; i++)
        raise(SIGUSR1);
}

/* The number is an argument, so only the caller's code has it. */
WAY raw_calls(void)
{
    for (int i = 0; i < TURNS; i++)
        syscall(SYS_getppid);
    KEEP(zeros);
}

static __attribute__((noinline, noipa)) long jump_on(long ignored)
{
    (void)ignored;
    return syscall(SYS_getuid);
}

/* The caller's argument looks like a call's number, and is none. */
WAY tail_calls(void)
{
    for (int i = 0; i < TURNS; i++)
        jump_on(SYS_getppid);
    KEEP(zeros);
}

WAY faults(void)
{
    volatile char *pages = mmap(NULL, LARGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)pages, LARGE, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < LARGE; i += PAGE)
        pages[i] = 1; /* faults */
    munmap((void *)pages, LARGE);
}

WAY free_lock(void)
{
    for (int i = 0; i < 100 * TURNS; i++) {
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
    }
}

static void *hold_and_sleep(void *unused)
{
    for (int i = 0; i < 20; i++) {
        pthread_mutex_lock(&mutex); /* held_lock */
        usleep(2000);
        pthread_mutex_unlock(&mutex);
        usleep(500);
    }
    return unused;
}

WAY held_lock(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, hold_and_sleep, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    exit(0);
}

static void *count_up(void *unused)
{
    pthread_barrier_wait(&start);
    for (uint64_t i = 0; i < 80000000; i++)
        KEEP(i);
    return unused;
}

WAY crowd(void)
{
    const long count = 16 * sysconf(_SC_NPROCESSORS_ONLN);
    pthread_t *threads = calloc((size_t)count, sizeof *threads);
    pthread_barrier_init(&start, NULL, (unsigned)count);
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, count_up, NULL);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    exit(0);
}

/* Each load waits for the one before, but the table is in the first cache. */
WAY table_lookups(void)
{
    static uint32_t table[256];
    uint32_t sum = 1;
    table[1] = 0x77073096;
    KEEP(sum);
    for (size_t i = 0; i < LARGE; i++)
        sum = table[(sum ^ buffer[i]) & 255] ^ sum >> 8;
    KEEP(sum);
}

/* One instruction that loads takes all the time, but for its arithmetic. */
WAY in_order(void)
{
    double sum = 0;
    for (size_t i = 0; i < LARGE / sizeof sum; i++)
        sum += ((const double *)buffer)[i];
    __asm__ volatile("" : : "m"(sum));
}

WAY short_list(void)
{
    static void *nodes[200];
    for (int i = 0; i < 199; i++)
        nodes[i] = &nodes[i + 1];
    for (int i = 0; i < TURNS; i++) {
        void **at = nodes;
        KEEP(at);
        while (at)
            at = *at;
        KEEP(at);
    }
}

/* Its step is in a register, and is one element. */
WAY unknown_step(void)
{
    size_t step = 1;
    long sum = 0;
    KEEP(step);
    for (size_t i = 0; i < LARGE / sizeof sum; i++)
        sum += ((const long *)buffer)[i * step];
    KEEP(sum);
}

/* The same backwards, where the time is that of the additions. */
WAY backward_sum(void)
{
    size_t step = 1;
    double sum = 0;
    KEEP(step);
    const double *at = (const double *)(buffer + LARGE) - 1;
    for (size_t i = 1; i < LARGE / sizeof sum; i++, at -= step)
        sum += *at;
    __asm__ volatile("" : : "m"(sum));
}

/* Its nodes are far apart, but few. */
WAY sparse_ring(void)
{
    enum { NODES = 24, APART = LARGE / NODES / PAGE * PAGE + 64 };
    for (size_t i = 0; i < NODES; i++)
        *(void **)(buffer + i * APART) = buffer + (i + 7) % NODES * APART;
    void **at = (void **)buffer;
    for (int i = 0; i < 100 * TURNS; i++)
        at = *at;
    KEEP(at);
}

WAY small_columns(void)
{
    static double table[32][33];
    double sum = 0;
    for (int i = 0; i < 32 * TURNS; i++) {
        __asm__ volatile("" : "+m"(table));
        for (int row = 0; row < 32; row++)
            sum += table[row][i % 32];
    }
    __asm__ volatile("" : : "m"(sum));
}

/* The length of a row is known only at run time. */
WAY large_columns(void)
{
    static double *table;
    size_t side = 4096;
    double sum = 0;
    KEEP(side);
    table = table ? table : memset(malloc(side * side * sizeof sum), 1, side * side * sizeof sum);
    /* However long the faults have taken, this is most of the run. */
    for (const clock_t end = 3 * clock(); clock() < end;)
        for (size_t column = 0; column < side; column += 8)
            for (size_t row = 0; row < side; row++)
                sum += table[row * side + column]; /* large_columns */
    __asm__ volatile("" : : "m"(sum));
}

WAY atomic_counts(void)
{
    static long counts[256];
    for (size_t i = 0; i < LARGE / 16; i++)
        __atomic_fetch_add(&counts[buffer[i]], 1, __ATOMIC_RELAXED);
}

/* Its variable is in memory and it carries no register, like a busy wait or unoptimised code. */
WAY in_memory(void)
{
    for (volatile long i = 0; i < 1000000; i++)
        continue;
}

int main(int count, char *words[])
{
#define ENTRY(name) \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {
        ENTRY(small_reads), ENTRY(large_reads),   ENTRY(raw_calls),     ENTRY(tail_calls),
        ENTRY(faults),      ENTRY(free_lock),     ENTRY(held_lock),     ENTRY(crowd),
        ENTRY(in_order),    ENTRY(in_memory),     ENTRY(table_lookups), ENTRY(mixed_reads),
        ENTRY(signals),     ENTRY(short_list),    ENTRY(unknown_step),  ENTRY(backward_sum),
        ENTRY(sparse_ring), ENTRY(small_columns), ENTRY(large_columns), ENTRY(atomic_counts)};
    randoms = open("/dev/urandom", O_RDONLY);
    zeros = open("/dev/zero", O_RDONLY);
    madvise((void *)((uintptr_t)buffer & -(uintptr_t)PAGE), LARGE, MADV_NOHUGEPAGE);
    memset(buffer, 1, LARGE);
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        for (const clock_t end = clock() + CLOCKS_PER_SEC / 2;
             count > 1 && strcmp(words[1], ways[i].name) == 0 && clock() < end;)
            ways[i].run();
    return 0;
}
