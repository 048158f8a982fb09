#include "collector/tracer/selection.h"

#include "collector/protocol/tracer_protocol.h"
#include "collector/tracer/mode.h"
#include "collector/tracer/output.h"
#include "common/base/bisect.h"
#include "common/base/chars.h"
#include "common/base/where.h"

enum set { CODE, CALLERS, DATA, SETS };

struct range {
    Addr first, last;
    Addr reach;                 /* the highest `last` of this range and those before it */
    const struct object *owner; /* NULL for one that was given as addresses */
};

struct item {
    struct where_item where;
    bool has_matched;
};

struct selection {
    struct selection *next;
    const char *option;
    XArray *items;
    XArray *ranges[SETS]; /* by first address */
    unsigned kinds;       /* a bit for each enum where_kind among the items */
};

static struct selection *selections;

static Int by_first(const void *a, const void *b)
{
    const struct range *left = a, *right = b;
    return (left->first > right->first) - (left->first < right->first);
}

static void put_in_order(const struct selection *selection)
{
    for (int set = 0; set < SETS; set++) {
        VG_(sortXA)(selection->ranges[set]);
        Addr reach = 0;
        for (Word i = 0; i < VG_(sizeXA)(selection->ranges[set]); i++) {
            struct range *range = VG_(indexXA)(selection->ranges[set], i);
            range->reach = reach = VG_MAX(reach, range->last);
        }
    }
}

static void add_range(const struct selection *selection, enum where_kind kind, struct range range)
{
    if (kind != WHERE_DATA)
        VG_(addToXA)(selection->ranges[CODE], &range);
    if (kind == WHERE_CALLEES)
        VG_(addToXA)(selection->ranges[CALLERS], &range);
    if (kind == WHERE_DATA || kind == WHERE_RANGE)
        VG_(addToXA)(selection->ranges[DATA], &range);
}

const struct selection *selection_create(const char *option)
{
    const char *list = tracer_option(option);
    if (!list || !*list)
        return NULL;
    struct selection *selection = VG_(calloc)("selection", 1, sizeof *selection);
    selection->option = option;
    selection->items = VG_(newXA)(VG_(malloc), "selection", VG_(free), sizeof(struct item));
    for (int set = 0; set < SETS; set++) {
        selection->ranges[set] =
            VG_(newXA)(VG_(malloc), "selection", VG_(free), sizeof(struct range));
        VG_(setCmpFnXA)(selection->ranges[set], by_first);
    }
    for (struct item item = {0}; where_next(&list, &item.where);) {
        selection->kinds |= 1U << item.where.kind;
        if (item.where.kind == WHERE_RANGE)
            add_range(selection, WHERE_RANGE,
                      (struct range){.first = item.where.first, .last = item.where.last});
        else
            VG_(addToXA)(selection->items, &item);
    }
    put_in_order(selection);
    selection->next = selections;
    return selections = selection;
}

bool selection_has_data(const struct selection *selection)
{
    return selection->kinds & (1U << WHERE_DATA | 1U << WHERE_RANGE);
}

bool selection_has_callees(const struct selection *selection)
{
    return selection->kinds & 1U << WHERE_CALLEES;
}

static bool holds_any(XArray *set, Addr first, Addr last)
{
    const struct range *ranges = NULL;
    Word count = 0;
    VG_(getContentsXA_UNSAFE)(set, (void **)&ranges, &count);
    const Word rank = COUNT_LEADING(count, i, ranges[i].first <= last);
    return rank && ranges[rank - 1].reach >= first;
}

bool selection_holds_code(const struct selection *selection, Addr address)
{
    return holds_any(selection->ranges[CODE], address, address);
}

bool selection_holds_caller(const struct selection *selection, Addr address)
{
    return holds_any(selection->ranges[CALLERS], address, address);
}

bool selection_holds_data(const struct selection *selection, Addr address, size_t size)
{
    return holds_any(selection->ranges[DATA], address, address + size - 1);
}

static void add_match(const struct selection *selection, struct item *item,
                      const struct object *object, Addr start, Addr end)
{
    add_range(selection, item->where.kind, (struct range){start, end - 1, 0, object});
    if (item->has_matched)
        return;
    item->has_matched = true;
    char space[MAX_RECORD_TEXT_SIZE];
    struct chars text = chars_in(space, sizeof space);
    chars_add_part(&text, item->where.text, item->where.text_length);
    output_log(LOG_MATCHED "%s %s", selection->option, space);
}

static bool names(const struct item *item, const struct guest_symbol *symbol)
{
    return (item->where.kind == WHERE_DATA) == (symbol->kind == SYMBOL_DATA) &&
           (where_names_symbol(&item->where, symbol->name) ||
            (*symbol->name == '_' &&
             where_names_symbol(&item->where, symbol_readable_name(symbol))));
}

static void match(const struct selection *selection, struct item *item, const struct object *object)
{
    if (item->where.kind == WHERE_OBJECT) {
        if (where_names_object(&item->where, object->facts.path))
            add_match(selection, item, object, object->facts.start, object->facts.end);
        return;
    }
    for (size_t i = 0; i < object->symbol_count; i++)
        if (names(item, &object->symbols[i]))
            add_match(selection, item, object, object->symbols[i].start, object->symbols[i].end);
}

void selections_add_object(const struct object *object)
{
    for (const struct selection *selection = selections; selection; selection = selection->next) {
        for (Word i = 0; i < VG_(sizeXA)(selection->items); i++)
            match(selection, VG_(indexXA)(selection->items, i), object);
        put_in_order(selection);
    }
}

static bool names_resolver(const struct item *item, Addr resolver)
{
    const struct guest_symbol *const first = function_at(resolver);
    for (const struct guest_symbol *alias = first; alias && alias->start == first->start; alias++)
        if (alias->kind == SYMBOL_IFUNC && item->where.kind != WHERE_OBJECT && names(item, alias))
            return true;
    return false;
}

void selections_add_implementation(Addr resolver, Addr implementation)
{
    for (const struct selection *selection = selections; selection; selection = selection->next)
        for (Word i = 0; i < VG_(sizeXA)(selection->items); i++) {
            struct item *item = VG_(indexXA)(selection->items, i);
            const struct guest_extent function = function_extent(implementation);
            if (!function.end || !names_resolver(item, resolver))
                continue;
            add_match(selection, item, object_at(implementation), function.start, function.end);
            put_in_order(selection);
        }
}

void selections_remove_object(const struct object *object)
{
    for (const struct selection *selection = selections; selection; selection = selection->next) {
        for (int set = 0; set < SETS; set++)
            for (Word i = VG_(sizeXA)(selection->ranges[set]); i--;)
                if (((struct range *)VG_(indexXA)(selection->ranges[set], i))->owner == object)
                    VG_(removeIndexXA)(selection->ranges[set], i);
        put_in_order(selection);
    }
}
