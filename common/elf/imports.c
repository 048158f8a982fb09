#include "common/elf/imports.h"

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
