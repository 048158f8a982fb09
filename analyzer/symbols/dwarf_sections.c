#include "analyzer/symbols/dwarf_sections.h"

#include "common/host/pages.h"
#include "common/host/parallel.h"

#include <libdeflate.h>
#include <zstd.h>

enum {
    COMPRESSION_ZSTD = 2,     /* older headers lack ELFCOMPRESS_ZSTD */
    MOST_EXPANSION = 1 << 11, /* twice what deflate can reach */
    MOST_SECTIONS = 64,
};

/* What follows ".debug_", if we use it. libdwarf would read all the location lists unasked. */
static const char *wanted_kind(const char *name)
{
    static const char *const kinds[] = {"info",     "abbrev",   "aranges",     "line",
                                        "line_str", "str",      "str_offsets", "addr",
                                        "ranges",   "rnglists", "cu_index"};
    if (!g_str_has_prefix(name, ".debug_") && !g_str_has_prefix(name, ".zdebug_"))
        return NULL;
    const char *kind = strchr(name, '_') + 1;
    const size_t length = strlen(kind) - (g_str_has_suffix(kind, ".dwo") ? strlen(".dwo") : 0);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (strlen(kinds[i]) == length && strncmp(kind, kinds[i], length) == 0)
            return kind;
    return NULL;
}

/* A ".zdebug" section starts with "ZLIB" and its big-endian size; a newer one with a header. */
static void read_compression(struct dwarf_section *section, bool is_gnu)
{
    struct cursor stored = cursor_over(section->stored.bytes, section->stored.size);
    const uint64_t kind = cursor_fixed(&stored, is_gnu ? 4 : 8), size = cursor_fixed(&stored, 8);
    cursor_take(&stored, is_gnu ? 0 : 8);
    section->compression = is_gnu ? ELFCOMPRESS_ZLIB : (uint32_t)kind;
    section->pages_size = is_gnu ? GUINT64_FROM_BE(size) : size;
    section->stored = (struct span){stored.at, 0, cursor_left(&stored)};
}

static bool inflate_into(const struct dwarf_section *section)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    const bool is_done =
        inflater &&
        libdeflate_zlib_decompress(inflater, section->stored.bytes, section->stored.size,
                                   section->pages, section->pages_size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return is_done;
}

static void *expand(void *job)
{
    struct dwarf_section *section = *(struct dwarf_section **)job;
    const size_t size = section->pages_size;
    section->pages = size / MOST_EXPANSION < section->stored.size ? pages_try_new(size) : NULL;
    if (section->pages && (section->compression == COMPRESSION_ZSTD
                               ? ZSTD_decompress(section->pages, size, section->stored.bytes,
                                                 section->stored.size) == size
                               : section->compression == ELFCOMPRESS_ZLIB && inflate_into(section)))
        section->contents = (struct span){section->pages, 0, size};
    return NULL;
}

static void clear_section(void *element)
{
    struct dwarf_section *section = element;
    g_free(section->name);
    pages_free(section->pages, section->pages_size);
}

GArray *dwarf_sections_read(const struct elf_file *file)
{
    GArray *sections = g_array_new(false, false, sizeof(struct dwarf_section));
    g_array_set_clear_func(sections, clear_section);
    g_array_append_val(sections, ((struct dwarf_section){.name = g_strdup("")}));
    size_t names = 0;
    elf_getshdrstrndx(file->elf, &names);
    GElf_Shdr header;
    for (Elf_Scn *next = NULL;
         (next = elf_nextscn(file->elf, next)) && sections->len < MOST_SECTIONS;) {
        const char *name = gelf_getshdr(next, &header) && header.sh_type != SHT_NOBITS
                               ? elf_strptr(file->elf, names, header.sh_name)
                               : NULL;
        const char *kind = name ? wanted_kind(name) : NULL;
        if (!kind)
            continue;
        struct dwarf_section section = {
            .name = g_strconcat(".debug_", kind, NULL),
            .stored = elf_file_part(file, header.sh_offset, header.sh_size, 0)};
        if (name[1] == 'z' || header.sh_flags & SHF_COMPRESSED)
            read_compression(&section, name[1] == 'z');
        else
            section.contents = section.stored;
        g_array_append_val(sections, section);
    }
    struct dwarf_section *compressed[MOST_SECTIONS];
    size_t count = 0;
    for (guint i = 0; i < sections->len; i++) {
        compressed[count] = &g_array_index(sections, struct dwarf_section, i);
        count += compressed[count]->compression != 0;
    }
    run_in_parallel(expand, compressed, sizeof(struct dwarf_section *), count);
    return sections;
}

/* What a column of a package's index is for. Versions 2 and 5 agree on all that we use. */
static const char *const column_names[] = {[1] = ".debug_info.dwo",
                                           [3] = ".debug_abbrev.dwo",
                                           [4] = ".debug_line.dwo",
                                           [6] = ".debug_str_offsets.dwo",
                                           [8] = ".debug_rnglists.dwo"};

static uint64_t index_word(struct cursor words, uint64_t number)
{
    cursor_take(&words, 4 * number);
    return cursor_fixed(&words, 4);
}

/* From 1, or 0 if the unit is not there. */
static uint64_t find_row(struct cursor *index, uint64_t slot_count, uint64_t id)
{
    struct cursor ids = cursor_take(index, 8 * slot_count),
                  rows = cursor_take(index, 4 * slot_count);
    while (cursor_left(&ids)) {
        const uint64_t row = cursor_fixed(&rows, 4);
        if (cursor_fixed(&ids, 8) == id && row)
            return row;
    }
    return 0;
}

static void narrow(GArray *sections, const char *name, uint64_t offset, uint64_t size)
{
    for (guint i = 0; name && i < sections->len; i++) {
        struct dwarf_section *section = &g_array_index(sections, struct dwarf_section, i);
        struct cursor rest = cursor_at(&section->contents, offset);
        const struct cursor part = cursor_take(&rest, size);
        if (strcmp(section->name, name) == 0)
            section->contents = (struct span){part.at, 0, cursor_left(&part)};
    }
}

GArray *dwarf_sections_of_unit(const GArray *package, uint64_t id)
{
    const struct span listed = dwarf_sections_find(package, ".debug_cu_index");
    struct cursor index = cursor_over(listed.bytes, listed.size);
    cursor_take(&index, 4); /* the version */
    const uint64_t columns = cursor_fixed(&index, 4), rows = cursor_fixed(&index, 4);
    const uint64_t row = find_row(&index, cursor_fixed(&index, 4), id);
    if (!row || row > rows || columns > MOST_SECTIONS)
        return NULL;
    GArray *sections = g_array_new(false, false, sizeof(struct dwarf_section));
    for (guint i = 0; i < package->len; i++)
        if (strcmp(g_array_index(package, struct dwarf_section, i).name, ".debug_cu_index") != 0)
            g_array_append_val(sections, g_array_index(package, struct dwarf_section, i));
    /* A row of headings, then one of offsets for each unit, then as many of sizes. */
    for (uint64_t column = 0; column < columns; column++) {
        const uint64_t kind = index_word(index, column);
        narrow(sections, kind < G_N_ELEMENTS(column_names) ? column_names[kind] : NULL,
               index_word(index, row * columns + column),
               index_word(index, (rows + row) * columns + column));
    }
    return sections;
}

struct span dwarf_sections_find(const GArray *sections, const char *name)
{
    for (guint i = 0; i < sections->len; i++)
        if (strcmp(g_array_index(sections, struct dwarf_section, i).name, name) == 0)
            return g_array_index(sections, struct dwarf_section, i).contents;
    return (struct span){0};
}
