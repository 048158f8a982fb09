/* A function's name, through everything that tidies and shortens one. */
#include "analyzer/symbols/name_shortening.h"
#include "analyzer/symbols/name_tidying.h"
#include "analyzer/symbols/names.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* No spelling is empty, or much longer than what it was made from. */
static void check(char *result, const char *name)
{
    if (!*result != !*name || strlen(result) > 8 * strlen(name))
        abort();
    g_free(result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *name = g_strndup(size ? (const char *)data : "", size);
    check(name_tidied(name), name);
    check(name_without_arguments(name), name);
    check(name_in_style(name, NULL, NAMES_FITTED), name);
    check(name_in_style(name, NULL, NAMES_SHORT), name);
    g_autofree char *whole = name_with_levels(name, UINT_MAX);
    if (strcmp(whole, name) != 0)
        abort();
    g_autoptr(GHashTable) arguments = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    name_list_arguments(name, arguments);
    return 0;
}
