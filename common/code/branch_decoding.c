/* Apart from branch_flags.c, so that only those who decode need Zydis. */
#include "common/code/branch_flags.h"

#include <Zydis/Zydis.h>

static uint32_t type_on_x86_64(const struct cursor *bytes)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeInstruction(&decoder, NULL, bytes->at, cursor_left(bytes), &decoded)))
        return 0;
    switch (decoded.mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        return BRANCH_JMP;
    case ZYDIS_MNEMONIC_CALL:
        return BRANCH_CALL;
    case ZYDIS_MNEMONIC_RET:
        return BRANCH_RETURN;
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_SYSENTER:
        return BRANCH_SYSCALL;
    case ZYDIS_MNEMONIC_SYSRET:
    case ZYDIS_MNEMONIC_SYSEXIT:
        return BRANCH_SYSRET;
    case ZYDIS_MNEMONIC_INT:
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_INT3:
        return BRANCH_INT;
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
        return BRANCH_IRET;
    case ZYDIS_MNEMONIC_VMLAUNCH:
    case ZYDIS_MNEMONIC_VMRESUME:
        return BRANCH_VM_ENTRY;
    case ZYDIS_MNEMONIC_XBEGIN: /* Zydis counts both as conditional branches */
    case ZYDIS_MNEMONIC_XEND:
        return 0;
    default:
        return decoded.meta.category == ZYDIS_CATEGORY_COND_BR ? BRANCH_JCC : 0;
    }
}

static uint32_t type_on_aarch64(struct cursor *bytes)
{
    static const struct {
        uint32_t mask, form, type;
    } forms[] = {
        {0xfc000000, 0x14000000, BRANCH_JMP},     /* b */
        {0xfc000000, 0x94000000, BRANCH_CALL},    /* bl */
        {0xff000000, 0x54000000, BRANCH_JCC},     /* b.cond */
        {0x7c000000, 0x34000000, BRANCH_JCC},     /* cbz, cbnz, tbz, tbnz */
        {0xfee00000, 0xd6000000, BRANCH_JMP},     /* br; these four also with authentication */
        {0xfee00000, 0xd6200000, BRANCH_CALL},    /* blr */
        {0xffe00000, 0xd6400000, BRANCH_RETURN},  /* ret */
        {0xffe00000, 0xd6800000, BRANCH_IRET},    /* eret */
        {0xffe0001f, 0xd4000001, BRANCH_SYSCALL}, /* svc */
        {0xffe0001e, 0xd4000002, BRANCH_INT},     /* hvc, smc */
        {0xffe0001f, 0xd4200000, BRANCH_INT},     /* brk */
    };
    const uint32_t word = (uint32_t)cursor_fixed(bytes, 4);
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if ((word & forms[i].mask) == forms[i].form)
            return forms[i].type;
    return 0;
}

uint32_t branch_type_decoded(const struct architecture *architecture, const struct span *code,
                             uint64_t address)
{
    struct cursor bytes = cursor_at(code, address);
    if (bytes.failed || address % architecture->alignment)
        return 0;
    return architecture == &architecture_aarch64 ? type_on_aarch64(&bytes) : type_on_x86_64(&bytes);
}
