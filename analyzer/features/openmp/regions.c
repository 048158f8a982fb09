/* OpenMP's parallel regions: where each stands, its work and wait, and how evenly it is shared. */
#include "analyzer/features/openmp/regions.h"
#include "analyzer/features/openmp/openmp.h"
#include "analyzer/reports/reports.h"
#include "analyzer/reports/shares.h"
#include "common/host/containers.h"

#include <inttypes.h>

/* With fewer samples of work on the busiest thread, chance alone makes a large imbalance. */
enum { FEWEST_SAMPLES = 50 };

/* One thread number's work in teams of one size, through one origin, in one process. */
struct member {
    uint32_t origin, process;
    uint16_t team_size, number;
    /* The rest is no part of the key. */
    uint64_t work, work_samples; /* in nested regions too */
    struct amounts own;          /* not in nested regions */
};

struct tally {
    struct sites sites;
    pthread_mutex_t mutex;
    struct resolver resolver;
    void *joiner;
    uint32_t work_column;
    GHashTable *members;
    struct amounts outside;
};

struct region {
    struct frame place;
    GPtrArray *members;
};

static guint hash_member(const void *key)
{
    const struct member *member = key;
    return (guint)mix64(mix64((uint64_t)member->origin << 32 | member->process) +
                        ((uint64_t)member->team_size << 16 | member->number));
}

static int compare_members(const void *a, const void *b)
{
    const struct member *x = a, *y = b;
    return x->process != y->process       ? (x->process < y->process ? -1 : 1)
           : x->team_size != y->team_size ? x->team_size - y->team_size
                                          : x->number - y->number;
}

static gboolean equal_members(const void *a, const void *b)
{
    return ((const struct member *)a)->origin == ((const struct member *)b)->origin &&
           compare_members(a, b) == 0;
}

static struct member *member_of(struct tally *tally, const struct region_in_sample *region,
                                const struct process *process)
{
    const struct member key = {.origin = region->origin,
                               .process = process->index,
                               .team_size = region->summary.team_size,
                               .number = region->summary.member_number};
    return set_intern(tally->members, &key, sizeof key);
}

static void observe(const struct observed_sample *observed, void *context)
{
    struct tally *tally = context;
    const struct process *process = observed->image->process;
    struct region_in_sample regions[MAX_REGION_NESTING];
    const uint32_t count = openmp_regions_of(tally->joiner, &tally->resolver, observed->image,
                                             observed->sample, regions);
    uint64_t *values =
        count ? member_of(tally, &regions[count - 1], process)->own.value : tally->outside.value;
    observed_add(observed, values);
    if (!(observed->time_kind_columns >> tally->work_column & 1))
        return;
    /* An outer team's member works on as the first thread of an inner team. */
    for (uint32_t i = count; i--;) {
        struct member *member = member_of(tally, &regions[i], process);
        member->work += observed->weight;
        member->work_samples += observed->count;
        if (!regions[i].summary.member_began_it)
            break;
    }
}

static void *begin(const struct analysis *analysis)
{
    struct tally *tally = g_new(struct tally, 1);
    *tally = (struct tally){
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .joiner = openmp_rule.begin(),
        .work_column = analysis->catalog->time_kind_columns[LANGUAGE_OPENMP][TIME_KIND_WORK],
        .members = g_hash_table_new_full(hash_member, equal_members, g_free, NULL)};
    sites_init(&tally->sites);
    resolver_init(&tally->resolver, &tally->sites, &tally->mutex, analysis->policy);
    return tally;
}

static void discard(void *state)
{
    struct tally *tally = state;
    g_hash_table_unref(tally->members);
    openmp_rule.end(tally->joiner);
    resolver_clear(&tally->resolver);
    sites_clear(&tally->sites);
    g_free(tally);
}

/* The tree does not hold threads' numbers. */
const struct gatherer regions_gatherer = {begin, observe, discard};

struct balance {
    uint64_t work, samples;
    uint64_t span;    /* the work, had every thread had as much as its team's busiest */
    uint32_t seats;   /* the threads of all its teams */
    uint16_t threads; /* of the largest */
};

/* The members are in order. */
static struct balance balance_of(const GPtrArray *members)
{
    struct balance balance = {0};
    const struct member *previous = NULL;
    uint64_t thread_work = 0, most = 0;
    for (guint i = 0; i < members->len; previous = members->pdata[i++]) {
        const struct member *member = members->pdata[i];
        if (!previous || previous->process != member->process ||
            previous->team_size != member->team_size) {
            most = 0;
            balance.seats += member->team_size;
        }
        thread_work = previous && compare_members(previous, member) == 0 ? thread_work : 0;
        thread_work += member->work;
        balance.span += (MAX(most, thread_work) - most) * MAX(member->team_size, 1);
        most = MAX(most, thread_work);
        balance.work += member->work;
        balance.samples += member->work_samples;
        balance.threads = MAX(balance.threads, member->team_size);
    }
    return balance;
}

static void add_region(struct report_table *table, const struct region *region)
{
    struct amounts *amounts = table_keep(table, g_new0(struct amounts, 1));
    for (guint i = 0; i < region->members->len; i++)
        add_values(amounts->value, ((const struct member *)region->members->pdata[i])->own.value,
                   MAX_COLUMNS);
    const struct balance balance = balance_of(region->members);
    const bool is_known = balance.work && balance.span >= balance.work &&
                          (double)balance.samples * (double)balance.span / (double)balance.work >=
                              (double)FEWEST_SAMPLES * balance.seats;
    const uint64_t imbalance =
        is_known ? (uint64_t)(100.5 - 100.0 * (double)balance.work / (double)balance.span) : 0;

    const struct function *function = region->place.function;
    const struct source_place place = region->place.place;
    const char *name = table_format(table, "%s", function->name);
    GString *label = g_string_new(function->label);
    if (place.file)
        g_string_append_printf(label, ", line %u in \"%s\"", place.line, place.file->name);
    else if (function->object)
        g_string_append_printf(label, ", at 0x%" PRIx64, site_instruction(region->place.site));
    if (balance.threads)
        g_string_append_printf(label, ": %u thread%s", balance.threads,
                               balance.threads == 1 ? "" : "s");
    if (balance.threads > 1 && is_known)
        g_string_append_printf(label, ", %" PRIu64 "%% imbalance", imbalance);
    else if (balance.threads > 1)
        g_string_append(label, ", too few samples for an imbalance");
    const struct cell none = {0};
    shares_add(table, table_keep(table, g_string_free(label, false)), amounts->value,
               (struct cell[]){text_cell(name), object_cell(function->object), file_cell(place),
                               line_cell(place),
                               balance.threads ? number_cell(balance.threads) : none,
                               is_known ? number_cell(imbalance) : none});
}

static void free_region(void *element)
{
    g_ptr_array_unref(((struct region *)element)->members);
    g_free(element);
}

/* A construct has many origins: one for each inlined copy, and for each region around it. */
static void add_regions(struct report_table *table, const struct tally *tally,
                        const struct view *view)
{
    g_autoptr(GHashTable) regions =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_region);
    g_autoptr(GList) members = g_list_sort(g_hash_table_get_keys(tally->members), compare_members);
    for (const GList *link = members; link; link = link->next) {
        const struct frames_of_site frames = view->of_site[((struct member *)link->data)->origin];
        const struct frame *place = view_frame(
            view, frames.count && frames.first ? frames.first + frames.count - 1 : SITE_UNKNOWN);
        g_autofree char *key = g_strdup_printf(
            "%u %p %" PRIu64, place->function->number, (const void *)place->place.file,
            place->place.file ? place->place.line : place->site->address);
        struct region *region = g_hash_table_lookup(regions, key);
        if (!region) {
            region = g_memdup2(&(struct region){*place, g_ptr_array_new()}, sizeof *region);
            g_hash_table_insert(regions, g_steal_pointer(&key), region);
        }
        g_ptr_array_add(region->members, link->data);
    }
    g_autoptr(GList) all = g_hash_table_get_values(regions);
    for (const GList *link = all; link; link = link->next)
        add_region(table, link->data);
}

bool report_regions(const struct analysis *analysis, GError **error)
{
    if (analysis->order.comparison)
        return fail(
            error, FAILURE_USAGE,
            "-regions cannot compare experiments; run it on each, or compare omp-wait with -lines");
    static const char *const fields[] = {
        "name", "object", "file", "line", "threads", "imbalance_percent", NULL};
    struct tally *tally = analysis_gather(analysis, &regions_gatherer);
    if (!g_hash_table_size(tally->members))
        say("warning: no sample is in a parallel region; regions are not seen if libgomp is linked "
            "statically, or if another OMPT tool is in use");

    struct view *view =
        view_new(&tally->sites, (struct view_options){.mode = VIEW_USER, .names = analysis->names});
    struct report_table *table = shares_new(analysis, "regions", "OpenMP regions", fields);
    add_regions(table, tally, view);
    if (tally->outside.value[COLUMN_SAMPLES])
        shares_add_named(table, "<Outside-regions>", tally->outside.value);
    shares_print(analysis, table, "<Unsampled or overhead>", USUAL_TEXT_LIMIT);
    if (g_hash_table_size(tally->members) && analysis_prints_text(analysis)) {
        g_autoptr(report_facts) facts = facts_new("regions");
        facts_say(facts, "omp-wait",
                  "is spinning and overhead; a thread that sleeps is not sampled");
        facts_say(facts, "Imbalance",
                  "is how far the mean thread's work falls short of the busiest's");
        analysis_print_facts(analysis, facts);
    }

    view_free(view);
    discard(tally);
    return true;
}
