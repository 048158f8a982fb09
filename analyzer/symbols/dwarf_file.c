#include "analyzer/symbols/dwarf_file.h"

#include "analyzer/symbols/dwarf_sections.h"

#ifdef DW_LIBDWARF_VERSION_MAJOR
#define IN_BOTH(old, new) new
#else
#define IN_BOTH(old, new) old
#endif

typedef IN_BOTH(Dwarf_Half, Dwarf_Unsigned) section_number;
typedef IN_BOTH(Dwarf_Obj_Access_Section, Dwarf_Obj_Access_Section_a) section_facts;

static const struct dwarf_section *section_at(const void *sections, section_number number)
{
    return &g_array_index((const GArray *)sections, struct dwarf_section, number);
}

static int describe_section(void *sections, section_number number, section_facts *facts, int *error)
{
    *error = 0;
    *facts = (section_facts){.IN_BOTH(name, as_name) = section_at(sections, number)->name,
                             .IN_BOTH(type, as_type) = number ? SHT_PROGBITS : SHT_NULL,
                             .IN_BOTH(size, as_size) = section_at(sections, number)->contents.size};
    return DW_DLV_OK;
}

static int load_section(void *sections, section_number number, Dwarf_Small **bytes, int *error)
{
    *error = 0;
    *bytes = (Dwarf_Small *)section_at(sections, number)->contents.bytes;
    return *bytes ? DW_DLV_OK : DW_DLV_NO_ENTRY;
}

static Dwarf_Unsigned count_sections(void *sections)
{
    return ((const GArray *)sections)->len;
}

static IN_BOTH(Dwarf_Endianness, Dwarf_Small) byte_order(void *sections)
{
    (void)sections;
    return IN_BOTH(DW_OBJECT_LSB, DW_END_little);
}

static Dwarf_Small word_size(void *sections)
{
    (void)sections;
    return sizeof(uint64_t);
}

#ifdef DW_LIBDWARF_VERSION_MAJOR
/* libdwarf takes it as a bound on any size. */
static Dwarf_Unsigned file_size(void *sections)
{
    Dwarf_Unsigned size = sizeof(Elf64_Ehdr);
    for (section_number i = 0; i < count_sections(sections); i++)
        size += section_at(sections, i)->contents.size;
    return size;
}

static const Dwarf_Obj_Access_Methods_a methods = {.om_get_section_info = describe_section,
                                                   .om_get_byte_order = byte_order,
                                                   .om_get_length_size = word_size,
                                                   .om_get_pointer_size = word_size,
                                                   .om_get_filesize = file_size,
                                                   .om_get_section_count = count_sections,
                                                   .om_load_section = load_section};
#else
static const Dwarf_Obj_Access_Methods methods = {
    describe_section, byte_order, word_size, word_size, count_sections, load_section, NULL};
#endif

/* Also frees the error. */
static void remember_failure(Dwarf_Error error, Dwarf_Ptr context)
{
    struct dwarf_file *file = context;
    if (!file->failure)
        file->failure = g_strdup(dwarf_errmsg(error));
    dwarf_dealloc_error(file->debug, error);
}

struct dwarf_file *dwarf_file_open(const struct elf_file *elf)
{
    return dwarf_file_over(dwarf_sections_read(elf));
}

struct dwarf_file *dwarf_file_over(GArray *sections)
{
    struct dwarf_file *file = g_new0(struct dwarf_file, 1);
    file->sections = sections;
    file->source = (dwarf_section_source){file->sections, &methods};
    for (guint i = 0; i < file->sections->len && !file->failure; i++) {
        const struct dwarf_section *section = section_at(file->sections, (section_number)i);
        if (section->compression && !section->contents.size)
            file->failure = g_strdup_printf("%s cannot be decompressed", section->name);
    }
    dwarf_set_de_alloc_flag(0); /* its list of what to free would double the time; we free it all */
    Dwarf_Debug debug = NULL;
    Dwarf_Error error = NULL;
    const int result = dwarf_object_init_b(&file->source, remember_failure, file,
                                           DW_GROUPNUMBER_ANY, &debug, &error);
    if (result == DW_DLV_ERROR)
        remember_failure(error, file);
    file->debug = result == DW_DLV_OK ? debug : NULL;
    return file;
}

void dwarf_file_close(struct dwarf_file *file)
{
    if (!file)
        return;
    if (file->debug)
        IN_BOTH(dwarf_object_finish(file->debug, NULL), dwarf_object_finish(file->debug));
    g_array_unref(file->sections);
    g_free(file->failure);
    g_free(file);
}
