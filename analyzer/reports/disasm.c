/* Machine code with metrics beside each instruction, between its source lines. */
#include "analyzer/reports/branches_tally.h"
#include "analyzer/reports/grouping.h"
#include "analyzer/reports/inlined_code.h"
#include "analyzer/reports/listing.h"
#include "analyzer/reports/reports.h"
#include "analyzer/symbols/names.h"
#include "analyzer/symbols/operands.h"

#include <inttypes.h>

enum { MOST_TARGETS_SHOWN = 4, HOST_CONTEXT = 2 /* instructions */ };

struct disassembly {
    const struct analysis *analysis;
    struct report_table *table;
    const struct grouping *groups;
    const struct branch_tally *branches; /* NULL if none were recorded */
    GHashTable *texts; /* from struct source_file to struct source_text, or NULL */
    struct inlined_code *inlined;
    bool shortens_names;
    /* Of the function in hand. */
    struct load_object *object;
    const char *name;
    struct source_place place; /* the last one shown */
    /* Of the instruction in hand. */
    enum { OWNER_FUNCTION, OWNER_GUEST, OWNER_HOST } owner;
};

static struct group_key instruction_key(const struct load_object *object, uint64_t address,
                                        bool is_branch_target)
{
    return (struct group_key){object, GUINT_TO_POINTER(is_branch_target), address};
}

/* Finding where a call starts means decoding its function, so only those shown are grouped. */
static bool by_shown_instruction(const struct frame *frame, struct group_key *key,
                                 const void *symbols)
{
    const struct site *site = frame->site;
    if (!site->object || !frame->is_innermost ||
        !g_hash_table_contains((GHashTable *)symbols,
                               load_object_function(site->object, site->address)))
        return false;
    *key =
        instruction_key(site->object, site_instruction(site), site->role == OUTCOME_BRANCH_TARGET);
    return true;
}

static void add_source_line(struct disassembly *disassembly, struct source_place place)
{
    struct report_table *table = disassembly->table;
    if (!place.file || !place.line ||
        (place.file == disassembly->place.file && place.line == disassembly->place.line))
        return;
    void *text;
    if (!g_hash_table_lookup_extended(disassembly->texts, place.file, NULL, &text)) {
        text = source_text_read(disassembly->object, place.file);
        g_hash_table_insert(disassembly->texts, (void *)place.file, text);
        if (text)
            listing_add_caution(disassembly->analysis, table, place.file, text);
    }
    const char *words = listing_line(table, text, place.line);
    table_add_remark(table, table_format(table, "%s:%u  %s", place.file->name, place.line,
                                         words + strspn(words, " ")));
    disassembly->place = place;
}

/* Programs get the whole name, and so does the machine view. */
static const char *shown_name(const struct disassembly *disassembly, const char *name)
{
    const struct analysis *analysis = disassembly->analysis;
    return name && disassembly->shortens_names
               ? table_keep(disassembly->table, name_in_style(name, NULL, analysis->names))
               : name;
}

static const char *branch_note(struct report_table *table, const struct branch_counts *counts)
{
    g_autofree char *text = branch_counts_text(counts);
    return table_format(table, "  ; %s", text);
}

/* Where a branch went that has no one target. */
static void add_targets(struct report_table *table, const struct branch_source *source)
{
    for (guint i = 0; i < MIN(source->edges->len, MOST_TARGETS_SHOWN); i++) {
        const struct branch_edge *edge = source->edges->pdata[i];
        g_autofree char *target = branch_end_text(&edge->to, true);
        listing_add_heading(table, table_format(table, "%17s%s to %s%s", "",
                                                branch_flags_text(edge->type).text, target,
                                                branch_note(table, &edge->counts)));
    }
    if (source->edges->len > MOST_TARGETS_SHOWN)
        listing_add_heading(table, table_format(table, "%17s... and %u more; -branches lists all",
                                                "", source->edges->len - MOST_TARGETS_SHOWN));
}

/* `source` is NULL unless branches were recorded from there. */
static void add_row(struct disassembly *disassembly, struct group_key key, const char *text,
                    const char *operand, bool is_target, const struct branch_source *source)
{
    const struct cell none = {0};
    const struct branch_edge *likeliest = source ? source->edges->pdata[0] : NULL;
    struct report_table *table = disassembly->table;
    const struct source_place place = disassembly->place;
    const uint64_t address = key.number;
    const bool is_host = disassembly->owner == OWNER_HOST;
    struct row row = grouping_row(
        disassembly->groups,
        is_host && analysis_prints_text(disassembly->analysis) ? (struct group_key){0} : key);
    row.label =
        table_format(table, "%c %c %8" PRIx64 ":  %s%s%s%s%s",
                     disassembly->owner == OWNER_GUEST ? '*' : ' ', is_target ? '>' : ' ', address,
                     text, operand ? " <" : "", operand ? shown_name(disassembly, operand) : "",
                     operand ? ">" : "", source ? branch_note(table, &source->counts) : "");
    row.is_heading = source;
    row.cells = (struct cell[]){text_cell(disassembly->name),
                                object_cell(disassembly->object),
                                address_cell(address),
                                text_cell(text),
                                text_cell(operand),
                                flag_cell(is_target),
                                file_cell(place),
                                line_cell(place),
                                source ? branch_flags_cell(likeliest->type) : none,
                                source ? number_cell(source->counts.count) : none,
                                source ? number_cell(source->counts.mispredicted) : none,
                                source ? branch_miss_cell(&source->counts) : none,
                                flag_cell(is_host)};
    table_add(table, row);
}

/* For each of a host's instructions, whether it is the inlined function's. */
static bool *find_guest(const struct disassembly *disassembly, const struct function_code *code)
{
    bool *is_guest = g_new(bool, code->count);
    for (size_t i = 0; i < code->count; i++)
        is_guest[i] = inlined_code_frame(disassembly->inlined, disassembly->object,
                                         code->instructions[i].address);
    return is_guest;
}

/* In text, passes over those of a host's instructions that are not near its guest's. */
static size_t skip_host(const struct disassembly *disassembly, const bool *is_guest, size_t count,
                        size_t first)
{
    const struct analysis *analysis = disassembly->analysis;
    if (!is_guest || !analysis_prints_text(analysis) || !analysis_limit(analysis, 1))
        return first;
    size_t next = first - MIN(first, HOST_CONTEXT);
    while (next < count && !is_guest[next])
        next++;
    const size_t end = next == count ? count : next - MIN(next, HOST_CONTEXT);
    if (end <= first + 1)
        return first;
    table_add_remark(disassembly->table,
                     table_format(disassembly->table,
                                  "... %zu instructions of the host; -limit 0 shows all",
                                  end - first));
    return end;
}

/* All of the function that holds the frame's site. */
static void add_function(struct disassembly *disassembly, const struct frame *frame)
{
    const struct site *site = frame->site;
    struct report_table *table = disassembly->table;
    struct load_object *object = site->object;
    const struct symbol *symbol = load_object_function(object, site->address);
    const struct function_code *code = function_code_at(object, site->address);
    struct debug_info *info = load_object_debug_info(object);
    const struct span bytes = load_object_bytes(object, symbol->start);
    disassembly->object = object;
    disassembly->name = table_keep(table, load_object_function_name(object, symbol));
    disassembly->place = (struct source_place){0};
    g_autofree bool *is_guest = frame_is_inlined(frame) ? find_guest(disassembly, code) : NULL;
    listing_add_heading(
        table,
        table_format(table, "%s%s, in %s%s%s", is_guest ? "Inlined in " : "",
                     shown_name(disassembly, disassembly->name), object->name,
                     is_guest ? "; * marks its instructions" : "",
                     code->has_unknown_targets ? "; not all of its branch targets are known" : ""));
    for (size_t i = 0; (i = skip_host(disassembly, is_guest, code->count, i)) < code->count; i++) {
        disassembly->owner = !is_guest ? OWNER_FUNCTION : is_guest[i] ? OWNER_GUEST : OWNER_HOST;
        const uint64_t address = code->instructions[i].address;
        const struct source_place place =
            info ? debug_info_place(info, address) : (struct source_place){0};
        add_source_line(disassembly, place);
        disassembly->place = place;
        const struct group_key arrivals = instruction_key(object, address, true);
        if (grouping_find(disassembly->groups, arrivals) < disassembly->groups->first_frames->len)
            add_row(disassembly, arrivals, "<branch target>", NULL, true, NULL);
        const struct branch_source *source =
            disassembly->branches ? branch_tally_from(disassembly->branches, object, address)
                                  : NULL;
        add_row(disassembly, instruction_key(object, address, false),
                table_keep(table, load_object_architecture(object)->text(&bytes, address)),
                table_keep(table, instruction_operand_name(object, &code->instructions[i])),
                code->is_target[i], source);
        if (source && (source->edges->len > 1 || !code->instructions[i].target))
            add_targets(table, source);
    }
}

bool report_disasm(const struct analysis *analysis, const char *argument, GError **error)
{
    static const char *const fields[] = {
        "function", "object", "address",     "text",     "operand",      "branch_target",
        "file",     "line",   "branch_type", "branches", "mispredicted", "mispredicted_percent",
        "in_host",  NULL};
    /* Counts of compared experiments must not pass for one's. */
    g_autoptr(branch_tally) branches =
        analysis_profile(analysis)->quality.branches && analysis->catalog->sides.count == 1
            ? branch_tally_load(analysis)
            : NULL;
    const struct view *view = branches ? branches->view : analysis_view(analysis, true);
    g_autoptr(GPtrArray) functions = find_functions(view, argument, error);
    if (!functions)
        return false;
    /* A function's code is wherever it was sampled: in its clones, and where it was inlined. */
    g_autoptr(GHashTable) symbols = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (guint i = 0; i < view->frames->len; i++) {
        const struct site *site = view_frame(view, i)->site;
        if (site->object && g_ptr_array_find(functions, view_frame(view, i)->function, NULL) &&
            function_code_at(site->object, site->address) &&
            g_hash_table_add(symbols, (void *)load_object_function(site->object, site->address)))
            g_ptr_array_add(frames, (void *)view_frame(view, i));
    }
    const char *name = listing_subject(functions);
    if (!frames->len)
        return fail(error, FAILURE_USAGE,
                    "the machine code of '%s' is not in the experiment; -pcs lists its addresses",
                    name);

    g_autoptr(grouping) groups = grouping_for_rows(analysis, view, by_shown_instruction, symbols);
    g_autoptr(report_table) table = listing_new(
        "disasm", g_strconcat("Machine code of ", name, "; > marks a branch target", NULL), fields);
    g_autoptr(GHashTable) texts =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)source_text_free);
    g_autoptr(inlined_code) inlined = inlined_code_new(functions);
    struct disassembly disassembly = {analysis,
                                      table,
                                      groups,
                                      branches,
                                      texts,
                                      inlined,
                                      .shortens_names = view->mode != VIEW_MACHINE};
    for (guint i = 0; i < frames->len; i++)
        add_function(&disassembly, frames->pdata[i]);
    listing_print(analysis, table);
    return true;
}
