#include "analyzer/symbols/debug_info.h"

#include "analyzer/symbols/dwarf_lines.h"
#include "analyzer/symbols/dwarf_names.h"
#include "analyzer/symbols/dwarf_scopes.h"
#include "analyzer/symbols/dwarf_sections.h"
#include "analyzer/symbols/frame_memo.h"
#include "analyzer/symbols/go_frames.h"
#include "analyzer/symbols/jit_table.h"
#include "analyzer/symbols/ranges.h"
#include "common/host/files.h"
#include "common/store/archive.h"

struct unit {
    struct entry root;
    struct dwarf_file *split_file;
    struct entry split_root;
    struct range_base base;
    struct scopes *scopes;
    const char *producer;
    bool has_scoped_names;
    GHashTable *functions; /* from an entry's offset to its struct source_function */
};

struct debug_info {
    struct companions *companions;
    const struct elf_file *elf;
    struct dwarf_file *file; /* NULL until it is needed */
    struct go_table *go;     /* answers for Go's own code; or NULL */
    struct jit_table *jit;   /* answers for everything; or NULL */
    GArray *package;         /* the sections of its .dwp file, once one is found */
    char *memo_path;
    struct frame_memo memo;
    GArray *unit_ranges; /* values are offsets of roots */
    bool has_listed_units;
    GHashTable *units, *split_ids; /* by that offset */
    GHashTable *line_tables[2];    /* likewise, for the file and for its shared file */
    GHashTable *source_files;
    struct entry_names *names;
    char *problem;
    bool lacks_a_file;
};

static void report(struct debug_info *info, const char *problem, const char *detail)
{
    if (!info->problem)
        info->problem = detail ? g_strdup_printf("%s (%s)", problem, detail) : g_strdup(problem);
}

static void free_unit(void *element)
{
    struct unit *unit = element;
    scopes_free(unit->scopes);
    g_hash_table_unref(unit->functions);
    entry_release(&unit->split_root);
    dwarf_file_close(unit->split_file);
    entry_release(&unit->root);
    g_free(unit);
}

static void read_address_index(struct debug_info *info)
{
    Dwarf_Debug debug = info->file->debug;
    Dwarf_Arange *list;
    Dwarf_Signed count;
    if (!debug || dwarf_get_aranges(debug, &list, &count, NULL) != DW_DLV_OK)
        return;
    for (Dwarf_Signed i = 0; i < count; i++) {
        Dwarf_Unsigned segment, segment_size, length;
        Dwarf_Addr start;
        Dwarf_Off root;
        if (dwarf_get_arange_info_b(list[i], &segment, &segment_size, &start, &length, &root,
                                    NULL) == DW_DLV_OK)
            ranges_add_kept(info->unit_ranges, start, start + length, root);
        dwarf_dealloc(debug, list[i], DW_DLA_ARANGE);
    }
    dwarf_dealloc(debug, list, DW_DLA_LIST);
    ranges_sort(info->unit_ranges);
}

/* clang writes no address index, and a program may mix its units with gcc's. */
static void list_units(struct debug_info *info)
{
    info->has_listed_units = true;
    for (;;) {
        uint64_t id;
        auto_entry root = dwarf_file_next_unit(info->file, &id);
        if (!root.die)
            break;
        const uint64_t offset = entry_offset(root);
        const struct range_base base = range_base_of(root, NULL);
        entry_add_ranges(root, &base, info->unit_ranges, offset);
        g_hash_table_insert(info->split_ids, GSIZE_TO_POINTER(offset), GSIZE_TO_POINTER(id));
    }
    ranges_sort(info->unit_ranges);
}

static void start_reading(struct debug_info *info)
{
    info->file = dwarf_file_open(info->elf);
    bool needs_shared;
    const struct elf_file *shared =
        companions_shared_dwarf(info->companions, info->elf, &needs_shared);
    info->file->shared = shared ? dwarf_file_open(shared) : NULL;
    if (info->file->shared && !info->file->shared->debug)
        g_clear_pointer(&info->file->shared, dwarf_file_close);
    if (info->file->debug && info->file->shared) {
        dwarf_set_tied_dbg(info->file->debug, info->file->shared->debug, NULL);
    } else if (needs_shared) {
        info->lacks_a_file = true;
        report(info, "the file that dwz shares between objects is missing or unreadable", NULL);
    }
    read_address_index(info);
}

static struct debug_info *info_new(const struct elf_file *file, struct go_table *go,
                                   struct companions *companions, const char *memo_path)
{
    struct debug_info *info = g_new(struct debug_info, 1);
    *info = (struct debug_info){.companions = companions,
                                .elf = file,
                                .go = go,
                                .memo_path = g_strdup(memo_path),
                                .unit_ranges = ranges_new(),
                                .units = g_hash_table_new_full(NULL, NULL, NULL, free_unit),
                                .split_ids = g_hash_table_new(NULL, NULL),
                                .source_files = source_files_new(),
                                .names = entry_names_new()};
    for (size_t i = 0; i < G_N_ELEMENTS(info->line_tables); i++)
        info->line_tables[i] =
            g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)line_table_free);
    frame_memo_init(&info->memo, memo_path ? read_file(memo_path, NULL) : NULL, info->source_files);
    info->problem = g_strdup(info->memo.problem);
    return info;
}

struct debug_info *debug_info_open(const struct elf_file *file, struct companions *companions,
                                   const char *memo_path)
{
    struct go_table *go = file ? go_table_read(file) : NULL;
    return go || (file && elf_file_has_dwarf(file)) ? info_new(file, go, companions, memo_path)
                                                    : NULL;
}

struct debug_info *debug_info_of_jit(struct jit_table *table)
{
    struct debug_info *info = info_new(NULL, NULL, NULL, NULL);
    info->jit = table;
    return info;
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    struct dwarf_file *shared = info->file ? info->file->shared : NULL;
    frame_memo_clear(&info->memo);
    g_free(info->memo_path);
    entry_names_free(info->names);
    g_hash_table_unref(info->units);
    g_clear_pointer(&info->package, g_array_unref);
    g_hash_table_unref(info->split_ids);
    for (size_t i = 0; i < G_N_ELEMENTS(info->line_tables); i++)
        g_hash_table_unref(info->line_tables[i]);
    g_hash_table_unref(info->source_files);
    g_array_unref(info->unit_ranges);
    dwarf_file_close(info->file);
    dwarf_file_close(shared);
    g_free(info->go);
    g_free(info->problem);
    g_free(info);
}

static const struct line_table *lines_of(struct debug_info *info, struct dwarf_file *file,
                                         uint64_t root_offset)
{
    GHashTable *tables = info->line_tables[file != info->file];
    struct line_table *table = g_hash_table_lookup(tables, GSIZE_TO_POINTER(root_offset));
    if (!table) {
        auto_entry root = entry_at(file, root_offset);
        table = line_table_read(root, info->source_files);
        g_hash_table_insert(tables, GSIZE_TO_POINTER(root_offset), table);
    }
    return table;
}

static const struct range *find_unit(struct debug_info *info, uint64_t address)
{
    if (!info->file && !elf_file_has_dwarf(info->elf))
        return NULL;
    if (!info->file)
        start_reading(info);
    if (!ranges_find(info->unit_ranges, address) && !info->has_listed_units)
        list_units(info);
    return ranges_find(info->unit_ranges, address);
}

struct source_place debug_info_place(struct debug_info *info, uint64_t address)
{
    if (info->jit) {
        g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct source_frame));
        jit_table_frames(info->jit, address, frames);
        return g_array_index(frames, struct source_frame, frames->len - 1).place;
    }
    const GArray *known = frame_memo_find(&info->memo, address);
    if (known)
        return g_array_index(known, struct source_frame, known->len - 1).place;
    const struct source_place place = go_source_place(info->go, info->source_files, address);
    if (place.file)
        return place;
    const struct range *unit = find_unit(info, address);
    return unit ? line_table_find(lines_of(info, info->file, unit->value), address)
                : (struct source_place){0};
}

static struct entry find_split_root(struct dwarf_file *file, uint64_t id)
{
    for (;;) {
        uint64_t found;
        struct entry root = dwarf_file_next_unit(file, &found);
        if (!root.die || found == id)
            return root;
        entry_release(&root);
    }
}

static bool holds_split_unit(const struct elf_file *candidate, const void *id)
{
    struct dwarf_file *file = dwarf_file_open(candidate);
    struct entry root = find_split_root(file, *(const uint64_t *)id);
    const bool holds = root.die;
    entry_release(&root);
    dwarf_file_close(file);
    return holds;
}

static bool packs_split_unit(const struct elf_file *candidate, const void *id)
{
    g_autoptr(GArray) package = dwarf_sections_read(candidate);
    g_autoptr(GArray) sections = dwarf_sections_of_unit(package, *(const uint64_t *)id);
    return sections;
}

/* NULL if it is nowhere. */
static struct dwarf_file *open_split_file(struct debug_info *info, uint64_t id, const char *folder,
                                          const char *name)
{
    const struct elf_file *package =
        info->package ? NULL : companions_dwarf_package(info->companions, id, packs_split_unit);
    info->package = package ? dwarf_sections_read(package) : info->package;
    GArray *sections = info->package ? dwarf_sections_of_unit(info->package, id) : NULL;
    if (sections)
        return dwarf_file_over(sections);
    const struct elf_file *file =
        companions_split_dwarf(info->companions, folder, name, id, holds_split_unit);
    return file ? dwarf_file_open(file) : NULL;
}

static void open_split_half(struct debug_info *info, struct unit *unit, const char *name)
{
    if (!info->has_listed_units)
        list_units(info);
    const uint64_t id = GPOINTER_TO_SIZE(
        g_hash_table_lookup(info->split_ids, GSIZE_TO_POINTER(entry_offset(unit->root))));
    const char *folder = entry_string(unit->root, DW_AT_comp_dir);
    unit->split_file = open_split_file(info, id, folder ? folder : ".", name);
    if (!unit->split_file || !unit->split_file->debug) {
        info->lacks_a_file = true;
        report(info, "a split DWARF file is missing, or from another build", name);
        return;
    }
    unit->split_root = find_split_root(unit->split_file, id);
}

static struct unit *open_unit(struct debug_info *info, uint64_t offset)
{
    struct unit *unit = g_hash_table_lookup(info->units, GSIZE_TO_POINTER(offset));
    if (unit)
        return unit;
    unit = g_new0(struct unit, 1);
    unit->root = entry_at(info->file, offset);
    unit->functions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const char *split_name = entry_string(unit->root, DW_AT_dwo_name);
    split_name = split_name ? split_name : entry_string(unit->root, DW_AT_GNU_dwo_name);
    if (split_name)
        open_split_half(info, unit, split_name);
    unit->base = range_base_of(unit->root, unit->split_root.die ? unit->split_file : NULL);
    const struct entry full = unit->split_root.die ? unit->split_root : unit->root;
    unit->scopes = scopes_new(full, &unit->base);
    unit->producer = entry_string(full, DW_AT_producer);
    unit->has_scoped_names = unit_has_scoped_names(full);
    g_hash_table_insert(info->units, GSIZE_TO_POINTER(offset), unit);
    return unit;
}

/* A file number is one of the unit that holds the entry, or of the skeleton of a split one. */
static const struct source_file *declared_file(struct debug_info *info, const struct unit *unit,
                                               struct entry entry)
{
    uint64_t number;
    if (!entry_number(entry, DW_AT_decl_file, &number))
        return NULL;
    const struct entry owner = entry.file == unit->split_file ? unit->root : entry;
    return line_table_place(lines_of(info, owner.file, entry_unit_offset(owner)), number, 0).file;
}

/* The class that a member function's `this` points to. */
static struct entry class_of(struct entry function)
{
    struct entry entry = entry_follow(function, DW_AT_object_pointer);
    for (int links = 0; entry.die && links < MAX_ORIGIN_LINKS; links++) {
        const Dwarf_Half tag = entry_tag(entry);
        if (tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type)
            return entry;
        struct entry next = entry_follow(entry, DW_AT_type);
        entry_release(&entry);
        entry = next;
    }
    entry_release(&entry);
    return entry;
}

static struct source_function describe_function(struct debug_info *info, const struct unit *unit,
                                                uint64_t offset)
{
    struct source_function function = {0};
    auto_entry class = {0};
    struct dwarf_file *file = unit->split_root.die ? unit->split_file : info->file;
    auto_entry entry = entry_at(file, offset);
    for (int links = 0; entry.die && links < MAX_ORIGIN_LINKS; links++) {
        const char *mangled = entry_linkage_name(entry);
        if (mangled && !function.is_mangled)
            function.name = mangled;
        function.is_mangled |= mangled != NULL;
        function.name = function.name ? function.name : entry_string(entry, DW_AT_name);
        uint64_t line;
        if (!function.declared.line && entry_number(entry, DW_AT_decl_line, &line))
            function.declared.line = (uint32_t)line;
        if (!function.declared.file)
            function.declared.file = declared_file(info, unit, entry);
        if (!class.die && !function.is_mangled)
            class = class_of(entry);
        struct entry next = entry_origin(entry);
        entry_release(&entry);
        entry = next;
    }
    uint64_t line; /* gcc gives a lambda none, but its class has one */
    if (!function.declared.line && entry_number(class, DW_AT_decl_line, &line))
        function.declared = (struct source_place){declared_file(info, unit, class), (uint32_t)line};
    if (function.name && !function.is_mangled && unit->has_scoped_names)
        function.name = entry_names_find(info->names, file, offset);
    return function;
}

static struct source_function function_of(struct debug_info *info, struct unit *unit,
                                          uint64_t offset)
{
    struct source_function *known = g_hash_table_lookup(unit->functions, GSIZE_TO_POINTER(offset));
    if (!known) {
        known = g_new(struct source_function, 1);
        *known = describe_function(info, unit, offset);
        g_hash_table_insert(unit->functions, GSIZE_TO_POINTER(offset), known);
    }
    return *known;
}

/* Returns the unit's producer. */
static const char *read_frames(struct debug_info *info, uint64_t address, GArray *frames)
{
    const struct range *found = find_unit(info, address);
    const uint64_t root = found ? found->value : 0; /* opening a unit may move the ranges */
    struct unit *unit = found ? open_unit(info, root) : NULL;
    g_autoptr(GArray) chain = g_array_new(false, false, sizeof(struct scope));
    if (unit && !scopes_find(unit->scopes, address, chain))
        report(info, "some address ranges cannot be read",
               unit->split_file ? unit->split_file->failure : info->file->failure);
    g_array_set_size(frames, MAX(chain->len, 1));
    struct source_frame *frame = (struct source_frame *)frames->data;
    frame[0] = (struct source_frame){0};
    for (guint i = 0; unit && i < chain->len; i++) {
        const struct scope *scope = &g_array_index(chain, struct scope, i);
        frame[i].function = function_of(info, unit, scope->offset);
        if (i)
            frame[i - 1].place = line_table_place(lines_of(info, info->file, root),
                                                  scope->call_file, scope->call_line);
    }
    frame[frames->len - 1].place = debug_info_place(info, address);
    return unit ? unit->producer : NULL;
}

void debug_info_frames(struct debug_info *info, uint64_t address, GArray *frames)
{
    const GArray *known = frame_memo_find(&info->memo, address);
    if (info->jit) {
        jit_table_frames(info->jit, address, frames);
    } else if (known) {
        g_array_append_vals(g_array_set_size(frames, 0), known->data, known->len);
    } else {
        const char *producer = go_source_frames(info->go, info->source_files, address, frames)
                                   ? NULL
                                   : read_frames(info, address, frames);
        frame_memo_add(&info->memo, address, frames, producer);
    }
}

const char *debug_info_producer(struct debug_info *info, uint64_t address)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct source_frame));
    debug_info_frames(info, address, frames);
    return info->jit ? NULL : frame_memo_producer(&info->memo, address);
}

char *debug_info_problem(const struct debug_info *info)
{
    if (info->problem || !info->file || !info->file->failure)
        return g_strdup(info->problem);
    return g_strdup_printf("libdwarf cannot read part of it (%s)", info->file->failure);
}

bool debug_info_save(const struct debug_info *info, GError **error)
{
    if (!info->memo.has_grown || !info->memo_path || info->lacks_a_file)
        return true;
    g_autofree char *problem = debug_info_problem(info);
    g_autoptr(GBytes) bytes = frame_memo_save(&info->memo, problem);
    return archive_store_bytes(info->memo_path, bytes, error);
}
