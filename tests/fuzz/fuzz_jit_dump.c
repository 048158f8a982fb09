/* A jitdump, through its reader, the look-up of addresses by time, its lines, and V8's names. */
#include "analyzer/features/node/code_names.h"
#include "analyzer/symbols/jit_dump.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* What is found must be a piece that holds its place, and the only one that does. */
static void look_up(struct jit_table *table, uint64_t address, uint64_t time, GArray *frames)
{
    const struct jit_location found = jit_table_locate(table, address, time);
    if (!found.code)
        return;
    if (jit_table_find(table, found.place) != found.code)
        abort();
    jit_table_frames(table, found.place, frames);
    if (found.code->bytes)
        *(volatile const uint8_t *)&found.code->bytes[found.place - found.code->place];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char path[] = "file";
    static const struct source_file file = {path, path, NULL};
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    g_autoptr(GBytes) contents = g_bytes_new_static(data, size);
    struct jit_table *table = jit_table_new();
    jit_dump_read(contents, (struct jit_dump_reader){1, size % 4 ? UINT64_MAX : 0, UINT64_MAX},
                  table);
    GHashTableIter files;
    g_hash_table_iter_init(&files, table->files);
    while (g_hash_table_iter_next(&files, NULL, NULL))
        g_hash_table_iter_replace(&files, (void *)&file);
    jit_table_seal(table);
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct source_frame));
    for (guint i = 0; i < table->tenancies->len; i++) {
        const struct tenancy *tenancy = &g_array_index(table->tenancies, struct tenancy, i);
        look_up(table, tenancy->start, tenancy->time, frames);
        look_up(table, tenancy->end - 1, tenancy->time + 1, frames);
        look_up(table, tenancy->end, tenancy->time - 1, frames);
    }
    for (guint i = 0; i < table->codes->len; i++) {
        struct code_name name = code_name_parse(jit_code_at(table, i)->name, i % 2 ? "a.js" : NULL);
        code_name_clear(&name);
    }
    jit_table_free(table);
    return 0;
}
