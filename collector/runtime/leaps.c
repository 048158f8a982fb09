#include "collector/runtime/leaps.h"

#include "common/base/bytes.h"

#if defined(__x86_64__)
enum {
    REPEATS_FOR_EACH_NOTE = 4, /* since a note can make its sample half as large again */
    MOST_LANDINGS = 512,       /* so that under 1 in 200 new values is taken for an old one */
};

/* Adds it to the filter. The value has its register in its top byte, since two may be equal. */
static bool was_seen(struct leap_watch *watch, uint64_t value)
{
    if (watch->landings++ == MOST_LANDINGS) {
        for (uint32_t i = 0; i < COUNT_OF(watch->filter); i++)
            watch->filter[i] = 0;
        watch->landings = 1;
    }
    bool was = true;
    uint64_t hash = mix64(value);
    for (int i = 0; i < 2; i++, hash /= LEAP_FILTER_BITS) {
        uint64_t *word = &watch->filter[hash % LEAP_FILTER_BITS / 64];
        was &= *word >> hash % 64 & 1;
        *word |= UINT64_C(1) << hash % 64;
    }
    return was;
}

static uint64_t signs_of(struct leap_watch *watch, uint32_t number, uint64_t now)
{
    const int64_t moved = (int64_t)(now - watch->registers[number]),
                  far = now >> 32 ? POINTER_LEAP : INDEX_LEAP;
    if (moved > far || moved < -far)
        return leap_bit(moved > 0 ? LEAP_FORWARD : LEAP_BACKWARD, number) |
               (was_seen(watch, now ^ (uint64_t)number << 56) ? leap_bit(LEAP_SEEN_BEFORE, number)
                                                              : 0);
    const int64_t step = now >> 32 ? (int64_t)now : (int32_t)now;
    const bool is_far =
        step == (int32_t)step && (step >= SHORTEST_FAR_STEP || step <= -SHORTEST_FAR_STEP);
    return is_far ? leap_bit(LEAP_FAR_STEP, number) : 0;
}

void leaps_note(struct leap_watch *watch, const ucontext_t *context, struct sample *sample)
{
    static const uint8_t by_encoding[LEAP_REGISTERS] = {
        REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    const uint64_t pc = (uint64_t)context->uc_mcontext.gregs[REG_RIP];
    uint64_t leaps = 0;
    for (uint32_t i = 0; i < LEAP_REGISTERS; i++) {
        const uint64_t now = (uint64_t)context->uc_mcontext.gregs[by_encoding[i]];
        leaps |= pc == watch->pc ? signs_of(watch, i, now) : 0;
        watch->registers[i] = now;
    }
    if (pc == watch->pc && ++watch->repeats % REPEATS_FOR_EACH_NOTE == 0) {
        sample->flags |= SAMPLE_HAS_LEAPS;
        sample->leaps = leaps;
    }
    watch->pc = pc;
}
#else
void leaps_note(struct leap_watch *watch, const ucontext_t *context, struct sample *sample)
{
    (void)watch, (void)context, (void)sample;
}
#endif
