#include "analyzer/symbols/jit_table.h"

#include "common/base/bisect.h"

/* Above any process's addresses. */
#define SPARE_PLACES (UINT64_C(1) << 57)

enum { PLACE_ALIGNMENT = 64, LARGEST_CODE = 1 << 30, NO_TENANT = 0 /* else an index plus one */ };

static void clear_code(void *element)
{
    g_clear_pointer(&((struct jit_code *)element)->rows, g_array_unref);
}

struct jit_table *jit_table_new(void)
{
    struct jit_table *table = g_new(struct jit_table, 1);
    *table =
        (struct jit_table){.codes = g_array_new(false, false, sizeof(struct jit_code)),
                           .tenancies = g_array_new(false, false, sizeof(struct tenancy)),
                           .buffers = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                           .files = g_hash_table_new(g_str_hash, g_str_equal),
                           .by_start = g_hash_table_new(NULL, NULL)};
    g_array_set_clear_func(table->codes, clear_code);
    return table;
}

void jit_table_free(struct jit_table *table)
{
    if (!table)
        return;
    tenancies_free(table->index);
    g_clear_pointer(&table->by_place, g_ptr_array_unref);
    g_array_unref(table->codes);
    g_array_unref(table->tenancies);
    g_hash_table_unref(table->files);
    g_ptr_array_unref(table->buffers);
    g_clear_pointer(&table->by_start, g_hash_table_unref);
    g_free(table->problem);
    g_free(table);
}

static bool add_tenancy(struct jit_table *table, uint64_t start, uint64_t size, uint64_t time,
                        uint32_t tenant)
{
    if (!size || size > LARGEST_CODE || start >= SPARE_PLACES - size)
        return false;
    g_array_append_val(table->tenancies,
                       ((struct tenancy){start, start + size, time, tenant, false}));
    g_hash_table_insert(table->by_start, GSIZE_TO_POINTER(start), GUINT_TO_POINTER(tenant));
    return true;
}

void jit_table_add(struct jit_table *table, const struct jit_code *code)
{
    if (add_tenancy(table, code->start, code->size, code->time, table->codes->len + 1))
        g_array_append_vals(table->codes, code, 1);
}

/* Code that we never heard of still displaces what was there. */
void jit_table_move(struct jit_table *table, uint64_t from, uint64_t to, uint64_t size,
                    uint64_t time)
{
    const uint32_t tenant =
        GPOINTER_TO_UINT(g_hash_table_lookup(table->by_start, GSIZE_TO_POINTER(from)));
    g_hash_table_remove(table->by_start, GSIZE_TO_POINTER(from));
    const bool is_known = tenant && jit_code_at(table, tenant - 1)->size == size;
    add_tenancy(table, to, size, time, is_known ? tenant : NO_TENANT);
}

static void give_places(struct jit_table *table)
{
    for (guint i = 0; i < table->codes->len; i++)
        jit_code_at(table, i)->place = jit_code_at(table, i)->start;
    uint64_t spare = SPARE_PLACES;
    for (guint i = 0; i < table->tenancies->len; i++) {
        const struct tenancy *tenancy = &g_array_index(table->tenancies, struct tenancy, i);
        struct jit_code *code = tenancy->tenant ? jit_code_at(table, tenancy->tenant - 1) : NULL;
        table->reuses_addresses |= tenancy->is_shared;
        if (!tenancy->is_shared || !code || code->place != tenancy->start)
            continue;
        code->place = spare + code->start % PLACE_ALIGNMENT;
        spare += (code->size / PLACE_ALIGNMENT + 2) * PLACE_ALIGNMENT;
    }
}

static int by_place(const void *a, const void *b)
{
    const struct jit_code *x = *(const struct jit_code *const *)a,
                          *y = *(const struct jit_code *const *)b;
    return (x->place > y->place) - (x->place < y->place);
}

void jit_table_seal(struct jit_table *table)
{
    g_clear_pointer(&table->by_start, g_hash_table_unref);
    table->index = tenancies_new(table->tenancies);
    give_places(table);
    table->by_place = g_ptr_array_sized_new(table->codes->len);
    for (guint i = 0; i < table->codes->len; i++)
        g_ptr_array_add(table->by_place, jit_code_at(table, i));
    g_ptr_array_sort(table->by_place, by_place);
    /* A compiler that has never reused an address is taken not to start in the part that is lost.
     */
    table->known_until =
        table->has_gap && table->reuses_addresses
            ? g_array_index(table->tenancies, struct tenancy, table->tenancies->len - 1).time
            : UINT64_MAX;
}

struct jit_location jit_table_locate(const struct jit_table *table, uint64_t address, uint64_t time)
{
    bool is_lasting;
    const struct tenancy *tenancy = tenancies_find(table->index, address, time, &is_lasting);
    const bool is_lost = table->known_until != UINT64_MAX;
    const bool is_sure =
        table->has_other_clock ? is_lasting && !is_lost : time <= table->known_until;
    const struct jit_code *code =
        is_sure && tenancy && tenancy->tenant ? jit_code_at(table, tenancy->tenant - 1) : NULL;
    return (struct jit_location){code, code ? code->place + (address - tenancy->start) : 0,
                                 table->has_other_clock || (is_lasting && !is_lost)};
}

struct jit_code *jit_table_find(const struct jit_table *table, uint64_t place)
{
    struct jit_code *const *codes = (struct jit_code *const *)table->by_place->pdata;
    const guint rank = COUNT_LEADING(table->by_place->len, i, codes[i]->place <= place);
    return rank && place - codes[rank - 1]->place < codes[rank - 1]->size ? codes[rank - 1] : NULL;
}

static int by_offset(const void *a, const void *b)
{
    const struct jit_row *x = a, *y = b;
    return (x->offset > y->offset) - (x->offset < y->offset);
}

void jit_table_frames(struct jit_table *table, uint64_t place, GArray *frames)
{
    struct jit_code *code = jit_table_find(table, place);
    g_array_set_size(frames, 0);
    if (!code) {
        g_array_append_val(frames, (struct source_frame){0});
        return;
    }
    if (!code->rows) {
        code->rows = g_array_new(false, false, sizeof(struct jit_row));
        table->describer->add_rows(table, code, code->rows);
        g_array_sort(code->rows, by_offset);
    }
    const struct jit_row *rows = (const struct jit_row *)code->rows->data;
    const guint rank = COUNT_LEADING(code->rows->len, i, rows[i].offset <= place - code->place);
    table->describer->add_frames(code, rank ? &rows[rank - 1] : NULL, frames);
}
