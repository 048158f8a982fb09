#include "analyzer/perfdata/import.h"

#include "analyzer/perfdata/binaries.h"
#include "analyzer/perfdata/description.h"
#include "analyzer/perfdata/file_reader.h"
#include "common/host/files.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/uio.h>

#define RUN_NAME "perf"

/* The blocks of all streams, one after another and without padding. */
struct memory_sink {
    struct block_sink sink; /* first, so that each converts to the other */
    int fd, error;
    uint64_t size;
    GPtrArray *streams; /* for each, its struct found_block */
};

static void put(struct block_sink *sink, uint32_t stream, enum block_kind kind,
                struct cursor records)
{
    struct memory_sink *memory = (struct memory_sink *)sink;
    const uint32_t size = (uint32_t)(sizeof(struct block_header) + cursor_left(&records));
    struct block_header header = {.commit = cursor_left(&records)};
    const struct iovec parts[] = {{&header, sizeof header},
                                  {(void *)records.at, cursor_left(&records)}};
    const ssize_t written = memory->error ? 0 : writev(memory->fd, parts, COUNT_OF(parts));
    if (written != size && !memory->error)
        memory->error = written < 0 ? errno : ENOMEM;
    while (memory->streams->len < stream)
        g_ptr_array_add(memory->streams, g_array_new(false, false, sizeof(struct found_block)));
    g_array_append_val(memory->streams->pdata[stream - 1],
                       ((struct found_block){{memory->size, size, true}, kind}));
    memory->size += size;
}

static bool transcribe(const char *path, struct recording *recording, struct memory_sink *memory,
                       struct run_summary *summary, GError **error)
{
    struct transcriber *transcriber =
        transcriber_new(&memory->sink, open_recorded_binary, recording);
    transcriber->events_by_id = recording->events_by_id;
    const bool is_read = perf_file_read(path, recording, transcriber, error);
    if (is_read)
        describe_recording(path, recording, transcriber);
    *summary =
        (struct run_summary){.exit_status = STATUS_UNKNOWN,
                             .elapsed = transcriber->tasks.now, /* until its start is known */
                             .lost_samples = transcriber_lost(transcriber)};
    transcriber_finish(transcriber);
    return is_read &&
           (!memory->error || fail(error, FAILURE_INPUT,
                                   "cannot keep the samples of %s in memory: %s; check 'ulimit -f'",
                                   path, g_strerror(memory->error)));
}

struct experiment *perf_data_open(const char *path, const GPtrArray *path_map, GError **error)
{
    __attribute__((cleanup(recording_clear))) struct recording recording;
    recording_init(&recording);
    recording.path_map = path_map;
    auto_close int fd = memfd_create("samples", MFD_CLOEXEC);
    g_autoptr(GPtrArray) streams = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    struct memory_sink memory = {{put}, fd, fd < 0 ? errno : 0, 0, streams};
    struct run_summary summary;
    if (!transcribe(path, &recording, &memory, &summary, error))
        return NULL;

    struct experiment *experiment = experiment_new(path, &recording.manifest);
    g_autofree char *file = g_strdup_printf("/proc/self/fd/%d", fd);
    for (guint i = 0; i < streams->len; i++) {
        g_autofree char *name =
            g_strdup_printf("%s/" STREAMS_FOLDER "/" RUN_NAME ".%u" STREAM_SUFFIX, path, i + 1);
        experiment_add_stream(experiment, stream_index_assemble(name, file, fd, streams->pdata[i]));
    }
    struct run *run = experiment_add_run(experiment, RUN_NAME);
    summary.elapsed -= MIN(summary.elapsed, run->start_time);
    run->summary = summary;
    run->has_summary = true;
    experiment->memory = fd;
    fd = -1;
    return experiment;
}
