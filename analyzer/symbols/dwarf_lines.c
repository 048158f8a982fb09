#include "analyzer/symbols/dwarf_lines.h"

#include "analyzer/symbols/dwarf_sections.h"
#include "analyzer/symbols/line_defaults.h"
#include "analyzer/symbols/ranges.h"

static void free_source_file(void *element)
{
    struct source_file *file = element;
    g_free(file->path);
    g_free(file->md5);
    g_free(file);
}

GHashTable *source_files_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_source_file);
}

const struct source_file *source_files_intern(GHashTable *known_files, const char *path,
                                              const char *md5)
{
    struct source_file *file = g_hash_table_lookup(known_files, path);
    if (!file) {
        char *copy = g_strdup(path);
        const char *slash = strrchr(copy, '/');
        file = g_new(struct source_file, 1);
        *file = (struct source_file){copy, slash ? slash + 1 : copy, g_strdup(md5)};
        g_hash_table_insert(known_files, copy, file);
    }
    return file;
}

/* libdwarf doubles a relative compilation folder. ".." stays, since it may follow a link. */
static char *tidy_path(const char *path, const char *folder)
{
    g_autofree char *doubled = g_strconcat(folder ? folder : "", "/", folder, "/", NULL);
    if (folder && !g_path_is_absolute(folder) && g_str_has_prefix(path, doubled))
        path += strlen(folder) + 1;
    GString *tidy = g_string_new(g_str_has_prefix(path, "./") ? path + 2 : path);
    while (g_string_replace(tidy, "/./", "/", 0))
        continue;
    return g_string_free(tidy, false);
}

static char *checksum_of(Dwarf_Line_Context context, Dwarf_Signed number)
{
    static const Dwarf_Form_Data16 none;
    const char *name;
    Dwarf_Unsigned folder, time, length;
    Dwarf_Form_Data16 *md5 = NULL;
    dwarf_srclines_files_data_b(context, number, &name, &folder, &time, &length, &md5, NULL);
    return md5 && memcmp(md5, &none, sizeof none) != 0 ? hex_of(md5->fd_data, sizeof md5->fd_data)
                                                       : NULL;
}

static void read_files(struct line_table *table, struct entry unit, Dwarf_Line_Context context,
                       Dwarf_Unsigned version, GHashTable *known_files)
{
    char **paths;
    Dwarf_Signed count;
    if (dwarf_srcfiles(unit.die, &paths, &count, NULL) != DW_DLV_OK)
        return;
    if (version < 5)
        g_ptr_array_add(table->files, NULL); /* numbers start at 1 */
    const char *folder = entry_string(unit, DW_AT_comp_dir);
    for (Dwarf_Signed i = 0; i < count; i++) {
        g_autofree char *path = tidy_path(paths[i], folder);
        g_autofree char *md5 = version >= 5 ? checksum_of(context, i) : NULL;
        g_ptr_array_add(table->files, (void *)source_files_intern(known_files, path, md5));
        dwarf_dealloc(unit.file->debug, paths[i], DW_DLA_STRING);
    }
    dwarf_dealloc(unit.file->debug, paths, DW_DLA_LIST);
}

/* Where the reading of the rows stands. */
struct sequences {
    struct entry unit;
    guint number, row;
    GArray *default_rows; /* read only if they could matter */
};

static bool is_in_default_file(const struct line_table *table, struct sequences *sequences)
{
    uint64_t offset;
    if (table->files->len < 2 || table->files->pdata[0] == table->files->pdata[1])
        return false;
    if (!sequences->default_rows && entry_number(sequences->unit, DW_AT_stmt_list, &offset))
        sequences->default_rows = count_rows_in_default_file(
            dwarf_sections_find(sequences->unit.file->sections, ".debug_line"), offset);
    return sequences->default_rows && sequences->number < sequences->default_rows->len &&
           sequences->row < g_array_index(sequences->default_rows, uint32_t, sequences->number);
}

static void read_rows(struct line_table *table, struct entry unit, Dwarf_Line_Context context)
{
    Dwarf_Line *lines;
    Dwarf_Signed count;
    if (dwarf_srclines_from_linecontext(context, &lines, &count, NULL) != DW_DLV_OK)
        return;
    uint64_t start = 0, value = 0;
    bool is_discarded = false;
    struct sequences sequences = {.unit = unit};
    for (Dwarf_Signed i = 0; i < count; i++) {
        Dwarf_Addr address = 0;
        Dwarf_Unsigned file = 0, line = 0;
        Dwarf_Bool is_end = false;
        dwarf_lineaddr(lines[i], &address, NULL);
        dwarf_lineno(lines[i], &line, NULL);
        dwarf_line_srcfileno(lines[i], &file, NULL);
        dwarf_lineendsequence(lines[i], &is_end, NULL);
        if (file == 0 && is_in_default_file(table, &sequences))
            file = 1;
        if (sequences.row == 0)
            is_discarded = address <= 1; /* by the linker */
        else if (!is_discarded)
            ranges_add(table->rows, start, address, value);
        sequences.number += is_end != 0;
        sequences.row = is_end ? 0 : sequences.row + 1;
        start = address;
        value = file << 32 | (uint32_t)line;
    }
    g_clear_pointer(&sequences.default_rows, g_array_unref);
    ranges_sort(table->rows);
}

struct line_table *line_table_read(struct entry unit, GHashTable *known_files)
{
    struct line_table *table = g_new(struct line_table, 1);
    *table = (struct line_table){g_ptr_array_new(), ranges_new()};
    Dwarf_Unsigned version;
    Dwarf_Small table_count;
    Dwarf_Line_Context context;
    if (unit.die &&
        dwarf_srclines_b(unit.die, &version, &table_count, &context, NULL) == DW_DLV_OK) {
        read_files(table, unit, context, version, known_files);
        read_rows(table, unit, context);
        dwarf_srclines_dealloc_b(context);
    }
    return table;
}

void line_table_free(struct line_table *table)
{
    g_ptr_array_unref(table->files);
    g_array_unref(table->rows);
    g_free(table);
}

struct source_place line_table_place(const struct line_table *table, uint64_t file, uint64_t line)
{
    return (struct source_place){file < table->files->len ? table->files->pdata[file] : NULL,
                                 (uint32_t)line};
}

struct source_place line_table_find(const struct line_table *table, uint64_t address)
{
    const struct range *row = ranges_find(table->rows, address);
    return row ? line_table_place(table, row->value >> 32, (uint32_t)row->value)
               : (struct source_place){0};
}
