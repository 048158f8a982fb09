#include "common/perf/kernel_naming.h"

#include "common/base/bisect.h"
#include "common/format/format.h"
#include "common/host/kernel_symbols.h"

/* The list has no sizes. Any further from a symbol is code that it leaves out. */
enum { LARGEST_FUNCTION = 256 << 10 };

#define UNKNOWN_FUNCTION "<Unknown-kernel-code>"

struct place {
    uint64_t address;
    struct kernel_symbol symbol; /* the last one that starts at or before it */
    uint32_t function;
};

static int by_address(const void *a, const void *b)
{
    const uint64_t x = ((const struct place *)a)->address, y = ((const struct place *)b)->address;
    return (x > y) - (x < y);
}

/* Of struct place: each address once, in order. */
static GArray *places_in(const GPtrArray *chains)
{
    GArray *places = g_array_new(false, false, sizeof(struct place));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < chains->len; i++) {
        for (struct cursor chain = cursor_of(chains->pdata[i]); cursor_left(&chain);) {
            const struct place place = {.address = cursor_fixed(&chain, sizeof place.address)};
            if (g_hash_table_add(seen, GSIZE_TO_POINTER(place.address)))
                g_array_append_val(places, place);
        }
    }
    g_array_sort(places, by_address);
    return places;
}

/* NULL if all are below `address`. */
static struct place *first_from(const GArray *places, uint64_t address)
{
    struct place *all = (struct place *)places->data;
    const guint below = COUNT_LEADING(places->len, i, all[i].address < address);
    return below < places->len ? &all[below] : NULL;
}

/* Modules are listed in no order. Of several names for one address the last holds, as in perf. */
static void find_symbols(GArray *places, char *list)
{
    for (struct kernel_symbol symbol; kernel_symbols_next(&list, &symbol);) {
        struct place *place = symbol.address ? first_from(places, symbol.address) : NULL;
        if (place && (symbol.address > place->symbol.address ||
                      (symbol.address == place->symbol.address && symbol.is_function)))
            place->symbol = symbol;
    }
    struct place *all = (struct place *)places->data;
    for (guint i = 1; i < places->len; i++)
        if (!all[i].symbol.name)
            all[i].symbol = all[i - 1].symbol;
}

static void encode_functions(GArray *places, struct kernel_encoder *encoder)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < places->len; i++) {
        struct place *place = &g_array_index(places, struct place, i);
        const struct kernel_symbol symbol = place->symbol;
        const bool is_known =
            symbol.is_function && place->address - symbol.address < LARGEST_FUNCTION;
        const char *object = is_known && symbol.module ? symbol.module : KERNEL_NAME,
                   *name = is_known ? symbol.name : UNKNOWN_FUNCTION;
        g_autofree char *key = g_strconcat(object, "\t", name, NULL);
        guint ordinal = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key));
        if (!ordinal) {
            ordinal = g_hash_table_size(numbers) + 1;
            g_hash_table_insert(numbers, g_steal_pointer(&key), GUINT_TO_POINTER(ordinal));
            kernel_encode_function(encoder, object, name);
        }
        place->function = ordinal - 1;
    }
}

void kernel_chains_encode(const GPtrArray *chains, char *list, struct kernel_encoder *encoder)
{
    g_autoptr(GArray) places = places_in(chains);
    find_symbols(places, list);
    encode_functions(places, encoder);
    for (guint i = 0; i < chains->len; i++) {
        uint32_t functions[MAX_KERNEL_DEPTH], depth = 0;
        for (struct cursor chain = cursor_of(chains->pdata[i]); cursor_left(&chain);)
            functions[depth++] =
                first_from(places, cursor_fixed(&chain, sizeof(uint64_t)))->function;
        kernel_encode_stack(encoder, functions, depth);
    }
}
