#include "collector/runtime/repeats.h"

#include "collector/runtime/memory.h"

#include <linux/hw_breakpoint.h>

#if defined(__x86_64__)
enum { FLAG_BACKWARDS = 1 << 10, FLAG_RESUME = 1 << 16, WIDEST_ELEMENT = 8, MOST_PREFIXES = 4 };

static bool is_repeated_string_instruction(uint64_t pc)
{
    bool repeats = false;
    uint8_t byte = 0;
    for (int i = 0; i <= MOST_PREFIXES && memory_read(pc++, &byte, 1); i++) {
        if (byte == 0xf2 || byte == 0xf3)
            repeats = true;
        else if (byte != 0x66 && byte != 0x67 && (byte & 0xf0) != 0x40) /* the sizes, and REX */
            break;
    }
    return repeats && byte >= 0xa4 && byte <= 0xaf && byte != 0xa8 && byte != 0xa9; /* not TEST */
}

/* Whether `pointer` has moved on from the watched bytes by no more than an element or two. */
static bool has_just_passed(greg_t pointer, greg_t flags, uint64_t address, uint64_t size)
{
    const uint64_t beyond = flags & FLAG_BACKWARDS ? address + size - 1 - (uint64_t)pointer
                                                   : (uint64_t)pointer - address;
    return beyond > 0 && beyond <= size + 2 * WIDEST_ELEMENT;
}

/* The resume flag says so, where it is set. An AMD EPYC leaves it clear, but traps after the very
 * round that made the access. */
bool is_mid_instruction(const ucontext_t *context, const struct perf_event_attr *watch,
                        uint64_t address)
{
    const greg_t *value = context->uc_mcontext.gregs;
    const bool is_near = has_just_passed(value[REG_RDI], value[REG_EFL], address, watch->bp_len) ||
                         (watch->bp_type & HW_BREAKPOINT_R &&
                          has_just_passed(value[REG_RSI], value[REG_EFL], address, watch->bp_len));
    return (value[REG_EFL] & FLAG_RESUME || (is_near && value[REG_RCX])) &&
           is_repeated_string_instruction((uint64_t)value[REG_RIP]);
}
#else
bool is_mid_instruction(const ucontext_t *context, const struct perf_event_attr *watch,
                        uint64_t address)
{
    (void)context, (void)watch, (void)address;
    return false;
}
#endif
