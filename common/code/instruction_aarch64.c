/* Capstone spells instructions out. What they do is read from their class bits, which also holds
 * for the extensions that Debian's Capstone does not know, such as atomics and SVE. */
#include "common/code/instruction.h"

#include "common/host/late_library.h"

#include <capstone/capstone.h>

#include <pthread.h>

enum { NEARBY = 16 }; /* instructions before a jump in which compilers index and bound its table */

static uint32_t bits(uint32_t word, unsigned low, unsigned width)
{
    return word >> low & ((UINT32_C(1) << width) - 1);
}

static uint32_t word_at(const struct span *code, uint64_t address)
{
    struct cursor bytes = cursor_at(code, address);
    return (uint32_t)cursor_fixed(&bytes, 4);
}

static void decode_control(uint32_t word, struct instruction *instruction)
{
    unsigned low = 5, width = 0;
    if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
        instruction->control = word >> 31 ? CONTROL_CALL : CONTROL_JUMP;
        low = 0;
        width = 26;
    } else if (word >> 24 == 0x54 || (word & 0x7c000000) == 0x34000000) { /* b.cond, cbz, tbz */
        instruction->control = CONTROL_BRANCH;
        width = (word & 0x7e000000) == 0x36000000 ? 14 : 19;
    } else if (word >> 25 == 0x6b) { /* br, blr, ret; tail calls go through x16 or x17 */
        const uint32_t kind = bits(word, 21, 2);
        instruction->control = kind == 1                            ? CONTROL_CALL
                               : kind == 2 || bits(word, 6, 4) == 8 ? CONTROL_LEAVE
                                                                    : CONTROL_COMPUTED_JUMP;
    }
    if (width)
        instruction->target =
            instruction->address + (uint64_t)sign_extend(bits(word, low, width), width) * 4;
}

static void decode_access(uint32_t word, struct instruction *instruction)
{
    const bool is_swap = (word & 0x3b200c00) == 0x38200000 || (word & 0x3fa07c00) == 0x08a07c00;
    if ((word & 0x3b000000) == 0x18000000) /* literal */
        instruction->loads = true;
    else if ((word & 0x3e000000) == 0x38000000) /* one general register, perhaps sign-extending */
        instruction->loads = is_swap || bits(word, 22, 2);
    else
        instruction->loads = is_swap || bits(word, 22, 1);
    instruction->stores = is_swap || !instruction->loads;
}

static bool decode(const struct span *code, uint64_t address, struct instruction *instruction)
{
    if (address % 4 || !span_contains(code, address) || !span_contains(code, address + 3))
        return false;
    const uint32_t word = word_at(code, address);
    *instruction = (struct instruction){.address = address, .length = 4};
    if ((word & 0x1c000000) == 0x14000000) {
        decode_control(word, instruction);
    } else if ((word & 0x0a000000) == 0x08000000) {
        decode_access(word, instruction);
    } else if ((word & 0x9e000000) == 0x84000000) { /* SVE memory */
        instruction->stores = word >> 29 == 7;
        instruction->loads = !instruction->stores;
    } else if ((word & 0x9f000000) == 0x10000000) { /* adr */
        instruction->reference =
            address + (uint64_t)sign_extend(bits(word, 5, 19) << 2 | bits(word, 29, 2), 21);
    }
    return true;
}

/* Its relocations would double the time that every report takes to start, so it is loaded late. */
static struct {
    csh handle;
    __typeof__(cs_disasm) *disassemble;
    __typeof__(cs_free) *free;
} capstone;

static void load_capstone(void)
{
    g_autoptr(GError) error = NULL;
    void *library = late_library_open(CAPSTONE_SONAME, "spelling out aarch64 code", &error);
    if (!library) {
        say("warning: %s", error->message);
        return;
    }
    capstone.disassemble = LATE(library, cs_disasm);
    capstone.free = LATE(library, cs_free);
    LATE(library, cs_open)(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &capstone.handle);
}

static char *text(const struct span *code, uint64_t address)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_capstone);
    const uint32_t word = word_at(code, address);
    cs_insn *decoded = NULL;
    if (!capstone.handle || !capstone.disassemble(capstone.handle, (const uint8_t *)&word,
                                                  sizeof word, address, 1, &decoded))
        return g_strdup_printf(".inst 0x%08x", word);
    char *spelt = g_strchomp(g_strconcat(decoded->mnemonic, " ", decoded->op_str, NULL));
    capstone.free(decoded, 1);
    return spelt;
}

struct history {
    const struct span *code;
    const struct instruction *instructions;
};

/* Moves *index back to the last instruction of that form with `reg` as its destination. */
static bool find_before(const struct history *history, size_t *index, size_t reach, uint32_t mask,
                        uint32_t form, uint32_t reg, uint32_t *word)
{
    while (*index && reach--) {
        *word = word_at(history->code, history->instructions[--*index].address);
        if ((*word & mask) == form && bits(*word, 0, 5) == reg)
            return true;
    }
    return false;
}

/* "adrp page; add reg, page, offset". */
static uint64_t address_in(const struct history *history, uint32_t reg, size_t index)
{
    uint32_t add, page;
    if (!find_before(history, &index, SIZE_MAX, 0xffc00000, 0x91000000, reg, &add) ||
        !find_before(history, &index, SIZE_MAX, 0x9f000000, 0x90000000, bits(add, 5, 5), &page))
        return 0;
    const uint64_t pages = (uint64_t)sign_extend(bits(page, 5, 19) << 2 | bits(page, 29, 2), 21);
    return (history->instructions[index].address / 4096 + pages) * 4096 + bits(add, 10, 12);
}

/* cmp index, N; ...; ldrb entry, [table, index]; adr base, L; add to, base, entry << 2; br to */
static bool find_jump_table(const struct span *code, const struct instruction *instructions,
                            size_t count, struct jump_table *table)
{
    const struct history history = {code, instructions};
    size_t sum = count - 1;
    uint32_t add, adr, load, compare;
    if (!find_before(&history, &sum, NEARBY, 0xff000000, 0x8b000000,
                     bits(word_at(code, instructions[sum].address), 5, 5), &add))
        return false;
    size_t base = sum, entry = sum;
    if (!find_before(&history, &base, NEARBY, 0x9f000000, 0x10000000, bits(add, 5, 5), &adr) ||
        !find_before(&history, &entry, NEARBY, 0x3f200c00, 0x38200800, bits(add, 16, 5), &load))
        return false;
    /* gcc may put the table behind the branch that the comparison takes, out of reach. */
    size_t bound = entry;
    const bool is_bounded =
        find_before(&history, &bound, NEARBY, 0x7fc00000, 0x71000000, 31, &compare) &&
        bits(compare, 5, 5) == bits(load, 16, 5);
    const bool is_extended = bits(add, 21, 1);
    *table =
        (struct jump_table){.address = address_in(&history, bits(load, 5, 5), entry),
                            .base = instructions[base].reference,
                            .count = is_bounded ? bits(compare, 10, 12) + 1 : 0,
                            .entry_size = (uint8_t)(1 << bits(load, 30, 2)),
                            .shift = (uint8_t)bits(add, 10, 3),
                            .is_signed = bits(load, 23, 1) || (is_extended && bits(add, 15, 1))};
    return table->address;
}

#define SVC UINT32_C(0xd4000001)
#define YIELD UINT32_C(0xd503203f)

static uint32_t register_at(uint32_t word, unsigned low)
{
    return UINT32_C(1) << bits(word, low, 5);
}

static struct register_use registers(const struct span *code, uint64_t address)
{
    const uint32_t word = word_at(code, address), first = register_at(word, 0);
    if (word == SVC)
        return (struct register_use){.reads = UINT32_MAX, .writes = 1, .form = USE_SYSTEM_CALL};
    if (word == YIELD)
        return (struct register_use){.form = USE_PAUSE};
    if ((word & 0x7fe00000) == 0x52800000) /* movz, without a shift */
        return (struct register_use){
            .writes = first, .form = USE_CONSTANT, .constant = bits(word, 5, 16)};
    if ((word & 0x7fe0ffe0) == 0x2a0003e0) /* mov */
        return (struct register_use){
            .reads = register_at(word, 16), .writes = first, .form = USE_COPY};
    struct register_use use = {.reads = UINT32_MAX, .writes = first};
    if ((word & 0x1c000000) == 0x14000000) { /* of the branches and system instructions, mrs */
        use.writes = (word & 0xfff00000) == 0xd5300000 ? first : 0;
    } else if ((word & 0x0a000000) == 0x08000000) {
        struct instruction access = {0};
        decode_access(word, &access);
        const bool is_single = (word & 0x38000000) == 0x38000000,
                   is_exclusive = (word & 0x3f000000) == 0x08000000;
        use.writes = register_at(word, 5) | (is_exclusive ? register_at(word, 16) : 0) |
                     (!access.loads ? 0 : first | (is_single ? 0 : register_at(word, 10)));
    }
    return use;
}

const struct architecture architecture_aarch64 = {
    .decode = decode,
    .text = text,
    .find_jump_table = find_jump_table,
    .registers = registers,
    .alignment = 4,
    .call_number = UINT32_C(1) << 8,
    .preserved = UINT32_C(0x3ff) << 19,
    .stack_pointer = UINT32_C(1) << 31,
    .frame_pointer = UINT32_C(1) << 29,
    .system_call = SVC,
    .system_call_length = 4,
};
