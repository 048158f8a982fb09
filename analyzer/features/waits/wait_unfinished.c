#include "analyzer/features/waits/wait_unfinished.h"

#include "analyzer/features/waits/wait_groups.h"
#include "analyzer/features/waits/wait_stacks.h"
#include "analyzer/features/waits/waiters.h"
#include "analyzer/load/lasting.h"
#include "analyzer/reports/reports.h"
#include "common/format/wait_format.h"

#include <inttypes.h>

enum {
    /* In a busy program a holder may have changed since a wait began, and fake a cycle. */
    SHORTEST_DEADLOCK = 10 * 1000 * 1000,
    FRAMES_IN_TEXT = 12,
};

struct stuck {
    const struct unfinished_sample *sample;
    const struct thread_totals *thread, *holder; /* the holder may be NULL */
    struct stuck *next;                          /* the holder's own wait, or NULL */
    const struct stuck *reached_from;
    bool is_awaited, is_deadlocked;
};

static const struct thread_totals *thread_of(const struct profile *profile,
                                             const struct unfinished_sample *sample)
{
    return thread_set_find(profile->threads, sample->image->process, sample->thread_key);
}

static char *pair_key(const void *scope, uint64_t number)
{
    return g_strdup_printf("%p %" PRIu64, scope, number);
}

static void *pair_find(GHashTable *table, const void *scope, uint64_t number)
{
    g_autofree char *key = pair_key(scope, number);
    return g_hash_table_lookup(table, key);
}

/* By run and kernel ID, since a lock may be shared with another process; and by image and tag,
 * for a mutex that a thread says it took after others had begun to wait. */
static GHashTable *index_holders(const struct profile *profile)
{
    GHashTable *holders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) threads = profile_threads(profile);
    for (guint i = 0; i < threads->len; i++) {
        const struct thread_totals *thread = threads->pdata[i];
        g_hash_table_insert(holders, pair_key(thread->process->run, thread->tid), (void *)thread);
    }
    for (guint i = 0; i < profile->unfinished->len; i++) {
        const struct unfinished_sample *sample =
            &g_array_index(profile->unfinished, struct unfinished_sample, i);
        for (unsigned j = 0; j < HELD_TAGS; j++)
            g_hash_table_insert(
                holders,
                pair_key(sample->image, held_tag_at(sample->subject_detail >> HELD_TAGS_SHIFT, j)),
                (void *)thread_of(profile, sample));
    }
    return holders;
}

static const struct thread_totals *holder_of(GHashTable *holders,
                                             const struct unfinished_sample *sample)
{
    const struct thread_totals *later =
        lock_detail_kind(sample->subject_detail) == LOCK_MUTEX
            ? pair_find(holders, sample->image, held_tag_of(sample->subject))
            : NULL;
    const uint64_t tid = lock_detail_holder(sample->subject_detail);
    return later || !tid ? later : pair_find(holders, sample->image->process->run, tid);
}

/* Each wait has at most one successor, so a walk that meets itself has found a cycle. */
static void mark_deadlocks(struct stuck *all, size_t count)
{
    for (struct stuck *first = all; first < all + count; first++) {
        struct stuck *at = first;
        for (; at && !at->reached_from && at->sample->weight >= SHORTEST_DEADLOCK; at = at->next)
            at->reached_from = first;
        for (; at && at->reached_from == first && !at->is_deadlocked; at = at->next)
            at->is_deadlocked = true;
    }
}

/* An array of struct stuck. */
static GArray *find_stuck(const struct profile *profile)
{
    const uint32_t locks = catalog_column(profile->catalog, SYNC_WAIT_NAME),
                   columns = lasting_columns(profile->catalog);
    GArray *found = g_array_new(false, false, sizeof(struct stuck));
    if (!profile->unfinished->len)
        return found;
    g_autoptr(GHashTable) holders = index_holders(profile);
    for (guint i = 0; i < profile->unfinished->len; i++) {
        const struct unfinished_sample *sample =
            &g_array_index(profile->unfinished, struct unfinished_sample, i);
        const struct stuck stuck = {.sample = sample,
                                    .thread = thread_of(profile, sample),
                                    .holder = sample->column == locks &&
                                                      image_has_single_samples(sample->image)
                                                  ? holder_of(holders, sample)
                                                  : NULL};
        if (sample->count && columns >> sample->column & 1)
            g_array_append_val(found, stuck);
    }
    struct stuck *const all = (struct stuck *)found->data;
    g_autoptr(GHashTable) by_thread = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < found->len; i++)
        g_hash_table_insert(by_thread, (void *)all[i].thread, &all[i]);
    for (guint i = 0; i < found->len; i++)
        if ((all[i].next = g_hash_table_lookup(by_thread, all[i].holder)))
            all[i].next->is_awaited = true;
    mark_deadlocks(all, found->len);
    return found;
}

void describe_unfinished(const struct analysis *analysis, struct report_facts *facts)
{
    if (!lasting_columns(analysis->catalog))
        return;
    const uint32_t lock_column = catalog_column(analysis->catalog, SYNC_WAIT_NAME);
    g_autoptr(GArray) found = find_stuck(analysis_profile(analysis));
    uint64_t locks = 0, others = 0, deadlocked = 0;
    bool is_merged = false;
    for (guint i = 0; i < found->len; i++) {
        const struct stuck *stuck = &g_array_index(found, struct stuck, i);
        *(stuck->sample->column == lock_column ? &locks : &others) += stuck->sample->count;
        deadlocked += stuck->is_deadlocked;
        is_merged |= !image_has_single_samples(stuck->sample->image);
    }
    const uint64_t all = locks + others;
    facts_set_count(facts, "unfinished_waits", all);
    facts_set(facts, "deadlocked_threads",
              is_merged ? json_null() : json_integer((json_int_t)deadlocked));
    if (deadlocked)
        facts_say(facts, "Deadlock", "%" PRIu64 " %s; -locks shows the stacks", deadlocked,
                  deadlocked == 1 ? "thread waits for itself" : "threads wait for each other");
    if (all)
        facts_say(facts, "Unfinished", "%" PRIu64 " wait%s still in progress; see %s%s", all,
                  all == 1 ? " was" : "s were",
                  !others  ? "-locks"
                  : !locks ? "-files"
                           : "-locks and -files",
                  is_merged ? " on what was merged" : "");
}

static int by_urgency(const void *a, const void *b)
{
    const struct stuck *x = *(void *const *)a, *y = *(void *const *)b;
    if (x->is_deadlocked != y->is_deadlocked || !x->holder != !y->holder)
        return (y->is_deadlocked + !!y->holder) - (x->is_deadlocked + !!x->holder);
    return (x->sample->weight < y->sample->weight) - (x->sample->weight > y->sample->weight);
}

static const char *thread_text(struct report_table *table, const struct thread_totals *thread)
{
    return thread ? table_format(table, "%u:%u", thread->process->index + 1, thread->number) : NULL;
}

static const struct wait_subject *subject_of(const struct wait_tally *tally,
                                             const struct stuck *stuck)
{
    const struct unfinished_sample *sample = stuck->sample;
    return wait_tally_subject(tally,
                              (struct subject_mention){sample->image, sample->time, sample->subject,
                                                       sample->subject_detail});
}

/* `equals` has the struct stuck of one row. */
static const char *stuck_label(const struct analysis *analysis, struct report_table *table,
                               const struct wait_tally *tally, const GPtrArray *equals)
{
    g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) subjects = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < equals->len; i++) {
        g_hash_table_add(threads, (void *)((const struct stuck *)equals->pdata[i])->thread);
        g_hash_table_add(subjects, (void *)subject_of(tally, equals->pdata[i]));
    }
    const struct stuck *stuck = equals->pdata[0];
    const struct subject_name *name = &subject_of(tally, stuck)->name;
    const guint count = g_hash_table_size(subjects);
    g_autofree char *who = told_threads(analysis, threads);
    g_autofree char *holder = stuck->holder ? told_thread(analysis, stuck->holder) : NULL;
    const char *mark = stuck->is_deadlocked ? "DEADLOCK: " : "";
    const char *verb = g_hash_table_size(threads) > 1 ? "wait" : "waits";
    if (holder && lock_detail_kind(stuck->sample->subject_detail) == LOCK_JOIN)
        return table_format(table, "%s%s %s for the end of %s", mark, who, verb, holder);
    return table_format(table, "%s%s %s for %s%s%s", mark, who, verb,
                        count > 1 ? table_format(table, "%u %s", count, name->pool) : name->label,
                        !holder       ? ""
                        : stuck->next ? ", held by "
                                      : ", held at the start by ",
                        holder ? holder : "");
}

/* A thread that is part of a chain gets its stack in full, and an idle one a line. */
static void add_stack(const struct analysis *analysis, struct report_table *table,
                      const struct stuck *stuck, const struct told_stack *stack)
{
    if (!stuck->holder && !stuck->is_awaited) {
        g_autofree char *brief = told_stack_brief(stack);
        table_add_remark(table, table_format(table, "    %s", brief));
        return;
    }
    const guint end = analysis_limit(analysis, 1) ? stack->first_own + FRAMES_IN_TEXT : G_MAXUINT;
    for (guint i = 0; i < stack->frames->len && i <= end; i++) {
        g_autofree char *frame = told_frame(stack->frames->pdata[i]);
        table_add_remark(table, table_format(table, "    %s", i < end ? frame : "..."));
    }
}

static void add_stuck(const struct analysis *analysis, struct report_table *table,
                      const struct wait_tally *tally, const GPtrArray *equals)
{
    const struct stuck *stuck = equals->pdata[0];
    const struct unfinished_sample *sample = stuck->sample;
    const struct process *process = sample->image->process;
    const struct wait_subject *subject = subject_of(tally, stuck);
    auto_told_stack stack = told_stack_of(analysis, sample->node);
    const struct frame *own = told_stack_own(&stack);
    uint64_t *values = table_keep(table, g_new0(uint64_t, analysis->catalog->width));
    for (guint i = 0; i < equals->len; i++) {
        const struct unfinished_sample *each = ((const struct stuck *)equals->pdata[i])->sample;
        uint64_t *side = values + each->image->process->first_column;
        const uint32_t counter = unfinished_count_column(analysis->catalog, each->column);
        side[COLUMN_SAMPLES]++;
        side[each->column] += each->weight;
        side[counter] += counter != COLUMN_SAMPLES;
    }
    const struct cell cells[] = {
        number_cell(subject->id),
        text_cell(subject->name.name),
        text_cell(subject->name.kind),
        text_cell(thread_text(table, stuck->thread)),
        seconds_cell(sample->time - MIN(sample->time, process->run->start_time)),
        text_cell(thread_text(table, stuck->holder)),
        flag_cell(stuck->is_deadlocked),
        text_cell(own->function->name),
        path_cell(own->place),
        line_cell(own->place),
        text_cell(table_keep(table, told_stack_folded(&stack)))};
    table_add(table, (struct row){.label = stuck_label(analysis, table, tally, equals),
                                  .is_hot = stuck->is_deadlocked,
                                  .values = {values, values},
                                  .cells = cells});
    add_stack(analysis, table, stuck, &stack);
}

/* Equal for waits that can share a row. NULL for one that others wait for, which must be found. */
static char *likeness_of(const struct analysis *analysis, const struct wait_tally *tally,
                         const struct stuck *stuck)
{
    if (!groups_waits(analysis) || stuck->is_awaited)
        return NULL;
    const struct subject_name *name = &subject_of(tally, stuck)->name;
    auto_told_stack stack = told_stack_of(analysis, stuck->sample->node);
    g_autofree char *folded = told_stack_folded(&stack);
    return g_strdup_printf("%p %s %s:%u", (const void *)stuck->holder,
                           name->pool && !stuck->holder ? name->pool : name->identity, folded,
                           told_stack_own(&stack)->place.line);
}

/* For each row, in the order of `listed`, an array of its struct stuck. */
static GPtrArray *rows_of(const struct analysis *analysis, const struct wait_tally *tally,
                          const GPtrArray *listed)
{
    g_autoptr(GHashTable) by_likeness =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    g_autofree GPtrArray **equals_of = g_new0(GPtrArray *, listed->len);
    for (guint i = 0; i < listed->len; i++) {
        g_autofree char *likeness = likeness_of(analysis, tally, listed->pdata[i]);
        if (!likeness)
            continue;
        if (!(equals_of[i] = g_hash_table_lookup(by_likeness, likeness)))
            g_hash_table_insert(by_likeness, g_steal_pointer(&likeness),
                                equals_of[i] = g_ptr_array_new());
        g_ptr_array_add(equals_of[i], listed->pdata[i]);
    }
    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < listed->len; i++) {
        if (!equals_of[i] || equals_of[i]->len < SMALLEST_GROUP) {
            g_ptr_array_add(rows, g_ptr_array_new());
            g_ptr_array_add(rows->pdata[rows->len - 1], listed->pdata[i]);
        } else if (equals_of[i]->pdata[0] == listed->pdata[i]) {
            g_ptr_array_add(rows, g_ptr_array_ref(equals_of[i]));
        }
    }
    return rows;
}

void print_unfinished(const struct analysis *analysis, const struct wait_tally *tally)
{
    static const char *const fields[] = {"id",    "name",   "kind",     "thread",
                                         "since", "holder", "deadlock", "function",
                                         "file",  "line",   "stack",    NULL};
    g_autoptr(GArray) found = find_stuck(analysis_profile(analysis));
    g_autoptr(GPtrArray) listed = g_ptr_array_new();
    for (guint i = 0; i < found->len; i++)
        if (g_array_index(found, struct stuck, i).sample->column == tally->column_of[0])
            g_ptr_array_add(listed, &g_array_index(found, struct stuck, i));
    if (!listed->len && analysis_prints_text(analysis))
        return;
    g_ptr_array_sort(listed, by_urgency);
    g_autoptr(report_table) table = table_new(
        tally->family->keys[2], g_strdup("Waits still in progress"), fields, EXCLUSIVE_ONLY);
    g_autoptr(GPtrArray) rows = rows_of(analysis, tally, listed);
    const guint shown = up_to_limit(rows->len, analysis_limit(analysis, USUAL_TEXT_LIMIT / 2));
    table->hidden_rows = rows->len - shown;
    for (guint i = 0; i < shown; i++)
        add_stuck(analysis, table, tally, rows->pdata[i]);
    analysis_print_table(analysis, table);
}
