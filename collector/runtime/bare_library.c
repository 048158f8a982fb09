#include "collector/runtime/bare_library.h"

#include "collector/runtime/loaded_symbols.h"
#include "common/base/sys.h"

#include <errno.h>
#include <sys/auxv.h>

enum {
    TAG_PACKED_SIZE = 35, /* DT_RELRSZ and DT_RELR, which older headers lack */
    TAG_PACKED = 36,
#if defined(__x86_64__)
    RELOCATE_BY_BIAS = R_X86_64_RELATIVE,
    RELOCATE_WORD = R_X86_64_64,
    RELOCATE_DATA = R_X86_64_GLOB_DAT,
    RELOCATE_CALL = R_X86_64_JUMP_SLOT,
#else
    RELOCATE_BY_BIAS = R_AARCH64_RELATIVE,
    RELOCATE_WORD = R_AARCH64_ABS64,
    RELOCATE_DATA = R_AARCH64_GLOB_DAT,
    RELOCATE_CALL = R_AARCH64_JUMP_SLOT,
#endif
};

static uint64_t page_start(uint64_t address)
{
    return address & ~(getauxval(AT_PAGESZ) - 1);
}

static uint64_t page_end(uint64_t address)
{
    return page_start(address + getauxval(AT_PAGESZ) - 1);
}

static bool map_pages(uint64_t start, uint64_t end, const Elf64_Phdr *segment, int fd)
{
    const int access = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                       (segment->p_flags & PF_X ? PROT_EXEC : 0);
    return start >= end || SYS(SYS_mmap, start, end - start, access,
                               MAP_PRIVATE | MAP_FIXED | (fd < 0 ? MAP_ANONYMOUS : 0), fd,
                               page_start(segment->p_offset)) == (long)start;
}

/* Over a read-only mapping of the whole file. */
static bool map_segment(const Elf64_Phdr *segment, uint64_t bias, int fd)
{
    const uint64_t start = bias + segment->p_vaddr, file_end = page_end(start + segment->p_filesz);
    if (segment->p_type != PT_LOAD ||
        (segment->p_flags == PF_R && segment->p_offset == segment->p_vaddr))
        return true;
    return map_pages(page_start(start), file_end, segment, fd) &&
           map_pages(file_end, page_end(start + segment->p_memsz), segment, -1);
}

static int map_file(int fd, struct bare_library *library)
{
    const struct elf_headers *headers = &library->headers;
    elf_headers_read(elf_read_descriptor, (uint64_t)fd, &library->headers);
    const Elf64_Phdr *first = elf_headers_find(headers, PT_LOAD);
    const Elf64_Phdr *dynamic = elf_headers_find(headers, PT_DYNAMIC);
    if (!first || first->p_vaddr || first->p_offset || !dynamic ||
        headers->file.e_machine != NATIVE_MACHINE || headers->file.e_type != ET_DYN)
        return ENOEXEC;
    uint64_t size = 0;
    FOR_EACH_SEGMENT(segment, headers)
        if (segment->p_type == PT_LOAD)
            size = segment->p_vaddr + segment->p_memsz;
    const long bias = SYS(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bias < 0)
        return (int)-bias;
    FOR_EACH_SEGMENT(segment, headers) {
        if (!map_segment(segment, (uint64_t)bias, fd)) {
            SYS(SYS_munmap, bias, size);
            return ENOMEM;
        }
    }
    library->bias = (uint64_t)bias;
    library->dynamic = (Elf64_Dyn *)(library->bias + dynamic->p_vaddr);
    return 0;
}

int bare_library_map(const char *path, struct bare_library *library)
{
    const int fd = sys_open(path, O_RDONLY);
    const int error = fd < 0 ? -fd : map_file(fd, library);
    sys_close(fd);
    return error;
}

static const void *tag_table(const struct bare_library *library, int64_t tag)
{
    const uint64_t address = elf_dynamic_value(library->dynamic, tag);
    return address ? (const void *)(library->bias + address) : NULL;
}

static bool is_defined(const Elf64_Sym *symbol)
{
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC;
}

void *bare_library_symbol(const struct bare_library *library, const char *name)
{
    return symbol_in(&(struct link_map){.l_addr = library->bias, .l_ld = library->dynamic}, name);
}

static bool relocate(const struct bare_library *library, int64_t table_tag, int64_t size_tag,
                     void *(*import)(const char *name))
{
    const Elf64_Rela *entries = tag_table(library, table_tag);
    const Elf64_Sym *symbols = tag_table(library, DT_SYMTAB);
    const char *names = tag_table(library, DT_STRTAB);
    const size_t count = entries && symbols && names
                             ? elf_dynamic_value(library->dynamic, size_tag) / sizeof *entries
                             : 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t type = ELF64_R_TYPE(entries[i].r_info);
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(entries[i].r_info)];
        uint64_t value = library->bias;
        if (type == RELOCATE_WORD || type == RELOCATE_DATA || type == RELOCATE_CALL)
            value = is_defined(symbol) ? value + symbol->st_value
                                       : (uintptr_t)import(names + symbol->st_name);
        else if (type != RELOCATE_BY_BIAS)
            return false;
        if (!value && ELF64_ST_BIND(symbol->st_info) != STB_WEAK)
            return false;
        *(uint64_t *)(library->bias + entries[i].r_offset) = value + (uint64_t)entries[i].r_addend;
    }
    return true;
}

/* An even entry is a word's address, and an odd one a bitmap of the next 63 words. */
static void relocate_packed(const struct bare_library *library)
{
    const uint64_t *entries = tag_table(library, TAG_PACKED);
    const size_t count =
        entries ? elf_dynamic_value(library->dynamic, TAG_PACKED_SIZE) / sizeof *entries : 0;
    uint64_t next = 0;
    for (size_t i = 0; i < count; i++) {
        const bool is_bitmap = entries[i] & 1;
        uint64_t *word = (uint64_t *)(library->bias + (is_bitmap ? next : entries[i]));
        for (uint64_t bits = is_bitmap ? entries[i] >> 1 : 1; bits; bits >>= 1, word++)
            if (bits & 1)
                *word += library->bias;
        next = is_bitmap ? next + 63 * sizeof *word : entries[i] + sizeof *word;
    }
}

/* Zeroed data may start in a page that the file fills. */
static void clear_data(const struct bare_library *library)
{
    FOR_EACH_SEGMENT(segment, &library->headers)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            __builtin_memset((void *)(library->bias + segment->p_vaddr + segment->p_filesz), 0,
                             segment->p_memsz - segment->p_filesz);
}

bool bare_library_relocate(const struct bare_library *library, void *(*import)(const char *name))
{
    if (elf_dynamic_value(library->dynamic, DT_FLAGS) & DF_TEXTREL)
        return false;
    clear_data(library);
    relocate_packed(library);
    return relocate(library, DT_RELA, DT_RELASZ, import) &&
           relocate(library, DT_JMPREL, DT_PLTRELSZ, import);
}
