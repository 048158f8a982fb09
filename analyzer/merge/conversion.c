#include "analyzer/merge/conversion.h"

#include "common/store/archive.h"
#include "common/store/folder_sink.h"
#include "common/store/jit_dump_files.h"

static bool copy_blocks(const struct experiment *imported, const GArray *places,
                        enum block_kind kind, uint32_t number, struct folder_sink *folder)
{
    g_autoptr(GByteArray) buffer = g_byte_array_new();
    for (guint i = 0; i < places->len; i++) {
        struct cursor records;
        if (!stream_read_block(imported->memory, g_array_index(places, struct block_place, i),
                               buffer, &records))
            return false;
        folder->sink.put(&folder->sink, number, kind, records);
    }
    return !folder->error;
}

bool conversion_write(const struct experiment *imported, const char *path, GError **error)
{
    const struct run *run = imported->runs->pdata[0];
    struct folder_sink folder = folder_sink_for(path, run->name);
    for (guint i = 0; i < imported->streams->len; i++) {
        const struct stream_index *stream = imported->streams->pdata[i];
        if (!copy_blocks(imported, stream->blocks, BLOCK_SAMPLES, i + 1, &folder) ||
            !copy_blocks(imported, stream->process_blocks, BLOCK_PROCESS, i + 1, &folder))
            return fail(error, FAILURE_INPUT, "%s", g_strerror(folder.error));
        g_autoptr(GBytes) names = read_live_jit_map(imported->path, stream);
        g_autofree char *archived = archive_jit_map_path(path, stream);
        if ((names && !archive_store_bytes(archived, names, error)) ||
            !jit_dumps_archive(imported->path, stream, path, error))
            return false;
    }
    return run_summary_write(&run->summary, path, run->name, error) &&
           manifest_write(&imported->manifest, path, error);
}
