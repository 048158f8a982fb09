#include "common/base/elf_headers.h"

#include "common/base/chars.h"
#include "common/base/sys.h"

bool elf_read_descriptor(uint64_t source, uint64_t offset, void *out, size_t size)
{
    return SYS(SYS_pread64, source, out, size, offset) == (long)size;
}

bool elf_header_read(elf_reader *read, uint64_t source, Elf64_Ehdr *file)
{
    *file = (Elf64_Ehdr){0};
    return read(source, 0, file, sizeof *file) &&
           chars_after((const char *)file->e_ident, ELFMAG) &&
           file->e_ident[EI_CLASS] == ELFCLASS64;
}

bool elf_headers_read(elf_reader *read, uint64_t source, struct elf_headers *headers)
{
    Elf64_Ehdr *file = &headers->file;
    const bool is_elf = elf_header_read(read, source, file);
    const uint16_t count =
        file->e_phnum < MAX_PROGRAM_HEADERS ? file->e_phnum : MAX_PROGRAM_HEADERS;
    const bool is_read =
        is_elf && read(source, file->e_phoff, headers->segments, count * sizeof(Elf64_Phdr));
    file->e_phnum = is_read ? count : 0;
    return is_read;
}

const Elf64_Phdr *elf_headers_find(const struct elf_headers *headers, uint32_t type)
{
    FOR_EACH_SEGMENT(segment, headers)
        if (segment->p_type == type)
            return segment;
    return NULL;
}

uint64_t elf_dynamic_value(const Elf64_Dyn *dynamic, int64_t tag)
{
    for (const Elf64_Dyn *entry = dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

struct cursor build_id_in(const Elf64_Phdr *segment, struct cursor notes, size_t most)
{
    while (segment->p_align <= 4 && cursor_left(&notes)) {
        const uint64_t name_size = cursor_fixed(&notes, 4), size = cursor_fixed(&notes, 4);
        const bool is_id = cursor_fixed(&notes, 4) == NT_GNU_BUILD_ID;
        const struct cursor name = cursor_take(&notes, (name_size + 3) / 4 * 4);
        const struct cursor id = cursor_take(&notes, (size + 3) / 4 * 4);
        if (is_id && !notes.failed && size <= most && name_size == sizeof ELF_NOTE_GNU &&
            chars_equal((const char *)name.at, ELF_NOTE_GNU))
            return cursor_over(id.at, size);
    }
    return (struct cursor){0};
}
