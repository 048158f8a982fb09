#include "common/perf/moved_text.h"

enum { COMPARED_BYTES = 512, LARGEST_PAGE = 64 << 10 };

static bool is_program(const struct elf_file *elf)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf->elf, i, &segment); i++)
        if (segment.p_type == PT_INTERP)
            return true;
    return elf->header.e_type == ET_EXEC;
}

static bool is_anonymous_code(const struct region *region)
{
    return region->is_executable && region->file->kind == REGION_MEMORY;
}

/* No record tells when a library is unloaded and its place used again, so its bytes must. */
bool is_moved_text(const struct regions *regions, const struct region *added,
                   const struct mapped_files *files, uint32_t pid, struct later_memory *later)
{
    const struct region *text =
        is_anonymous_code(added) ? range_map_find(regions->all, added->start) : NULL;
    const struct elf_file *elf = text && text->is_executable && added->end <= text->end
                                     ? mapped_file_elf(files, text->file, pid)
                                     : NULL;
    if (!elf || is_program(elf))
        return elf;
    const struct span stored =
        elf_file_part(elf, text->offset + added->start - text->start, COMPARED_BYTES, 0);
    uint8_t bytes[COMPARED_BYTES];
    return later && stored.size && later->read(later, added->start, bytes, stored.size) &&
           memcmp(bytes, stored.bytes, stored.size) == 0;
}

static bool restore_at_bias(struct region *hole, const struct elf_file *elf, uint64_t bias)
{
    GElf_Phdr code;
    for (int i = 0; gelf_getphdr(elf->elf, i, &code); i++) {
        const uint64_t start = bias + code.p_vaddr, end = start + code.p_filesz;
        if (code.p_type == PT_LOAD && code.p_flags & PF_X && hole->start < end &&
            hole->end > start && hole->start + MIN(code.p_offset, LARGEST_PAGE) >= start &&
            hole->end < end + LARGEST_PAGE) {
            hole->offset = code.p_offset + hole->start - start;
            return true;
        }
    }
    return false;
}

void restore_moved_text(struct region *hole, const struct region *neighbour,
                        const struct mapped_files *files, uint32_t pid)
{
    const struct elf_file *elf =
        is_anonymous_code(hole) && (neighbour->end == hole->start || neighbour->start == hole->end)
            ? mapped_file_elf(files, neighbour->file, pid)
            : NULL;
    GElf_Phdr own;
    for (int i = 0; elf && gelf_getphdr(elf->elf, i, &own); i++) {
        if (own.p_type == PT_LOAD &&
            own.p_offset < neighbour->offset + neighbour->end - neighbour->start &&
            neighbour->offset < own.p_offset + own.p_filesz &&
            restore_at_bias(hole, elf,
                            neighbour->start - neighbour->offset + own.p_offset - own.p_vaddr)) {
            hole->file = neighbour->file;
            return;
        }
    }
}
