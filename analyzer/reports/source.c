/* Source code with metrics beside each line. */
#include "analyzer/reports/grouping.h"
#include "analyzer/reports/inlined_code.h"
#include "analyzer/reports/listing.h"
#include "analyzer/reports/reports.h"

enum { LINES_BEFORE = 2, LINES_AFTER = 2, MOST_HOSTS_READ = 8 };

/* The lines of one file to show. */
struct excerpt {
    struct load_object *object;
    const struct source_file *file;
    uint32_t first, last;
};

static void include(GArray *excerpts, struct load_object *object, struct source_place place,
                    bool may_add)
{
    if (!place.file || !place.line)
        return;
    for (guint i = 0; i < excerpts->len; i++) {
        struct excerpt *excerpt = &g_array_index(excerpts, struct excerpt, i);
        if (excerpt->file == place.file) {
            excerpt->first = MIN(excerpt->first, place.line);
            excerpt->last = MAX(excerpt->last, place.line);
            return;
        }
    }
    if (may_add)
        g_array_append_val(excerpts,
                           ((struct excerpt){object, place.file, place.line, place.line}));
}

/* The lines that were never sampled show where the function ends. */
static void include_code(GArray *excerpts, const struct function *function)
{
    const struct function_code *code =
        function->symbol ? function_code_at(function->object, function->symbol->start) : NULL;
    struct debug_info *info = code ? load_object_debug_info(function->object) : NULL;
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct source_frame));
    for (size_t i = 0; info && i < code->count; i++) {
        debug_info_frames(info, code->instructions[i].address, frames);
        include(excerpts, function->object, g_array_index(frames, struct source_frame, 0).place,
                false);
    }
}

/* The same for an inlined function, from the code of its first few hosts. Returns whether it has
 * any. */
static bool include_inlined_code(GArray *excerpts, const struct view *view,
                                 const GPtrArray *functions)
{
    g_autoptr(inlined_code) inlined = inlined_code_new(functions);
    g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < view->frames->len && g_hash_table_size(hosts) < MOST_HOSTS_READ; i++) {
        const struct frame *frame = view_frame(view, i);
        const struct site *site = frame->site;
        if (!g_ptr_array_find((GPtrArray *)functions, frame->function, NULL) || !site->object)
            continue;
        const struct symbol *host = load_object_function(site->object, site->address);
        if (g_hash_table_contains(hosts, host) || !frame_is_inlined(frame))
            continue;
        g_hash_table_add(hosts, (void *)host);
        const struct function_code *code = function_code_at(site->object, site->address);
        for (size_t j = 0; code && j < code->count; j++) {
            const struct source_frame *own =
                inlined_code_frame(inlined, site->object, code->instructions[j].address);
            if (own)
                include(excerpts, site->object, own->place, false);
        }
    }
    return g_hash_table_size(hosts);
}

static void include_frame(GArray *excerpts, const struct frame *frame)
{
    if (frame->follows.file)
        include(excerpts, frame->function->object, frame->follows, true);
    else
        include(excerpts, frame_file_owner(frame), frame->place, true);
}

static void excerpt_functions(GArray *excerpts, const struct view *view, const GPtrArray *functions)
{
    for (guint i = 0; i < functions->len; i++) {
        const struct function *function = functions->pdata[i];
        for (guint j = 0; j < view->frames->len; j++)
            if (view_frame(view, j)->function == function)
                include_frame(excerpts, view_frame(view, j));
        include(excerpts, function->object, function->declared, false);
        include_code(excerpts, function);
    }
}

static void excerpt_files(GArray *excerpts, const struct view *view, const char *name)
{
    for (guint i = 0; i < view->frames->len; i++) {
        const struct frame *frame = view_frame(view, i);
        const struct source_file *file =
            frame->follows.file ? frame->follows.file : frame->place.file;
        struct load_object *object =
            frame->follows.file ? frame->function->object : frame_file_owner(frame);
        if (file && (strcmp(file->name, name) == 0 || strcmp(file->path, name) == 0)) {
            include(excerpts, object, (struct source_place){file, 1}, true);
            include(excerpts, object, (struct source_place){file, UINT32_MAX - LINES_AFTER}, true);
        }
    }
}

/* The functions, with the lambdas and local classes that are written inside them. */
static GHashTable *with_nested(const struct view *view, const GPtrArray *functions)
{
    GHashTable *set = g_hash_table_new(NULL, NULL);
    g_autofree char *scope =
        g_strconcat(((const struct function *)functions->pdata[0])->brief_name, "::", NULL);
    for (guint i = 0; i < view->functions->len; i++) {
        struct function *function = view->functions->pdata[i];
        if (g_ptr_array_find((GPtrArray *)functions, function, NULL) ||
            g_str_has_prefix(function->brief_name, scope))
            g_hash_table_add(set, function);
    }
    return set;
}

/* `only` is the set of the functions that count, or NULL for all. */
static bool by_source_line(const struct frame *frame, struct group_key *key, const void *only)
{
    if (only && !g_hash_table_contains((GHashTable *)only, frame->function))
        return false;
    *key = (struct group_key){.owner = frame->place.file, .number = frame->place.line};
    return frame->place.line;
}

static int compare_lines(const void *a, const void *b)
{
    const uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

/* Every line that the text has, and beyond its end those that were sampled. */
static GArray *lines_to_show(const struct excerpt *excerpt, const struct grouping *groups,
                             uint32_t length)
{
    GArray *lines = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t line = MAX(excerpt->first, LINES_BEFORE + 1) - LINES_BEFORE;
         line <= MIN(length, (uint64_t)excerpt->last + LINES_AFTER); line++)
        g_array_append_val(lines, line);
    for (guint i = 0; i < groups->first_frames->len; i++) {
        const struct source_place place =
            ((const struct frame *)groups->first_frames->pdata[i])->place;
        if (place.file == excerpt->file && place.line > length && place.line >= excerpt->first &&
            place.line <= excerpt->last)
            g_array_append_val(lines, place.line);
    }
    g_array_sort(lines, compare_lines);
    return lines;
}

/* `is_added` if only a later build has the line. */
static void add_line(struct report_table *table, const struct grouping *groups,
                     const struct source_text *text, struct source_place place, bool is_added)
{
    const struct source_file *file = place.file;
    const char *words = text && place.line <= text->lines->len
                            ? table_keep(table, g_strdup(text->lines->pdata[place.line - 1]))
                            : NULL;
    struct row row = grouping_row(groups, (struct group_key){.owner = file, .number = place.line});
    row.label = table_format(table, "%5u%c %s", place.line, is_added ? '+' : '.',
                             listing_line(table, text, place.line));
    row.cells = (struct cell[]){text_cell(file->name), number_cell(place.line),
                                text_cell(words),      flag_cell(text && text->has_changed),
                                text_cell(file->path), flag_cell(is_added)};
    table_add(table, row);
}

static int in_listing_order(const void *a, const void *b)
{
    const struct frame *x = *(const struct frame *const *)a, *y = *(const struct frame *const *)b;
    return x->follows.line != y->follows.line ? compare_lines(&x->follows.line, &y->follows.line)
                                              : compare_lines(&x->place.line, &y->place.line);
}

/* A frame for each sampled line that a later build has added to the excerpt. */
static GPtrArray *additions_to(const struct excerpt *excerpt, const struct grouping *groups)
{
    GPtrArray *additions = g_ptr_array_new();
    for (guint i = 0; i < groups->first_frames->len; i++) {
        const struct frame *frame = groups->first_frames->pdata[i];
        if (frame->follows.file == excerpt->file && frame->follows.line >= excerpt->first &&
            frame->follows.line <= excerpt->last)
            g_ptr_array_add(additions, (void *)frame);
    }
    g_ptr_array_sort(additions, in_listing_order);
    return additions;
}

static void add_excerpt(const struct analysis *analysis, struct report_table *table,
                        const struct excerpt *excerpt, const struct grouping *groups)
{
    const struct source_file *file = excerpt->file, *later_file = NULL;
    g_autoptr(source_text) text = source_text_read(excerpt->object, file), later_text = NULL;
    g_autoptr(GArray) lines = lines_to_show(excerpt, groups, text ? text->lines->len : 0);
    g_autoptr(GPtrArray) additions = additions_to(excerpt, groups);
    listing_add_heading(table, table_format(table, "%s, in %s", file->path, excerpt->object->name));
    listing_add_caution(analysis, table, file, text);
    for (guint i = 0, next = 0; i < lines->len; i++) {
        const uint32_t line = g_array_index(lines, uint32_t, i);
        add_line(table, groups, text, (struct source_place){file, line}, false);
        for (const struct frame *added;
             next < additions->len && (added = additions->pdata[next])->follows.line == line;
             next++) {
            if (!later_file || added->place.file != later_file) {
                source_text_free(later_text);
                later_text = source_text_read(added->file_owner, later_file = added->place.file);
            }
            add_line(table, groups, later_text, added->place, true);
        }
    }
}

bool report_source(const struct analysis *analysis, const char *argument, GError **error)
{
    static const char *const fields[] = {"file", "line", "text", "changed", "path", "added", NULL};
    const struct view *view = analysis_view(analysis, true);
    g_autoptr(GArray) excerpts = g_array_new(false, false, sizeof(struct excerpt));
    excerpt_files(excerpts, view, argument);
    g_autoptr(GPtrArray) functions = excerpts->len ? NULL : find_functions(view, argument, error);
    if (functions)
        excerpt_functions(excerpts, view, functions);
    else if (!excerpts->len)
        return false;
    const char *name = functions ? listing_subject(functions) : argument;
    if (!excerpts->len)
        return fail(error, FAILURE_USAGE,
                    "'%s' has no line information; build it with -g or install its debug file, or "
                    "use -disasm",
                    name);

    /* A host's lines may be next to its guest's, or the very same. */
    g_autoptr(GHashTable) only = functions && include_inlined_code(excerpts, view, functions)
                                     ? with_nested(view, functions)
                                     : NULL;
    g_autoptr(grouping) groups = grouping_for_rows(analysis, view, by_source_line, only);
    g_autoptr(report_table) table =
        listing_new("source", g_strconcat("Source of ", name, NULL), fields);
    table->is_by_line = true;
    for (guint i = 0; i < excerpts->len; i++)
        add_excerpt(analysis, table, &g_array_index(excerpts, struct excerpt, i), groups);
    listing_print(analysis, table);
    return true;
}
