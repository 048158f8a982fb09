#include "common/host/files.h"

#include "common/host/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MAX_JSON_SIZE = 64 << 20, MAX_FILE_SIZE = 1 << 30 };

void close_descriptor(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

int open_regular(const char *path, struct stat *status)
{
    struct stat own;
    status = status ? status : &own;
    if (stat(path, status)) /* merely opening a device can act on it */
        return -1;
    const int fd = S_ISREG(status->st_mode) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd >= 0 && fstat(fd, status) == 0 && S_ISREG(status->st_mode))
        return fd;
    close_descriptor(&fd);
    if (!S_ISREG(status->st_mode))
        errno = S_ISDIR(status->st_mode) ? EISDIR : EINVAL;
    return -1;
}

void allow_many_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

uint64_t modified_time(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static GPtrArray *list_names(const char *folder, const char *suffix, bool takes_hidden)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        if ((takes_hidden || name[0] != '.') && g_str_has_suffix(name, suffix))
            g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, compare_names);
    return names;
}

GPtrArray *list_folder(const char *folder, const char *suffix)
{
    return list_names(folder, suffix, false);
}

GPtrArray *list_whole_folder(const char *folder)
{
    return list_names(folder, "", true);
}

GBytes *read_file(const char *path, struct stat *status)
{
    struct stat own;
    status = status ? status : &own;
    auto_close const int fd = open_regular(path, status);
    if (fd < 0 || status->st_size > MAX_FILE_SIZE)
        return NULL;
    g_autofree char *contents = g_malloc((size_t)status->st_size + 1);
    const ssize_t size = read(fd, contents, (size_t)status->st_size);
    return size < 0 ? NULL : g_bytes_new_take(g_steal_pointer(&contents), (size_t)size);
}

char *file_text(const char *format, ...)
{
    g_autofree char *path = FORMATTED(format);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

int64_t file_number(const char *path, int64_t if_unreadable)
{
    g_autofree char *text = file_text("%s", path);
    return text ? g_ascii_strtoll(text, NULL, 10) : if_unreadable;
}

json_t *read_json(const char *path, GError **error)
{
    struct stat status;
    const int fd = open_regular(path, &status);
    FILE *file = fd >= 0 ? fdopen(fd, "r") : NULL;
    if (!file) {
        fail(error, FAILURE_INPUT, "cannot read %s: %s", path, g_strerror(errno));
        return NULL;
    }
    json_error_t problem = {.text = "it is over 64 MiB"};
    json_t *json = status.st_size <= MAX_JSON_SIZE ? json_loadf(file, 0, &problem) : NULL;
    fclose(file);
    if (json_is_object(json))
        return json;
    fail(error, FAILURE_INPUT, "%s is damaged: %s", path,
         json ? "it is no JSON object" : problem.text);
    json_decref(json);
    return NULL;
}

bool write_json(const char *path, const json_t *json, GError **error)
{
    g_autofree char *text = json_dumps(json, JSON_INDENT(2));
    g_autofree char *lines = g_strconcat(text, "\n", NULL);
    return g_file_set_contents_full(
        path, lines, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0666,
        error);
}
