/* The input is machine code. Its last two bytes also choose where the analysis starts. */
#include "common/unwind/code_rule.h"
#include "common/unwind/effect.h"
#include "tests/unit/unwind_process.h"

#include <stdlib.h>

enum { ADDRESS = 0x100000 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void check(struct rule rule)
{
    if (rule.kind == RULE_NONE)
        return;
    if (rule.kind != RULE_ANALYSED || rule.cfa.mode == LOCATION_UNKNOWN ||
        rule.cfa.base >= REGISTER_COUNT || rule.return_address.mode == LOCATION_UNKNOWN)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static bool is_ready;
    if (!is_ready && !unwinder_init())
        abort();
    is_ready = true;
    if (size < 2)
        return 0;
    const struct span code = {bytes, ADDRESS, size};
    const uint64_t pc = ADDRESS + (bytes[size - 2] + UINT64_C(256) * bytes[size - 1]) % (size + 1);
    check(code_rule(&code, pc, follows_call(&code, pc)));
    check(code_rule_without_calls(&code, pc));
    is_signal_return(&code, pc);
    return 0;
}
