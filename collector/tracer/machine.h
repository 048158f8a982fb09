/* What differs between the two architectures. */
#pragma once

#include "collector/tracer/valgrind.h"

#if defined(VGA_amd64)
#define STATE_OFFSET(name) offsetof(VexGuestAMD64State, guest_##name)
#define ARGUMENT_OFFSETS                                                                          \
    STATE_OFFSET(RDI), STATE_OFFSET(RSI), STATE_OFFSET(RDX), STATE_OFFSET(RCX), STATE_OFFSET(R8), \
        STATE_OFFSET(R9)
enum {
    IS_X86 = true,
    SP_OFFSET = STATE_OFFSET(RSP),
    RESULT_OFFSET = STATE_OFFSET(RAX),
    PUSHED_BY_CALL = 8,
};
#else
#define STATE_OFFSET(name) offsetof(VexGuestARM64State, guest_##name)
#define ARGUMENT_OFFSETS                                                                      \
    STATE_OFFSET(X0), STATE_OFFSET(X1), STATE_OFFSET(X2), STATE_OFFSET(X3), STATE_OFFSET(X4), \
        STATE_OFFSET(X5)
enum {
    IS_X86 = false,
    SP_OFFSET = STATE_OFFSET(XSP),
    RESULT_OFFSET = STATE_OFFSET(X0),
    PUSHED_BY_CALL = 0,
};
#endif

/* Whether the program could read those bytes. */
static inline bool is_readable(Addr address, size_t size)
{
    return VG_(am_is_valid_for_client)(address, size, VKI_PROT_READ);
}
