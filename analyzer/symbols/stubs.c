#include "analyzer/symbols/stubs.h"

#include "common/instruction.h"

enum { STUB_SIZE = 16 };

static void visit_relocations(const struct elf_file *file, Elf_Scn *section, uint32_t symbols_index,
                              import_visitor *visit, void *context)
{
    const bool is_x86 = file->header.e_machine == EM_X86_64;
    Elf_Scn *symbols = elf_getscn(file->elf, symbols_index);
    Elf_Data *data = elf_getdata(section, NULL), *symbol_data = elf_getdata(symbols, NULL);
    GElf_Shdr header;
    GElf_Rela relocation;
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getshdr(symbols, &header) && gelf_getrela(data, i, &relocation);
         i++) {
        const uint64_t type = GELF_R_TYPE(relocation.r_info);
        if (type == (is_x86 ? R_X86_64_IRELATIVE : R_AARCH64_IRELATIVE))
            visit(relocation.r_offset, NULL, (uint64_t)relocation.r_addend, context);
        else if ((type == (is_x86 ? R_X86_64_JUMP_SLOT : R_AARCH64_JUMP_SLOT) ||
                  type == (is_x86 ? R_X86_64_GLOB_DAT : R_AARCH64_GLOB_DAT)) &&
                 gelf_getsym(symbol_data, (int)GELF_R_SYM(relocation.r_info), &symbol))
            visit(relocation.r_offset, elf_strptr(file->elf, header.sh_link, symbol.st_name), 0,
                  context);
    }
}

void visit_imports(const struct elf_file *file, import_visitor *visit, void *context)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
            header.sh_flags & SHF_ALLOC)
            visit_relocations(file, section, header.sh_link, visit, context);
}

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
