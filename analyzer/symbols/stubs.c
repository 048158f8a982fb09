#include "analyzer/symbols/stubs.h"

#include "common/code/instruction.h"

enum { STUB_SIZE = 16 };

static struct stub find_x86_stub(const struct span *code, uint64_t size, uint64_t address)
{
    const uint64_t start = address - (address - code->address) % size;
    struct instruction next = {0};
    for (uint64_t at = start; at < start + size && next.control == CONTROL_NEXT; at += next.length)
        if (!architecture_x86_64.decode(code, at, &next))
            break;
    return (struct stub){start, start + size, next.control == CONTROL_LEAVE ? next.reference : 0};
}

/* Each stub is "adrp x16, page; ldr x17, [x16, offset]; ...; br x17", perhaps after a bti. */
static struct stub find_aarch64_stub(const struct span *code, uint64_t address)
{
    uint64_t start = code->address, slot = 0;
    struct cursor words = cursor_at(code, start);
    for (uint64_t at = start; cursor_left(&words) && start <= address; at += 4) {
        const uint64_t word = cursor_fixed(&words, 4);
        if ((word & 0x9f00001f) == 0x90000010) {
            slot = (at / 4096 +
                    (uint64_t)sign_extend((word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3), 21)) *
                   4096;
        } else if ((word & 0xffc003ff) == 0xf9400211) {
            slot += (word >> 10 & 0xfff) * 8;
        } else if (word == 0xd61f0220) {
            if (address < at + 4)
                return (struct stub){start, at + 4, slot};
            start = at + 4;
        } else if (word == 0xd503201f && at == start) {
            start += 4;
        }
    }
    return (struct stub){0};
}

void add_stub_tables(const struct elf_file *file, GArray *ranges)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    GElf_Shdr header;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (elf_file_section(file, names[i], &header))
            ranges_add(ranges, header.sh_addr, header.sh_addr + header.sh_size,
                       header.sh_entsize == 8 ? 8 : STUB_SIZE);
    ranges_sort(ranges);
}

struct stub find_stub(const struct elf_file *file, const struct range *table, uint64_t address)
{
    const struct span segment = elf_file_segment_at(file, table->start);
    const struct cursor bytes = cursor_at(&segment, table->start);
    const struct span code = {bytes.at, table->start,
                              MIN(cursor_left(&bytes), table->end - table->start)};
    return file->header.e_machine == EM_X86_64    ? find_x86_stub(&code, table->value, address)
           : file->header.e_machine == EM_AARCH64 ? find_aarch64_stub(&code, address)
                                                  : (struct stub){0};
}
