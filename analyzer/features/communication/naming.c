#include "analyzer/features/communication/naming.h"

#include "common/host/text.h"

#include <inttypes.h>

struct namer {
    struct comm_graph *graph;
    const struct analysis *analysis;
    struct sites sites;
    struct view *view;
    GRegex *wrappers;
    GHashTable *nodes;
    GHashTable *labelled;  /* from a shortened label to the first node that has it */
    GHashTable *owners;    /* from a name to the first function or variable that has it */
    GHashTable *namesakes; /* the names that several have */
    GHashTable *threads;
};

static guint hash_node(const void *key)
{
    return g_str_hash(((const struct comm_node *)key)->name);
}

static gboolean equal_nodes(const void *a, const void *b)
{
    const struct comm_node *x = a, *y = b;
    return x->kind == y->kind && strcmp(x->name, y->name) == 0;
}

/* Copies its texts if it is new. Without a label, the name serves. */
static struct comm_node *intern(struct namer *namer, struct comm_node key)
{
    struct comm_node *node = g_hash_table_lookup(namer->nodes, &key);
    if (node)
        return node;
    struct comm_graph *graph = namer->graph;
    node = g_memdup2(&key, sizeof key);
    node->name = g_string_chunk_insert(graph->texts, key.name);
    node->label = !key.label || strcmp(key.label, key.name) == 0
                      ? node->name
                      : g_string_chunk_insert(graph->texts, key.label);
    struct comm_node *twin = g_hash_table_lookup(namer->labelled, node->label);
    if (twin) { /* shortening must not make two nodes look like one */
        twin->label = twin->name;
        node->label = node->name;
    } else if (node->label != node->name) {
        g_hash_table_insert(namer->labelled, (char *)node->label, node);
    }
    g_ptr_array_add(graph->nodes, node);
    g_hash_table_add(namer->nodes, node);
    return node;
}

static struct comm_node *fixed_node(struct namer *namer, enum comm_node_kind kind, const char *name)
{
    return intern(namer, (struct comm_node){.kind = kind, .name = name});
}

static uint32_t site_of(struct namer *namer, const struct comm_part *part, uint64_t address,
                        uint64_t time)
{
    const struct location_in_object place = image_locate(part->image, address, time, NULL);
    return sites_intern(&namer->sites, place.object, place.address, ROLE_CALLER);
}

static void note_owner(struct namer *namer, const char *name, const void *owner)
{
    const void *first = g_hash_table_lookup(namer->owners, name);
    if (!first)
        g_hash_table_insert(namer->owners, g_strdup(name), (void *)owner);
    else if (first != owner)
        g_hash_table_add(namer->namesakes, g_strdup(name));
}

/* What tells namesakes apart: the source file, or else the load object. The caller frees it. */
static char *qualifier(const struct namer *namer, const char *name, const char *source,
                       const struct load_object *object)
{
    return !object || !g_hash_table_contains(namer->namesakes, name) ? g_strdup("")
           : source && *source ? g_strdup_printf(" (%s)", source)
                               : g_strdup_printf(" (<%s>)", object->name);
}

static bool is_passed_over(const struct namer *namer, const struct frame *frame)
{
    return namer->analysis->shows_only_own ? !frame_is_own(frame) : frame_is_standard(frame);
}

/* The innermost frame that is the programmer's, and not std::vector or an intrinsic that was
 * inlined there; NULL for a stub. */
static const struct frame *acting_frame(const struct namer *namer, uint32_t site)
{
    const struct view *view = namer->view;
    const struct frames_of_site frames = view->of_site[site];
    if (!frames.count)
        return NULL;
    const struct frame *outermost = view_frame(view, frames.first),
                       *frame = outermost + frames.count - 1;
    while (frame > outermost && is_passed_over(namer, frame))
        frame--;
    return frame;
}

static const struct frame *frame_of_actor(struct namer *namer, const struct comm_part *part,
                                          const struct comm_actor *actor)
{
    const uint32_t site = site_of(namer, part, actor->address, actor->time);
    const struct frame *frame = acting_frame(namer, site);
    return frame && actor->call ? view_frame(namer->view, namer->view->of_site[site].first) : frame;
}

/* The frame's function, between two texts. */
static struct comm_node *function_node(struct namer *namer, enum comm_node_kind kind,
                                       const char *before, const struct frame *frame,
                                       const char *after)
{
    const struct function *function = frame->function;
    g_autofree char *name = g_strconcat(before, function->name, after, NULL),
                    *label = g_strconcat(before, function->label, after, NULL);
    const bool is_at_line = kind == NODE_LINE || kind == NODE_HEAP;
    return intern(namer,
                  (struct comm_node){.kind = kind,
                                     .name = name,
                                     .label = label,
                                     .object = function->object,
                                     .place = is_at_line ? frame->place : function->declared});
}

static struct comm_node *line_node(struct namer *namer, enum comm_node_kind kind,
                                   const char *before, const struct frame *frame)
{
    const struct load_object *object = frame->site->object;
    g_autoptr(GString) where = g_string_new(NULL);
    if (frame->place.line) {
        g_string_printf(where, " (%s:%u)", frame->place.file->name, frame->place.line);
    } else if (object) {
        g_string_printf(where, " (<%s>)", object->name);
        if (g_str_has_suffix(frame->function->name, where->str))
            g_string_truncate(where, 0);
        if (kind == NODE_HEAP)
            g_string_append_printf(where, " at 0x%" PRIx64, site_instruction(frame->site));
    }
    return function_node(namer, kind, before, frame, where->str);
}

static struct comm_node *thread_node(struct namer *namer, const struct thread_totals *thread)
{
    if (!thread)
        return fixed_node(namer, NODE_THREAD, "<Thread of the parent>");
    g_autofree char *name =
        namer->analysis->catalog->processes->len > 1
            ? g_strdup_printf("thread %u:%u", thread->process->index + 1, thread->number)
            : g_strdup_printf("thread %u", thread->number);
    return fixed_node(namer, NODE_THREAD, name);
}

static struct comm_node *code_node(struct namer *namer, const struct frame *frame, uint64_t call)
{
    const enum comm_grouping grouping = namer->graph->grouping;
    if (namer->analysis->shows_only_own && !frame_is_own(frame)) /* its caller was not recorded */
        return fixed_node(namer, grouping == GROUP_LINES ? NODE_LINE : NODE_FUNCTION,
                          special_site_names[SITE_OTHER_CODE]);
    if (grouping == GROUP_LINES)
        return line_node(namer, NODE_LINE, "", frame);
    const struct function *function = frame->function;
    const struct source_file *file = function->declared.file;
    g_autofree char *which = qualifier(namer, function->name,
                                       file               ? file->name
                                       : function->symbol ? function->symbol->unit.name
                                                          : NULL,
                                       function->object);
    if (grouping != GROUP_TASKS || !call)
        return function_node(namer, NODE_FUNCTION, "", frame, which);
    g_autofree char *numbered = g_strdup_printf("%s#%" PRIu64, which, call);
    return function_node(namer, NODE_TASK, "", frame, numbered);
}

static bool is_loader(const struct load_object *object)
{
    static const char *const names[] = {"ld-linux", "ld-2.", "ld-musl", NULL};
    return object && text_has_any_prefix(object->name, names) && strstr(object->name, ".so");
}

/* NULL for a stub, whose reading of its own slot is no communication. */
static void name_actor(struct namer *namer, struct comm_part *part, guint index)
{
    const struct comm_actor *actor =
        &g_array_index(part->recording->actors, struct comm_actor, index);
    const struct frame *frame = frame_of_actor(namer, part, actor);
    if (!frame)
        return;
    if (namer->analysis->view_mode == VIEW_USER && !actor->call && is_loader(frame->site->object)) {
        part->actors[index] = fixed_node(namer, NODE_LOADER, "<Loader>");
        return;
    }
    const uint64_t key = thread_key(part->image, actor->thread);
    part->threads[index] =
        actor->thread ? thread_set_find(namer->threads, part->image->process, key) : NULL;
    part->functions[index] =
        g_string_chunk_insert_const(namer->graph->texts, frame->function->name);
    part->actors[index] = namer->graph->grouping == GROUP_THREADS
                              ? thread_node(namer, part->threads[index])
                              : code_node(namer, frame, actor->call);
}

static bool is_allocation_wrapper(const struct namer *namer, const struct frame *frame)
{
    const struct function *function = frame->function;
    const struct load_object *object = function->object;
    return is_passed_over(namer, frame) || (object && object->folding) ||
           (namer->wrappers && g_regex_match(namer->wrappers, function->name, 0, NULL));
}

/* By the innermost call that no wrapper made; failing that, by the innermost. */
static struct comm_node *heap_node(struct namer *namer, const struct comm_part *part,
                                   const struct comm_object *object)
{
    const struct frame *innermost = NULL;
    for (uint32_t i = 0; i < object->depth; i++) {
        const struct frames_of_site frames =
            namer->view->of_site[site_of(namer, part, object->path[i], object->time)];
        for (uint32_t j = frames.count; j--;) {
            const struct frame *frame = view_frame(namer->view, frames.first + j);
            if (!is_allocation_wrapper(namer, frame))
                return line_node(namer, NODE_HEAP, "heap in ", frame);
            innermost = innermost ? innermost : frame;
        }
    }
    return innermost ? line_node(namer, NODE_HEAP, "heap in ", innermost)
                     : fixed_node(namer, NODE_HEAP, "heap in <Unknown>");
}

struct global {
    struct location_in_object place;
    const struct symbol *symbol; /* NULL if the file is gone */
    char *name;                  /* to be freed */
};

static struct global find_global(const struct comm_part *part, const struct comm_object *object)
{
    const struct location_in_object place =
        image_locate(part->image, object->path[0], object->time, NULL);
    const struct symbol *symbol =
        place.object ? symbol_table_variable(load_object_symbols(place.object), place.address)
                     : NULL;
    return (struct global){
        place, symbol,
        symbol ? demangle(symbol->name)
               : g_strdup_printf("<%s>+0x%" PRIx64, place.object ? place.object->name : "Unknown",
                                 place.object ? place.address : object->path[0])};
}

static struct comm_node *global_node(struct namer *namer, const struct comm_part *part,
                                     const struct comm_object *object)
{
    const struct global global = find_global(part, object);
    const struct symbol *symbol = global.symbol;
    g_autofree char *plain = global.name;
    if (!symbol && global.place.object && global.place.object->file) /* a label with no size */
        return part->objects[OBJECT_NONE];
    g_autofree char *which = qualifier(namer, plain, symbol ? symbol->unit.name : NULL,
                                       global.place.object),
                    *styled =
                        name_in_style(plain, symbol ? symbol->name : NULL, namer->analysis->names),
                    *name = g_strconcat(plain, which, NULL),
                    *label = g_strconcat(styled, which, NULL);
    return intern(namer, (struct comm_node){.kind = NODE_GLOBAL,
                                            .name = name,
                                            .label = label,
                                            .object = global.place.object,
                                            .size = symbol ? symbol->end - symbol->start : 0});
}

static void name_part(struct namer *namer, struct comm_part *part)
{
    const GArray *actors = part->recording->actors, *objects = part->recording->objects;
    part->actors = g_new0(struct comm_node *, actors->len);
    part->functions = g_new0(const char *, actors->len);
    part->threads = g_new0(const struct thread_totals *, actors->len);
    part->actors[ACTOR_NOBODY] = fixed_node(namer, NODE_NOBODY, "<Nobody>");
    part->actors[ACTOR_KERNEL] = fixed_node(namer, NODE_KERNEL, "<Kernel>");
    for (guint i = FIXED_ACTORS; i < actors->len; i++)
        name_actor(namer, part, i);

    part->objects = g_new(struct comm_node *, objects->len);
    part->objects[OBJECT_NONE] = fixed_node(namer, NODE_OTHER_MEMORY, "<Other memory>");
    part->objects[OBJECT_STACK] = fixed_node(namer, NODE_STACK, "<Stack>");
    for (guint i = FIXED_OBJECTS; i < objects->len; i++) {
        const struct comm_object *object = &g_array_index(objects, struct comm_object, i);
        part->objects[i] = object->kind == OBJECT_IS_HEAP ? heap_node(namer, part, object)
                                                          : global_node(namer, part, object);
    }
}

static void find_sites(struct namer *namer, const struct comm_part *part)
{
    const GArray *actors = part->recording->actors, *objects = part->recording->objects;
    for (guint i = FIXED_ACTORS; i < actors->len; i++) {
        const struct comm_actor *actor = &g_array_index(actors, struct comm_actor, i);
        site_of(namer, part, actor->address, actor->time);
    }
    for (guint i = FIXED_OBJECTS; i < objects->len; i++) {
        const struct comm_object *object = &g_array_index(objects, struct comm_object, i);
        for (uint32_t j = 0; j < object->depth && object->kind == OBJECT_IS_HEAP; j++)
            site_of(namer, part, object->path[j], object->time);
    }
}

static void find_namesakes(struct namer *namer, const struct comm_part *part)
{
    const GArray *actors = part->recording->actors, *objects = part->recording->objects;
    for (guint i = FIXED_ACTORS; i < actors->len; i++) {
        const struct frame *frame =
            frame_of_actor(namer, part, &g_array_index(actors, struct comm_actor, i));
        if (frame)
            note_owner(namer, frame->function->name, frame->function);
    }
    for (guint i = FIXED_OBJECTS; i < objects->len; i++) {
        const struct comm_object *object = &g_array_index(objects, struct comm_object, i);
        if (object->kind != OBJECT_IS_GLOBAL)
            continue;
        const struct global global = find_global(part, object);
        if (global.symbol)
            note_owner(namer, global.name, global.symbol);
        g_free(global.name);
    }
}

void comm_name_parts(struct comm_graph *graph, GArray *parts, const struct analysis *analysis)
{
    const char *pattern = comm_settings_of(analysis)->wrappers;
    g_autoptr(GRegex) wrappers = pattern ? g_regex_new(pattern, G_REGEX_RAW, 0, NULL) : NULL;
    g_autoptr(GHashTable) nodes = g_hash_table_new(hash_node, equal_nodes),
                          labelled = g_hash_table_new(g_str_hash, g_str_equal),
                          owners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                          namesakes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct namer namer = {.graph = graph,
                          .analysis = analysis,
                          .wrappers = wrappers,
                          .nodes = nodes,
                          .labelled = labelled,
                          .owners = owners,
                          .namesakes = namesakes,
                          .threads = analysis_threads(analysis)};
    sites_init(&namer.sites);
    for (guint i = 0; i < parts->len; i++)
        find_sites(&namer, &g_array_index(parts, struct comm_part, i));
    struct view_options options = analysis_view_options(analysis, true);
    options.matches_builds = false;
    namer.view = view_new(&namer.sites, options);
    for (guint i = 0; i < parts->len; i++)
        find_namesakes(&namer, &g_array_index(parts, struct comm_part, i));
    for (guint i = 0; i < parts->len; i++)
        name_part(&namer, &g_array_index(parts, struct comm_part, i));
    view_free(namer.view);
    sites_clear(&namer.sites);
}
