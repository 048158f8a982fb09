#include "analyzer/view/view.h"

#include "analyzer/symbols/jit_table.h"
#include "analyzer/view/labels.h"
#include "analyzer/view/matching.h"
#include "analyzer/view/origins.h"

#include <inttypes.h>

struct view_builder {
    struct view *view;
    bool folds;
    const struct site *derived; /* the site being shown */
    GArray *chain;              /* struct source_frame, of the site in hand */
    /* For the object in hand. */
    GHashTable *by_symbol, *by_key;
    GHashTable *named;             /* by view_function_named */
    struct load_object *generated; /* stands for the generated code of all processes */
};

static void free_function(void *element)
{
    struct function *function = element;
    g_free(function->name);
    g_free(function->label);
    g_free(function->brief_name);
    g_free(function->export_name);
    g_free(function->qualifier);
    g_clear_pointer(&function->aliases, g_ptr_array_unref);
    g_free(function);
}

static struct function *add_function(struct view *view, struct function function)
{
    function.number = view->functions->len;
    g_ptr_array_add(view->functions, g_memdup2(&function, sizeof function));
    return view->functions->pdata[function.number];
}

struct function *view_function_named(struct view_builder *builder, struct load_object *object,
                                     const char *name, const char *parameters,
                                     struct source_place declared)
{
    g_autofree char *key = g_strdup_printf("%p %p %u %s", (void *)object, (const void *)parameters,
                                           object && object->is_source ? declared.line : 0, name);
    struct function *function = g_hash_table_lookup(builder->named, key);
    if (!function) {
        function = add_function(builder->view, (struct function){.name = g_strdup(name),
                                                                 .object = object,
                                                                 .declared = declared,
                                                                 .parameters = parameters});
        g_hash_table_insert(builder->named, g_steal_pointer(&key), function);
    }
    return function;
}

/* Tells apart static functions of one name, and unites the copies of one in a header, which units
 * may reach by different paths. */
static char *place_key(const char *kind, const char *name, struct source_place declared)
{
    g_autofree char *path = g_canonicalize_filename(declared.file ? declared.file->path : "", "/");
    return g_strdup_printf("%s\n%s\n%u %s", kind, name, declared.line, path);
}

static char *source_key(const struct source_function *function)
{
    return place_key("source", function->name ? function->name : "", function->declared);
}

/* Link-time optimisation mixes the sources, and then cuts them into units of its own. */
static uint32_t source_unit_of(const struct symbol *symbol)
{
    const char *name = symbol->unit.name;
    return strcmp(name, "<artificial>") == 0 || strcmp(name, "ld-temp.o") == 0
               ? 0
               : symbol->unit.number;
}

static bool is_header(const struct source_file *file)
{
    return strstr(file->name, ".h");
}

/* One copy of a function may be described at its prototype, and another at its definition. */
static bool are_different_sources(const struct source_file *a, const struct source_file *b)
{
    g_autofree char *x = a ? g_canonicalize_filename(a->path, "/") : NULL,
                    *y = b ? g_canonicalize_filename(b->path, "/") : NULL;
    return a && b && is_header(a) == is_header(b) && strcmp(x, y) != 0;
}

/* The function that a clone or a cold part was made from; it may have no code of its own left. */
static struct function *original_of(struct view_builder *builder, struct load_object *object,
                                    const struct symbol *symbol, const struct source_file *file)
{
    g_autofree char *name = without_clone_suffix(symbol->name),
                    *own_name = with_private_suffix(symbol->name);
    const struct symbol *original =
        strcmp(own_name, symbol->name) == 0
            ? symbol
            : symbol_table_named(object->symbols, own_name, symbol->unit.number);
    original = original ? original : symbol;
    g_autofree char *key =
        strcmp(original->name, name) == 0
            ? g_strdup_printf("symbol %p", (const void *)original)
            : g_strdup_printf("clone %u %s", source_unit_of(original), file ? name : own_name);
    struct function *function = g_hash_table_lookup(builder->by_key, key);
    if (function && are_different_sources(function->declared.file, file)) {
        g_autofree char *shared_key = key;
        key = place_key(shared_key, name, (struct source_place){file, 0});
        function = g_hash_table_lookup(builder->by_key, key);
    }
    if (!function) {
        function = add_function(
            builder->view,
            (struct function){.name = demangle(name), .object = object, .symbol = original});
        g_hash_table_insert(builder->by_key, g_steal_pointer(&key), function);
    }
    return function;
}

/* Every process has its own copy, at an address of its own. */
static struct function *generated_function(struct view_builder *builder, const struct site *site,
                                           const struct symbol *symbol)
{
    builder->generated = builder->generated ? builder->generated : site->object;
    g_autofree char *name = load_object_function_name(site->object, symbol);
    struct function *function =
        view_function_named(builder, builder->generated, name, NULL, (struct source_place){0});
    function->symbol = function->symbol ? function->symbol : symbol;
    g_autoptr(GPtrArray) rivals = g_ptr_array_new();
    symbol_table_rivals(site->object->symbols, site->address, rivals);
    for (guint i = 0; i < rivals->len; i++)
        function_add_alias(function, rivals->pdata[i]);
    builder->generated->has_rival_names |= rivals->len > 0;
    return function;
}

/* Of code that a process reported. It belongs to its source file, so that it is one function in all
 * its versions and processes. `tier` may be NULL. */
static struct function *reported_function(struct view_builder *builder, const struct site *site,
                                          const struct source_function *source, const char *tier)
{
    const struct source_file *file = source->declared.file;
    builder->generated = builder->generated ? builder->generated : site->object;
    struct load_object *object = file ? site->object->jit->object_of(file) : builder->generated;
    g_autofree char *own = source->is_mangled ? demangle(source->name) : g_strdup(source->name);
    g_autofree char *name = tier && builder->view->mode == VIEW_EXPERT
                                ? g_strdup_printf("%s [%s]", own, tier)
                                : g_strdup(own);
    g_autofree char *key =
        g_strdup_printf("reported %p %" PRIx64 " %s", (void *)object, source->identity, name);
    struct function *function = g_hash_table_lookup(builder->named, key);
    if (!function) {
        function = add_function(
            builder->view, (struct function){.name = g_steal_pointer(&name),
                                             .object = object,
                                             .declared = source->declared,
                                             .line_as_run = (uint32_t)(source->identity >> 32)});
        g_hash_table_insert(builder->named, g_steal_pointer(&key), function);
    }
    return function;
}

static struct function *outer_function(struct view_builder *builder, const struct site *site,
                                       const struct source_function *source)
{
    const struct symbol *symbol = load_object_function(site->object, site->address);
    if (site->object->jit && source->name)
        return reported_function(builder, site, source,
                                 jit_table_find(site->object->jit, site->address)->tier);
    if (site->object->identity->kind == MAPPING_ANONYMOUS)
        return generated_function(builder, site, symbol);
    const bool is_unnamed = !symbol->name && !site->object->file && !site->object->debug_file;
    const void *identity = is_unnamed ? (const void *)site->object : symbol;
    struct function *function = g_hash_table_lookup(builder->by_symbol, identity);
    if (function)
        return function;
    if (builder->view->mode == VIEW_USER && symbol->name)
        function = original_of(builder, site->object, symbol, source->declared.file);
    else
        function = add_function(
            builder->view,
            (struct function){.name = !symbol->name && source->name
                                          ? demangle(source->name)
                                          : load_object_function_name(site->object, symbol),
                              .object = site->object,
                              .symbol = symbol});
    if (!function->declared.file)
        function->declared = source->declared;
    for (const char *const *alias = symbol->aliases; alias && *alias; alias++)
        function_add_alias(function, *alias);
    g_hash_table_insert(builder->by_symbol, (void *)identity, function);

    /* Its inlined copies belong to it too, unless this is a clone that keeps its own name. */
    g_autofree char *key = source->name ? source_key(source) : NULL;
    g_autofree char *plain = symbol->name ? without_clone_suffix(symbol->name) : NULL;
    if (key && !g_hash_table_contains(builder->by_key, key) &&
        (builder->view->mode == VIEW_USER || g_strcmp0(plain, symbol->name) == 0))
        g_hash_table_insert(builder->by_key, g_steal_pointer(&key), function);
    return function;
}

static struct function *inlined_function(struct view_builder *builder, const struct site *site,
                                         const struct source_function *source)
{
    if (site->object->jit)
        return reported_function(builder, site, source, "inlined");
    g_autofree char *key = source_key(source);
    struct function *function = g_hash_table_lookup(builder->by_key, key);
    if (!function) {
        function = add_function(
            builder->view,
            (struct function){.name = demangle(source->name ? source->name : "<inlined>"),
                              .object = site->object,
                              .declared = source->declared});
        g_hash_table_insert(builder->by_key, g_steal_pointer(&key), function);
    }
    return function;
}

static const struct source_frame *read_chain(struct view_builder *builder, const struct site *site)
{
    struct debug_info *info =
        builder->view->has_lines ? load_object_debug_info(site->object) : NULL;
    g_array_set_size(builder->chain, 1);
    if (info && builder->view->mode != VIEW_MACHINE)
        debug_info_frames(info, site_debug_address(site), builder->chain);
    else
        g_array_index(builder->chain, struct source_frame, 0) =
            (struct source_frame){.place = info ? debug_info_place(info, site_debug_address(site))
                                                : (struct source_place){0}};
    return (const struct source_frame *)builder->chain->data;
}

static void add_frames(struct view_builder *builder, const struct site *site)
{
    struct view *view = builder->view;
    view->of_site[site->number].first = view->frames->len;
    if (builder->view->mode != VIEW_MACHINE &&
        load_object_function(site->object, site->address)->is_stub)
        return; /* its caller is charged */
    const struct source_frame *chain = read_chain(builder, site);
    if (site->detail == DETAIL_ENTRY)
        g_array_set_size(builder->chain, 1);
    for (guint i = 0; i < builder->chain->len; i++) {
        const struct frame frame = {i ? inlined_function(builder, site, &chain[i].function)
                                      : outer_function(builder, site, &chain[i].function),
                                    chain[i].place.file ? chain[i].place : (struct source_place){0},
                                    site, .is_innermost = i + 1 == builder->chain->len};
        g_array_append_val(view->frames, frame);
    }
    view->of_site[site->number].count = builder->chain->len;
}

/* Cuts the frames that a site has just been given down to what its library's folding leaves. */
static void fold(struct view_builder *builder, const struct site *site)
{
    struct view *view = builder->view;
    struct frames_of_site *frames = &view->of_site[site->number];
    if (!builder->folds || !site->object || !site->object->folding || !frames->count)
        return;
    frames->count = 1;
    struct frame *entry = &g_array_index(g_array_set_size(view->frames, frames->first + 1),
                                         struct frame, frames->first);
    entry->is_innermost = true;
    if (site->object->folding == FOLDING_TO_NAME) {
        g_autofree char *name = g_strdup_printf("<%s>", site->object->name);
        entry->place = (struct source_place){0};
        entry->function = view_function_named(builder, site->object, name, NULL, entry->place);
    }
}

/* Functions with code come first, so that their inlined copies find them. */
static void add_object(struct view_builder *builder, const struct site *const sites[], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct symbol *symbol = load_object_function(sites[i]->object, sites[i]->address);
        if (builder->view->mode != VIEW_MACHINE && !symbol->is_stub &&
            !g_hash_table_contains(builder->by_symbol, symbol))
            outer_function(builder, sites[i], &read_chain(builder, sites[i])->function);
    }
    for (size_t i = 0; i < count; i++) {
        add_frames(builder, sites[i]);
        fold(builder, sites[i]);
    }
    g_hash_table_remove_all(builder->by_symbol);
    g_hash_table_remove_all(builder->by_key);
}

const struct view *view_so_far(const struct view_builder *builder)
{
    return builder->view;
}

void view_show(struct view_builder *builder, const struct function *function,
               struct source_place place)
{
    GArray *frames = builder->view->frames;
    if (builder->view->of_site[builder->derived->number].count++)
        g_array_index(frames, struct frame, frames->len - 1).is_innermost = false;
    g_array_append_val(frames,
                       ((struct frame){function, place, builder->derived, .is_innermost = true}));
}

static void add_marker(struct view *view, const struct site *site, const char *name)
{
    const struct frame frame = {.function =
                                    add_function(view, (struct function){.name = g_strdup(name)}),
                                .site = site,
                                .is_innermost = true};
    view->of_site[site->number] = (struct frames_of_site){view->frames->len, 1};
    g_array_append_val(view->frames, frame);
}

/* Named sites, then those of code, then derived ones. */
static int compare_sites(const void *a, const void *b)
{
    const struct site *x = *(const struct site *const *)a, *y = *(const struct site *const *)b;
    if (site_name(x) || site_name(y))
        return g_strcmp0(site_name(y), site_name(x));
    if (x->show || y->show)
        return !x->show ? -1 : !y->show ? 1 : (x->number > y->number) - (x->number < y->number);
    if (x->object != y->object)
        return x->object->index < y->object->index ? -1 : 1;
    if (x->address != y->address)
        return x->address < y->address ? -1 : 1;
    return (int)x->role - (int)y->role;
}

struct view *view_new(const struct sites *sites, struct view_options options)
{
    struct view *view = g_new(struct view, 1);
    *view = (struct view){options.mode,
                          options.needs_lines || options.mode != VIEW_MACHINE,
                          g_ptr_array_new_with_free_func(free_function),
                          g_array_new(false, false, sizeof(struct frame)),
                          g_new0(struct frames_of_site, sites->all->len),
                          sites->all->len};
    for (uint32_t i = 0; i < SPECIAL_SITES; i++)
        add_marker(view, site_at(sites, i), special_site_names[i]);

    const size_t count = sites->all->len;
    g_autofree const struct site **sorted =
        g_memdup2(sites->all->pdata, count * sizeof(struct site *));
    qsort(sorted + SPECIAL_SITES, count - SPECIAL_SITES, sizeof(struct site *), compare_sites);
    g_autoptr(GArray) chain = g_array_new(false, false, sizeof(struct source_frame));
    g_autoptr(GHashTable) by_symbol = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct view_builder builder = {view,      options.folds, NULL,  chain,
                                   by_symbol, by_key,        named, NULL};
    size_t first = SPECIAL_SITES;
    for (; first < count && site_name(sorted[first]); first++)
        add_marker(view, sorted[first], site_name(sorted[first]));
    for (size_t end; first < count && !sorted[first]->show; first = end) {
        for (end = first;
             end < count && sorted[end]->object == sorted[first]->object && !sorted[end]->show;)
            end++;
        add_object(&builder, sorted + first, end - first);
    }
    for (; first < count; first++) {
        builder.derived = sorted[first];
        view->of_site[builder.derived->number].first = view->frames->len;
        builder.derived->show(&builder, builder.derived);
        fold(&builder, builder.derived);
    }
    if (options.matches_builds)
        match_builds(view);
    label_functions(view, options.names);
    find_origins(view, options.own);
    return view;
}

struct view *view_without(const struct view *whole, const bool *is_hidden)
{
    struct view *view = g_memdup2(whole, sizeof *whole);
    g_ptr_array_ref(view->functions);
    view->frames = g_array_new(false, false, sizeof(struct frame));
    view->of_site = g_new0(struct frames_of_site, view->site_count);
    for (uint32_t site = 0; site < view->site_count; site++) {
        const struct frames_of_site all = whole->of_site[site];
        view->of_site[site].first = view->frames->len;
        for (uint32_t i = all.first; i < all.first + all.count; i++)
            if (!is_hidden[view_frame(whole, i)->function->number])
                g_array_append_vals(view->frames, view_frame(whole, i), 1);
        view->of_site[site].count = view->frames->len - view->of_site[site].first;
        if (view->of_site[site].count)
            g_array_index(view->frames, struct frame, view->frames->len - 1).is_innermost = true;
    }
    return view;
}

struct view *view_of_own_code(const struct view *whole)
{
    g_autofree bool *is_hidden = g_new0(bool, whole->functions->len);
    for (guint i = SPECIAL_SITES; i < whole->functions->len; i++)
        is_hidden[i] = ((const struct function *)whole->functions->pdata[i])->origin != ORIGIN_OWN;
    return view_without(whole, is_hidden);
}

void view_free(struct view *view)
{
    if (!view)
        return;
    g_ptr_array_unref(view->functions);
    g_array_unref(view->frames);
    g_free(view->of_site);
    g_free(view);
}

char *frame_description(const char *name, struct source_place place)
{
    return place.line ? g_strdup_printf("%s, line %u in \"%s\"", name, place.line, place.file->name)
                      : g_strdup(name);
}

void view_stack(const struct view *view, const struct tree *tree, uint32_t node, GPtrArray *frames)
{
    g_ptr_array_set_size(frames, 0);
    for (; node != TREE_ROOT; node = tree_node(tree, node).parent) {
        const struct frames_of_site shown = view->of_site[tree_node(tree, node).site];
        for (uint32_t i = shown.count; i--;)
            g_ptr_array_add(frames, (void *)view_frame(view, shown.first + i));
    }
    if (!frames->len)
        g_ptr_array_add(frames, (void *)view_frame(view, SITE_TOTAL));
}
