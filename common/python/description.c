#include "common/python/description.h"

#include "common/base/sys.h"
#include "common/format/python_format.h"
#include "common/python/pairing.h"

enum {
    SEARCH_INTERVAL = 100 * NS_PER_MS, /* for a thread that may well run no Python at all */
    MOST_TRIES = 8, /* at the chain of a thread that is running Python code meanwhile */
};

static uint32_t interpreter_frames_in(const struct chain_source *source, uint32_t first,
                                      uint32_t limit)
{
    uint32_t count = 0;
    for (uint32_t i = first; i < limit; i++)
        count += is_in_interpreter(source->python, source->stack->frames[i]);
    return count;
}

static bool has_evaluator(const struct chain_source *source)
{
    return next_evaluator(source, 0) != BEYOND_WALK;
}

bool may_have_frames(const struct chain_source *source)
{
    return source->stack->status != WALK_WHOLE || has_evaluator(source);
}

static bool follow_state(struct subject *subject, struct python_chain *chain)
{
    struct chain_source *source = &subject->source;
    for (uint32_t tries = source->registers ? 1 : MOST_TRIES; tries--;) {
        if (!thread_state_read(source->python, source->reader, subject->known->address,
                               subject->handle, &source->state))
            return false;
        source->reader->own_frames = source->state.frames;
        chain_follow(source, chain);
        if (!(chain->flags & PYTHON_LACKS_INNER))
            break;
    }
    return true;
}

/* False if the thread has no state. An evaluator that is left over, unless it has only just been
 * called, is a sign that the thread has entered another. */
static bool find_chain(struct subject *subject, struct python_chain *chain)
{
    const struct chain_source *source = &subject->source;
    struct known_state *known = subject->known;
    if (subject->shutdown.by_state || known->era != subject->shutdown.era)
        *known = (struct known_state){subject->shutdown.by_state, 0, subject->shutdown.era};
    const bool is_followed = follow_state(subject, chain);
    const bool may_be_starting =
        source->registers && is_in_evaluator(source->python, source->stack->frames[0]);
    if (subject->shutdown.by_state ||
        (is_followed && chain->is_sound && chain->unpaired <= may_be_starting))
        return is_followed;
    if (!has_evaluator(source)) {
        const uint64_t now = sys_clock(CLOCK_MONOTONIC);
        if (now < known->next_search)
            return is_followed;
        known->next_search = now + SEARCH_INTERVAL;
    }
    const uint64_t address = thread_state_search(source->python, source->reader, subject->handle);
    if (!address || address == known->address)
        return is_followed;
    known->address = address;
    return follow_state(subject, chain);
}

static void add_words(const struct subject *subject, const struct python_chain *chain,
                      struct description *out)
{
    const struct chain_source *source = &subject->source;
    const bool is_proven =
        chain->is_sound && !chain->is_doubtful && chain->count < MAX_PYTHON_DEPTH;
    struct recent_places recent = {0};
    uint32_t counted = 0, inner_frames = 0;
    for (uint32_t i = 0; i < chain->count; i++) {
        const struct python_frame *frame = &chain->frames[i];
        const enum care care = i && is_proven ? subject->care : source->reader->care;
        out->count += place_of(source->python, subject->keeper, source->reader, care, &recent,
                               frame, &out->words[out->count]);
        if (i + 1 < chain->count && frame[1].evaluator == frame->evaluator)
            continue;
        if (frame->evaluator != BEYOND_WALK) {
            inner_frames += interpreter_frames_in(source, counted, frame->evaluator + 1);
            counted = frame->evaluator + 1;
        }
        out->words[out->count++] =
            python_anchor_word(frame->evaluator == BEYOND_WALK ? 0 : inner_frames);
    }
    /* Such an evaluator runs the frames of another interpreter, or of another greenlet. */
    const uint32_t outer =
        counted && !chain->flags && chain->frames[chain->count - 1].evaluator != BEYOND_WALK
            ? next_evaluator(source, counted)
            : BEYOND_WALK;
    if (outer == BEYOND_WALK)
        return;
    out->words[out->count++] = python_frame_word(0, 0);
    out->words[out->count++] =
        python_anchor_word(inner_frames + interpreter_frames_in(source, counted, outer + 1));
}

bool describe_subject(struct subject *subject, struct python_chain *chain, struct description *out)
{
    const struct chain_source *source = &subject->source;
    out->count = out->flags = 0;
    out->interpreter_frames = interpreter_frames_in(source, 0, source->stack->depth);
    if (!source->stack->depth || !may_have_frames(source))
        return false;
    if (!find_chain(subject, chain)) {
        out->flags = next_evaluator(source, 1) != BEYOND_WALK ? PYTHON_LACKS_INNER : 0;
        return false;
    }
    out->flags = chain->flags;
    add_words(subject, chain, out);
    return true;
}

uint64_t description_export(const struct description *part, uint32_t outside, uint64_t *words)
{
    for (uint32_t i = 0; i < part->count; i++) {
        const uint64_t word = part->words[i];
        const uint32_t from_inside = python_word_is_anchor(word) ? python_word_ordinal(word) : 0;
        words[i] = from_inside
                       ? python_anchor_word(outside + part->interpreter_frames + 1 - from_inside)
                       : word;
    }
    return (uint64_t)part->interpreter_frames << PYTHON_FLAG_BITS | part->flags;
}
