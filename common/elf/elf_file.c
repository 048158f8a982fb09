#include "common/elf/elf_file.h"

#include "common/base/elf_headers.h"
#include "common/format/format.h"
#include "common/host/files.h"

char *hex_of(const uint8_t *bytes, size_t size)
{
    char *hex = g_malloc0(2 * size + 1);
    for (size_t i = 0; i < 2 * size; i++)
        hex[i] = "0123456789abcdef"[i % 2 ? bytes[i / 2] & 15 : bytes[i / 2] >> 4];
    return hex;
}

char *build_id_of_notes(struct span notes)
{
    const struct cursor id = build_id_in(&(Elf64_Phdr){.p_align = 4},
                                         cursor_over(notes.bytes, notes.size), MAX_BUILD_ID_SIZE);
    return id.at ? hex_of(id.at, cursor_left(&id)) : NULL;
}

/* A debug file's segments hold no bytes, and a program may have lost its section headers. */
static char *read_build_id(const struct elf_file *file)
{
    char *id = build_id_of_notes(elf_file_section_span(file, ".note.gnu.build-id"));
    GElf_Phdr segment;
    for (int i = 0; !id && gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_NOTE)
            id = build_id_of_notes(elf_file_part(file, segment.p_offset, segment.p_filesz, 0));
    return id ? id : g_strdup("");
}

struct elf_file *elf_file_adopt(int fd)
{
    if (fd < 0)
        return NULL;
    elf_version(EV_CURRENT);
    g_autoptr(elf_file) file = g_new0(struct elf_file, 1);
    file->fd = fd;
    file->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (!gelf_getehdr(file->elf, &file->header) || file->header.e_ident[EI_CLASS] != ELFCLASS64 ||
        file->header.e_ident[EI_DATA] != ELFDATA2LSB)
        return NULL;
    size_t size = 0;
    file->contents.bytes = (const uint8_t *)elf_rawfile(file->elf, &size);
    file->contents.size = size;
    file->build_id = read_build_id(file);
    return g_steal_pointer(&file);
}

struct elf_file *elf_file_open(const char *path)
{
    return elf_file_adopt(open_regular(path, NULL));
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    close_descriptor(&file->fd);
    g_free(file->build_id);
    g_free(file);
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    GElf_Shdr own;
    size_t names;
    header = header ? header : &own;
    if (elf_getshdrstrndx(file->elf, &names))
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            g_strcmp0(elf_strptr(file->elf, names, header->sh_name), name) == 0)
            return section;
    return NULL;
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
    return elf_file_section(file, ".debug_info", NULL) ||
           elf_file_section(file, ".zdebug_info", NULL);
}

struct span elf_file_part(const struct elf_file *file, uint64_t offset, uint64_t size,
                          uint64_t address)
{
    if (offset > file->contents.size || address + size < address)
        return (struct span){0};
    return (struct span){file->contents.bytes + offset, address,
                         MIN(size, file->contents.size - offset)};
}

struct span elf_file_section_span(const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    return elf_file_section(file, name, &header)
               ? elf_file_part(file, header.sh_offset, header.sh_size, header.sh_addr)
               : (struct span){0};
}

struct span elf_file_segment_at(const struct elf_file *file, uint64_t address)
{
    GElf_Phdr segment;
    for (int i = 0; file && gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
            return elf_file_part(file, segment.p_offset, segment.p_filesz, segment.p_vaddr);
    return (struct span){0};
}

enum elf_worth elf_file_worth(const struct elf_file *file)
{
    if (!file)
        return ELF_ABSENT;
    const GElf_Ehdr *header = &file->header;
    uint64_t end = header->e_shoff + (uint64_t)header->e_shnum * header->e_shentsize;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
        end = segment.p_type == PT_LOAD && segment.p_filesz
                  ? MAX(end, segment.p_offset + segment.p_filesz)
                  : end;
    return end > file->contents.size                 ? ELF_CUT_SHORT
           : elf_file_has_dwarf(file)                ? ELF_WITH_DWARF
           : elf_file_section(file, ".symtab", NULL) ? ELF_WITH_SYMBOLS
                                                     : ELF_STRIPPED;
}

void elf_file_visit_symbols(const struct elf_file *file, symbol_visitor *visit, void *context)
{
    enum { VERSION_IS_HIDDEN = 0x8000 };
    const struct symbol_unit none = {"", 0};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        const struct span listed = header.sh_type == SHT_DYNSYM
                                       ? elf_file_section_span(file, ".gnu.version")
                                       : (struct span){0};
        struct cursor versions = cursor_over(listed.bytes, listed.size);
        struct symbol_unit unit = none;
        GElf_Sym symbol;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
            if (cursor_fixed(&versions, 2) & VERSION_IS_HIDDEN)
                symbol.st_info =
                    (unsigned char)GELF_ST_INFO(STB_WEAK, GELF_ST_TYPE(symbol.st_info));
            if (name && GELF_ST_TYPE(symbol.st_info) == STT_FILE)
                unit = *name ? (struct symbol_unit){name, (uint32_t)i} : none;
            else if (name && *name && symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS)
                visit(&symbol, name, GELF_ST_BIND(symbol.st_info) == STB_LOCAL ? unit : none,
                      context);
        }
    }
}

static bool has_just_those_pages(const GElf_Phdr *segment, uint64_t offset, uint64_t size)
{
    for (uint64_t page = 4 << 10; page <= 64 << 10; page *= 4)
        if (segment->p_offset / page * page == offset &&
            (segment->p_offset + segment->p_filesz + page - 1) / page * page == offset + size)
            return true;
    return false;
}

bool elf_file_code_shift(const struct elf_file *file, uint64_t offset, uint64_t size, unsigned rank,
                         uint64_t *shift)
{
    bool is_found = false;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X) ||
            !(segment.p_offset - offset < size || offset - segment.p_offset < segment.p_filesz))
            continue;
        const bool is_exact = has_just_those_pages(&segment, offset, size);
        if (is_exact || !is_found)
            *shift = segment.p_vaddr - segment.p_offset;
        is_found = true;
        if (is_exact && !rank--)
            break;
    }
    return is_found;
}

size_t bytes_of_hex(const char *hex, uint8_t *bytes, size_t room)
{
    const size_t size = MIN(strlen(hex) / 2, room);
    for (size_t i = 0; i < size; i++)
        bytes[i] =
            (uint8_t)(g_ascii_xdigit_value(hex[2 * i]) * 16 + g_ascii_xdigit_value(hex[2 * i + 1]));
    return size;
}
