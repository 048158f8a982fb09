#include "analyzer/exports/html_code.h"

#include "analyzer/exports/description.h"
#include "analyzer/reports/inlined_code.h"
#include "analyzer/symbols/operands.h"

#include <inttypes.h>

/* In instructions. */
enum { MOST_IN_PAGE = 50000, LONGEST_WHOLE = 1000, NEAR_A_SAMPLE = 20 };

/* In the choice of symbols, the cost of their calls counts for this much of their own. */
#define WEIGHT_OF_CALLS 0.1

/* page/disassembly.js has the same. */
enum { IS_BRANCH_TARGET = 1, FOLLOWS_GAP = 2 };

/* A symbol with samples. The functions that are inlined in it are its guests. */
struct host {
    GPtrArray *frames; /* of all its sites */
    double weight;
    GArray *rows; /* NULL if it is left out */
};

struct code_row {
    uint32_t index;       /* in the function_code */
    bool is_for_arrivals; /* has the events that cannot be traced back past this branch target */
};

struct page_code {
    const struct view *view;
    GArray *hosts; /* the heaviest first */
    uint32_t *instruction_of_frame;
    uint32_t count;
};

static const struct site *site_of(const struct host *host)
{
    return ((const struct frame *)host->frames->pdata[0])->site;
}

static const struct function_code *code_of(const struct host *host)
{
    return function_code_at(site_of(host)->object, site_of(host)->address);
}

static size_t frame_index(const struct page_code *code, const struct frame *frame)
{
    return (size_t)(frame - view_frame(code->view, 0));
}

static bool by_symbol(const struct frame *frame, struct group_key *key, const void *context)
{
    (void)context;
    const struct site *site = frame->site;
    if (site->object)
        *key =
            (struct group_key){site->object, load_object_function(site->object, site->address), 0};
    return site->object;
}

/* The page offers every metric of every side, so all have a say. */
static double summed_shares(const uint64_t *values, const struct profile *profile)
{
    double sum = 0;
    for (uint32_t i = 0; i < profile->catalog->width; i++)
        sum += (double)values[i] / (double)MAX(profile->total.value[i], 1);
    return sum;
}

static int heaviest_first(const void *a, const void *b)
{
    const double x = ((const struct host *)a)->weight, y = ((const struct host *)b)->weight;
    return (x < y) - (x > y);
}

static void clear_host(void *element)
{
    struct host *host = element;
    g_ptr_array_unref(host->frames);
    g_clear_pointer(&host->rows, g_array_unref);
}

static GArray *rank_hosts(const struct profile *profile, const struct view *view)
{
    g_autoptr(grouping) symbols = grouping_measure(profile, view, by_symbol, NULL);
    GArray *hosts = g_array_new(false, false, sizeof(struct host));
    g_array_set_clear_func(hosts, clear_host);
    for (guint i = 0; i < symbols->first_frames->len; i++) {
        const double own = summed_shares(measured(symbols->values, symbols->width, i, EXCLUSIVE),
                                         profile),
                     all = summed_shares(measured(symbols->values, symbols->width, i, INCLUSIVE),
                                         profile);
        g_array_append_val(hosts,
                           ((struct host){g_ptr_array_new(), own + WEIGHT_OF_CALLS * all, NULL}));
    }
    for (guint i = 0; i < view->frames->len; i++)
        if (symbols->group_of_frame[i] != NO_GROUP)
            g_ptr_array_add(g_array_index(hosts, struct host, symbols->group_of_frame[i]).frames,
                            (void *)view_frame(view, i));
    g_array_sort(hosts, heaviest_first);
    return hosts;
}

/* Gives the host its rows, and numbers them, unless the page has no room for them. */
static bool take_host(struct page_code *code, struct host *host, const struct function_code *body)
{
    /* One more, for an address that no instruction holds. */
    g_autofree struct choice {
        bool is_near, has_arrivals;
        uint32_t number;
    } *choices = g_new0(struct choice, body->count + 1);
    for (guint i = 0; i < host->frames->len; i++) {
        const struct site *site = ((const struct frame *)host->frames->pdata[i])->site;
        const size_t at = function_code_find(body, site->address);
        choices[at].has_arrivals |= site->role == OUTCOME_BRANCH_TARGET;
        for (size_t near = excess(at, NEAR_A_SAMPLE); near <= MIN(at + NEAR_A_SAMPLE, body->count);
             near++)
            choices[near].is_near = true;
    }
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct code_row));
    for (uint32_t i = 0; i < body->count; i++) {
        if (choices[i].has_arrivals)
            g_array_append_val(rows, ((struct code_row){i, true}));
        choices[i].number = code->count + rows->len;
        if (choices[i].is_near || body->count <= LONGEST_WHOLE)
            g_array_append_val(rows, ((struct code_row){i, false}));
    }
    if (rows->len > MOST_IN_PAGE - code->count)
        return false;
    for (guint i = 0; i < host->frames->len; i++) {
        const struct frame *frame = host->frames->pdata[i];
        const size_t at = function_code_find(body, frame->site->address);
        if (frame->is_innermost && at < body->count)
            code->instruction_of_frame[frame_index(code, frame)] =
                choices[at].number - (frame->site->role == OUTCOME_BRANCH_TARGET);
    }
    code->count += rows->len;
    host->rows = g_steal_pointer(&rows);
    return true;
}

struct page_code *page_code_new(const struct profile *profile, const struct view *view,
                                bool is_allowed)
{
    struct page_code *code = g_new(struct page_code, 1);
    *code =
        (struct page_code){view, rank_hosts(profile, view), g_new(uint32_t, view->frames->len), 0};
    for (guint i = 0; i < view->frames->len; i++)
        code->instruction_of_frame[i] = NO_INSTRUCTION;
    for (guint i = 0; i < code->hosts->len && is_allowed; i++) {
        struct host *host = &g_array_index(code->hosts, struct host, i);
        const struct function_code *body = host->weight > 0 ? code_of(host) : NULL;
        if (body && !take_host(code, host, body) && MOST_IN_PAGE - code->count < LONGEST_WHOLE)
            break;
    }
    return code;
}

void page_code_free(struct page_code *code)
{
    g_array_unref(code->hosts);
    g_free(code->instruction_of_frame);
    g_free(code);
}

uint32_t page_code_instruction(const struct page_code *code, const struct frame *frame)
{
    return code->instruction_of_frame[frame_index(code, frame)];
}

/* The sets of guests that a host's instructions belong to. */
struct scopes {
    struct load_object *object;
    GPtrArray *guests;
    GArray *chain;       /* struct source_frame, of the instruction in hand */
    GHashTable *numbers; /* by the functions of a chain */
    json_t *list;
};

static bool is_guest_at(const struct scopes *scopes, const struct function *guest, uint64_t address)
{
    bool is_likely = false; /* which spares most guests the comparing of names */
    for (guint i = 1; i < scopes->chain->len; i++)
        is_likely |= g_array_index(scopes->chain, struct source_frame, i).function.declared.line ==
                     guest->declared.line;
    if (!is_likely)
        return false;
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    g_ptr_array_add(alone, (void *)guest);
    g_autoptr(inlined_code) inlined = inlined_code_new(alone);
    return inlined_code_frame(inlined, scopes->object, address);
}

static json_int_t scope_at(struct scopes *scopes, struct debug_info *info, uint64_t address)
{
    g_autoptr(GString) key = g_string_new(NULL);
    if (info && scopes->guests->len)
        debug_info_frames(info, address, scopes->chain);
    for (guint i = 1; i < scopes->chain->len; i++) {
        const struct source_function *source =
            &g_array_index(scopes->chain, struct source_frame, i).function;
        g_string_append_printf(key, "%p %u ", (const void *)source->name, source->declared.line);
    }
    void *number = NULL;
    if (!g_hash_table_lookup_extended(scopes->numbers, key->str, NULL, &number)) {
        number = GSIZE_TO_POINTER(json_array_size(scopes->list));
        json_t *members = json_array();
        for (guint i = 0; i < scopes->guests->len; i++) {
            const struct function *guest = scopes->guests->pdata[i];
            if (is_guest_at(scopes, guest, address))
                json_array_append_new(members, json_integer(guest->number));
        }
        json_array_append_new(scopes->list, members);
        g_hash_table_insert(scopes->numbers, g_strdup(key->str), number);
    }
    return (json_int_t)GPOINTER_TO_SIZE(number);
}

/* Returns the numbers of the functions that all of the host's code belongs to. */
static json_t *sort_out_guests(const struct host *host, GPtrArray *guests)
{
    json_t *owners = json_array();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < host->frames->len; i++) {
        const struct frame *frame = host->frames->pdata[i];
        if (!g_hash_table_add(seen, (void *)frame->function))
            continue;
        if (frame_is_inlined(frame))
            g_ptr_array_add(guests, (void *)frame->function);
        else
            json_array_append_new(owners, json_integer(frame->function->number));
    }
    return owners;
}

static json_t *instruction_text(struct load_object *object, const struct instruction *instruction,
                                enum name_style names)
{
    const struct span bytes = load_object_bytes(object, instruction->address);
    g_autofree char *text = load_object_architecture(object)->text(&bytes, instruction->address),
                    *operand = instruction_operand_name(object, instruction);
    g_autofree char *name = operand ? name_in_style(operand, NULL, names) : NULL,
                    *whole = g_strconcat(text, name ? " <" : NULL, name, ">", NULL);
    return printable_json(whole);
}

static json_t *describe_host(const struct host *host, enum name_style names,
                             struct page_sources *sources)
{
    struct load_object *object = site_of(host)->object;
    struct debug_info *info = load_object_debug_info(object);
    const struct function_code *body = code_of(host);
    g_autoptr(GPtrArray) guests = g_ptr_array_new();
    g_autoptr(GArray) chain = g_array_new(false, false, sizeof(struct source_frame));
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct scopes scopes = {object, guests, chain, numbers, json_array()};
    json_t *owners = sort_out_guests(host, guests), *list = json_array();
    for (uint32_t i = 0, next = 0; i < host->rows->len; i++) {
        const struct code_row row = g_array_index(host->rows, struct code_row, i);
        const struct instruction *instruction = &body->instructions[row.index];
        const uint64_t address = instruction->address;
        const struct source_place place =
            info ? debug_info_place(info, address) : (struct source_place){0};
        const int flags = (body->is_target[row.index] ? IS_BRANCH_TARGET : 0) |
                          (row.index > next ? FOLLOWS_GAP : 0);
        next = row.index + 1;
        json_array_append_new(
            list, json_pack("[o, o, i, I, I, I]", json_sprintf("%" PRIx64, address),
                            row.is_for_arrivals ? json_string("<branch target>")
                                                : instruction_text(object, instruction, names),
                            flags, (json_int_t)page_sources_quote(sources, object, place),
                            (json_int_t)place.line, scope_at(&scopes, info, address)));
    }
    g_autofree char *name = load_object_function_name(
                        object, load_object_function(object, site_of(host)->address)),
                    *label = name_in_style(name, NULL, names);
    return json_pack("{s:o, s:o, s:I, s:o, s:o, s:o}", "label", printable_json(label), "object",
                     printable_json(object->name), "length", (json_int_t)body->count, "owners",
                     owners, "scopes", scopes.list, "instructions", list);
}

json_t *page_code_describe(const struct page_code *code, enum name_style names,
                           struct page_sources *sources)
{
    json_t *list = json_array();
    for (guint i = 0; i < code->hosts->len; i++) {
        const struct host *host = &g_array_index(code->hosts, struct host, i);
        if (host->rows)
            json_array_append_new(list, describe_host(host, names, sources));
    }
    return list;
}
