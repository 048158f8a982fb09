#include "collector/runtime/watch_turns.h"

#include "collector/runtime/memory.h"
#include "collector/runtime/thread.h"
#include "collector/runtime/watch_unplaced.h"

#include <linux/futex.h>

enum {
    ALLOWANCE = NS_PER_SECOND / 3,
    WATCHED_PER_RESTED = 3,
    PARTS_OF_ACCESS = 256,  /* only the ratio of a sample's two times counts */
    USUAL_REST = NS_PER_MS, /* or more, which is worth the system calls */
    LONGEST_REST = 32 * NS_PER_MS,
    REST_PART = 16,            /* of a loop's accesses so far, that one rest may hide */
    LONGEST_HANDLING = 100000, /* any more, and the thread was preempted */
    PERIOD_IN_TURNS = 2 * PACE_LEAST_STEP,
    TRAPS_PER_SIGNAL = 3,    /* what a signal costs, besides our handler */
    TRAP_COST_PRECISION = 8, /* the program's own time is lost in its error below this part */
    PATIENCE = 3, /* periods of such a rare one, for the next sample of one that has rested */
    HALF_LIFE = 1 << 16,         /* accesses */
    SLACK_LIMIT = 4 * NS_PER_MS, /* other watchpoints' samples come late, and in lumps */
    FIRST_RESTS = 8 * NS_PER_MS, /* in which a pace is yet to be found */
    BLIND_PART = 8,
    NOTABLE_PART = 16, /* of a brief thread's life, as an overdraft */
    STACK_WORDS = 24,
    STACK_WORDS_BELOW = 8,
};
_Static_assert(REGISTER_COUNT + 1 + STACK_WORDS <= PACE_WORDS, "a sight holds all that is read");

static const struct source_settings alarm_settings = {
    .attr = {.size = sizeof(struct perf_event_attr),
             .type = PERF_TYPE_SOFTWARE,
             .config = PERF_COUNT_SW_TASK_CLOCK,
             .wakeup_events = 1,
             .disabled = 1,
             .exclude_kernel = 1,
             .exclude_hv = 1},
    .is_clock = true};

static uint64_t rest_limit(const struct watch_turns *turns)
{
    const uint64_t limit = turns->loops.all[turns->loops.current].rest_limit;
    return limit > BRIEFEST_REST ? limit : BRIEFEST_REST;
}

/* Its samples stood for what was due, at the assumed rate. A late alarm makes the gap longer. */
static void settle_measured_gap(struct watch_turns *turns, uint64_t step)
{
    struct watch_loop *loop = current_loop(&turns->loops);
    const double gap = (double)turns->gap;
    loop->arrears -= turns->assumed_rate * (gap + (double)turns->rest_due);
    turns->rest_due = turns->rest_due > 0 ? turns->rest_due : 0;
    loop->arrears += turns->pace.rate * (gap + (double)turns->rest_due);
    turns->arrears_until = turns->accesses + (PACE_SIGHTS - 1) * step;
}

/* A loop may end anywhere in a rest that its samples already stand for, so the rests grow only as
 * its count does. */
static void adjust_rest_limit(struct watch_turns *turns)
{
    struct watch_loop *loop = current_loop(&turns->loops);
    const double missed = turns->pace.rate * (double)turns->gap, allowed = loop->count / REST_PART,
                 growth = allowed < 2 * missed ? allowed / missed : 2;
    const uint64_t limit = (uint64_t)((double)rest_limit(turns) * growth);
    loop->rest_limit = limit < BRIEFEST_REST  ? BRIEFEST_REST
                       : limit < LONGEST_REST ? limit
                                              : LONGEST_REST;
    turns->loops.brief_visits = 0;
}

static void look(struct watch_turns *turns, const ucontext_t *context, uint64_t variable)
{
    const uint64_t step = turns->accesses - turns->pace.sights[PACE_SIGHTS - 1].accesses;
    if (step < PACE_LEAST_STEP)
        return;
    struct registers registers;
    registers_from_context(&registers, context);
    struct pace_sight sight = {.accesses = turns->accesses};
    const size_t word = sizeof *sight.words;
    __builtin_memcpy(sight.words, registers.value, sizeof registers.value);
    memory_read(variable / word * word, &sight.words[PACE_VARIABLE], word);
    memory_read(registers.value[REGISTER_SP] - STACK_WORDS_BELOW * word,
                &sight.words[REGISTER_COUNT], STACK_WORDS * word);
    const bool is_measured = pace_see(&turns->pace, &sight, turns->gap);
    if (is_measured && turns->gap)
        watch_set_aside_surge(turns);
    if (is_measured)
        settle_measured_gap(turns, step < PERIOD_IN_TURNS ? step : PERIOD_IN_TURNS);
    if (turns->gap)
        adjust_rest_limit(turns);
    turns->gap = 0;
}

static void tell_collect(unsigned limit)
{
    if (!(atomic_fetch_or(&runtime.control->limit_futex, limit) & limit))
        SYS(SYS_futex, &runtime.control->limit_futex, FUTEX_WAKE, 1);
}

/* Where no loop tells its pace, the accesses are taken to be as far apart as they can well be. */
static double likely_rate(const struct watch_turns *turns, uint64_t accesses, uint64_t trapped,
                          uint64_t elapsed)
{
    const uint64_t left = excess(elapsed, trapped), least = trapped / TRAP_COST_PRECISION;
    if (turns->pace.rate > 0)
        return turns->pace.rate;
    return (double)accesses / (double)(left > least ? left : least);
}

/* A rest can begin once in PACE_SIGHTS sights, whose samples share its limit. */
static uint64_t rest_earned(const struct watch_turns *turns, uint64_t accesses, uint64_t elapsed)
{
    const uint64_t step = accesses > PACE_LEAST_STEP ? accesses : PACE_LEAST_STEP,
                   share = rest_limit(turns) * accesses / (PACE_SIGHTS * step) + 1,
                   most = share < 2 * USUAL_REST ? share : 2 * USUAL_REST,
                   due = elapsed / WATCHED_PER_RESTED;
    return due < most ? due : most;
}

/* Makes a sample of that many accesses stand for so much of the next rest, and for its part of the
 * arrears. Those are spread until the next rest can begin, since other sources share the scale.
 * False if that leaves some of those without an estimate. */
static bool set_scale(struct watch_turns *turns, uint64_t accesses, uint64_t rest)
{
    struct watch_loop *loop = current_loop(&turns->loops);
    const uint64_t later = excess(turns->arrears_until, turns->accesses);
    const double ahead = turns->assumed_rate * (double)rest,
                 owed = ahead + loop->arrears * (double)accesses / (double)(accesses + later),
                 added = owed > 0 ? owed : 0;
    loop->arrears -= added - ahead;
    loop->count += added;
    turns->watched = accesses * PARTS_OF_ACCESS;
    const bool is_placed = !loop->is_mixed && !turns->bias.is_biased;
    turns->whole = turns->watched + (uint64_t)(is_placed ? added * PARTS_OF_ACCESS : 0);
    return is_placed || watch_leave_unplaced(turns, added);
}

static void count_recent(struct watch_turns *turns, uint32_t source, uint64_t seen)
{
    turns->recent[source] += seen;
    if (turns->recent[source] > 2 * turns->recent[turns->leader] && !turns->resting) {
        turns->leader = source;
        turns->pace = (struct pace){0};
        current_loop(&turns->loops)->arrears = 0;
        for (uint32_t i = 0; i < MOST_WATCH_LOOPS; i++) /* they were the former leader's */
            turns->loops.all[i].measured_rate = 0;
    }
    turns->seen_of_late += seen;
    if (turns->seen_of_late <= HALF_LIFE)
        return;
    for (uint32_t i = 0; i < runtime.source_count; i++)
        turns->recent[i] /= 2;
    turns->seen_of_late = 0;
}

/* What a loop counted on earlier visits must not earn it a rest that outlasts this one, and hides
 * all of the next loop. To start from the briefest each time would leave the slowdown without a
 * bound. */
static void shorten_rests(struct watch_loop *loop)
{
    const double enough = loop->rate * USUAL_REST * REST_PART;
    loop->count = loop->count < enough ? loop->count : enough;
    loop->rest_limit = loop->rest_limit < USUAL_REST ? loop->rest_limit : USUAL_REST;
}

/* False while the sample may be of another loop, which must not be scaled at this one's pace. A gap
 * that ends in another loop measures neither, so what stood for it stays as it is. */
static bool follow_loop(struct watch_turns *turns, const struct sample *sample)
{
    struct watch_loop *last = current_loop(&turns->loops);
    const uint64_t place = sample->event_pc ^ watch_loops_context(&current_thread->stack);
    const enum loop_verdict verdict = watch_loops_see(&turns->loops, place, sample->weight);
    if (verdict == LOOP_CHANGED)
        turns->bias = (struct watch_bias){0};
    watch_bias_see(&turns->bias, place, turns->has_woken);
    turns->has_woken = false;
    if (verdict == LOOP_IN_DOUBT)
        return false;
    struct watch_loop *loop = current_loop(&turns->loops);
    if (verdict == LOOP_CHANGED) {
        last->rate = last->rest_limit ? turns->pace.rate : 0;
        turns->pace = (struct pace){.rate = loop->rate};
        turns->gap = 0;
        turns->rest_due = 0;
        shorten_rests(loop);
    }
    if (turns->overdraft < ALLOWANCE - SLACK_LIMIT) /* no rest is wanted, so none is missed */
        turns->loops.brief_visits = 0;
    loop->count += (double)sample->weight;
    return true;
}

/* Settles the account since the leader's last sample, and sets the scale until its next. */
static void lead(struct watch_turns *turns, const ucontext_t *context, const struct sample *sample,
                 uint64_t now)
{
    const uint64_t elapsed = excess(now, turns->last_time), trapped = turns->trapped;
    turns->last_time = now;
    turns->trapped = turns->scaled_until = 0;
    turns->accesses += sample->weight;
    turns->overdraft = excess(turns->overdraft + trapped, elapsed / 3 * 2);
    if (!follow_loop(turns, sample) || turns->overdraft < ALLOWANCE / 2)
        return;
    look(turns, context, sample->data_address);
    if (turns->overdraft <= ALLOWANCE - (trapped < SLACK_LIMIT ? trapped : SLACK_LIMIT))
        return;
    const uint64_t rest = rest_earned(turns, sample->weight, elapsed);
    turns->overdraft = turns->overdraft < ALLOWANCE ? turns->overdraft : ALLOWANCE;
    turns->rest_due += (int64_t)rest;
    turns->assumed_rate = likely_rate(turns, sample->weight, trapped, elapsed);
    const bool covers_all = set_scale(turns, sample->weight, rest);
    turns->scaled_until = now + 2 * elapsed;
    turns->rested += rest;
    turns->rested_blind += turns->pace.rate > 0 && covers_all ? 0 : rest;
    if (turns->rested_blind > FIRST_RESTS + turns->rested / BLIND_PART)
        runtime_note(NOTE_WATCH_WITHOUT_PACE, 0);
    runtime_note(NOTE_WATCH_IN_TURNS, 0);
    tell_collect(LIMIT_OF_WATCH);
}

void watch_turns_weigh(struct watch_turns *turns, uint32_t source, const ucontext_t *context,
                       struct sample *sample)
{
    const uint64_t trap_cost = runtime.control->trap_cost;
    if (!trap_cost || turns->cannot_rest)
        return;
    /* Without a pace, the leader's count lacks its rests, so this one's must lack them too. */
    const bool is_beside_rest = turns->resting && !(turns->resting >> source & 1);
    count_recent(turns, source, is_beside_rest && turns->pace.rate <= 0 ? 0 : sample->weight);
    const bool takes_turns = watch_is_busy(turns, source) && !is_beside_rest;
    turns->awaited_until[source] = 0;
    if (!takes_turns)
        return;
    const uint64_t now = sys_clock(CLOCK_THREAD_CPUTIME_ID);
    turns->has_trapped = true;
    turns->trapped += (sample->weight + TRAPS_PER_SIGNAL) * trap_cost;
    if (source == turns->leader)
        lead(turns, context, sample, now);
    if (now >= turns->scaled_until || !turns->watched)
        return;
    sample->flags |= SAMPLE_MULTIPLEXED;
    sample->time_running = turns->watched;
    sample->time_enabled = turns->whole;
    const uint64_t added = sample->weight * (turns->whole - turns->watched) / turns->watched;
    turns->recent[source] += added;
    current_loop(&turns->loops)->of_source[source] += sample->weight + added;
}

static void end_rest(struct thread *thread, uint64_t handled)
{
    struct watch_turns *turns = &thread->watch_turns;
    const uint64_t now = sys_clock(CLOCK_THREAD_CPUTIME_ID),
                   gap = excess(now - turns->rest_start, handled);
    turns->gap += gap;
    turns->rest_due -= (int64_t)gap;
    source_close(&turns->alarm);
    for (uint32_t i = 0; i < runtime.source_count; i++) {
        struct source *source = &thread->sources[i];
        const uint64_t period =
            source->mean_period < PERIOD_IN_TURNS ? source->mean_period : PERIOD_IN_TURNS;
        const int error = turns->resting >> i & 1 ? source_resume(source, period) : 0;
        if (error)
            runtime_note(NOTE_EVENT_NOT_OPENED, error);
    }
    turns->resting = 0;
    turns->has_woken = true;
    const uint64_t away = sys_clock(CLOCK_THREAD_CPUTIME_ID) - turns->rest_start;
    turns->last_time += away;
    turns->scaled_until += away;
}

/* The alarm is set last, or a brief one would ring while the watchpoints are being stopped. */
static void begin_rest(struct thread *thread)
{
    struct watch_turns *turns = &thread->watch_turns;
    for (uint32_t i = 0; i < runtime.source_count; i++) {
        if (thread->sources[i].ring.header && watch_is_busy(turns, i)) {
            turns->resting |= 1U << i;
            if (!turns->awaited_until[i])
                turns->awaited_until[i] =
                    turns->accesses + PATIENCE * RARE_PART * thread->sources[i].period;
            source_pause(&thread->sources[i]);
        }
    }
    turns->alarm = (struct source){.settings = &alarm_settings, .fd = -1, .tid = thread->tid};
    turns->cannot_rest = source_resume(&turns->alarm, (uint64_t)turns->rest_due);
    turns->rest_start = sys_clock(CLOCK_THREAD_CPUTIME_ID);
    turns->rest_deadline = runtime_now() + (uint64_t)turns->rest_due;
    if (turns->cannot_rest)
        end_rest(thread, 0);
}

void watch_turns_take(struct thread *thread, uint64_t signal_time)
{
    struct watch_turns *turns = &thread->watch_turns;
    /* The alarm is silent in kernel mode, where other watchpoints' traps may keep the thread. */
    if (turns->resting && (ring_head(&turns->alarm.ring) || signal_time >= turns->rest_deadline))
        end_rest(thread, excess(runtime_now(), signal_time));
    if (!turns->has_trapped)
        return;
    turns->has_trapped = false;
    const uint64_t handled = excess(runtime_now(), signal_time);
    turns->overdraft += handled < LONGEST_HANDLING ? handled : LONGEST_HANDLING;
    const bool is_due =
        turns->rest_due >= USUAL_REST || turns->rest_due >= (int64_t)rest_limit(turns);
    if (is_due && !turns->resting && !turns->loops.strange_samples && pace_is_ready(&turns->pace))
        begin_rest(thread);
}

void watch_turns_end(struct thread *thread)
{
    if (!runtime.control->trap_cost)
        return;
    const struct watch_turns *turns = &thread->watch_turns;
    const uint64_t life = sys_clock(CLOCK_THREAD_CPUTIME_ID),
                   left = excess(turns->overdraft, excess(life, turns->last_time));
    if (turns->rest_start && turns->rested_blind == turns->rested) /* it ended in its first rests */
        runtime_note(NOTE_WATCH_WITHOUT_PACE, 0);
    if (!turns->rested && left > life / NOTABLE_PART &&
        atomic_fetch_add(&runtime.control->brief_overdraft, left) > ALLOWANCE)
        tell_collect(LIMIT_OF_BRIEF_WATCH);
    source_close(&thread->watch_turns.alarm);
    thread->watch_turns = (struct watch_turns){0};
}

void watch_turns_after_fork(struct thread *thread)
{
    if (!runtime.control->trap_cost)
        return;
    source_forget(&thread->watch_turns.alarm);
    thread->watch_turns = (struct watch_turns){0};
}
