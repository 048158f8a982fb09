#include "analyzer/features/communication/graph.h"

#include "analyzer/features/communication/edges.h"
#include "analyzer/features/communication/naming.h"

#include <inttypes.h>

const char *const comm_node_kind_names[NODE_KINDS] = {"nobody", "kernel", "loader", "function",
                                                      "task",   "line",   "thread", "global",
                                                      "heap",   "stack",  "other"};
const char *const comm_edge_kind_names[EDGE_KINDS] = {"read-after-write", "write", "read",
                                                      "write-after-write"};

/* What the filters make of an actor or an object. */
enum mark { IS_IN_THREAD = 1, IS_FOCUSED = 2, IS_IGNORED = 4 };

struct filters {
    GHashTable *threads;
    GRegex *focus, *ignore;
};

static bool matches(const GRegex *regex, const struct comm_node *node, const char *function)
{
    return regex && node &&
           (g_regex_match(regex, node->name, 0, NULL) ||
            (function && g_regex_match(regex, function, 0, NULL)));
}

static uint8_t mark(const struct filters *filters, const struct comm_node *node,
                    const char *function, const struct thread_totals *thread)
{
    GHashTable *threads = filters->threads;
    return (uint8_t)((!threads || (thread && g_hash_table_contains(threads, thread)) ? IS_IN_THREAD
                                                                                     : 0) |
                     (!filters->focus || matches(filters->focus, node, function) ? IS_FOCUSED : 0) |
                     (matches(filters->ignore, node, function) ? IS_IGNORED : 0));
}

/* Takes the marks of all that are concerned. */
static bool passes(unsigned marks)
{
    return marks == (IS_IN_THREAD | IS_FOCUSED);
}

struct named_access {
    struct comm_node *actor, *object;
    const struct comm_node *writer;
    unsigned marks, writer_marks; /* the former of both actor and object */
    bool is_write;
    uint64_t bytes;
    struct comm_moment moment;
};

static bool is_known_object(const struct comm_node *node)
{
    return node->kind == NODE_GLOBAL || node->kind == NODE_HEAP;
}

static void add_to_totals(struct comm_graph *graph, const struct named_access *access)
{
    if (access->is_write) {
        access->actor->written += access->bytes;
        access->object->written += access->bytes;
        comm_moment_keep_later(&access->object->last_write, access->moment);
        return;
    }
    access->actor->read += access->bytes;
    access->object->read += access->bytes;
    if (is_known_object(access->object))
        g_array_append_val(graph->reads,
                           ((struct comm_edge){access->object, access->actor, EDGE_READ,
                                               access->bytes, .last = access->moment}));
}

static void add_access(struct comm_graph *graph, const struct named_access *access)
{
    if (passes(access->marks))
        add_to_totals(graph, access);
    const enum comm_grouping grouping = graph->grouping;
    struct comm_edge edge = {access->writer, access->actor, EDGE_READ_AFTER_WRITE, access->bytes,
                             .last = access->moment};
    unsigned marks = access->marks;
    if (grouping == GROUP_OBJECTS && is_known_object(access->object)) {
        edge.producer = access->is_write ? access->actor : access->object;
        edge.consumer = access->is_write ? access->object : access->actor;
        edge.kind = access->is_write ? EDGE_WRITE : EDGE_READ;
    } else {
        if (access->is_write && (grouping != GROUP_TASKS || access->writer == access->actor ||
                                 access->writer->kind == NODE_NOBODY))
            return;
        edge.kind = access->is_write ? EDGE_WRITE_AFTER_WRITE : EDGE_READ_AFTER_WRITE;
        marks |= access->writer_marks;
    }
    if (passes(marks))
        g_array_append_val(graph->edges, edge);
}

static void add_part(struct comm_graph *graph, const struct filters *filters,
                     const struct comm_part *part)
{
    const struct comm_recording *recording = part->recording;
    g_autofree uint8_t *actor_marks = g_new(uint8_t, recording->actors->len),
                       *object_marks = g_new(uint8_t, recording->objects->len);
    for (guint i = 0; i < recording->actors->len; i++)
        actor_marks[i] = mark(filters, part->actors[i], part->functions[i], part->threads[i]);
    for (guint i = 0; i < recording->objects->len; i++) {
        const struct comm_object *object =
            &g_array_index(recording->objects, struct comm_object, i);
        object_marks[i] = mark(filters, part->objects[i], NULL, NULL);
        part->objects[i]->blocks += object->blocks;
        part->objects[i]->size += object->bytes;
    }
    for (guint i = 0; i < recording->accesses->len; i++) {
        const struct comm_access *raw = &g_array_index(recording->accesses, struct comm_access, i);
        const struct named_access access = {part->actors[raw->actor],
                                            part->objects[raw->object],
                                            part->actors[raw->last_writer],
                                            actor_marks[raw->actor] | object_marks[raw->object],
                                            actor_marks[raw->last_writer],
                                            raw->is_write,
                                            raw->bytes,
                                            {part->image->index, raw->clock}};
        if (access.actor && access.writer && access.actor->kind != NODE_LOADER)
            add_access(graph, &access);
    }
}

static void clear_part(void *element)
{
    struct comm_part *part = element;
    comm_recording_free(part->recording);
    g_free(part->actors);
    g_free(part->objects);
    g_free(part->functions);
    g_free(part->threads);
}

static GArray *read_parts(const struct catalog *catalog, const struct selection *selection,
                          GPtrArray *warnings)
{
    GArray *parts = g_array_new(false, false, sizeof(struct comm_part));
    g_array_set_clear_func(parts, clear_part);
    uint64_t without = 0, unfinished = 0, damaged = 0;
    for (guint i = 0; i < catalog->images->len; i++) {
        const struct image *image = catalog->images->pdata[i];
        if (!selection_takes_process(selection, image->process))
            continue;
        const struct comm_part part = {image, .recording = comm_recording_read(image->stream)};
        without += !part.recording;
        if (!part.recording)
            continue;
        g_array_append_val(parts, part);
        unfinished += !part.recording->has_ended;
        damaged += part.recording->damaged;
    }
    if (without)
        g_ptr_array_add(warnings, g_strdup_printf("%" PRIu64 " of the programs have no record of "
                                                  "their communication, and are left out",
                                                  without));
    if (unfinished)
        g_ptr_array_add(warnings,
                        g_strdup_printf("%" PRIu64 " of the programs were killed or still "
                                        "run, so their latest communication is missing",
                                        unfinished));
    if (damaged)
        g_ptr_array_add(warnings, g_strdup_printf("%" PRIu64 " blocks or records of communication "
                                                  "are damaged, so some counts are too low",
                                                  damaged));
    return parts;
}

/* Sums the sizes, and settles the grouping. */
static bool survey_parts(struct comm_graph *graph, const GArray *parts, GError **error)
{
    static const enum comm_grouping usual[COMM_MODES] = {GROUP_FUNCTIONS, GROUP_OBJECTS,
                                                         GROUP_TASKS};
    unsigned modes = 0, stack_choices = 0;
    for (guint i = 0; i < parts->len; i++) {
        const struct comm_recording *recording =
            g_array_index(parts, struct comm_part, i).recording;
        graph->sizes.shadow += recording->sizes.shadow;
        graph->sizes.tables += recording->sizes.tables;
        graph->sizes.touched += recording->sizes.touched;
        if (!recording->has_settings)
            continue;
        graph->mode = modes ? graph->mode : recording->mode;
        graph->has_stacks |= recording->has_stacks;
        modes |= 1U << recording->mode;
        stack_choices |= 1U << recording->has_stacks;
    }
    graph->grouping = graph->grouping ? graph->grouping : usual[graph->mode];
    const bool has_tasks = modes & 1U << COMM_TASKS, has_others = modes & ~(1U << COMM_TASKS);
    if (has_tasks && has_others)
        return fail(error, FAILURE_USAGE,
                    "--comm=tasks charges a task with its callees, so such experiments do not add "
                    "up with others; give the analyzer one kind at a time");
    if (graph->grouping == GROUP_TASKS && has_others)
        return fail(error, FAILURE_USAGE,
                    "-comm_by tasks needs a recording by collect --comm=tasks");
    if (graph->grouping == GROUP_LINES && has_tasks)
        return fail(error, FAILURE_USAGE,
                    "a task has no lines; for -comm_by lines, record with collect --comm");
    if (stack_choices == 3)
        g_ptr_array_add(graph->warnings,
                        g_strdup("only some of the experiments include traffic on the stack"));
    return true;
}

static bool check_request(const struct analysis *analysis, const char *command, GError **error)
{
    if (!require_single_samples(analysis->catalog->experiments, command,
                                "the records of collect --comm", error))
        return false;
    if (!catalog_images_with(analysis->catalog, BLOCK_COMMUNICATION))
        return fail(error, FAILURE_USAGE,
                    "%s needs an experiment with communication; record one with collect --comm",
                    command);
    if (analysis->catalog->sides.count > 1)
        return fail(error, FAILURE_USAGE,
                    "%s cannot compare experiments; give it one at a time, or sum them with "
                    "-compare off",
                    command);
    for (enum filter_kind kind = FILTER_TIME; kind <= FILTER_PHASE; kind++)
        if (analysis->filters[kind])
            return fail(error, FAILURE_USAGE,
                        "%s cannot follow -%s, since bytes are summed as the program runs; lift "
                        "that filter with '-%s all'",
                        command, filter_names[kind], filter_names[kind]);
    return true;
}

static GRegex *regex_of(const char *filter)
{
    return filter ? g_regex_new(filter, G_REGEX_RAW, 0, NULL) : NULL;
}

struct comm_graph *comm_graph_new(const struct analysis *analysis, const char *command,
                                  GError **error)
{
    if (!check_request(analysis, command, error))
        return NULL;
    g_autoptr(comm_graph) graph = g_new(struct comm_graph, 1);
    *graph = (struct comm_graph){.grouping = comm_settings_of(analysis)->grouping,
                                 .nodes = g_ptr_array_new_with_free_func(g_free),
                                 .edges = g_array_new(false, false, sizeof(struct comm_edge)),
                                 .reads = g_array_new(false, false, sizeof(struct comm_edge)),
                                 .warnings = g_ptr_array_new_with_free_func(g_free),
                                 .texts = g_string_chunk_new(1 << 16)};
    g_autoptr(GRegex) focus = regex_of(analysis->filters[FILTER_FOCUS]),
                      ignore = regex_of(analysis->filters[FILTER_IGNORE]);
    auto_selection selection = analysis_selection(analysis);
    g_autoptr(GArray) parts = read_parts(analysis->catalog, &selection, graph->warnings);
    if (!survey_parts(graph, parts, error))
        return NULL;
    comm_name_parts(graph, parts, analysis);
    comm_nodes_sort(graph->nodes);
    const struct filters filters = {selection.threads, focus, ignore};
    for (guint i = 0; i < parts->len; i++)
        add_part(graph, &filters, &g_array_index(parts, struct comm_part, i));
    comm_edges_sum(graph->edges);
    comm_edges_sum(graph->reads);
    analysis_warn_of_all(analysis, graph->warnings);
    return g_steal_pointer(&graph);
}

void comm_graph_free(struct comm_graph *graph)
{
    if (!graph)
        return;
    g_ptr_array_unref(graph->nodes);
    g_array_unref(graph->edges);
    g_array_unref(graph->reads);
    g_ptr_array_unref(graph->warnings);
    g_string_chunk_free(graph->texts);
    g_free(graph);
}

static int by_falling_weight(const void *a, const void *b, void *context)
{
    const struct comm_node *x = *(const struct comm_node *const *)a,
                           *y = *(const struct comm_node *const *)b;
    const uint64_t *weights = context, first = weights[x->index], second = weights[y->index];
    return first != second ? (first < second ? 1 : -1) : comm_node_compare(x, y);
}

GPtrArray *comm_graph_ranked_nodes(const struct comm_graph *graph)
{
    g_autofree uint64_t *weights = g_new0(uint64_t, graph->nodes->len);
    for (guint i = 0; i < graph->edges->len; i++) {
        const struct comm_edge *edge = comm_edge_at(graph->edges, i);
        if (edge->kind == EDGE_WRITE_AFTER_WRITE)
            continue;
        weights[edge->producer->index] += edge->bytes;
        weights[edge->consumer->index] += edge->consumer == edge->producer ? 0 : edge->bytes;
    }
    GPtrArray *nodes = g_ptr_array_new();
    for (guint i = 0; i < graph->nodes->len; i++)
        if (weights[i])
            g_ptr_array_add(nodes, graph->nodes->pdata[i]);
    g_ptr_array_sort_with_data(nodes, by_falling_weight, weights);
    return nodes;
}
