#include "collector/runtime/filter.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__)
#define NATIVE_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define NATIVE_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

/* What the accumulator may hold on reaching a rule. Jumps only go forwards, so one pass finds it.
 */
enum { HOLDS_CALL = 1, HOLDS_ARCHITECTURE = 2, HOLDS_ANYTHING = 4 };

static bool is_harmless(const struct sock_filter *rule)
{
    const uint32_t action = rule->k & SECCOMP_RET_ACTION_FULL;
    return BPF_RVAL(rule->code) == BPF_K &&
           (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
            action == SECCOMP_RET_ERRNO);
}

static bool test_holds(const struct sock_filter *rule, uint32_t value)
{
    const int test = BPF_OP(rule->code);
    return test == BPF_JEQ   ? value == rule->k
           : test == BPF_JGT ? value > rule->k
           : test == BPF_JGE ? value >= rule->k
                             : (value & rule->k) != 0;
}

/* The states in which a conditional jump can come out as `outcome`. */
static uint8_t states_taking(const struct sock_filter *rule, uint8_t states, unsigned call,
                             bool outcome)
{
    if (BPF_SRC(rule->code) != BPF_K)
        return states;
    return states & (HOLDS_ANYTHING | (test_holds(rule, call) == outcome ? HOLDS_CALL : 0) |
                     (test_holds(rule, NATIVE_ARCHITECTURE) == outcome ? HOLDS_ARCHITECTURE : 0));
}

static uint8_t state_after(const struct sock_filter *rule)
{
    const bool loads_field = rule->code == (BPF_LD | BPF_W | BPF_ABS);
    if (loads_field && rule->k == offsetof(struct seccomp_data, nr))
        return HOLDS_CALL;
    return loads_field && rule->k == offsetof(struct seccomp_data, arch) ? HOLDS_ARCHITECTURE
                                                                         : HOLDS_ANYTHING;
}

bool filter_may_punish(const struct sock_filter *rules, unsigned count, unsigned call)
{
    uint8_t reached[BPF_MAXINSNS + UINT8_MAX + 1] = {HOLDS_ANYTHING};
    for (unsigned i = 0; i < count && count <= BPF_MAXINSNS; i++) {
        const struct sock_filter *rule = &rules[i];
        if (!reached[i])
            continue;
        if (BPF_CLASS(rule->code) == BPF_RET) {
            if (!is_harmless(rule))
                return true;
        } else if (BPF_CLASS(rule->code) != BPF_JMP) {
            reached[i + 1] |= state_after(rule);
        } else if (BPF_OP(rule->code) != BPF_JA) {
            reached[i + 1 + rule->jt] |= states_taking(rule, reached[i], call, true);
            reached[i + 1 + rule->jf] |= states_taking(rule, reached[i], call, false);
        } else if (rule->k < count - i) {
            reached[i + 1 + rule->k] |= reached[i];
        }
    }
    return false;
}
