#include "analyzer/features/openmp/openmp.h"

#include "analyzer/features/openmp/openmp_cache.h"
#include "common/format/wall_format.h"

/* One thread's machine stack: as sampled, or as it was when it began a region. */
struct leg {
    const uint32_t *sites; /* outermost first */
    uint32_t count;
    enum walk_status status;
};

/* A place in the joined stack to come back to. The last site may be replaced, so it is kept. */
struct mark {
    uint32_t count, last;
};

struct region {
    struct region_summary summary;
    struct leg leg;
    uint32_t body, task; /* sites, or SITE_TOTAL */
    struct mark origin;  /* ends with the call that began it */
    struct mark before_call;
    uint32_t call_index; /* of that call in the leg */
};

/* How a leg ends. */
struct ending {
    bool is_in_runtime, is_combining;
    uint32_t runtime_frame; /* the outermost of its last frames in the runtime */
    uint32_t call_index;    /* of the last frame that was shown; the leg's count if none was */
    struct mark before_call;
};

struct joiner {
    struct openmp_cache cache;
    uint32_t region_count;
    struct region regions[MAX_REGION_NESTING];
    uint32_t region_sites[MAX_STACK_DEPTH];
    /* The joined stack. A region may add two sites, but it has three words that are no frames. */
    enum walk_status status;
    uint32_t count, sites[MAX_SHOWN_DEPTH];
};

static void *begin(void)
{
    struct joiner *joiner = g_new(struct joiner, 1);
    openmp_cache_init(&joiner->cache);
    return joiner;
}

static void end(void *state)
{
    openmp_cache_clear(&((struct joiner *)state)->cache);
    g_free(state);
}

static uint32_t last_site(const struct joiner *joiner)
{
    return joiner->count ? joiner->sites[joiner->count - 1] : SITE_TOTAL;
}

static struct mark mark_of(const struct joiner *joiner)
{
    return (struct mark){joiner->count, last_site(joiner)};
}

static void go_back(struct joiner *joiner, struct mark mark)
{
    joiner->count = mark.count;
    if (mark.count)
        joiner->sites[mark.count - 1] = mark.last;
}

static void push(struct joiner *joiner, uint32_t site)
{
    if (joiner->count < MAX_SHOWN_DEPTH)
        joiner->sites[joiner->count++] = site;
}

/* `creator` is SITE_TOTAL where the last site so far serves as that. */
static void push_body(struct joiner *joiner, uint32_t body, uint32_t creator,
                      enum construct construct)
{
    const uint32_t caller = last_site(joiner);
    const uint32_t holder =
        cached_site(&joiner->cache, CONSTRUCT_SITE + construct, creator ? creator : caller, body);
    const uint32_t held = cached_site(&joiner->cache, HELD_SITE, holder, body);
    if (caller)
        joiner->sites[joiner->count - 1] = cached_site(&joiner->cache, MERGED_SITE, caller, held);
    else
        push(joiner, held);
}

static void push_code(struct joiner *joiner, uint32_t site, uint32_t creator,
                      enum construct construct)
{
    if (cached_kind(&joiner->cache, site) == CODE_OUTLINED)
        push_body(joiner, site, creator, construct);
    else
        push(joiner, site);
}

/* Whether the runtime's frame has called the program's code, rather than a library for itself. */
static bool enters_program(struct joiner *joiner, uint32_t caller, uint32_t callee)
{
    if (cached_kind(&joiner->cache, caller) != CODE_RUNTIME)
        return false;
    const enum code_kind kind = cached_kind(&joiner->cache, callee);
    if (kind == CODE_OUTLINED || kind == CODE_COMBINER)
        return true;
    const struct openmp_call call = cached_call_at(&joiner->cache, caller);
    return call.is_read ? call.is_by_pointer : kind != CODE_C_LIBRARY;
}

/* Starts on what the runtime has called. A task hangs from its region, since the code that its
 * thread was waiting in has nothing to do with it. Returns what kind of construct it is. */
static enum construct enter(struct joiner *joiner, const struct region *region, uint32_t site,
                            bool is_first)
{
    if (!region) {
        push_code(joiner, site, SITE_TOTAL, CONSTRUCT_OTHER);
        return CONSTRUCT_OTHER;
    }
    go_back(joiner, region->origin);
    const bool is_body = cached_is_same_function(&joiner->cache, site, region->body);
    const bool is_outlined = cached_kind(&joiner->cache, site) == CODE_OUTLINED;
    const bool is_task =
        !is_body && (!is_first || region->task || region->summary.phase == PHASE_ENDING);
    const enum construct construct = is_task ? CONSTRUCT_TASK : CONSTRUCT_REGION;
    if (is_body || is_outlined) {
        push_body(joiner, site, region->task, construct);
        return construct;
    }
    if (region->body && !is_task) /* it has ended in a tail call */
        push_body(joiner, region->body, SITE_TOTAL, construct);
    push(joiner, site);
    return construct;
}

/* The index of the leg's first frame that is inside the region, or the leg's count + 1 if a broken
 * walk hides that. */
static uint32_t find_start(struct joiner *joiner, struct leg leg, const struct region *region)
{
    uint32_t start = 0;
    if (region->summary.member_began_it) {
        while (start < MIN(leg.count, region->leg.count) &&
               leg.sites[start] == region->leg.sites[start])
            start++;
        return start >= region->call_index || region->call_index == region->leg.count
                   ? start
                   : leg.count + 1;
    }
    while (start < leg.count && cached_kind(&joiner->cache, leg.sites[start]) != CODE_RUNTIME)
        start++;
    return leg.status <= WALK_GUESSED && start < leg.count ? start : leg.count + 1;
}

/* Adds the part of the leg that is inside `region`, which is NULL for the outermost leg. */
static struct ending add_leg(struct joiner *joiner, struct leg leg, const struct region *region)
{
    uint32_t start = region ? find_start(joiner, leg, region) : 0;
    if (start > leg.count) {
        region = NULL;
        start = 0;
    }
    if (!region) {
        joiner->count = 0;
        joiner->status = leg.status;
    } else if (region->summary.member_began_it && start == region->call_index) {
        go_back(joiner, region->before_call); /* clang's code calls a serial body by itself */
    }
    joiner->status = MAX(joiner->status, leg.status);

    struct ending ending = {.call_index = leg.count};
    ending.is_in_runtime =
        start && cached_kind(&joiner->cache, leg.sites[start - 1]) == CODE_RUNTIME;
    enum construct construct = region ? CONSTRUCT_REGION : CONSTRUCT_OTHER;
    for (uint32_t i = start; i < leg.count && !ending.is_combining; i++) {
        const uint32_t site = leg.sites[i];
        const enum code_kind kind = cached_kind(&joiner->cache, site);
        if (kind == CODE_RUNTIME || kind == CODE_COMBINER) {
            ending.runtime_frame = ending.is_in_runtime ? ending.runtime_frame : site;
            ending.is_in_runtime = true;
            ending.is_combining = kind == CODE_COMBINER;
            continue;
        }
        if (ending.is_in_runtime && !enters_program(joiner, leg.sites[i - 1], site))
            continue;
        ending.before_call = region && ending.is_in_runtime ? region->origin : mark_of(joiner);
        if (ending.is_in_runtime)
            construct = enter(joiner, region, site, ending.call_index == leg.count);
        else
            push_code(joiner, site, SITE_TOTAL, construct);
        ending.is_in_runtime = false;
        ending.call_index = i;
    }
    return ending;
}

/* Finds the call into the runtime that a leg ends with, and adds the frame that a tail call lost.
 */
static struct openmp_call add_last_call(struct joiner *joiner, struct leg leg, struct ending ending,
                                        const struct region *region)
{
    struct openmp_call call = {0};
    const bool is_from_body = ending.call_index == leg.count;
    if (!is_from_body)
        call = cached_call_at(&joiner->cache, leg.sites[ending.call_index]);
    else if (region && region->body && region->summary.phase == PHASE_IN_BODY)
        call = cached_call_of(&joiner->cache, region->body);
    if (call.tail_call)
        push_code(joiner, call.tail_call, SITE_TOTAL, CONSTRUCT_REGION);
    return call;
}

static uint32_t resolve_address(struct joiner *joiner, const struct image *image,
                                const struct sample *sample, uint64_t return_address)
{
    uint32_t site;
    resolve_callers(joiner->cache.resolver, image, &return_address, 1, sample->time, &site);
    return site == SITE_UNKNOWN ? SITE_TOTAL : site;
}

/* Words that make no sense describe no region. */
static void read_regions(struct joiner *joiner, const struct image *image,
                         const struct sample *sample)
{
    const struct description said = description_in(sample, LANGUAGE_OPENMP);
    const uint64_t *words = said.words;
    uint32_t ends[MAX_REGION_NESTING], count = 0;
    uint32_t left = said.word_count;
    while (left >= REGION_WORDS && count < MAX_REGION_NESTING) {
        const uint32_t depth = region_summary_unpack(words[left - 1 - WORD_SUMMARY]).depth;
        if (depth > left - REGION_WORDS)
            break;
        ends[count++] = left;
        left -= REGION_WORDS + depth;
    }
    joiner->region_count = 0;
    for (uint32_t first = 0; count && !left; first = ends[--count]) {
        const uint64_t *last = words + ends[count - 1] - 1;
        const struct region_summary summary = region_summary_unpack(last[-WORD_SUMMARY]);
        const uint64_t body = last[-WORD_BODY], task = last[-WORD_TASK];
        resolve_callers(joiner->cache.resolver, image, words + first, summary.depth, sample->time,
                        joiner->region_sites + first);
        joiner->regions[joiner->region_count++] = (struct region){
            .summary = summary,
            .leg = {joiner->region_sites + first, summary.depth, summary.status},
            .body = body ? resolve_address(joiner, image, sample, body + 1) : SITE_TOTAL,
            .task = task ? resolve_address(joiner, image, sample, task) : SITE_TOTAL};
    }
}

/* An earlier rule may have rewritten the outer frames of the sample's own leg. If the stack that
 * began a region was this thread's, its rewritten form is that leg up to the same call. If that
 * stack was truncated, a recursive call may match too early, so the mark stays. */
static struct leg as_rewritten(struct joiner *joiner, struct leg began, struct leg own)
{
    uint32_t count = began.count;
    while (count && cached_kind(&joiner->cache, began.sites[count - 1]) == CODE_RUNTIME)
        count--;
    if (!count || !own.count ||
        (count <= own.count && !memcmp(own.sites, began.sites, count * sizeof *own.sites)))
        return began;
    const uint32_t call = began.sites[count - 1];
    uint32_t entries = 0; /* recursion repeats the call */
    for (uint32_t i = 0; i < count; i++)
        entries += began.sites[i] == call;
    for (uint32_t i = 0; i < own.count; i++)
        if (own.sites[i] == call && !--entries)
            return (struct leg){own.sites, i + 1,
                                began.status == WALK_TRUNCATED ? WALK_TRUNCATED : own.status};
    return began;
}

/* Joins the stacks that began the sample's regions. Returns the innermost, or NULL. `own` is the
 * sample's leg, or empty. */
static const struct region *join_regions(struct joiner *joiner, const struct image *image,
                                         const struct sample *sample, struct leg own)
{
    read_regions(joiner, image, sample);
    for (uint32_t i = joiner->region_count; i-- && joiner->regions[i].summary.member_began_it;)
        joiner->regions[i].leg = as_rewritten(joiner, joiner->regions[i].leg, own);
    const struct region *outer = NULL;
    for (uint32_t i = 0; i < joiner->region_count; outer = &joiner->regions[i++]) {
        struct region *region = &joiner->regions[i];
        const struct ending ending = add_leg(joiner, region->leg, outer);
        add_last_call(joiner, region->leg, ending, outer);
        const uint32_t call = last_site(joiner);
        if (region->body && call)
            joiner->sites[joiner->count - 1] = cached_site(
                &joiner->cache, ORIGIN_SITE, call,
                cached_site(&joiner->cache, CONSTRUCT_SITE + CONSTRUCT_REGION, call, region->body));
        region->origin = mark_of(joiner);
        region->before_call = ending.before_call;
        region->call_index = ending.call_index;
    }
    return outer;
}

/* Only libc's start of a thread comes before the runtime. */
static bool is_idle(struct joiner *joiner, struct leg leg, struct ending ending)
{
    for (uint32_t i = 0; ending.call_index < leg.count && i <= ending.call_index; i++)
        if (cached_kind(&joiner->cache, leg.sites[i]) != CODE_C_LIBRARY)
            return false;
    return leg.status <= WALK_GUESSED;
}

static enum openmp_state find_state(struct joiner *joiner, struct leg leg, struct ending ending,
                                    const struct region *region, const struct rewriting *rewriting)
{
    const uint64_t barrier = rewriting->said.state;
    if (!region && is_idle(joiner, leg, ending)) {
        joiner->count = 0;
        return OMP_IDLE;
    }
    const struct openmp_call call = add_last_call(joiner, leg, ending, region);
    if (call.is_gomp && (call.state == OMP_IMPLICIT_BARRIER || call.state == OMP_ORDERED_WAIT) &&
        joiner->count)
        joiner->sites[joiner->count - 1] =
            cached_site(&joiner->cache, DIRECTIVE_SITE, call.state, last_site(joiner));
    if (ending.is_combining)
        return OMP_REDUCTION;
    /* A task that runs in a barrier is not waiting for it. */
    if (region && !region->task && barrier != BARRIER_UNKNOWN && !call.is_gomp)
        return barrier == BARRIER_EXPLICIT ? OMP_EXPLICIT_BARRIER : OMP_IMPLICIT_BARRIER;
    if (region && region->summary.phase == PHASE_ENDING && ending.call_index == leg.count)
        return OMP_IMPLICIT_BARRIER;
    /* A blocked sample has no words, but what puts the starter to sleep is the end of its region.
     */
    if (rewriting->is_blocked && !rewriting->said.words && call.begins_region &&
        wall_detail_kind(rewriting->sample->subject_detail) == AWAITS_FUTEX)
        return OMP_IMPLICIT_BARRIER;
    const enum openmp_state state =
        call.state ? call.state : cached_state_in(&joiner->cache, ending.runtime_frame);
    return state ? state : OMP_OVERHEAD;
}

static const enum wait_purpose purposes[OMP_STATES] = {[OMP_IDLE] = PURPOSE_HOUSEKEEPING,
                                                       [OMP_IMPLICIT_BARRIER] = PURPOSE_CONDITION,
                                                       [OMP_EXPLICIT_BARRIER] = PURPOSE_CONDITION,
                                                       [OMP_LOCK_WAIT] = PURPOSE_LOCK,
                                                       [OMP_CRITICAL_WAIT] = PURPOSE_LOCK,
                                                       [OMP_ORDERED_WAIT] = PURPOSE_LOCK,
                                                       [OMP_ATOMIC_WAIT] = PURPOSE_LOCK};

static void rewrite(void *state, struct rewriting *rewriting)
{
    struct joiner *joiner = state;
    if (rewriting->count && rewriting->sites[0] == SITE_OVERHEAD) /* as an earlier rule has found */
        return;
    joiner->cache.resolver = rewriting->resolver;
    const struct leg leg = {rewriting->sites, rewriting->count, rewriting->status};
    const struct region *region =
        join_regions(joiner, rewriting->image, rewriting->sample,
                     rewriting->sample->language == SEVERAL_LANGUAGES ? leg : (struct leg){0});
    const struct ending ending = add_leg(joiner, leg, region);
    rewriting->time_kinds = 1U << TIME_KIND_WORK;
    if (ending.is_in_runtime) {
        const enum openmp_state leaf = find_state(joiner, leg, ending, region, rewriting);
        rewriting->purpose = rewriting->is_blocked ? purposes[leaf] : PURPOSE_UNKNOWN;
        push(joiner, cached_site(&joiner->cache, STATE_SITE, leaf, 0));
        rewriting->time_kinds = 1U << (leaf == OMP_REDUCTION ? TIME_KIND_WORK : TIME_KIND_WAIT);
    }
    memcpy(rewriting->sites, joiner->sites, joiner->count * sizeof *joiner->sites);
    rewriting->count = joiner->count;
    rewriting->status = joiner->status;
}

const struct language_rule openmp_rule = {.language = LANGUAGE_OPENMP,
                                          .time_kinds = {"omp-work", "omp-wait"},
                                          .begin = begin,
                                          .rewrite = rewrite,
                                          .end = end};

const struct feature openmp_feature = {.rule = &openmp_rule};

uint32_t openmp_regions_of(void *state, struct resolver *resolver, const struct image *image,
                           const struct sample *sample,
                           struct region_in_sample regions[MAX_REGION_NESTING])
{
    struct joiner *joiner = state;
    joiner->cache.resolver = resolver;
    join_regions(joiner, image, sample, (struct leg){0});
    for (uint32_t i = 0; i < joiner->region_count; i++)
        regions[i] =
            (struct region_in_sample){joiner->regions[i].summary, joiner->regions[i].origin.last};
    return joiner->region_count;
}
