#include "analyzer/view/matching.h"

#include "analyzer/symbols/line_match.h"
#include "analyzer/symbols/source_text.h"

#include <stdlib.h>

/* A later version of a source file against the first. */
struct edit {
    uint32_t length;
    /* By the edited line; NULL without both texts. The line that it is, or 0; the one it follows.
     */
    uint32_t *same, *anchor;
};

struct matcher {
    GHashTable *edits; /* by the addresses of their two files */
    /* By function: the one that it has become, and the next of those that are one, in a ring. */
    struct function **leaders, **next;
};

struct pairing {
    struct function *earlier, *later;
    bool has_same_object_name;
    uint32_t shared_path, distance;
};

static void free_edit(void *element)
{
    struct edit *edit = element;
    g_free(edit->same);
    g_free(edit->anchor);
    g_free(edit);
}

/* Both functions have a file. */
static const struct edit *edit_between(struct matcher *matcher, const struct function *earlier,
                                       const struct function *later)
{
    const struct source_file *original = earlier->declared.file, *edited = later->declared.file;
    g_autofree char *key = g_strdup_printf("%p %p", (const void *)original, (const void *)edited);
    struct edit *edit = g_hash_table_lookup(matcher->edits, key);
    if (edit)
        return edit;
    g_hash_table_insert(matcher->edits, g_steal_pointer(&key), edit = g_new0(struct edit, 1));
    g_autoptr(source_text) old = source_text_read(earlier->object, original),
                           new = source_text_read(later->object, edited);
    if (!old || !new || old->has_changed || new->has_changed)
        return edit;
    edit->length = new->lines->len;
    edit->same = match_lines(old->lines, new->lines);
    edit->anchor = g_new(uint32_t, (size_t)edit->length + 1);
    edit->anchor[0] = 1;
    for (uint32_t line = 1; line <= edit->length; line++)
        edit->anchor[line] = edit->same[line] ? edit->same[line] : edit->anchor[line - 1];
    return edit;
}

/* How many last components two paths have in common. */
static uint32_t shared_components(const char *a, const char *b)
{
    const char *x = a + strlen(a), *y = b + strlen(b);
    uint32_t count = 0;
    for (; x > a && y > b && x[-1] == y[-1]; x--, y--)
        count += x[-1] == '/';
    return count + ((x == a || x[-1] == '/') && (y == b || y[-1] == '/'));
}

/* NULL if nothing tells. */
static const char *file_of(const struct function *function)
{
    return function->declared.file                             ? function->declared.file->path
           : function->symbol && function->symbol->unit.number ? function->symbol->unit.name
                                                               : NULL;
}

/* A namesake that was not sampled counts too. */
static bool is_only_one(const struct function *function, const GPtrArray *namesakes)
{
    for (guint i = 0; i < namesakes->len; i++)
        if (namesakes->pdata[i] != function &&
            ((const struct function *)namesakes->pdata[i])->object == function->object)
            return false;
    return !function->symbol || !function->symbol->name ||
           !symbol_table_has_namesakes(load_object_symbols(function->object),
                                       function->symbol->name);
}

static uint32_t distance_between(struct matcher *matcher, const struct function *earlier,
                                 const struct function *later)
{
    if (!earlier->declared.line || !later->declared.line || !earlier->declared.file ||
        !later->declared.file)
        return MAX(earlier->line_as_run, later->line_as_run) -
               MIN(earlier->line_as_run, later->line_as_run);
    const struct edit *edit = edit_between(matcher, earlier, later);
    const uint32_t own = later->declared.line,
                   line = edit->same && own <= edit->length ? edit->anchor[own] : own;
    return MAX(line, earlier->declared.line) - MIN(line, earlier->declared.line);
}

static int likeliest_first(const void *a, const void *b)
{
    const struct pairing *x = a, *y = b;
    if (x->shared_path != y->shared_path)
        return x->shared_path > y->shared_path ? -1 : 1;
    if (x->has_same_object_name != y->has_same_object_name)
        return x->has_same_object_name ? -1 : 1;
    return (x->distance > y->distance) - (x->distance < y->distance);
}

static struct function *leader_of(const struct matcher *matcher, const struct function *function)
{
    while (matcher->leaders[function->number] != function)
        function = matcher->leaders[function->number];
    return matcher->leaders[function->number];
}

static bool share_an_experiment(const struct function *a, const struct function *b)
{
    const GArray *x = a->object->experiments, *y = b->object->experiments;
    for (guint i = 0, j = 0; i < x->len && j < y->len;) {
        if (g_array_index(x, guint, i) == g_array_index(y, guint, j))
            return true;
        ++*(g_array_index(x, guint, i) < g_array_index(y, guint, j) ? &i : &j);
    }
    return a->object == b->object;
}

/* Two that one experiment has are never the same function. */
static bool can_join(const struct matcher *matcher, const struct function *a,
                     const struct function *b)
{
    const struct function *x = a, *y = b;
    do {
        do {
            if (share_an_experiment(x, y))
                return false;
        } while ((y = matcher->next[y->number]) != b);
    } while ((x = matcher->next[x->number]) != a);
    return true;
}

static void join(struct matcher *matcher, const struct pairing *pairing)
{
    struct function *a = leader_of(matcher, pairing->earlier),
                    *b = leader_of(matcher, pairing->later);
    if (!can_join(matcher, a, b))
        return;
    struct function *first = a->number < b->number ? a : b, *second = first == a ? b : a,
                    *after_a = matcher->next[a->number];
    matcher->next[a->number] = matcher->next[b->number];
    matcher->next[b->number] = after_a;
    matcher->leaders[second->number] = first;
    second->is_replaced = true;
}

/* A name that each build has once is matched wherever it is. Others must be in the same file. */
static void match_namesakes(struct matcher *matcher, const GPtrArray *namesakes)
{
    g_autoptr(GArray) pairings = g_array_new(false, false, sizeof(struct pairing));
    g_autofree bool *is_alone = g_new(bool, namesakes->len);
    for (guint i = 0; i < namesakes->len; i++) {
        struct function *later = namesakes->pdata[i];
        is_alone[i] = is_only_one(later, namesakes);
        for (guint j = 0; j < i; j++) {
            struct function *earlier = namesakes->pdata[j];
            if (share_an_experiment(earlier, later))
                continue;
            const char *old = file_of(earlier), *new = file_of(later);
            const uint32_t shared = old && new ? shared_components(old, new) : 0;
            const bool is_clear = is_alone[i] && is_alone[j];
            const struct pairing pairing = {
                earlier, later, strcmp(earlier->object->name, later->object->name) == 0, shared,
                shared && !is_clear ? distance_between(matcher, earlier, later) : 0};
            if (shared || is_clear || (!old && !new))
                g_array_append_val(pairings, pairing);
        }
    }
    g_array_sort(pairings, likeliest_first);
    for (guint i = 0; i < pairings->len; i++)
        join(matcher, &g_array_index(pairings, struct pairing, i));
}

static bool have_one_size(const struct symbol *a, const struct symbol *b)
{
    return a && b && a->end - a->start == b->end - b->start;
}

/* Without both texts, only a function that seems untouched has its lines matched. */
static void move_line(struct matcher *matcher, struct frame *frame, const struct function *first)
{
    const struct function *own = frame->function;
    const struct source_file *file = first->declared.file;
    const uint32_t line = frame->place.line;
    frame->file_owner = own->object;
    if (!line || !file || frame->place.file != own->declared.file)
        return;
    const struct edit *edit = edit_between(matcher, first, own);
    uint32_t same = 0;
    if (edit->same && line <= edit->length) {
        same = edit->same[line];
        frame->follows = (struct source_place){same ? NULL : file, edit->anchor[line]};
    } else if (file->md5 && g_strcmp0(file->md5, own->declared.file->md5) == 0) {
        same = line;
    } else if (have_one_size(first->symbol, own->symbol) && line >= own->declared.line) {
        same = line - own->declared.line + first->declared.line;
    }
    if (same) {
        frame->place = (struct source_place){file, same};
        frame->file_owner = NULL;
    }
}

/* The address in the name of a function without a symbol means nothing in another build. */
static bool can_match(const struct function *function)
{
    return function->object && !g_str_has_prefix(function->name, "<static>@");
}

void match_builds(struct view *view)
{
    const guint count = view->functions->len;
    g_autoptr(GHashTable) edits = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_edit),
                          by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
                                                          (GDestroyNotify)g_ptr_array_unref);
    g_autofree struct function **leaders =
        g_memdup2(view->functions->pdata, count * sizeof(struct function *));
    g_autofree struct function **next = g_memdup2(leaders, count * sizeof(struct function *));
    struct matcher matcher = {edits, leaders, next};
    for (guint i = 0; i < count; i++) {
        struct function *function = leaders[i];
        if (!can_match(function))
            continue;
        if (!g_hash_table_contains(by_name, function->name))
            g_hash_table_insert(by_name, function->name, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(by_name, function->name), function);
    }
    GHashTableIter names;
    g_hash_table_iter_init(&names, by_name);
    for (GPtrArray *namesakes; g_hash_table_iter_next(&names, NULL, (void **)&namesakes);)
        if (namesakes->len > 1)
            match_namesakes(&matcher, namesakes);
    for (guint i = 0; i < view->frames->len; i++) {
        struct frame *frame = &g_array_index(view->frames, struct frame, i);
        const struct function *first = leader_of(&matcher, frame->function);
        if (first != frame->function)
            move_line(&matcher, frame, first);
        frame->function = first;
    }
}
