#include "collector/runtime/elf_image.h"

#include "collector/runtime/memory.h"
#include "collector/runtime/runtime.h"
#include "common/base/elf_headers.h"

enum { NOTES_SIZE = 512, INDEX_HEADER_SIZE = 20 };

static void read_build_id(const Elf64_Phdr *segment, struct elf_image *image)
{
    uint8_t bytes[NOTES_SIZE];
    const size_t size = segment->p_filesz < sizeof bytes ? segment->p_filesz : sizeof bytes;
    const bool is_read = memory_read(image->bias + segment->p_vaddr, bytes, size);
    const struct cursor id =
        build_id_in(segment, cursor_over(bytes, is_read ? size : 0), MAX_BUILD_ID_SIZE);
    if (!cursor_left(&id))
        return;
    image->build_id_size = cursor_left(&id);
    image->build_id_address = image->bias + segment->p_vaddr + (uint64_t)(id.at - bytes);
    __builtin_memcpy(image->build_id, id.at, image->build_id_size);
}

static void add_segment(const Elf64_Phdr *segment, struct elf_image *image)
{
    struct code_object *code = &image->code;
    const uint64_t address = image->bias + segment->p_vaddr;
    if (address + segment->p_memsz > code->end)
        code->end = address + segment->p_memsz;
    if (!(segment->p_flags & PF_R) || code->segment_count == MAX_SEGMENTS)
        return;
    if (segment->p_flags & PF_X)
        code->executable_segments |= 1U << code->segment_count;
    code->segments[code->segment_count++] =
        (struct span){(const uint8_t *)address, address, segment->p_filesz};
}

static bool read_loaded(uint64_t header_address, uint64_t offset, void *out, size_t size)
{
    return memory_read(header_address + offset, out, size);
}

uint64_t elf_image_code_at(uint64_t header_address, uint64_t bias, uint64_t offset)
{
    struct elf_headers headers;
    elf_headers_read(read_loaded, header_address, &headers);
    FOR_EACH_SEGMENT(code, &headers)
        if (code->p_type == PT_LOAD && code->p_flags & PF_X &&
            offset + runtime.page_size > code->p_offset && offset < code->p_offset + code->p_filesz)
            return bias + code->p_vaddr + offset - code->p_offset;
    return 0;
}

bool elf_image_read(uint64_t header_address, struct elf_image *image)
{
    struct elf_headers headers;
    elf_headers_read(read_loaded, header_address, &headers);
    const Elf64_Phdr *first = elf_headers_find(&headers, PT_LOAD);
    if (!first)
        return false;

    *image = (struct elf_image){.code.start = header_address,
                                .bias = header_address + first->p_offset - first->p_vaddr};
    FOR_EACH_SEGMENT(segment, &headers) {
        if (segment->p_type == PT_LOAD)
            add_segment(segment, image);
        else if (segment->p_type == PT_NOTE)
            read_build_id(segment, image);
        else if (segment->p_type == PT_GNU_EH_FRAME)
            image->index_address = image->bias + segment->p_vaddr;
    }
    image->entry_point = image->bias + headers.file.e_entry;
    return image->code.executable_segments;
}

void elf_image_index(struct elf_image *image)
{
    struct code_object *code = &image->code;
    const struct span *segment = code_object_segment(code, image->index_address);
    uint8_t copy[INDEX_HEADER_SIZE] = {0};
    if (!segment)
        return;
    /* Only the table's header is read here, and from a copy: the library may be going away. */
    const struct span rest = {copy, image->index_address,
                              segment->address + segment->size - image->index_address};
    struct frame_index index;
    if (!memory_read(rest.address, copy, rest.size < sizeof copy ? rest.size : sizeof copy) ||
        !frame_index_init(&index, &rest, rest.address))
        return;
    const struct span *frames = code_object_segment(code, index.frames_address);
    if (frames) {
        index.entries = (const uint8_t *)rest.address + (index.entries - copy);
        code->index = index;
        code->frames = *frames;
    }
}
