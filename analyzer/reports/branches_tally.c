#include "analyzer/reports/branches_tally.h"

#include "analyzer/reports/reports.h"

#include <inttypes.h>

#define EMPTY_NAME "<Empty>"

static guint hash_end(const void *key)
{
    const struct branch_end *end = key;
    return (guint)mix64(end->address ^ (uintptr_t)end->object << 16);
}

static gboolean equal_ends(const void *a, const void *b)
{
    const struct branch_end *x = a, *y = b;
    return x->object == y->object && x->address == y->address;
}

static guint hash_edge(const void *key)
{
    const struct branch_edge *edge = key;
    return hash_end(&edge->from) * 31 + hash_end(&edge->to);
}

static gboolean equal_edges(const void *a, const void *b)
{
    const struct branch_edge *x = a, *y = b;
    return equal_ends(&x->from, &y->from) && equal_ends(&x->to, &y->to) && x->type == y->type;
}

static void free_source(void *element)
{
    g_ptr_array_unref(((struct branch_source *)element)->edges);
    g_free(element);
}

struct branch_tally *branch_tally_new(void)
{
    struct branch_tally *tally = g_new(struct branch_tally, 1);
    *tally = (struct branch_tally){
        .edges = g_ptr_array_new(),
        .known = g_hash_table_new_full(hash_edge, equal_edges, g_free, NULL),
        .sources = g_hash_table_new_full(hash_end, equal_ends, NULL, free_source)};
    sites_init(&tally->sites);
    return tally;
}

void branch_tally_free(struct branch_tally *tally)
{
    g_hash_table_unref(tally->sources);
    g_hash_table_unref(tally->known);
    g_ptr_array_unref(tally->edges);
    g_clear_pointer(&tally->seen, g_array_unref);
    view_free(tally->view);
    sites_clear(&tally->sites);
    g_free(tally);
}

void branch_counts_add(struct branch_counts *sum, const struct branch_counts *counts)
{
    sum->count += counts->count;
    sum->mispredicted += counts->mispredicted;
    sum->not_taken += counts->not_taken;
    sum->judged += counts->judged;
}

static struct branch_end end_at(const struct observed_sample *observed, uint64_t address)
{
    const struct location_in_object place =
        address ? image_locate(observed->image, address, observed->sample->time, NULL)
                : (struct location_in_object){0};
    return (struct branch_end){.object = place.object,
                               .address = place.object ? place.address : address};
}

void branch_tally_take(const struct observed_sample *observed, void *context)
{
    struct branch_tally *tally = context;
    const uint32_t count = observed->count ? observed->sample->branch_count : 0;
    tally->samples += count > 0;
    for (uint32_t i = 0; i < count; i++) {
        const struct branch *branch = &observed->sample->branches[i];
        const uint32_t flags = branch_flags_recorded(branch->facts);
        const struct branch_edge key = {.from = end_at(observed, branch->from),
                                        .to = end_at(observed, branch->to),
                                        .type = branch_type_in(flags),
                                        .enters_kernel =
                                            (int64_t)branch->from > 0 && (int64_t)branch->to < 0};
        struct branch_edge *edge = g_hash_table_lookup(tally->known, &key);
        if (!edge) {
            g_hash_table_add(tally->known, edge = g_memdup2(&key, sizeof key));
            g_ptr_array_add(tally->edges, edge);
        }
        /* The kernel calls an empty slot predicted. */
        const uint64_t verdicts =
            BRANCH_MISPREDICTED | (branch_edge_is_empty(&key) ? 0 : BRANCH_PREDICTED);
        const struct branch_counts one = {1, (flags & BRANCH_EVENT_MISS) != 0,
                                          (flags & BRANCH_EVENT_NOT_TAKEN) != 0,
                                          (branch->facts & verdicts) != 0};
        branch_counts_add(&edge->counts, &one);
        branch_counts_add(&tally->total, &one);
        if (tally->seen)
            g_array_append_val(tally->seen, ((struct seen_branch){edge, flags & ~key.type}));
    }
}

static bool goes_to(const struct branch_edge *edge, uint64_t address)
{
    return edge->to.object == edge->from.object && edge->to.address == address;
}

/* The instruction's own type, if it can have made that branch. */
static uint32_t decode_type(const struct branch_edge *edge)
{
    struct load_object *object = edge->from.object;
    const struct architecture *architecture = object ? load_object_architecture(object) : NULL;
    if (!architecture)
        return 0;
    const uint64_t address = edge->from.address;
    const struct span code = load_object_bytes(object, address);
    struct instruction here, next;
    if (!architecture->decode(&code, address, &here))
        return 0;
    const uint32_t type = branch_type_decoded(architecture, &code, address);
    if (edge->enters_kernel) /* an interrupt may come at any instruction */
        return type == BRANCH_SYSCALL || type == BRANCH_INT ? type : BRANCH_HW_INT;
    if (type)
        return !here.target || goes_to(edge, here.target) || edge->counts.not_taken ? type : 0;
    /* AMD gives a jump that it fused with a comparison the address of the comparison. */
    return architecture->decode(&code, address + here.length, &next) &&
                   next.control == CONTROL_BRANCH && goes_to(edge, next.target)
               ? BRANCH_JCC
               : 0;
}

static uint32_t site_of(struct branch_tally *tally, const struct branch_end *end)
{
    return sites_intern(&tally->sites, end->object, end->address, OUTCOME_SAMPLED);
}

/* A branch is in the innermost function inlined there; but one to a function's first instruction
 * enters that function, whatever was inlined at its start. */
static void name_end(struct branch_tally *tally, struct branch_end *end, bool is_target)
{
    const struct frames_of_site frames = tally->view->of_site[site_of(tally, end)];
    const struct symbol *symbol =
        end->object ? load_object_function(end->object, end->address) : NULL;
    if (!frames.count) { /* a stub or another's code, which the view charges to its caller */
        g_autofree char *name = load_object_function_name(end->object, symbol);
        end->function = symbol;
        end->name = end->label = g_intern_string(name);
        return;
    }
    const bool is_entry = is_target && symbol && symbol->start == end->address;
    const struct frame *frame =
        view_frame(tally->view, frames.first + (is_entry ? 0 : frames.count - 1));
    end->function = frame->function;
    end->name = frame->function->name;
    end->label = frame->function->label;
    end->place = frame->place;
}

static int by_count(const void *a, const void *b)
{
    const uint64_t x = (*(const struct branch_edge *const *)a)->counts.count,
                   y = (*(const struct branch_edge *const *)b)->counts.count;
    return (x < y) - (x > y);
}

/* Records with a type and without one may turn out to be of the same branch. */
static void decode_types(struct branch_tally *tally)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new(hash_edge, equal_edges);
    guint kept = 0;
    for (guint i = 0; i < tally->edges->len; i++) {
        struct branch_edge *edge = tally->edges->pdata[i];
        edge->type = edge->type ? edge->type : decode_type(edge);
        struct branch_edge *first = g_hash_table_lookup(firsts, edge);
        if (first)
            branch_counts_add(&first->counts, &edge->counts);
        else
            g_hash_table_add(firsts, tally->edges->pdata[kept++] = edge);
    }
    g_ptr_array_set_size(tally->edges, (gint)kept);
}

static void name_ends(struct branch_tally *tally, const struct analysis *analysis)
{
    const struct sites *sampled = &analysis_profile(analysis)->sites;
    for (uint32_t i = SPECIAL_SITES; i < sampled->all->len; i++)
        sites_derive(&tally->sites, *site_at(sampled, i));
    struct branch_edge **edges = (struct branch_edge **)tally->edges->pdata;
    for (guint i = 0; i < tally->edges->len; i++) {
        site_of(tally, &edges[i]->from);
        site_of(tally, &edges[i]->to);
    }
    struct view_options options = analysis_view_options(analysis, true);
    options.matches_builds = false;
    struct view *whole = tally->view = view_new(&tally->sites, options);
    if (analysis->shows_only_own) {
        tally->view = view_of_own_code(whole);
        view_free(whole);
    }
    for (guint i = 0; i < tally->edges->len; i++) {
        name_end(tally, &edges[i]->from, false);
        name_end(tally, &edges[i]->to, true);
        if (branch_edge_is_empty(edges[i]))
            edges[i]->from = edges[i]->to =
                (struct branch_end){.name = EMPTY_NAME, .label = EMPTY_NAME};
    }
}

void branch_tally_finish(struct branch_tally *tally, const struct analysis *analysis)
{
    name_ends(tally, analysis);
    decode_types(tally);
    g_ptr_array_sort(tally->edges, by_count);
    for (guint i = 0; i < tally->edges->len; i++) {
        struct branch_edge *edge = tally->edges->pdata[i];
        struct branch_source *source = g_hash_table_lookup(tally->sources, &edge->from);
        if (!source) {
            source = g_new(struct branch_source, 1);
            *source = (struct branch_source){.edges = g_ptr_array_new()};
            g_hash_table_insert(tally->sources, &edge->from, source);
        }
        branch_counts_add(&source->counts, &edge->counts);
        g_ptr_array_add(source->edges, edge);
    }
}

static void *begin(const struct analysis *analysis)
{
    (void)analysis;
    return branch_tally_new();
}

const struct gatherer branches_gatherer = {begin, branch_tally_take,
                                           (GDestroyNotify)branch_tally_free};

struct branch_tally *branch_tally_load(const struct analysis *analysis)
{
    struct branch_tally *tally = analysis_gather(analysis, &branches_gatherer);
    branch_tally_finish(tally, analysis);
    return tally;
}

const struct branch_source *branch_tally_from(const struct branch_tally *tally,
                                              struct load_object *object, uint64_t address)
{
    return g_hash_table_lookup(tally->sources,
                               &(struct branch_end){.object = object, .address = address});
}

struct cell branch_flags_cell(uint32_t flags)
{
    return text_cell(g_intern_string(branch_flags_text(flags).text));
}

struct cell branch_miss_cell(const struct branch_counts *counts)
{
    return counts->judged ? real_cell(100 * (double)counts->mispredicted / (double)counts->judged)
                          : (struct cell){0};
}

char *branch_counts_text(const struct branch_counts *counts)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" PRIu64 " taken", counts->count - counts->not_taken);
    if (counts->not_taken)
        g_string_append_printf(text, ", %" PRIu64 " not taken", counts->not_taken);
    if (counts->judged)
        g_string_append_printf(text, ", %" PRIu64 " mispredicted (%.2f%%)", counts->mispredicted,
                               branch_miss_cell(counts).real);
    return g_string_free(text, false);
}

char *branch_end_text(const struct branch_end *end, bool is_named)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s%s0x%" PRIx64, is_named ? end->label : "", is_named ? " " : "",
                    end->address);
    if (end->place.file && end->place.line)
        g_string_append_printf(text, " (%s:%u)", end->place.file->name, end->place.line);
    return g_string_free(text, false);
}

char *branch_edge_text(const struct branch_edge *edge, uint32_t flags)
{
    if (branch_edge_is_empty(edge))
        return g_strdup(EMPTY_NAME);
    g_autofree char *from = branch_end_text(&edge->from, true),
                    *to = branch_end_text(&edge->to, edge->to.function != edge->from.function);
    return g_strdup_printf("%-7s  %s -> %s", branch_flags_text(flags).text, from, to);
}
