/* The findings that show in the machine code of the hottest instructions. */
#include "analyzer/analysis/suggestions.h"
#include "analyzer/findings/trunk.h"
#include "analyzer/symbols/code_shapes.h"
#include "analyzer/view/origins.h"
#include "analyzer/view/source_language.h"

#define LARGE_SHARE 0.25
/* Below these shares no code is looked at. A busy wait has only a few instructions. */
#define NOTABLE_FUNCTION 0.005
#define NOTABLE_INSTRUCTION 0.02
#define OFTEN 0.1 /* of the samples that tell of leaps */
#define SELDOM 0.1
#define STALLED_SHARE 0.6 /* of its loop's time */

enum { PAGE = 4096, SMALLEST_UNCACHED_FOOTPRINT = 8 << 20, FEWEST_LEAP_SAMPLES = 8 };

/* The cost that threads had in user mode at one instruction, or in one function. */
struct hot_code {
    const struct frame *frame; /* the innermost, at any of its places */
    double amount;
};

static const struct site *code_of(const struct bill *bill)
{
    const struct site *site = bill->leaf ? bill->leaf->site : NULL;
    return site && site->object && site->role != ROLE_CALLER ? site : NULL;
}

static const void *instruction_key(const struct site *site)
{
    return site;
}

static const void *function_key(const struct site *site)
{
    return load_object_function(site->object, site->address);
}

/* From each key that has that share to its struct hot_code. */
static GHashTable *find_hot_code(const struct evidence *evidence,
                                 const void *(*key_of)(const struct site *), double least_share)
{
    const struct metric in_user_mode = {
        .columns = evidence->cost.columns &
                   ~(1U << evidence->analysis->catalog->column_of[MEANS_SYSTEM_TIME])};
    GHashTable *all = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < evidence->bills->all->len; i++) {
        const struct bill *bill = evidence->bills->all->pdata[i];
        const uint64_t amount = metric_amount(&in_user_mode, bill->values);
        if (!amount || !code_of(bill))
            continue;
        void *key = (void *)key_of(code_of(bill));
        struct hot_code *hot = g_hash_table_lookup(all, key);
        if (!hot)
            g_hash_table_insert(all, key, hot = g_new0(struct hot_code, 1));
        hot->frame = hot->frame ? MIN(hot->frame, bill->leaf) : bill->leaf;
        hot->amount += (double)amount;
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, all);
    for (struct hot_code *hot; g_hash_table_iter_next(&each, NULL, (void **)&hot);)
        if (hot->amount < least_share * evidence->total)
            g_hash_table_iter_remove(&each);
    return all;
}

struct code_test {
    GHashTable *chosen;
    const void *(*key_of)(const struct site *);
    uint32_t activities; /* that pass as well */
};

static bool is_chosen(const struct bill *bill, const void *context)
{
    const struct code_test *test = context;
    return bill->activities & test->activities ||
           (code_of(bill) && g_hash_table_contains(test->chosen, test->key_of(code_of(bill))));
}

static gboolean does_not_wait(void *key, void *hot, void *context)
{
    (void)hot, (void)context;
    const struct site *site = key;
    return !is_in_busy_wait(site->object, site->address);
}

/* A lock's own spinning is part of its contention. */
static bool spins(const struct bill *bill, const void *context)
{
    return !(bill->activities & (ACTIVITY_LOCKING | ACTIVITY_CONTENDING)) &&
           is_chosen(bill, context);
}

static void find_spinning(struct evidence *evidence, GHashTable *instructions)
{
    const struct code_test test = {instructions, instruction_key, ACTIVITY_YIELDING};
    if (!is_surely_over(evidence, portion_where(evidence, &evidence->cost, spins, &test),
                        LARGE_SHARE))
        return; /* even if they all waited; which spares the decoding */
    g_hash_table_foreach_remove(instructions, does_not_wait, NULL);
    const struct portion portion = portion_where(evidence, &evidence->cost, spins, &test);
    const double percent = percent_of_cost(evidence, portion);
    if (is_surely_over(evidence, portion, LARGE_SHARE))
        state_finding(evidence, (struct finding){
                                    .kind = "spinning",
                                    portion.frame,
                                    percent,
                                    g_strdup_printf("%.0f%% of %s goes to waiting in a busy loop",
                                                    percent, evidence->cost_name),
                                    "sleep on a condition variable, or share the work more evenly",
                                    NULL});
}

struct stretch {
    const struct load_object *object;
    uint64_t start, end;
};

static bool is_in_stretch(const struct bill *bill, const void *context)
{
    const struct stretch *stretch = context;
    const struct site *site = code_of(bill);
    return site && site->object == stretch->object && site->address >= stretch->start &&
           site->address < stretch->end && !(bill->activities & ACTIVITY_FAULTING);
}

static struct portion cost_in(const struct evidence *evidence, struct stretch stretch)
{
    return portion_where(evidence, &evidence->cost, is_in_stretch, &stretch);
}

/* The load may be in a helper that was inlined, but the order of the addresses is the loop's. So
 * this goes out to the innermost function that has all of the loop's samples. */
static const struct frame *frame_of_loop(const struct evidence *evidence, const struct site *load,
                                         struct stretch loop, const struct frame *otherwise)
{
    const struct view *view = analysis_whole_view(evidence->analysis, true);
    const struct frames_of_site own = view->of_site[load->number];
    uint32_t shared = own.count;
    for (guint i = 0; i < evidence->bills->all->len; i++) {
        const struct bill *bill = evidence->bills->all->pdata[i];
        if (!is_in_stretch(bill, &loop))
            continue;
        const struct frames_of_site other = view->of_site[code_of(bill)->number];
        uint32_t same = 0;
        while (same < MIN(shared, other.count) &&
               view_frame(view, own.first + same)->function ==
                   view_frame(view, other.first + same)->function)
            same++;
        shared = same;
    }
    while (shared && !frame_is_own(view_frame(view, own.first + shared - 1)))
        shared--;
    return shared ? view_frame(view, own.first + shared - 1) : otherwise;
}

/* The instruction that is known to have taken the site's time, or 0. */
static uint64_t guilty_instruction(const struct evidence *evidence, const struct site *site)
{
    struct charge charge = {site->address, site->role, false};
    if (charge.outcome == OUTCOME_SAMPLED) /* code without lines may not have been corrected yet */
        charge = attribute(&(struct event){.pc = site->address,
                                           .cause = CAUSE_TIME,
                                           .precision = PRECISION_SKID,
                                           .is_where_measured = is_skid_measured(site->object)},
                           function_code_at(site->object, site->address),
                           analysis_load_options(evidence->analysis).policy);
    return outcome_keeps_data_address(charge.outcome) ? charge.address : 0;
}

/* Either way and to new places, unlike a slow scan in order, or a walk round a few scattered nodes.
 */
static bool ranges_widely(const struct leap_counts *counts, int number)
{
    const uint64_t forward = counts->of_sign[LEAP_FORWARD][number],
                   backward = counts->of_sign[LEAP_BACKWARD][number];
    return (double)MIN(forward, backward) >= OFTEN * (double)counts->samples &&
           (double)counts->of_sign[LEAP_SEEN_BEFORE][number] <=
               SELDOM * (double)(forward + backward);
}

/* A hot load may well hit the first cache, so its address must have been seen to range widely.
 * Where nothing was seen, large constant steps in a program with more memory than the caches will
 * do. */
static bool misses_caches(const struct evidence *evidence, const struct site *site,
                          struct scattered_load load)
{
    const struct leap_counts *counts =
        g_hash_table_lookup(evidence->profile->leaps, GUINT_TO_POINTER(site->number));
    if (!counts || counts->samples < FEWEST_LEAP_SAMPLES)
        return !counts && load.address == ADDRESS_STRIDING && !load.step && !load.is_summing &&
               evidence->counted.minor_faults >= SMALLEST_UNCACHED_FOOTPRINT / PAGE;
    bool is_wide = false, has_far_step = load.address != ADDRESS_STRIDING || !load.step;
    for (int i = 0; i < LEAP_REGISTERS; i++) {
        is_wide |= load.witnesses >> i & 1 && ranges_widely(counts, i);
        has_far_step |=
            load.step >> i & 1 && 2 * counts->of_sign[LEAP_FAR_STEP][i] > counts->samples;
    }
    return is_wide && has_far_step;
}

static void judge_load(struct evidence *evidence, const struct site *site)
{
    const uint64_t address = guilty_instruction(evidence, site);
    if (!address)
        return;
    const struct scattered_load load = find_scattered_load(site->object, address);
    if (load.address == ADDRESS_IN_ORDER || !misses_caches(evidence, site, load))
        return;
    const struct stretch stretch = {site->object, load.loop_start, load.loop_end};
    const struct portion portion = cost_in(evidence, (struct stretch){site->object, site->address,
                                                                      site->address + 1}),
                         loop = cost_in(evidence, stretch);
    const double percent = percent_of_cost(evidence, portion);
    if (is_surely_over(evidence, portion, LARGE_SHARE) &&
        portion.amount >= STALLED_SHARE * loop.amount)
        state_finding(
            evidence,
            (struct finding){
                .kind = "memory-stall",
                frame_of_loop(evidence, site, stretch, portion.frame),
                percent,
                g_strdup_printf("%.0f%% of %s goes to one load, whose address %s", percent,
                                evidence->cost_name,
                                load.address == ADDRESS_LOADED     ? "comes from an earlier load"
                                : load.address == ADDRESS_STRIDING ? "moves in large steps"
                                                                   : "ranges widely"),
                "keep the data that this reads together, in an array, and visit it in order",
                NULL});
}

static void find_stalls(struct evidence *evidence, GHashTable *instructions)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, instructions);
    for (const struct hot_code *hot; g_hash_table_iter_next(&each, NULL, (void **)&hot);)
        if (hot->amount >= LARGE_SHARE * evidence->total)
            judge_load(evidence, hot->frame->site);
}

struct rust_signs {
    bool has_any;
    bool has_standard_one; /* a function of the standard library, which an optimiser would inline */
};

/* Installed programs are optimised, and Go's code only looks as if it were not. */
static gboolean seems_optimised(void *key, void *value, void *context)
{
    (void)key;
    const struct frame *frame = ((const struct hot_code *)value)->frame;
    const struct site *site = frame->site;
    const enum source_language language = language_of_frame(frame);
    const bool is_rust = language == WRITTEN_IN_RUST;
    if (object_is_installed(site->object) || language == WRITTEN_IN_GO ||
        !is_unoptimised(site->object, site_debug_address(site), is_rust))
        return true;
    struct rust_signs *signs = context;
    signs->has_any |= is_rust;
    signs->has_standard_one |=
        is_rust && frame_is_standard(frame) &&
        frame->function->symbol == load_object_function(site->object, site->address);
    return false;
}

/* No one line is at fault, so this is the innermost that most of the program's work is under. */
static const struct frame *frame_of_main_work(const struct evidence *evidence,
                                              const struct frame *otherwise)
{
    const struct glimpses *glimpses = &evidence->profile->glimpses;
    g_autoptr(GArray) nodes = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < glimpses->count; i++)
        if (glimpses->all[i].lot)
            g_array_append_val(nodes, glimpses->all[i].node);
    g_autoptr(GPtrArray) trunk = trunk_of(evidence, nodes);
    return trunk->len ? trunk->pdata[trunk->len - 1] : otherwise;
}

static void find_unoptimised(struct evidence *evidence)
{
    g_autoptr(GHashTable) functions = find_hot_code(evidence, function_key, NOTABLE_FUNCTION);
    struct rust_signs rust = {0};
    g_hash_table_foreach_remove(functions, seems_optimised, &rust);
    if (rust.has_any && !rust.has_standard_one)
        return;
    const struct portion portion = portion_where(evidence, &evidence->cost, is_chosen,
                                                 &(struct code_test){functions, function_key, 0});
    const double percent = percent_of_cost(evidence, portion);
    if (is_surely_over(evidence, portion, LARGE_SHARE))
        state_finding(
            evidence,
            (struct finding){.kind = "unoptimised",
                             frame_of_main_work(evidence, portion.frame),
                             percent,
                             g_strdup_printf("at least %.0f%% of %s goes to code that was compiled "
                                             "without optimisation",
                                             percent, evidence->cost_name),
                             rust.has_any ? "build with cargo's --release, or rustc's -O"
                                          : "build with -O2",
                             NULL});
}

void find_in_code(struct evidence *evidence)
{
    g_autoptr(GHashTable) instructions =
        find_hot_code(evidence, instruction_key, NOTABLE_INSTRUCTION);
    find_stalls(evidence, instructions);
    find_spinning(evidence, instructions);
    find_unoptimised(evidence);
}
