/* Loops that count an event by themselves while it is sampled, or what the sampling did to them. */
#include "collector/plan/eviction.h"
#include "collector/selfcheck/loops/loops.h"
#include "common/base/jitter.h"
#include "common/base/sys.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>

enum {
    VARIED_TIME = 60 * NS_PER_MS,
    MOVES = 60,
    STAY_TIME = 5 * NS_PER_MS,
    THREAD_TIME = 4 * NS_PER_MS,
    FIELD_SIZE = 16 << 20,
    STRIDE = 4096 + 64,
    POLLS_PER_SLEEP = 9,
};

static volatile uint8_t field[FIELD_SIZE];

/* Misses in the caches and the TLB, and branches that nothing predicts. */
static void work_for(uint64_t time)
{
    uint64_t seed = 0, at = 0;
    for (const uint64_t end = cpu_time() + time; cpu_time() < end;) {
        for (int i = 0; i < 256; i++, at = (at + STRIDE) % FIELD_SIZE) {
            evict_from_caches(&field[at]);
            for (int step = 0; step < 32; step++)
                if ((jitter_next(&seed) + field[at]) & 1)
                    __asm__ volatile("");
        }
    }
}

static void touch_field(void)
{
    for (size_t at = 0; at < FIELD_SIZE; at += STRIDE / 2)
        field[at] = 0;
}

void run_varied(void)
{
    const struct plain_count counting = plain_count_begin();
    touch_field();
    work_for(VARIED_TIME);
    plain_count_end(&counting);
}

/* Between the first processor and the last, which on a hybrid CPU are of different types. */
void run_moving(void)
{
    cpu_set_t allowed;
    size_t ends[2] = {CPU_SETSIZE, 0};
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        ends[0] = CPU_ISSET(cpu, &allowed) && cpu < ends[0] ? cpu : ends[0];
        ends[1] = CPU_ISSET(cpu, &allowed) ? cpu : ends[1];
    }
    const struct plain_count counting = plain_count_begin();
    for (int move = 0; move < MOVES; move++) {
        CPU_ZERO(&allowed);
        CPU_SET(ends[move % 2], &allowed);
        sched_setaffinity(0, sizeof allowed, &allowed);
        work_for(STAY_TIME);
    }
    plain_count_end(&counting);
}

static void *run_briefly(void *barrier)
{
    const struct plain_count counting = plain_count_begin();
    pthread_barrier_wait(barrier);
    work_for(THREAD_TIME);
    plain_count_end(&counting);
    return NULL;
}

void run_threads(void)
{
    pthread_t threads[BRIEF_THREADS];
    pthread_barrier_t barrier;
    const struct plain_count counting = plain_count_begin();
    touch_field();
    pthread_barrier_init(&barrier, NULL, BRIEF_THREADS);
    for (size_t i = 0; i < BRIEF_THREADS; i++)
        if (pthread_create(&threads[i], NULL, run_briefly, &barrier))
            SYS(SYS_exit_group, 1); /* the others would wait for ever */
    for (size_t i = 0; i < BRIEF_THREADS; i++)
        pthread_join(threads[i], NULL);
    plain_count_end(&counting);
}

/* A call that goes around libc is restarted in another way than the rest. */
void run_sleeps(void)
{
    const struct timespec moment = {0, 1000};
    uint64_t cut_short = 0, raw_cut_short = 0;
    prctl(PR_SET_TIMERSLACK, 1);
    for (int i = 0; i < SLEEPS; i++) {
        cut_short +=
            (i % (POLLS_PER_SLEEP + 1) ? poll(NULL, 0, 0) : nanosleep(&moment, NULL)) < 0 &&
            errno == EINTR;
        raw_cut_short += SYS(SYS_ppoll, NULL, 0, &(struct timespec){0}) == -EINTR;
    }
    print_member("cut_short", cut_short);
    print_member("raw_cut_short", raw_cut_short);
}
