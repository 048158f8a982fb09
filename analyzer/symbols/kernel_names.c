#include "analyzer/symbols/kernel_names.h"

#include "analyzer/symbols/spare_copies.h"
#include "common/elf/elf_file.h"
#include "common/host/kernel_symbols.h"

#include <pthread.h>

enum { LAST_FUNCTION_SIZE = 4096, ADDRESS_DIGITS = 16 };

/* From "[name]" or "/lib/modules/.../name.ko.xz"; NULL for the kernel itself. */
static char *module_of(const char *path)
{
    if (g_str_has_prefix(path, KERNEL_NAME))
        return NULL;
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path + (*path == '[');
    return g_strdelimit(g_strndup(name, strcspn(name, ".]")), "-", '_');
}

char *running_kernel_build_id(const char *path)
{
    g_autofree char *module = module_of(path), *notes = NULL;
    g_autofree char *file = module
                                ? g_strdup_printf("/sys/module/%s/notes/.note.gnu.build-id", module)
                                : g_strdup("/sys/kernel/notes");
    gsize size = 0;
    g_file_get_contents(file, &notes, &size, NULL);
    return build_id_of_notes((struct span){(const uint8_t *)notes, 0, size});
}

/* Gives the address of `anchor` too. */
static GArray *read_functions(char *list, const char *module, const char *anchor,
                              uint64_t *anchor_address)
{
    GArray *functions = g_array_new(false, false, sizeof(struct kernel_symbol));
    g_autofree char *tag = module ? g_strdup_printf("[%s]", module) : NULL;
    for (struct kernel_symbol symbol; kernel_symbols_next(&list, &symbol);) {
        if (!symbol.address || g_strcmp0(symbol.module, tag) != 0)
            continue;
        if (strcmp(symbol.name, anchor) == 0)
            *anchor_address = symbol.address;
        if (symbol.is_function)
            g_array_append_val(functions, symbol);
    }
    return functions;
}

static int by_address(const void *a, const void *b)
{
    const uint64_t x = ((const struct kernel_symbol *)a)->address,
                   y = ((const struct kernel_symbol *)b)->address;
    return (x > y) - (x < y);
}

/* printf would take most of the time that a small profile does. */
static void append_hex(GString *text, uint64_t number)
{
    char digits[ADDRESS_DIGITS + 1], *first = digits + ADDRESS_DIGITS;
    *first = ' ';
    do
        *--first = "0123456789abcdef"[number % 16];
    while (number /= 16);
    g_string_append_len(text, first, digits + sizeof digits - first);
}

/* Each reaches to the next, so of several at one address the last gives its name, as in perf. */
static GBytes *lines_of(const GArray *functions, uint64_t shift)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < functions->len; i++) {
        const struct kernel_symbol *function = &g_array_index(functions, struct kernel_symbol, i);
        const uint64_t size =
            i + 1 < functions->len ? function[1].address - function->address : LAST_FUNCTION_SIZE;
        if (!size)
            continue;
        append_hex(text, function->address + shift);
        append_hex(text, size);
        g_string_append_c(g_string_append(text, function->name), '\n');
    }
    return g_string_free_to_bytes(text);
}

/* The kernel moves at each boot, all of a piece. A module's parts do not, so it must be where it
 * was. Cuts `list` up. */
static GBytes *names_in(char *list, const struct file_identity *identity)
{
    g_autofree char *module = module_of(identity->path);
    uint64_t anchor = 0;
    g_autoptr(GArray) functions =
        read_functions(list, module, module ? "" : identity->path + strlen(KERNEL_NAME), &anchor);
    if (module)
        g_array_sort(functions, by_address);
    if (module && functions->len &&
        g_array_index(functions, struct kernel_symbol, 0).address - identity->size <
            LAST_FUNCTION_SIZE)
        anchor = identity->size;
    return anchor && identity->size ? lines_of(functions, identity->size - anchor) : NULL;
}

static void *read_list(void *path)
{
    char *list = NULL;
    if (path)
        g_file_get_contents(path, &list, NULL, NULL);
    return list;
}

/* Read once, for the kernel and all its modules. */
static void *running_list(void *unused)
{
    (void)unused;
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, read_list, KERNEL_SYMBOLS_PATH);
}

void kernel_names_prepare(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, running_list, NULL) == 0)
        pthread_detach(thread);
}

GBytes *kernel_names_read(const struct file_identity *identity)
{
    g_autofree char *running = running_kernel_build_id(identity->path);
    g_autofree char *list =
        g_strcmp0(running, identity->build_id) == 0 ? g_strdup(running_list(NULL)) : NULL;
    GBytes *names = names_in(list, identity);
    g_autofree char *path = names ? NULL : perf_cache_path(identity->build_id, "kallsyms"),
                    *cached = read_list(path);
    return names ? names : names_in(cached, identity);
}
