#include "analyzer/symbols/symbol_table.h"

#include "analyzer/symbols/mini_debug_info.h"
#include "analyzer/symbols/ranges.h"
#include "analyzer/symbols/stubs.h"
#include "common/base/eh_frame.h"
#include "common/elf/go_table.h"
#include "common/host/containers.h"

struct symbol_table {
    const struct elf_file *file;
    struct elf_file *embedded; /* or NULL */
    bool is_map;
    GStringChunk *strings;
    GPtrArray *alias_lists;
    GArray *symbols;                /* fixed once the table is read */
    GArray *functions, *variables;  /* ranges whose values index `symbols` */
    GArray *described;              /* ranges of the unwind tables, with their exception tables */
    GArray *sections, *stub_tables; /* ranges of executable sections */
    /* Made on demand. */
    GHashTable *unlisted; /* a set of stubs and nameless functions, by bounds */
    GHashTable *imports, *by_name;
};

struct candidate {
    struct symbol symbol;
    uint8_t type;
    bool is_local, is_weak;
};

static guint hash_bounds(const void *symbol)
{
    return (guint)mix64(((const struct symbol *)symbol)->start);
}

static gboolean equal_bounds(const void *a, const void *b)
{
    const struct symbol *x = a, *y = b;
    return x->start == y->start && x->end == y->end;
}

static struct symbol_table *table_new(void)
{
    struct symbol_table *table = g_new(struct symbol_table, 1);
    *table = (struct symbol_table){
        .strings = g_string_chunk_new(4096),
        .alias_lists = g_ptr_array_new_with_free_func(g_free),
        .symbols = g_array_new(false, false, sizeof(struct symbol)),
        .functions = ranges_new(),
        .variables = ranges_new(),
        .described = ranges_new(),
        .sections = ranges_new(),
        .stub_tables = ranges_new(),
        .unlisted = g_hash_table_new_full(hash_bounds, equal_bounds, g_free, NULL)};
    return table;
}

void symbol_table_free(struct symbol_table *table)
{
    if (!table)
        return;
    elf_file_close(table->embedded);
    g_string_chunk_free(table->strings);
    g_ptr_array_unref(table->alias_lists);
    g_array_unref(table->symbols);
    g_array_unref(table->functions);
    g_array_unref(table->variables);
    g_array_unref(table->described);
    g_array_unref(table->sections);
    g_array_unref(table->stub_tables);
    g_hash_table_unref(table->unlisted);
    g_clear_pointer(&table->imports, g_hash_table_unref);
    g_clear_pointer(&table->by_name, g_hash_table_unref);
    g_free(table);
}

static void add_symbol(struct symbol_table *table, GArray *ranges, struct symbol symbol)
{
    ranges_add(ranges, symbol.start, symbol.end, table->symbols->len);
    g_array_append_val(table->symbols, symbol);
}

static struct symbol *symbol_of(const struct symbol_table *table, const struct range *range)
{
    return &g_array_index(table->symbols, struct symbol, range->value);
}

static const struct symbol *find_in(const struct symbol_table *table, const GArray *ranges,
                                    uint64_t address)
{
    const struct range *range = ranges_find(ranges, address);
    for (const struct range *other = range; table->is_map && other;
         other = ranges_find_another(ranges, address, other))
        range = other->value < range->value ? other : range;
    return range ? symbol_of(table, range) : NULL;
}

static void gather(const GElf_Sym *symbol, const char *name, struct symbol_unit unit,
                   void *candidates)
{
    const uint8_t type = GELF_ST_TYPE(symbol->st_info);
    const bool is_label = type == STT_NOTYPE && name[0] != '$' && name[0] != '.';
    const struct candidate candidate = {{.start = symbol->st_value,
                                         .end = symbol->st_value + symbol->st_size,
                                         .name = name,
                                         .unit = unit},
                                        type == STT_GNU_IFUNC ? STT_FUNC : type,
                                        GELF_ST_BIND(symbol->st_info) == STB_LOCAL,
                                        GELF_ST_BIND(symbol->st_info) == STB_WEAK};
    if (candidate.type == STT_FUNC || type == STT_OBJECT || is_label)
        g_array_append_val((GArray *)candidates, candidate);
}

static void gather_go_functions(const struct elf_file *file, GArray *candidates)
{
    g_autofree struct go_table *go = go_table_read(file);
    struct go_function function;
    for (uint32_t i = 0; go && i < go_function_count(go); i++)
        if (go_function_by_number(go, i, &function))
            gather(&(GElf_Sym){.st_info = GELF_ST_INFO(STB_GLOBAL, STT_FUNC),
                               .st_value = function.start,
                               .st_size = function.end - function.start},
                   function.name, (struct symbol_unit){"", 0}, candidates);
}

/* Among aliases, the one that programmers know comes first. */
static int compare_aliases(const struct candidate *x, const struct candidate *y)
{
    const char *p = x->symbol.name, *q = y->symbol.name;
    const long preferences[] = {
        (x->symbol.end == x->symbol.start) - (y->symbol.end == y->symbol.start),
        (x->type == STT_NOTYPE) - (y->type == STT_NOTYPE),
        !strstr(q, "[...]") - !strstr(p, "[...]"), /* Go's table leaves out type arguments */
        x->is_local - y->is_local,
        (long)strspn(p, "_") - (long)strspn(q, "_"),
        (long)strcspn(p, "@") - (long)strcspn(q, "@")};
    for (size_t i = 0; i < G_N_ELEMENTS(preferences); i++)
        if (preferences[i])
            return preferences[i] < 0 ? -1 : 1;
    return strcmp(p, q);
}

static uint64_t next_start(const GArray *ranges, uint64_t address, uint64_t limit)
{
    const guint rank = ranges_rank(ranges, address);
    return rank < ranges->len ? MIN(limit, range_at(ranges, rank)->start) : limit;
}

/* A symbol without a size, from assembly, reaches to whatever is known to come next. */
static uint64_t end_of_label(const struct symbol_table *table, uint64_t start, uint64_t next_symbol)
{
    const struct range *described = ranges_find(table->described, start);
    const struct range *section = ranges_find(table->sections, start);
    if (!section)
        return start;
    return MIN(next_symbol,
               described ? described->end : next_start(table->described, start, section->end));
}

/* A library's own second names are weak, reserved or versioned. Templates are weak too. */
static bool may_be_folded(const struct candidate *candidate, const struct candidate *best)
{
    const char *name = candidate->symbol.name;
    const bool is_mangled = name[0] == '_' && name[1] && strchr("ZRD", name[1]);
    const bool is_for_large_files =
        g_str_has_suffix(name, "64") && strncmp(name, best->symbol.name, strlen(name) - 2) == 0;
    return candidate->type == STT_FUNC && !is_for_large_files &&
           candidate->symbol.end == best->symbol.end && !strchr(name, '@') &&
           strcmp(name, best->symbol.name) != 0 &&
           (is_mangled || (name[0] != '_' && !candidate->is_weak));
}

static const char *const *list_aliases(struct symbol_table *table, const struct candidate *all,
                                       const struct range *order, guint count,
                                       const struct candidate *best)
{
    const char **list = NULL;
    for (guint i = 0, listed = 0; i < count; i++) {
        if (!may_be_folded(&all[order[i].value], best))
            continue;
        if (!list)
            g_ptr_array_add(table->alias_lists, list = g_new0(const char *, count));
        list[listed++] = all[order[i].value].symbol.name;
    }
    return list;
}

static void add_candidates(struct symbol_table *table, const GArray *candidates)
{
    /* Go's table and its symbols spell one name in two ways. */
    const bool has_aliases = !table->file || !is_go_program(table->file);
    const struct candidate *all = (const struct candidate *)candidates->data;
    g_autoptr(GArray) order =
        g_array_sized_new(false, false, sizeof(struct range), candidates->len);
    for (guint i = 0; i < candidates->len; i++)
        ranges_add(order, all[i].symbol.start, all[i].symbol.start + 1, i);
    ranges_sort(order);
    uint64_t covered = 0;
    for (guint i = 0, next; i < order->len; i = next) {
        const struct candidate *best = &all[range_at(order, i)->value];
        for (next = i + 1; next < order->len && range_at(order, next)->start == best->symbol.start;
             next++)
            if (compare_aliases(&all[range_at(order, next)->value], best) <= 0)
                best = &all[range_at(order, next)->value];
        struct symbol symbol = best->symbol;
        if (strchr(symbol.name, '@'))
            symbol.name = g_string_chunk_insert_len(table->strings, symbol.name,
                                                    (gssize)strcspn(symbol.name, "@"));
        if (best->type != STT_FUNC && !ranges_find(table->sections, symbol.start)) {
            add_symbol(table, table->variables, symbol);
            continue;
        }
        if (symbol.end == symbol.start && symbol.start >= covered)
            symbol.end = end_of_label(
                table, symbol.start, next < order->len ? range_at(order, next)->start : UINT64_MAX);
        covered = MAX(covered, symbol.end);
        if (has_aliases && next - i > 1)
            symbol.aliases = list_aliases(table, all, range_at(order, i), next - i, best);
        add_symbol(table, table->functions, symbol);
    }
    ranges_sort(table->functions);
    ranges_sort(table->variables);
}

static void read_sections(struct symbol_table *table, const struct elf_file *file)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
            ranges_add(table->sections, header.sh_addr, header.sh_addr + header.sh_size, 0);
    ranges_sort(table->sections);
}

/* A file may have lost its section headers; the loader's index still leads to the tables. */
static struct span find_frames(const struct elf_file *file, uint64_t *position)
{
    const struct span section = elf_file_section_span(file, ".eh_frame");
    *position = section.address;
    GElf_Phdr header;
    for (int i = 0; !section.size && gelf_getphdr(file->elf, i, &header); i++) {
        const struct span segment = elf_file_segment_at(file, header.p_vaddr);
        struct frame_index index;
        if (header.p_type == PT_GNU_EH_FRAME &&
            frame_index_init(&index, &segment, header.p_vaddr)) {
            *position = index.frames_address;
            return elf_file_segment_at(file, index.frames_address);
        }
    }
    return section;
}

static void read_unwind_tables(struct symbol_table *table, const struct elf_file *file)
{
    uint64_t position;
    const struct span frames = find_frames(file, &position);
    for (struct frame_description next; eh_frame_next(&frames, &position, &next);)
        ranges_add(table->described, next.start, next.end, next.exception_table);
    ranges_sort(table->described);
}

static void add_import(uint64_t slot, const char *name, uint64_t resolver, void *context)
{
    struct symbol_table *table = context;
    const struct symbol *chooser = name ? NULL : find_in(table, table->functions, resolver);
    if (name || chooser)
        g_hash_table_insert(table->imports, GSIZE_TO_POINTER(slot),
                            (char *)(name ? name : chooser->name));
}

struct symbol_table *symbol_table_read(const struct elf_file *file,
                                       const struct elf_file *debug_file)
{
    struct symbol_table *table = table_new();
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(struct candidate));
    if (file || debug_file)
        read_sections(table, file ? file : debug_file);
    if (debug_file)
        elf_file_visit_symbols(debug_file, gather, candidates);
    if (file) {
        elf_file_visit_symbols(file, gather, candidates);
        table->embedded = debug_file ? NULL : mini_debug_info_open(file);
        if (table->embedded)
            elf_file_visit_symbols(table->embedded, gather, candidates);
        gather_go_functions(file, candidates);
        read_unwind_tables(table, file);
        add_stub_tables(file, table->stub_tables);
    }
    table->file = file;
    add_candidates(table, candidates);
    return table;
}

struct symbol_table *symbol_table_parse_map(const char *text, size_t size)
{
    struct symbol_table *table = table_new();
    table->is_map = true;
    g_autofree char *copy = g_strndup(size ? text : "", size);
    g_autoptr(GArray) listed = g_array_new(false, false, sizeof(struct symbol));
    char *rest = NULL;
    for (char *line = strtok_r(copy, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
        char *name;
        const uint64_t start = g_ascii_strtoull(line, &name, 16);
        const uint64_t end = start + g_ascii_strtoull(name, &name, 16);
        if (g_ascii_isspace(*name) && *g_strstrip(name))
            g_array_append_val(
                listed, ((struct symbol){start, end, g_string_chunk_insert(table->strings, name),
                                         .unit.name = ""}));
    }
    /* The lowest value wins. */
    for (guint i = listed->len; i--;)
        add_symbol(table, table->functions, g_array_index(listed, struct symbol, i));
    ranges_sort(table->functions);
    return table;
}

void symbol_table_fill_in(struct symbol_table *table, const GArray *functions)
{
    g_autoptr(GArray) missing = g_array_new(false, false, sizeof(struct symbol));
    for (guint i = 0; i < functions->len; i++)
        if (!ranges_find(table->functions, g_array_index(functions, struct symbol, i).start))
            g_array_append_val(missing, g_array_index(functions, struct symbol, i));
    for (guint i = 0; i < missing->len; i++)
        add_symbol(table, table->functions, g_array_index(missing, struct symbol, i));
    if (missing->len)
        ranges_sort(table->functions);
}

static uint64_t previous_end(const GArray *ranges, uint64_t address, uint64_t limit)
{
    const guint rank = ranges_rank(ranges, address);
    return rank ? MAX(limit, range_at(ranges, rank - 1)->furthest_end) : limit;
}

static const struct symbol *stub_at(struct symbol_table *table, uint64_t address)
{
    const struct range *stubs = ranges_find(table->stub_tables, address);
    const struct stub stub = stubs ? find_stub(table->file, stubs, address) : (struct stub){0};
    if (!stub.end)
        return NULL;
    const char *import = symbol_table_import(table, stub.slot);
    g_autofree char *name = g_strconcat(import ? import : "<loader>", "@plt", NULL);
    const char *kept = g_string_chunk_insert_const(table->strings, name);
    const struct symbol symbol = {stub.start, stub.end,        kept,
                                  {"", 0},    .is_stub = true, .slot = stub.slot};
    return set_intern(table->unlisted, &symbol, sizeof symbol);
}

const struct symbol *symbol_table_function(struct symbol_table *table, uint64_t address)
{
    const struct symbol *known = stub_at(table, address);
    known = known ? known : find_in(table, table->functions, address);
    if (known)
        return known;
    const struct range *described = ranges_find(table->described, address);
    const struct range *around = described ? described : ranges_find(table->sections, address);
    struct symbol symbol = {around ? around->start : previous_end(table->sections, address, 0),
                            around ? around->end : next_start(table->sections, address, UINT64_MAX),
                            .unit.name = "", .is_gap = !described};
    symbol.start = previous_end(table->functions, address, symbol.start);
    symbol.end = next_start(table->functions, address, symbol.end);
    if (!described) {
        symbol.start = previous_end(table->described, address, symbol.start);
        symbol.end = next_start(table->described, address, symbol.end);
    }
    return set_intern(table->unlisted, &symbol, sizeof symbol);
}

const struct symbol *symbol_table_variable(const struct symbol_table *table, uint64_t address)
{
    return find_in(table, table->variables, address);
}

void symbol_table_rivals(const struct symbol_table *table, uint64_t address, GPtrArray *names)
{
    const struct symbol *chosen = table->is_map ? find_in(table, table->functions, address) : NULL;
    for (const struct range *other = chosen ? ranges_find(table->functions, address) : NULL; other;
         other = ranges_find_another(table->functions, address, other))
        if (strcmp(symbol_of(table, other)->name, chosen->name) != 0)
            g_ptr_array_add(names, (char *)symbol_of(table, other)->name);
}

static const GSList *namesakes_of(struct symbol_table *table, const char *name)
{
    if (!table->by_name) {
        table->by_name =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_slist_free);
        for (guint i = 0; i < table->functions->len; i++) {
            struct symbol *symbol = symbol_of(table, range_at(table->functions, i));
            GSList *namesakes = g_hash_table_lookup(table->by_name, symbol->name);
            if (namesakes)
                namesakes->next = g_slist_prepend(namesakes->next, symbol);
            else
                g_hash_table_insert(table->by_name, (char *)symbol->name,
                                    g_slist_prepend(NULL, symbol));
        }
    }
    return g_hash_table_lookup(table->by_name, name);
}

const struct symbol *symbol_table_named(struct symbol_table *table, const char *name, uint32_t unit)
{
    const struct symbol *global = NULL;
    for (const GSList *link = namesakes_of(table, name); link; link = link->next) {
        const struct symbol *symbol = link->data;
        if (symbol->unit.number == unit)
            return symbol;
        if (!symbol->unit.number)
            global = symbol;
    }
    return global;
}

bool symbol_table_has_namesakes(struct symbol_table *table, const char *name)
{
    const GSList *first = namesakes_of(table, name);
    return first && first->next;
}

const char *symbol_table_import(struct symbol_table *table, uint64_t slot)
{
    if (!table->imports) {
        table->imports = g_hash_table_new(NULL, NULL);
        if (table->file)
            visit_imports(table->file, add_import, table);
    }
    return g_hash_table_lookup(table->imports, GSIZE_TO_POINTER(slot));
}

uint64_t symbol_table_exceptions(const struct symbol_table *table, uint64_t start)
{
    const struct range *described = ranges_find(table->described, start);
    return described && described->start == start ? described->value : 0;
}
