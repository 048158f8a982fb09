/* Blocked time and bytes by the file or socket that they were for. */
#include "analyzer/features/waits/commands.h"
#include "analyzer/features/waits/file_names.h"
#include "analyzer/features/waits/wait_tally.h"
#include "common/format/wait_format.h"

static struct subject_name name_file(struct subject_mention file, struct naming *naming)
{
    GStringChunk *texts = naming->texts;
    static const struct {
        const char *name, *kind;
    } fixed[IO_SUBJECTS] = {[IO_UNKNOWN] = {"<Unknown file>", "unknown"},
                            [IO_SLEEP] = {"<Sleep>", "sleep"},
                            [IO_POLL] = {"<Poll>", "poll"},
                            [IO_CHILD] = {"<Child processes>", "child"},
                            [IO_SIGNAL] = {"<Signals>", "signal"},
                            [IO_NAME_LOOKUP] = {"<Name look-up>", "lookup"},
                            [IO_SYNC] = {"<Sync>", "sync"}};
    if (naming->image != file.image) {
        g_clear_pointer(&naming->file_names, g_hash_table_unref);
        naming->image = file.image;
        naming->file_names = file_names_read(file.image->stream);
    }
    const struct file_name *known = g_hash_table_lookup(naming->file_names, &file.subject);
    const size_t index = file.subject < IO_SUBJECTS ? file.subject : IO_UNKNOWN;
    const char *name = known ? g_string_chunk_insert_const(texts, known->name) : fixed[index].name;
    const char *kind = known ? known->kind : fixed[index].kind;
    const bool is_unnamed = g_str_has_prefix(name, "pipe:[") || g_str_has_prefix(name, "socket:[");
    if (naming->is_compared && is_unnamed)
        name = chunk_format(texts, "<Any unnamed %s>", kind); /* inodes differ from run to run */
    return (struct subject_name){
        .identity = chunk_format(texts, "%s %s", kind, name),
        name,
        kind,
        name,
        .pool = is_unnamed && !naming->is_compared ? chunk_format(texts, "%ss", kind) : NULL};
}

const struct wait_family files_family = {.title = "Files, sockets and sleeps",
                                         .option = "-i",
                                         .keys = {"files", "files_stacks", "files_unfinished"},
                                         .metrics = {IO_WAIT_NAME, IO_READ_NAME, IO_WRITTEN_NAME},
                                         .roles = {"used"},
                                         .name = name_file,
                                         .gatherer = &files_gatherer};

static void *begin(const struct analysis *analysis)
{
    return wait_tally_new(analysis->catalog, &files_family);
}

const struct gatherer files_gatherer = {begin, wait_tally_observe, (GDestroyNotify)wait_tally_free};

bool report_files(const struct analysis *analysis, GError **error)
{
    return report_wait_family(analysis, &files_family, error);
}
