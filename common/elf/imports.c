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

void links_clear(struct links *links)
{
    g_clear_pointer(&links->imports, g_hash_table_unref);
    g_clear_pointer(&links->exports, g_hash_table_unref);
}

static void add_import(uint64_t slot, const char *name, uint64_t resolver, void *imports)
{
    (void)resolver;
    g_hash_table_insert(imports, GSIZE_TO_POINTER(slot), (char *)name);
}

const char *links_import(struct links *links, const struct elf_file *file, uint64_t slot)
{
    if (!links->imports)
        visit_imports(file, add_import, links->imports = g_hash_table_new(NULL, NULL));
    return g_hash_table_lookup(links->imports, GSIZE_TO_POINTER(slot));
}

struct export
{
    uint64_t address;
    bool is_chooser;
};

/* A name with several versions could be any of them. Only the newest is chosen at run time. */
static void add_export(const GElf_Sym *symbol, const char *name, struct symbol_unit unit,
                       void *exports)
{
    (void)unit;
    const bool is_chooser = GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
    struct export new = {
        is_chooser || GELF_ST_TYPE(symbol->st_info) == STT_FUNC ? symbol->st_value : 0, is_chooser};
    const struct export *other = g_hash_table_lookup(exports, name);
    if (GELF_ST_BIND(symbol->st_info) == STB_LOCAL || (other && other->is_chooser && !is_chooser))
        return;
    if (other && other->address != new.address && other->is_chooser == is_chooser)
        new.address = 0;
    g_hash_table_insert(exports, (char *)name, g_memdup2(&new, sizeof new));
}

uint64_t links_export(struct links *links, const struct elf_file *file, const char *name,
                      bool *is_chooser)
{
    if (!links->exports)
        elf_file_visit_symbols(file, add_export,
                               links->exports =
                                   g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free));
    const struct export *found = g_hash_table_lookup(links->exports, name);
    *is_chooser = found && found->is_chooser;
    return found ? found->address : 0;
}
