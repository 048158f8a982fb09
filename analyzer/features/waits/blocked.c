/* Where threads were blocked and not idle, with the equal waits of many threads in one row. */
#include "analyzer/features/waits/commands.h"
#include "analyzer/features/waits/wait_stacks.h"
#include "analyzer/load/kernel_cause.h"
#include "analyzer/load/wall.h"
#include "analyzer/reports/reports.h"

enum { TEXT_ROWS = 16, PREVIEW_ROWS = 4, LEAST_PREVIEWED = 20000000 };
#define PREVIEWED_SHARE 0.05 /* of the time in which threads were not idle */

/* The stacks that read the same. */
struct place {
    uint32_t node; /* the heaviest of them */
    uint64_t heaviest;
    GHashTable *threads;
    uint64_t values[];
};

static void free_place(void *element)
{
    g_hash_table_unref(((struct place *)element)->threads);
    g_free(element);
}

/* Such as "<syscall:read>". NULL in the own view, and for a measured wait that was never seen. */
static const char *cause_of(const struct told_stack *stack)
{
    const struct frame *innermost = stack->frames->pdata[0];
    return site_is_kernel_cause(innermost->site) ? innermost->function->name : NULL;
}

/* "read < load (input.c:12) < main", and the system call too if it has another name. */
static char *words_for(const struct told_stack *stack)
{
    g_autofree char *brief = told_stack_brief(stack);
    const char *cause = cause_of(stack);
    if (!cause)
        return g_steal_pointer(&brief);
    const bool is_call = g_str_has_prefix(cause, SYSTEM_CALL_PREFIX);
    g_autofree char *call = g_strdup(is_call ? cause + strlen(SYSTEM_CALL_PREFIX) : cause);
    call[strlen(call) - is_call] = '\0';
    g_autofree char *start = g_strconcat(cause, " < ", NULL);
    const char *callers = brief + (g_str_has_prefix(brief, start) ? strlen(start) : 0);
    return g_str_has_prefix(callers, call) ? g_strdup(callers)
                                           : g_strconcat(call, " < ", callers, NULL);
}

/* Other metrics may be charged to the same node. */
static void add_node(const struct analysis *analysis, struct place *place, uint32_t node)
{
    const struct catalog *catalog = analysis->catalog;
    const uint64_t *weights = tree_weights(analysis_profile(analysis)->tree, node);
    uint64_t sum = 0;
    for (uint32_t first = 0; first < catalog->width; first += catalog->sides.width) {
        const uint64_t blocked = weights[first + catalog->column_of[MEANS_WALL_BLOCKED]];
        place->values[first + catalog->column_of[MEANS_WALL_BLOCKED]] += blocked;
        place->values[first + catalog->column_of[MEANS_WALL]] += blocked;
        sum += blocked;
    }
    if (sum >= place->heaviest) {
        place->heaviest = sum;
        place->node = node;
    }
}

/* From the words for each place to its struct place. */
static GHashTable *places_of(const struct analysis *analysis)
{
    const struct profile *profile = analysis_profile(analysis);
    GHashTable *places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_place);
    g_autoptr(GHashTable) by_node = g_hash_table_new(NULL, NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, profile->waiters);
    for (const struct waiter *waiter; g_hash_table_iter_next(&each, (void **)&waiter, NULL);) {
        struct place *place =
            g_hash_table_lookup(by_node, GUINT_TO_POINTER((uint32_t)waiter->node));
        if (!place) {
            auto_told_stack stack = told_stack_of(analysis, (uint32_t)waiter->node);
            g_autofree char *words = words_for(&stack);
            place = g_hash_table_lookup(places, words);
            if (!place) {
                place = g_malloc0(sizeof *place + analysis->catalog->width * sizeof *place->values);
                place->threads = g_hash_table_new(NULL, NULL);
                g_hash_table_insert(places, g_steal_pointer(&words), place);
            }
            add_node(analysis, place, (uint32_t)waiter->node);
            g_hash_table_insert(by_node, GUINT_TO_POINTER((uint32_t)waiter->node), place);
        }
        g_hash_table_add(place->threads,
                         thread_set_find(profile->threads, waiter->process, waiter->thread_key));
    }
    return places;
}

static void add_row(const struct analysis *analysis, struct report_table *table, const char *words,
                    const struct place *place)
{
    auto_told_stack stack = told_stack_of(analysis, place->node);
    const struct frame *own = told_stack_own(&stack);
    const guint threads = g_hash_table_size(place->threads);
    const struct cell cells[] = {text_cell(words),
                                 text_cell(cause_of(&stack)),
                                 text_cell(own->function->name),
                                 path_cell(own->place),
                                 line_cell(own->place),
                                 number_cell(threads),
                                 text_cell(table_keep(table, told_stack_folded(&stack)))};
    table_add(table, (struct row){.label = threads > 1 ? table_format(table, "%u threads in %s",
                                                                      threads, words)
                                                       : words,
                                  .values = {place->values, place->values},
                                  .cells = cells});
}

static void remark_on_rest(const struct analysis *analysis, struct report_table *table)
{
    const struct thread_states states = profile_states(analysis_profile(analysis));
    const double idle = (double)states.time[STATE_IDLE] / 1e9,
                 unseen = (double)states.time[STATE_UNSEEN] / 1e9;
    if (states.time[STATE_IDLE] >= LEAST_PREVIEWED)
        table_add_remark(table, table_format(table,
                                             "Threads were also idle for %.3f s; -sort wall "
                                             "-calltree has that under " IDLE_NAME,
                                             idle));
    if (states.time[STATE_UNSEEN] >= LEAST_PREVIEWED)
        table_add_remark(
            table,
            table_format(table, "For %.3f s more they were blocked where collect did not see them",
                         unseen));
}

static void print_blocked(const struct analysis *analysis, bool is_preview)
{
    static const char *const fields[] = {"name", "cause",   "function", "file",
                                         "line", "threads", "stack",    NULL};
    struct analysis own = *analysis;
    own.order.metric = metric_named(own.metrics, WALL_BLOCKED_NAME);
    const struct metric_choice choice = {own.order.metric, .shows_value = true,
                                         .shows_percent = true};
    g_autoptr(GArray) choices =
        g_array_append_val(g_array_new(false, false, sizeof choice), choice);
    own.choices = choices;
    g_autoptr(GHashTable) places = places_of(&own);
    g_autoptr(report_table) table = table_new(
        "blocked", g_strdup("Where threads were blocked, and not idle"), fields, EXCLUSIVE_ONLY);
    GHashTableIter each;
    g_hash_table_iter_init(&each, places);
    for (void *words, *place; g_hash_table_iter_next(&each, &words, &place);)
        add_row(&own, table, words, place);
    table_sort(table, 0, &own.order);
    table->limit = analysis_limit(&own, is_preview ? PREVIEW_ROWS : TEXT_ROWS);
    table_apply_limit(table);
    table->limit = 0;
    if (table->hidden_rows && analysis_prints_text(&own))
        table_add_remark(table, table_format(table, "... and %zu more; -blocked%s shows %s",
                                             table->hidden_rows, is_preview ? "" : " -limit 0",
                                             is_preview ? "more" : "all"));
    table->hidden_rows = analysis_prints_text(&own) ? 0 : table->hidden_rows;
    if (!table->rows->len)
        table_add_remark(table, "None was seen");
    if (!is_preview && own.catalog->sides.count == 1)
        remark_on_rest(&own, table);
    analysis_print_table(&own, table);
}

bool report_blocked(const struct analysis *analysis, GError **error)
{
    if (!analysis->catalog->column_of[MEANS_WALL])
        return fail(error, FAILURE_USAGE,
                    "-blocked needs " WALL_NAME
                    ", which was not recorded; run collect without -w off");
    print_blocked(analysis, false);
    return true;
}

void preview_blocked(const struct analysis *analysis)
{
    const struct thread_states states = profile_states(analysis_profile(analysis));
    const uint64_t blocked = states.time[STATE_BLOCKED];
    if (blocked >= LEAST_PREVIEWED &&
        (double)blocked >= PREVIEWED_SHARE * (double)states_active(&states))
        print_blocked(analysis, true);
}
