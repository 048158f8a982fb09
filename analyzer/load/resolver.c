#include "analyzer/load/resolver.h"

enum { KIND_BITS = 10, OUTCOME_BITS = 3 };

void resolver_init(struct resolver *resolver, struct sites *sites, pthread_mutex_t *mutex,
                   struct skid_policy policy)
{
    *resolver = (struct resolver){.sites = sites, .mutex = mutex, .policy = policy};
    address_cache_init(&resolver->callers);
    address_cache_init(&resolver->leaves);
    address_cache_init(&resolver->causes);
    address_cache_init(&resolver->purposes);
    mender_init(&resolver->mender, sites);
}

void resolver_clear(struct resolver *resolver)
{
    address_cache_clear(&resolver->callers);
    address_cache_clear(&resolver->leaves);
    address_cache_clear(&resolver->causes);
    address_cache_clear(&resolver->purposes);
    mender_clear(&resolver->mender);
}

/* `kind` is below 1 << (KIND_BITS - 1). */
static uint32_t context_of(const struct image *image, uint32_t kind)
{
    G_STATIC_ASSERT(MAX_IMAGES <= 1 << (32 - KIND_BITS));
    return image->index << KIND_BITS | kind << 1 | 1;
}

static __attribute__((noinline)) uint32_t resolve_new_caller(struct resolver *resolver,
                                                             const struct image *image,
                                                             uint64_t frame, uint64_t time)
{
    if (frame == GUESS_MARK)
        return SITE_GUESSED_CALLER;
    bool is_lasting;
    const struct location_in_object call = image_locate(image, frame - 1, time, &is_lasting);
    pthread_mutex_lock(resolver->mutex);
    const uint32_t site = sites_intern(resolver->sites, call.object, call.address, ROLE_CALLER);
    pthread_mutex_unlock(resolver->mutex);
    if (is_lasting)
        address_cache_add(&resolver->callers,
                          (struct cached_address){frame, context_of(image, 0), site});
    return site;
}

void resolve_callers(struct resolver *resolver, const struct image *image, const uint64_t *frames,
                     size_t count, uint64_t time, uint32_t *restrict sites)
{
    const uint32_t context = context_of(image, 0);
    for (size_t i = 0; i < count; i++) {
        const struct cached_address *known =
            address_cache_find(&resolver->callers, frames[i], context);
        sites[i] =
            known->context ? known->site : resolve_new_caller(resolver, image, frames[i], time);
    }
}

static enum meaning meaning_in(const struct image *image, const struct sample *sample)
{
    return image->process->catalog->columns[image->column_of[sample->metric]].meaning;
}

static struct event event_of(const struct image *image, const struct sample *sample)
{
    const struct recorded_metric *metric = &image->process->run->manifest->metrics[sample->metric];
    struct event event = {.pc = sample->event_pc,
                          .cause = metric->cause,
                          .precision =
                              sample->flags & SAMPLE_EXACT_PC ? PRECISION_EXACT : metric->precision,
                          .is_mid_instruction = sample->flags & SAMPLE_MID_INSTRUCTION};
    /* The kernel trusts a last branch only within a page of the PC, and so do we. */
    if (sample->flags & SAMPLE_HAS_LAST_BRANCH && sample->event_pc - sample->branch_to <= 4096)
        event.arrival =
            sample->event_pc == sample->branch_to ? ARRIVAL_BY_BRANCH : ARRIVAL_FELL_THROUGH;
    return event;
}

/* Gives its site << OUTCOME_BITS | its outcome; and the address in the process that was charged, or
 * one in the same function. */
static uint32_t resolve_leaf(struct resolver *resolver, const struct image *image,
                             const struct sample *sample, struct event event, uint64_t *charged)
{
    const uint32_t context = context_of(image, sample->metric << 5 | event.precision << 3 |
                                                   event.arrival << 1 | event.is_mid_instruction);
    const struct cached_address *known = address_cache_find(&resolver->leaves, event.pc, context);
    const uint64_t reported = *charged = event.pc;
    if (known->context)
        return known->site;

    bool is_lasting;
    struct location_in_object place = image_locate(image, reported, sample->time, &is_lasting);
    event.pc = place.address;
    event.is_in_kernel = meaning_in(image, sample) == MEANS_SYSTEM_TIME;
    pthread_mutex_lock(resolver->mutex);
    event.is_where_measured =
        place.object && resolver->policy.time == CORRECTS_WHERE_MEASURED &&
        is_skid_measured(place.object) &&
        (!resolver->policy.spares_lineless_code || load_object_debug_info(place.object));
    const bool needs_code = place.object && !event_is_plain(&event, resolver->policy);
    const struct charge charge =
        attribute(&event, needs_code ? function_code_at(place.object, place.address) : NULL,
                  resolver->policy);
    place.address = charge.address;
    if (charge.is_at_branch_source) {
        *charged = sample->branch_from;
        place = image_locate(image, sample->branch_from, sample->time, &is_lasting);
    }
    const uint32_t site =
        place.object && image->process->run->manifest->is_exact &&
                meaning_in(image, sample) == MEANS_CALLS
            ? sites_derive(resolver->sites, (struct site){place.object, place.address,
                                                          charge.outcome, .detail = DETAIL_ENTRY})
            : sites_intern(resolver->sites, place.object, place.address, charge.outcome);
    const uint32_t leaf = site << OUTCOME_BITS | charge.outcome;
    pthread_mutex_unlock(resolver->mutex);
    if (is_lasting && !charge.is_at_branch_source)
        address_cache_add(&resolver->leaves, (struct cached_address){reported, context, leaf});
    return leaf;
}

/* Whether a later instruction is as fair a place for it, or it was late to begin with. */
static bool can_move(const struct image *image, const struct sample *sample, enum outcome outcome)
{
    const struct recorded_metric *metric = &image->process->run->manifest->metrics[sample->metric];
    return metric->cause == CAUSE_TIME || outcome == OUTCOME_SAMPLED ||
           meaning_in(image, sample) == MEANS_INSTRUCTIONS;
}

static struct stack_top top_at(uint32_t callers, uint32_t leaf)
{
    return (struct stack_top){callers, SITE_TOTAL, leaf >> OUTCOME_BITS,
                              leaf % (1 << OUTCOME_BITS)};
}

struct stack_top resolve_top(struct resolver *resolver, const struct image *image,
                             const struct block_reader *reader)
{
    if (!reader->depth)
        return (struct stack_top){.leaf = SITE_UNKNOWN};
    const struct sample *sample = &reader->sample;
    const uint64_t signal_pc = reader->frames[reader->depth - 1] - 1;
    const struct event event = event_of(image, sample);
    uint64_t charged;
    struct stack_top top =
        top_at(reader->depth - 1, resolve_leaf(resolver, image, sample, event, &charged));
    if (charged == signal_pc)
        return top;
    pthread_mutex_lock(resolver->mutex);
    const struct mended mended =
        mend_stack(&resolver->mender, image, sample->time, reader->frames, reader->depth, charged);
    pthread_mutex_unlock(resolver->mutex);
    /* A true stack is worth more than an exact PC under no caller. */
    if (mended.link == SITE_UNCERTAIN_CALLER && reader->depth > 1 &&
        can_move(image, sample, top.outcome))
        return top_at(reader->depth - 1, resolve_leaf(resolver, image, sample,
                                                      (struct event){.pc = signal_pc,
                                                                     .cause = event.cause,
                                                                     .precision = PRECISION_SKID},
                                                      &charged));
    top.callers = mended.callers;
    top.link = mended.link;
    return top;
}
