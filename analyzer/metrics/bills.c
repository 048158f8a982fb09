#include "analyzer/metrics/bills.h"

#include "analyzer/load/kernel_cause.h"
#include "analyzer/metrics/metric.h"
#include "analyzer/view/kernel.h"

#define NOT_YET UINT32_MAX

struct billing {
    const struct view *view;
    size_t width;
    GPtrArray *all;
    GHashTable *known;
    uint32_t *activities;       /* by function */
    uint32_t *of_own_site;      /* such a site's bill does not depend on its callers */
    struct address_cache steps; /* from a bill and any other site to the next bill */
};

static guint hash_bill(const void *key)
{
    const struct bill *bill = key;
    return (guint)mix64(mix64(mix64((uintptr_t)bill->own) + (uintptr_t)bill->call) +
                        (uintptr_t)bill->leaf + bill->activities);
}

static gboolean equal_bills(const void *a, const void *b)
{
    const struct bill *x = a, *y = b;
    return x->own == y->own && x->call == y->call && x->leaf == y->leaf &&
           x->activities == y->activities;
}

static uint32_t intern(struct billing *billing, const struct bill *key)
{
    struct bill *bill = g_hash_table_lookup(billing->known, key);
    if (!bill) {
        bill = g_malloc0(sizeof *bill + billing->width * sizeof *bill->values);
        *bill = *key;
        bill->number = billing->all->len;
        g_ptr_array_add(billing->all, bill);
        g_hash_table_add(billing->known, bill);
    }
    return bill->number;
}

static bool takes_the_bill(const struct frame *frame)
{
    const uint32_t number = frame->function->number;
    return frame_is_own(frame) || number == SITE_UNSAMPLED || number == SITE_OVERHEAD ||
           number == SITE_QUEUED || number == SITE_UNSEEN;
}

static void go_through(struct billing *billing, struct bill *bill, const struct frame *frame)
{
    const struct function *function = frame->function;
    if (takes_the_bill(frame)) {
        *bill = (struct bill){.own = frame, .leaf = frame};
        return;
    }
    if (function->number < SPECIAL_SITES && function->number != SITE_UNKNOWN)
        return;
    if (frame_is_from_kernel_stack(frame))
        return;
    if (billing->activities[function->number] == NOT_YET)
        billing->activities[function->number] = activities_of(function);
    bill->activities |= billing->activities[function->number];
    const bool is_cause = site_is_kernel_cause(frame->site);
    /* Without own code, the outermost frame would only say how the thread began. Between two of a
     * script's frames, native code is only the way there. */
    if (!bill->call || (bill->own->function->number == SITE_OTHER_CODE && !is_cause) ||
        (function_is_in_script(bill->own->function) && function_is_in_script(frame->function) &&
         !function_is_in_script(bill->call->function)))
        bill->call = frame;
    bill->leaf = is_cause ? bill->leaf : frame;
}

static uint32_t new_step(struct billing *billing, uint32_t from, uint32_t site)
{
    const struct frames_of_site frames = billing->view->of_site[site];
    struct bill bill = *(const struct bill *)billing->all->pdata[from];
    bool is_own = false;
    for (uint32_t i = frames.first; i < frames.first + frames.count; i++) {
        go_through(billing, &bill, view_frame(billing->view, i));
        is_own |= takes_the_bill(view_frame(billing->view, i));
    }
    const uint32_t next = intern(billing, &bill);
    if (is_own)
        billing->of_own_site[site] = next;
    else
        address_cache_add(&billing->steps, (struct cached_address){from, site + 1, next});
    return next;
}

static inline uint32_t step(struct billing *billing, uint32_t from, uint32_t site)
{
    if (billing->of_own_site[site] != NOT_YET)
        return billing->of_own_site[site];
    const struct cached_address *known = address_cache_find(&billing->steps, from, site + 1);
    return known->context ? known->site : new_step(billing, from, site);
}

static uint32_t *nothing_yet(size_t count)
{
    return memset(g_new(uint32_t, count), 0xff, count * sizeof(uint32_t));
}

struct bills *bills_measure(const struct profile *profile, const struct view *view)
{
    const struct tree *tree = profile->tree;
    g_autoptr(GHashTable) known = g_hash_table_new(hash_bill, equal_bills);
    g_autofree uint32_t *activities = nothing_yet(view->functions->len),
                        *of_own_site = nothing_yet(view->site_count);
    struct billing billing = {.view = view,
                              .width = tree->width,
                              .all = g_ptr_array_new_with_free_func(g_free),
                              .known = known,
                              .activities = activities,
                              .of_own_site = of_own_site};
    address_cache_init(&billing.steps);
    uint32_t *of_node = g_new(uint32_t, tree->count);
    of_node[TREE_ROOT] = intern(&billing, &(struct bill){.own = view_frame(view, SITE_OTHER_CODE)});
    for (uint32_t number = TREE_ROOT + 1, count = tree->count; number < count; number++) {
        const struct tree_node node = tree_node(tree, number);
        const uint64_t *weights = tree_weights(tree, number);
        of_node[number] = step(&billing, of_node[node.parent], node.site);
        if (!are_all_zero(weights, tree->width))
            add_values(((struct bill *)billing.all->pdata[of_node[number]])->values, weights,
                       tree->width);
    }
    address_cache_clear(&billing.steps);
    return g_memdup2(&(struct bills){billing.all, of_node}, sizeof(struct bills));
}

void bills_free(struct bills *bills)
{
    if (!bills)
        return;
    g_ptr_array_unref(bills->all);
    g_free(bills->of_node);
    g_free(bills);
}

uint64_t spot_key(const struct frame *frame)
{
    if (!frame->place.line)
        return mix64((uintptr_t)frame->function);
    /* A minified script has many namesakes on one line. */
    const uint64_t function = function_is_in_script(frame->function)
                                  ? mix64((uintptr_t)frame->function)
                                  : g_str_hash(frame->function->brief_name);
    return mix64(mix64((uintptr_t)frame->place.file) + ((uint64_t)frame->place.line << 32) +
                 function);
}

static void free_spot(void *element)
{
    g_ptr_array_unref(((struct spot *)element)->bills);
    g_free(element);
}

/* Ties go by the view's order, which unlike that of the bills does not depend on the loader. */
static void choose_frame(struct spot *spot, uint32_t columns)
{
    const struct metric measure = {.columns = columns};
    uint64_t most = 0;
    for (guint i = 0; i < spot->bills->len; i++) {
        const struct bill *bill = spot->bills->pdata[i];
        const uint64_t amount = metric_amount(&measure, bill->values);
        spot->has_several_functions |= i && bill->own->function != spot->frame->function;
        if (!i || amount > most || (amount == most && bill->own < spot->frame)) {
            spot->frame = bill->own;
            most = amount;
        }
    }
}

GPtrArray *spots_of(const GPtrArray *bills, size_t width, uint32_t columns)
{
    GPtrArray *spots = g_ptr_array_new_with_free_func(free_spot);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < bills->len; i++) {
        struct bill *bill = bills->pdata[i];
        if (are_all_zero(bill->values, width))
            continue;
        void *key = GSIZE_TO_POINTER(spot_key(bill->own));
        struct spot *spot = g_hash_table_lookup(known, key);
        if (!spot) {
            spot = g_malloc0(sizeof *spot + width * sizeof *spot->values);
            spot->bills = g_ptr_array_new();
            g_ptr_array_add(spots, spot);
            g_hash_table_insert(known, key, spot);
        }
        g_ptr_array_add(spot->bills, bill);
        add_values(spot->values, bill->values, width);
    }
    for (guint i = 0; i < spots->len; i++)
        choose_frame(spots->pdata[i], columns);
    return spots;
}

char *spot_description(const struct frame *frame)
{
    return frame->place.line ? g_strdup_printf("%s, %s:%u", frame->function->brief_name,
                                               frame->place.file->name, frame->place.line)
           : frame->function->declared.file ? g_strconcat(frame->function->label, ", no line", NULL)
                                            : g_strdup(frame->function->label);
}
