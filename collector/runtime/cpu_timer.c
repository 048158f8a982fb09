#include "collector/runtime/cpu_timer.h"

#include "collector/runtime/passing_thread.h"
#include "collector/runtime/runtime.h"
#include "collector/runtime/signal_masks.h"

/* The calling thread's tick-based clocks, in the kernel's encoding: ~tid << 3 | 4 | which. */
enum { THREAD_USER_AND_SYSTEM_CLOCK = -4, THREAD_USER_CLOCK = -3 };

enum {
    SHORTEST_RUN = 10000, /* nanoseconds of CPU time after which the next tick fires the timer */
    CATCH_UP_SAMPLES = 32,
};

static char signature; /* its address marks our timers' signals */

static uint64_t system_time(void)
{
    /* In this order, a tick in between only lowers it. */
    const uint64_t both = sys_clock(THREAD_USER_AND_SYSTEM_CLOCK);
    return both - sys_clock(THREAD_USER_CLOCK);
}

static int64_t unexplained_time(const struct cpu_timer *timer)
{
    return (int64_t)sys_clock(CLOCK_THREAD_CPUTIME_ID) - timer->explained;
}

static void judge_rhythm(struct cpu_timer *timer)
{
    const struct rusage usage = usage_without_passing_threads();
    const int64_t owed = unexplained_time(timer);
    const uint64_t missed =
        timer->is_alone ? 0 : timer->system_weight + (uint64_t)(owed > 0 ? owed : 0);
    const struct rhythm_reading start = timer->rhythm.start,
                                now = {runtime_now(), sys_clock(CLOCK_THREAD_CPUTIME_ID),
                                       (uint64_t)usage.ru_nvcsw, (uint64_t)usage.ru_nivcsw,
                                       missed > start.system_time ? missed : start.system_time};
    if (rhythm_judge(&timer->rhythm, now))
        timer->in_step +=
            timer->is_alone ? now.cpu_time - start.cpu_time : now.system_time - start.system_time;
}

int cpu_timer_start(struct cpu_timer *timer, pid_t tid, uint64_t period, uint64_t first_period,
                    uint64_t cpu_time, bool is_alone)
{
    *timer = (struct cpu_timer){.is_alone = is_alone,
                                .period = period,
                                .explained = (int64_t)cpu_time -
                                             (first_period ? (int64_t)(period - first_period) : 0),
                                .last_hit_cpu_time = (int64_t)cpu_time,
                                .last_system_time = system_time()};
    rhythm_start(&timer->rhythm, runtime.control->tick_length,
                 (struct rhythm_reading){.time = runtime_now(), .cpu_time = cpu_time});
    const struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                                   .sigev_signo = signal_mask_sampling_signal(),
                                   .sigev_value.sival_ptr = &signature,
                                   ._sigev_un._tid = tid};
    const struct timespec every_tick = {.tv_nsec = SHORTEST_RUN};
    const long result = SYS(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer->id);
    timer->is_running = result == 0;
    if (timer->is_running)
        SYS(SYS_timer_settime, timer->id, 0, &((struct itimerspec){every_tick, every_tick}), NULL);
    return (int)-result;
}

void cpu_timer_stop(struct cpu_timer *timer)
{
    if (!timer->is_running)
        return;
    SYS(SYS_timer_delete, timer->id);
    if (rhythm_can_judge(&timer->rhythm, runtime_now()))
        judge_rhythm(timer);
    timer->is_running = false;
}

bool cpu_timer_sent(const siginfo_t *info)
{
    return info->si_code == SI_TIMER && info->si_value.sival_ptr == &signature;
}

bool cpu_timer_admit(struct cpu_timer *timer, uint64_t weight, uint64_t next_period)
{
    timer->period = next_period;
    if (timer->is_ahead) {
        timer->is_ahead = false;
        return false;
    }
    timer->explained += (int64_t)weight;
    return true;
}

/* A busy scheduler can keep a thread from the ticks for long, wherever in its code it is. */
static bool was_only_preempted(struct cpu_timer *timer)
{
    const struct rusage usage = usage_without_passing_threads();
    const bool was = usage.ru_nivcsw - timer->preemptions > 2 * (usage.ru_nvcsw - timer->sleeps);
    timer->sleeps = usage.ru_nvcsw;
    timer->preemptions = usage.ru_nivcsw;
    return was;
}

/* Each hit stands for a tick's length. If it took all the time since the last one, the code that
 * follows a gap would get what ran unseen in the gap. So that is paid off little by little. */
static int64_t fair_weight(struct cpu_timer *timer, int64_t unexplained, int64_t least, int64_t gap)
{
    int64_t due = (int64_t)(++timer->hits_since_sample * timer->rhythm.tick_length);
    if (unexplained > due + due / 8 && was_only_preempted(timer))
        due = timer->is_alone ? unexplained : gap > due ? gap : due;
    if (unexplained <= due + due / 8)
        return unexplained;
    /* If the tick keeps missing the kernel, its rare hits say nothing of where the rest was. */
    const int64_t extra = (unexplained - due) / CATCH_UP_SAMPLES;
    return due < least ? 0 : due + (timer->is_alone || extra < due ? extra : due);
}

bool cpu_timer_tick(struct cpu_timer *timer, uint64_t now, bool fell_in_handler,
                    struct sample *sample)
{
    if (!timer->is_running)
        return false;
    const int64_t period = (int64_t)timer->period;
    int64_t rest = unexplained_time(timer);
    const int64_t gap = rest + timer->explained - timer->last_hit_cpu_time;
    timer->last_hit_cpu_time += gap;
    timer->is_ahead = rest < -period;
    const uint64_t system_now = system_time();
    const bool was_in_kernel = (int64_t)(system_now - timer->last_system_time) > 0;
    if (was_in_kernel)
        timer->last_system_time = system_now;
    if (rhythm_hit(&timer->rhythm, now, was_in_kernel && !fell_in_handler))
        judge_rhythm(timer);

    if (!timer->is_alone && (!was_in_kernel || fell_in_handler))
        return false;
    const int64_t least = period - period / 8; /* whole ticks must not wait for one more */
    rest = fair_weight(timer, timer->is_alone ? rest : rest - rest % period, least, gap);
    if (rest < least)
        return false;
    timer->hits_since_sample = 0;
    timer->explained += rest;
    timer->system_weight += timer->is_alone ? 0 : (uint64_t)rest;
    *sample = (struct sample){.metric = was_in_kernel ? METRIC_SYSTEM : METRIC_USER,
                              .weight = (uint64_t)rest};
    return true;
}

uint64_t cpu_timer_rest(const struct cpu_timer *timer)
{
    if (!timer->is_running || !timer->is_alone)
        return 0;
    const int64_t rest = unexplained_time(timer);
    return rest >= (int64_t)timer->period ? (uint64_t)rest : 0;
}
