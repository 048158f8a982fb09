#include "collector/tracer/object_files.h"

#include "common/base/chars.h"
#include "common/base/elf_headers.h"
#include "common/base/sys.h"

#include <limits.h>
#include <sys/stat.h>

#define DEBUG_FOLDER "/usr/lib/debug"

/* `count` things of that size, or NULL if the file ends before they do. */
static const void *part_of(const struct span *file, uint64_t offset, uint64_t count, size_t size)
{
    return offset <= file->size && count <= (file->size - offset) / size ? file->bytes + offset
                                                                         : NULL;
}

static void unmap_file(struct span *file)
{
    if (file->size)
        SYS(SYS_munmap, file->bytes, file->size);
    *file = (struct span){0};
}

/* Empty, with no segments, unless it is a 64-bit ELF file. */
static struct span map_file(const char *path, struct stat *status, struct elf_headers *headers)
{
    const int fd = sys_open(path, O_RDONLY | O_NONBLOCK);
    const bool is_elf = fd >= 0 && SYS(SYS_fstat, fd, status) == 0 && S_ISREG(status->st_mode) &&
                        elf_headers_read(elf_read_descriptor, (uint64_t)fd, headers);
    const long address =
        is_elf ? SYS(SYS_mmap, 0, status->st_size, PROT_READ, MAP_PRIVATE, fd, 0) : -1;
    sys_close(fd);
    if (address >= 0)
        return (struct span){(const uint8_t *)address, 0, (uint64_t)status->st_size};
    headers->file.e_phnum = 0;
    return (struct span){0};
}

struct sections {
    const struct span *file;
    const Elf64_Shdr *headers;
    size_t count;
};

static struct sections sections_of(const struct span *file)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)file->bytes;
    const Elf64_Shdr *headers =
        file->size ? part_of(file, header->e_shoff, header->e_shnum, sizeof *headers) : NULL;
    return (struct sections){file, headers, headers ? header->e_shnum : 0};
}

/* "" unless that section has a string there. */
static const char *string_at(const struct sections *sections, size_t index, uint64_t offset)
{
    const Elf64_Shdr *table = index < sections->count ? &sections->headers[index] : NULL;
    const char *text = table ? part_of(sections->file, table->sh_offset, table->sh_size, 1) : NULL;
    return text && offset < table->sh_size && !text[table->sh_size - 1] ? text + offset : "";
}

static void add_symbol(XArray *symbols, const struct sections *sections, const Elf64_Sym *entry,
                       const char *name, Addr bias)
{
    const int type = ELF64_ST_TYPE(entry->st_info);
    if (!entry->st_shndx || entry->st_shndx >= sections->count || !*name || *name == '$' ||
        (type > STT_FUNC && type != STT_GNU_IFUNC))
        return;
    const Elf64_Shdr *section = &sections->headers[entry->st_shndx];
    if (!(section->sh_flags & SHF_ALLOC) || entry->st_value - section->sh_addr >= section->sh_size)
        return;
    const bool is_code = type != STT_OBJECT && section->sh_flags & SHF_EXECINSTR;
    /* One without a size ends at 0 for now, and `settle` finds its end. */
    const struct guest_symbol symbol = {
        bias + entry->st_value, entry->st_size ? bias + entry->st_value + entry->st_size : 0, name,
        type == STT_GNU_IFUNC ? SYMBOL_IFUNC
        : is_code             ? SYMBOL_FUNCTION
                              : SYMBOL_DATA,
        type == STT_NOTYPE && !entry->st_size && ELF64_ST_BIND(entry->st_info) == STB_LOCAL};
    VG_(addToXA)(symbols, &symbol);
}

/* Returns whether the file has a .symtab. Each section's end is added as a symbol with no name. */
static bool read_symbols(XArray *symbols, const struct span *file, Addr bias)
{
    const struct sections sections = sections_of(file);
    bool has_all = false;
    for (size_t i = 0; i < sections.count; i++) {
        const Elf64_Shdr *section = &sections.headers[i];
        const size_t count = section->sh_size / sizeof(Elf64_Sym);
        const Elf64_Sym *entries = part_of(file, section->sh_offset, count, sizeof *entries);
        if (section->sh_flags & SHF_ALLOC)
            VG_(addToXA)
        (symbols, &(struct guest_symbol){.start = bias + section->sh_addr + section->sh_size});
        if (!entries || (section->sh_type != SHT_SYMTAB && section->sh_type != SHT_DYNSYM))
            continue;
        has_all |= section->sh_type == SHT_SYMTAB;
        for (size_t j = 0; j < count; j++)
            add_symbol(symbols, &sections, &entries[j],
                       string_at(&sections, section->sh_link, entries[j].st_name), bias);
    }
    return has_all;
}

static Int by_start_then_longest(const void *a, const void *b)
{
    const struct guest_symbol *left = a, *right = b;
    if (left->start != right->start)
        return left->start < right->start ? -1 : 1;
    return (left->end < right->end) - (left->end > right->end);
}

/* A symbol without a size reaches to the next, unless one with a size covers it. */
static void settle(struct object *object, XArray *symbols)
{
    struct guest_symbol *all = NULL;
    Word count = 0;
    VG_(setCmpFnXA)(symbols, by_start_then_longest);
    VG_(sortXA)(symbols);
    VG_(getContentsXA_UNSAFE)(symbols, (void **)&all, &count);
    object->symbols = VG_(calloc)("symbols", (size_t)count + 1, sizeof *all);
    Addr covered = 0;
    for (Word i = 0, next = 0; i < count; i++) {
        struct guest_symbol symbol = all[i];
        while (next < count && all[next].start <= symbol.start)
            next++;
        if (!symbol.name || (!symbol.end && (symbol.start < covered || next == count)))
            continue;
        covered = VG_MAX(covered, symbol.end);
        symbol.end = symbol.end ? symbol.end : all[next].start;
        object->symbols[object->symbol_count++] = symbol;
    }
}

static void read_build_id(const struct span *file, const struct elf_headers *headers,
                          struct mapping_facts *facts)
{
    FOR_EACH_SEGMENT(segment, headers) {
        const void *bytes = part_of(file, segment->p_offset, segment->p_filesz, 1);
        const size_t size = bytes && segment->p_type == PT_NOTE ? segment->p_filesz : 0;
        const struct cursor id = build_id_in(segment, cursor_over(bytes, size), MAX_BUILD_ID_SIZE);
        if (cursor_left(&id))
            VG_(memcpy)(facts->build_id, id.at, facts->build_id_size = cursor_left(&id));
    }
}

static const char *debug_link(const struct span *file)
{
    const struct sections sections = sections_of(file);
    for (size_t i = 0; i < sections.count; i++) {
        const Elf64_Shdr *section = &sections.headers[i];
        const char *link = part_of(file, section->sh_offset, section->sh_size, 1);
        const size_t names = ((const Elf64_Ehdr *)file->bytes)->e_shstrndx;
        if (link && chars_equal(string_at(&sections, names, section->sh_name), ".gnu_debuglink") &&
            VG_(strnlen)(link, section->sh_size) < section->sh_size)
            return link;
    }
    return "";
}

static struct span find_debug_file(const struct object *object)
{
    static const char *const around_folder[][2] = {
        {"", "/"}, {"", "/.debug/"}, {DEBUG_FOLDER, "/"}};
    const struct mapping_facts *facts = &object->facts;
    char path[PATH_MAX], id[2 * MAX_BUILD_ID_SIZE + 1] = "";
    for (size_t i = 0; i < facts->build_id_size; i++)
        VG_(sprintf)(id + 2 * i, "%02x", facts->build_id[i]);
    VG_(snprintf)(path, sizeof path, DEBUG_FOLDER "/.build-id/%c%c/%s.debug", id[0], id[1], id + 2);
    for (size_t i = 0;; i++) {
        struct elf_headers headers;
        struct mapping_facts found = {0};
        struct span file = map_file(path, &(struct stat){0}, &headers);
        read_build_id(&file, &headers, &found);
        if (file.size && !VG_(memcmp)(found.build_id, facts->build_id, sizeof found.build_id))
            return file;
        unmap_file(&file);
        if (i == COUNT_OF(around_folder))
            return file;
        VG_(snprintf)
        (path, sizeof path, "%s%s%s%s", around_folder[i][0], VG_(dirname)(facts->path),
         around_folder[i][1], debug_link(&object->files->main));
    }
}

/* The stored part of the loadable segment that holds an address in memory. */
static struct span segment_at(const struct object *object, const struct elf_headers *headers,
                              Addr address)
{
    FOR_EACH_SEGMENT(segment, headers) {
        const struct span span = {
            part_of(&object->files->main, segment->p_offset, segment->p_filesz, 1),
            object->facts.bias + segment->p_vaddr, segment->p_filesz};
        if (segment->p_type == PT_LOAD && span.bytes && span_contains(&span, address))
            return span;
    }
    return (struct span){0};
}

static void index_frames(const struct object *object, const struct elf_headers *headers)
{
    const Elf64_Phdr *index = elf_headers_find(headers, PT_GNU_EH_FRAME);
    if (!index)
        return;
    struct object_files *files = object->files;
    const Addr address = object->facts.bias + index->p_vaddr;
    const struct span segment = segment_at(object, headers, address);
    if (frame_index_init(&files->index, &segment, address))
        files->frames = segment_at(object, headers, files->index.frames_address);
}

/* False if the mapping is of none of the file's code. */
static bool place(struct mapping_facts *facts, const struct elf_headers *headers,
                  const NSegment *mapping)
{
    const uint64_t offset = (uint64_t)mapping->offset, size = mapping->end + 1 - mapping->start;
    uint64_t low = UINT64_MAX, high = 0;
    bool is_placed = false;
    FOR_EACH_SEGMENT(segment, headers) {
        if (segment->p_type != PT_LOAD)
            continue;
        low = VG_MIN(low, segment->p_vaddr);
        high = VG_MAX(high, segment->p_vaddr + segment->p_memsz);
        if (!is_placed && segment->p_flags & PF_X && segment->p_offset < offset + size &&
            offset < segment->p_offset + segment->p_filesz) {
            facts->bias = mapping->start - offset + segment->p_offset - segment->p_vaddr;
            is_placed = true;
        }
    }
    facts->start = VG_PGROUNDDN(facts->bias + low);
    facts->end = facts->bias + high;
    return is_placed;
}

bool object_files_open(struct object *object, const NSegment *mapping)
{
    struct stat status = {0};
    struct object_files *files = object->files = VG_(calloc)("files", 1, sizeof *files);
    struct elf_headers headers;
    files->main = map_file(object->facts.path, &status, &headers);
    if (status.st_ino != mapping->ino || !place(&object->facts, &headers, mapping)) {
        object_files_close(object);
        return false;
    }
    read_build_id(&files->main, &headers, &object->facts);
    index_frames(object, &headers);
    object->facts.file_size = files->main.size;
    object->facts.modified =
        (uint64_t)status.st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)status.st_mtim.tv_nsec;
    XArray *symbols = VG_(newXA)(VG_(malloc), "symbols", VG_(free), sizeof(struct guest_symbol));
    if (!read_symbols(symbols, &files->main, object->facts.bias)) {
        files->debug = find_debug_file(object);
        read_symbols(symbols, &files->debug, object->facts.bias);
    }
    settle(object, symbols);
    VG_(deleteXA)(symbols);
    return true;
}

void object_files_close(struct object *object)
{
    if (!object->files)
        return;
    unmap_file(&object->files->main);
    unmap_file(&object->files->debug);
    VG_(free)(object->files);
    VG_(free)(object->symbols);
    object->files = NULL;
    object->symbols = NULL;
}
