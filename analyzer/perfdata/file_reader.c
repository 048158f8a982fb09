#include "analyzer/perfdata/file_reader.h"

#include "analyzer/perfdata/data_reader.h"
#include "common/host/containers.h"
#include "common/host/files.h"
#include "common/host/text.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define MAGIC "PERFILE2"
#define OLD_MAGIC "PERFFILE" /* before Linux 3.4, in either byte order */
#define FOLDER_HEADER "data"

enum { PIPE_HEADER_SIZE = 16, FEATURE_BITS = 256, LARGEST_SECTION = 1 << 28, EVENT_TYPE_SIZE = 72 };

struct section {
    uint64_t offset, size;
};

struct file_header {
    char magic[8];
    uint64_t size, attr_size;
    struct section attrs, data, event_types;
    uint64_t features[FEATURE_BITS / 64];
};

struct perf_file {
    const char *path;
    int fd;
    uint64_t size;
    struct file_header header;
    struct recording *recording;
};

bool is_perf_data(const char *path)
{
    g_autofree char *inner = g_build_filename(path, FOLDER_HEADER, NULL);
    struct stat status;
    if (stat(path, &status) || !S_ISDIR(status.st_mode))
        return g_file_test(path, G_FILE_TEST_EXISTS);
    auto_close const int fd = open_regular(inner, NULL);
    char magic[sizeof MAGIC] = "";
    return read(fd, magic, strlen(MAGIC)) > 0 && strcmp(magic, MAGIC) == 0;
}

/* As much of it as the file has. */
static GBytes *read_section(const struct perf_file *file, struct section section)
{
    const uint64_t size =
        MIN(MIN(section.size, LARGEST_SECTION), file->size - MIN(file->size, section.offset));
    void *bytes = g_malloc(size);
    const ssize_t got = size ? pread(file->fd, bytes, size, (off_t)section.offset) : 0;
    return g_bytes_new_take(bytes, (size_t)MAX(got, 0));
}

static struct section next_section(struct cursor *table)
{
    const uint64_t offset = cursor_fixed(table, sizeof offset);
    return (struct section){offset, cursor_fixed(table, sizeof offset)};
}

static bool read_events(const struct perf_file *file)
{
    g_autoptr(GBytes) attrs = read_section(file, file->header.attrs),
                      types = read_section(file, file->header.event_types);
    uint64_t id_bytes = 0;
    for (struct cursor table = cursor_of(attrs); cursor_left(&table);) {
        const struct cursor attr =
            cursor_take(&table, file->header.attr_size - sizeof(struct section));
        g_autoptr(GBytes) ids = read_section(file, next_section(&table));
        id_bytes += g_bytes_get_size(ids);
        if (table.failed || id_bytes > file->size ||
            !recording_add_event(file->recording, attr, cursor_of(ids)))
            return false;
    }
    for (struct cursor table = cursor_of(types); cursor_left(&table) >= EVENT_TYPE_SIZE;)
        recording_take_event_type(file->recording, cursor_take(&table, EVENT_TYPE_SIZE));
    return file->recording->events->len;
}

/* A table after the data has a section for each feature that is present. */
static void read_features(const struct perf_file *file)
{
    const struct section data = file->header.data;
    g_autoptr(GBytes) bytes =
        read_section(file, (struct section){data.offset + data.size, FEATURE_BITS * sizeof data});
    struct cursor table = cursor_of(bytes);
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
        if (!(file->header.features[feature / 64] >> feature % 64 & 1))
            continue;
        const struct section section = next_section(&table);
        if (!recording_wants_feature(feature))
            continue;
        g_autoptr(GBytes) contents = read_section(file, section);
        if (!table.failed && g_bytes_get_size(contents) == section.size)
            recording_take_feature(file->recording, feature, cursor_of(contents));
        else
            texts_add_once(
                file->recording->missing,
                "it is truncated or damaged where it names its machine, events and binaries");
    }
}

/* A pipe may give less at a time. */
static size_t read_fully(int fd, void *bytes, size_t size)
{
    size_t done = 0;
    for (ssize_t got; done < size && (got = read(fd, (uint8_t *)bytes + done, size - done)) > 0;)
        done += (size_t)got;
    return done;
}

static bool check_magic(const struct perf_file *file, GError **error)
{
    const char *magic = file->header.magic;
    const bool is_old = memcmp(magic, OLD_MAGIC, strlen(MAGIC)) == 0;
    if (memcmp(magic, "2ELIFREP", strlen(MAGIC)) == 0 || (is_old && file->header.size > UINT32_MAX))
        return fail(
            error, FAILURE_INPUT,
            "%s is from a big-endian machine, which is not supported; read it with perf report",
            file->path);
    if (is_old || memcmp(magic, MAGIC, strlen(MAGIC)) == 0)
        return true;
    return fail(error, FAILURE_INPUT,
                "%s is not an experiment, nor a perf.data file; name a directory that collect "
                "wrote, such as test.1.er, or a file that perf record wrote",
                file->path);
}

static bool read_header(struct perf_file *file, GError **error)
{
    struct file_header *header = &file->header;
    const size_t got = read_fully(file->fd, header, PIPE_HEADER_SIZE);
    if (!check_magic(file, error))
        return false;
    if (got == PIPE_HEADER_SIZE && header->size == PIPE_HEADER_SIZE)
        return true;
    if (!S_ISREG(file->recording->status.st_mode))
        return fail(error, FAILURE_INPUT,
                    "%s is a pipe, and only what 'perf record -o -' writes can be read from one; "
                    "save it as a file first",
                    file->path);
    read_fully(file->fd, &header->attr_size,
               CLAMP(header->size, PIPE_HEADER_SIZE, sizeof *header) - PIPE_HEADER_SIZE);
    if (!read_events(file))
        return fail(error, FAILURE_INPUT,
                    "%s is truncated or damaged before its first sample, or has over %d events; "
                    "copy it again, or record again",
                    file->path, MAX_RECORDED_EVENTS);
    if (header->data.size)
        read_features(file);
    else
        texts_add_once(file->recording->missing,
                       "perf record was killed or is still running, so the file does not name its "
                       "machine, events and binaries");
    return true;
}

/* Each of perf's threads wrote a file of nothing but records. */
static void read_parts(const char *folder, struct recording *recording, struct data_reader *reader)
{
    g_autoptr(GPtrArray) names = list_folder(folder, "");
    for (guint i = 0; i < names->len; i++) {
        if (!g_str_has_prefix(names->pdata[i], FOLDER_HEADER "."))
            continue;
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        auto_close const int fd = open_regular(path, NULL);
        if (fd >= 0)
            data_reader_read(reader, fd, UINT64_MAX, false);
        else
            texts_add_once(recording->missing, "cannot read %s: %s", path, g_strerror(errno));
    }
}

bool perf_file_read(const char *path, struct recording *recording, struct transcriber *transcriber,
                    GError **error)
{
    const bool is_folder = g_file_test(path, G_FILE_TEST_IS_DIR);
    g_autofree char *name = g_build_filename(path, is_folder ? FOLDER_HEADER : NULL, NULL);
    auto_close const int fd = open(name, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &recording->status))
        return fail(error, FAILURE_INPUT, "cannot read %s: %s%s", name, g_strerror(errno),
                    errno == EACCES
                        ? "; perf record lets only its own user read a file, so chown or chmod it"
                        : "");
    struct perf_file file = {name, fd, (uint64_t)recording->status.st_size, .recording = recording};
    if (!read_header(&file, error))
        return false;
    const struct section data = file.header.data;
    const bool is_pipe = file.header.size == PIPE_HEADER_SIZE;
    if (!is_pipe)
        lseek(fd, (off_t)MIN(data.offset, file.size), SEEK_SET);
    struct data_reader *reader = data_reader_new(recording, transcriber);
    data_reader_read(reader, fd, data.size ? data.size : UINT64_MAX, !recording->is_folder);
    if (is_folder)
        read_parts(path, recording, reader);
    else if (recording->is_folder)
        texts_add_once(recording->missing,
                       "its samples are in the files beside it; name the folder that holds them");
    data_reader_finish(reader);
    if (recording->is_statistics)
        return fail(
            error, FAILURE_INPUT,
            "%s has the counts of perf stat, and no samples; record with perf record or collect",
            path);
    return recording->events->len ||
           fail(error, FAILURE_INPUT,
                "%s ends before it describes any event; copy it again, or record again", path);
}
