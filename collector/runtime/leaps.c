#include "collector/runtime/leaps.h"

enum { REPEATS_FOR_EACH_NOTE = 4 }; /* since a note makes its sample a fifth larger */

void leaps_note(struct leap_watch *watch, const ucontext_t *context, struct sample *sample)
{
#if defined(__x86_64__)
    static const uint8_t by_encoding[LEAP_REGISTERS] = {
        REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    const uint64_t pc = (uint64_t)context->uc_mcontext.gregs[REG_RIP];
    uint32_t leaps = 0;
    for (uint32_t i = 0; i < LEAP_REGISTERS; i++) {
        const uint64_t now = (uint64_t)context->uc_mcontext.gregs[by_encoding[i]];
        leaps |= (uint32_t)(now - watch->registers[i] + SHORTEST_LEAP > 2 * SHORTEST_LEAP) << i;
        watch->registers[i] = now;
    }
    if (pc == watch->pc && ++watch->repeats % REPEATS_FOR_EACH_NOTE == 0) {
        sample->flags |= SAMPLE_HAS_LEAPS;
        sample->leaps = leaps;
    }
    watch->pc = pc;
#else
    (void)watch, (void)context, (void)sample;
#endif
}
