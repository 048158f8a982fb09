#include "collector/wall/logbook.h"

#include "common/base/bytes.h"
#include "common/format/wall_format.h"

#include <math.h>

/* A stack that a full count of samples has not had begins a new phase, whose errors are not the
 * last one's. That is worth a settlement after so many samples, or so long. */
enum { FULL_SAMPLE_COUNT = 256, SAMPLES_OF_A_PHASE = 16, LENGTH_OF_A_PHASE = 100000000 };

#define STANDARD_ERRORS 2.0

/* The most that is missed of one wait. Any more time that neither ran nor queued has been taken by
 * a hypervisor, or belongs to waits that no look has met. */
enum { MOST_MISSED = 100000 };

/* With fewer that were seen to end, all the short waits stand in for them. */
enum { FEWEST_ENDINGS = 4 };

static void clear_wait(void *element)
{
    g_bytes_unref(((struct wait *)element)->stack);
}

void logbook_init(struct logbook *logbook, uint64_t start, struct balance opening)
{
    *logbook = (struct logbook){g_array_new(false, false, sizeof(struct wait)), .last_look = start,
                                .opening = opening};
    g_array_set_clear_func(logbook->waits, clear_wait);
}

void logbook_clear(struct logbook *logbook)
{
    g_array_unref(logbook->waits);
}

struct wait *logbook_present_wait(const struct logbook *logbook)
{
    return logbook->is_in_wait
               ? &g_array_index(logbook->waits, struct wait, logbook->waits->len - 1)
               : NULL;
}

static void extend(struct wait *wait, uint64_t *part, uint64_t length, uint32_t flags)
{
    *part += length;
    wait->end += length;
    wait->beside_work += flags & WALL_BESIDE_WORK ? length : 0;
    wait->beside_wait += flags & WALL_BESIDE_WAIT ? length : 0;
}

/* Returns the half of the gap that goes to the new look. */
static uint64_t share_gap(struct logbook *logbook, uint64_t now)
{
    const uint64_t half = excess(now, logbook->last_look) / 2;
    struct wait *wait = logbook_present_wait(logbook);
    if (wait)
        extend(wait, &wait->sampled, half, logbook->last_flags);
    logbook->last_look = now;
    return half;
}

void logbook_see_awake(struct logbook *logbook, uint64_t now)
{
    share_gap(logbook, now);
    logbook->is_in_wait = false;
}

void logbook_see_same_sleep(struct logbook *logbook, uint64_t now, uint32_t flags)
{
    struct wait *wait = logbook_present_wait(logbook);
    extend(wait, &wait->proven, excess(now, logbook->last_look), flags);
    logbook->last_look = now;
    logbook->last_flags = flags;
}

/* Notes the stack as seen, and returns whether it had been lately. */
static bool renew(struct logbook *logbook, GBytes *stack)
{
    const uint32_t hash = g_bytes_hash(stack), count = ++logbook->all_samples;
    struct recent_stack *place = logbook->recent;
    for (size_t i = 1; i < RECENT_STACKS && place->hash != hash; i++)
        if (logbook->recent[i].hash == hash || logbook->recent[i].seen_at < place->seen_at)
            place = &logbook->recent[i];
    const bool was_recent = place->hash == hash && count - place->seen_at <= FULL_SAMPLE_COUNT;
    *place = (struct recent_stack){hash, count};
    return was_recent;
}

void logbook_see_new_sleep(struct logbook *logbook, uint64_t now, struct wait found, uint32_t flags)
{
    const uint64_t half = share_gap(logbook, now);
    struct wait *wait = logbook_present_wait(logbook);
    if (!wait || wait->detail != found.detail || wait->is_measured != found.is_measured ||
        !g_bytes_equal(wait->stack, found.stack)) {
        const struct wait fresh = {g_bytes_ref(found.stack), found.detail, found.is_measured,
                                   .end = now - half};
        g_array_append_val(logbook->waits, fresh);
        logbook->is_in_wait = true;
        wait = logbook_present_wait(logbook);
    }
    wait->is_proven |= found.is_proven;
    extend(wait, &wait->sampled, half, flags);
    wait->endings += found.was_ending;
    logbook->ending_count += found.was_ending;
    logbook->last_flags = flags;
    logbook->has_new_phase |=
        !renew(logbook, found.stack) && (logbook->sample_count >= SAMPLES_OF_A_PHASE ||
                                         now - logbook->opening.time >= LENGTH_OF_A_PHASE);
    logbook->sample_count++;
}

void logbook_cut(struct logbook *logbook, uint64_t time)
{
    for (guint i = 0; i < logbook->waits->len; i++) {
        struct wait *wait = &g_array_index(logbook->waits, struct wait, i);
        const uint64_t beyond = excess(wait->end, time);
        wait->proven = excess(wait->proven, excess(beyond, wait->sampled));
        wait->sampled = excess(wait->sampled, beyond);
        wait->end -= beyond;
    }
    logbook->last_look = MIN(logbook->last_look, time);
}

bool logbook_ends_in(const struct logbook *logbook, GBytes *stack)
{
    const GArray *waits = logbook->waits;
    return waits->len &&
           g_bytes_equal(g_array_index(waits, struct wait, waits->len - 1).stack, stack);
}

bool logbook_is_due(const struct logbook *logbook)
{
    return logbook->sample_count >= FULL_SAMPLE_COUNT || logbook->has_new_phase;
}

/* How much of what was missed a wait gets, compared with the others. */
static double claim_of(const struct logbook *logbook, const struct wait *wait)
{
    return (double)(logbook->ending_count >= FEWEST_ENDINGS ? wait->endings
                    : wait->proven < wait->sampled          ? wait->sampled
                                                            : 0);
}

struct scales {
    double proven, sampled, claim;
};

static struct scales scales_for(struct logbook *logbook, struct balance closing)
{
    const struct balance opening = logbook->opening;
    if (!opening.time || !closing.time)
        return (struct scales){1, 1, 0};
    double proven = 0, sampled = 0, claims = 0;
    for (guint i = 0; i < logbook->waits->len; i++) {
        const struct wait *wait = &g_array_index(logbook->waits, struct wait, i);
        proven += (double)wait->proven;
        sampled += (double)wait->sampled;
        claims += claim_of(logbook, wait);
    }
    const double blocked = (double)balance_blocked(opening, closing);
    if (blocked < proven) /* it was woken, and had yet to get a CPU */
        return (struct scales){blocked / proven, 0, 0};
    const double rest = blocked - proven,
                 by_chance = STANDARD_ERRORS * sampled / sqrt(MAX(logbook->sample_count, 1)),
                 by_missing = MOST_MISSED * (double)excess(closing.sleeps, opening.sleeps),
                 owed = MIN(rest, sampled + by_chance + by_missing);
    logbook->expected += owed;
    logbook->found += sampled;
    const bool misses_ends =
        logbook->expected >
        logbook->found * (1 + STANDARD_ERRORS / sqrt(MAX(logbook->all_samples, 1)));
    if (misses_ends && claims > 0 && owed > sampled)
        return (struct scales){1, 1, (owed - sampled) / claims};
    return (struct scales){1, sampled > 0 ? MIN(owed, sampled + by_chance) / sampled : 0, 0};
}

void logbook_settle(struct logbook *logbook, struct balance closing, wait_taker *take,
                    void *context)
{
    const struct scales scales = scales_for(logbook, closing);
    for (guint i = 0; i < logbook->waits->len; i++) {
        struct wait wait = g_array_index(logbook->waits, struct wait, i);
        const uint64_t half = (wait.proven + wait.sampled) / 2,
                       length = (uint64_t)((double)wait.proven * scales.proven +
                                           (double)wait.sampled * scales.sampled +
                                           claim_of(logbook, &wait) * scales.claim);
        wait.detail |= (wait.beside_work > half ? WALL_BESIDE_WORK : 0U) |
                       (wait.beside_wait > half ? WALL_BESIDE_WAIT : 0U);
        if (length)
            take(&wait, length, context);
    }
    g_array_remove_range(logbook->waits, 0, logbook->waits->len - logbook->is_in_wait);
    struct wait *rest = logbook_present_wait(logbook);
    if (rest)
        rest->proven = rest->sampled = rest->endings = rest->beside_work = rest->beside_wait = 0;
    logbook->opening = closing;
    logbook->has_new_phase = false;
    logbook->sample_count = logbook->ending_count = 0;
}
