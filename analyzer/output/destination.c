#include "analyzer/output/destination.h"

#include "common/host/files.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACCESS_LIST "system.posix_acl_access"

enum { MOST_LINKS = 40, BUFFER_SIZE = 1 << 16 };

static bool cannot_write(const char *path, GError **error)
{
    return fail(error, FAILURE_INPUT, "cannot write to %s: %s",
                strcmp(path, "-") == 0 ? "standard output" : path, g_strerror(errno));
}

char *destination_target(const char *path)
{
    g_autofree char *next = g_strdup(path);
    for (int i = 0; i < MOST_LINKS; i++) {
        g_autofree char *parent = g_path_get_dirname(next), *name = g_path_get_basename(next);
        g_autofree char *folder = realpath(parent, NULL);
        if (!folder)
            return NULL;
        g_autofree char *target = g_build_filename(folder, name, NULL);
        /* A link in /proc/PID/fd stands for an open file, which a rename would leave behind. */
        g_autofree char *link =
            g_pattern_match_simple("/proc/*/fd", folder) ? NULL : g_file_read_link(target, NULL);
        if (!link)
            return g_steal_pointer(&target);
        g_free(next);
        next = g_build_filename(g_path_is_absolute(link) ? "/" : folder, link, NULL);
    }
    errno = ELOOP;
    return NULL;
}

static char *hidden_name_in(const char *folder)
{
    g_autofree char *unique = g_uuid_string_random();
    return g_strconcat(folder, "/.partial-", unique, NULL);
}

/* NFS and some others lack O_TMPFILE. */
static int open_nameless(const char *folder)
{
    int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, DEFFILEMODE);
    if (fd >= 0)
        return fd;
    g_autofree char *name = hidden_name_in(folder);
    fd = open(name, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd >= 0)
        unlink(name);
    return fd;
}

static FILE *open_draft(const char *target)
{
    const bool exists = access(target, F_OK) == 0;
    if (exists ? access(target, W_OK) : errno != ENOENT)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(target);
    int fd = open_nameless(folder);
    if (fd < 0 && exists)
        fd = open_nameless(g_get_tmp_dir());
    return fd < 0 ? NULL : fdopen(fd, "w");
}

static FILE *standard_stream_of(const struct stat *file)
{
    struct stat status;
    if (fstat(STDOUT_FILENO, &status) == 0 && is_same_file(file, &status))
        return stdout;
    return fstat(STDERR_FILENO, &status) == 0 && is_same_file(file, &status) ? stderr : NULL;
}

struct destination *destination_open(const char *path, bool appends, GError **error)
{
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    FILE *out = strcmp(path, "-") == 0 ? stdout : exists ? standard_stream_of(&status) : NULL;
    g_autofree char *target = NULL;
    if (!out && exists && !S_ISREG(status.st_mode))
        out = fopen(path, "we");
    else if (!out && (target = destination_target(path)))
        out = open_draft(target);
    if (!out) {
        cannot_write(path, error);
        return NULL;
    }
    struct destination *file = g_new(struct destination, 1);
    *file = (struct destination){out, g_strdup(path), g_steal_pointer(&target), appends};
    return file;
}

void destination_close(struct destination *file)
{
    if (!file)
        return;
    if (file->out != stdout && file->out != stderr)
        fclose(file->out);
    g_free(file->path);
    g_free(file->target);
    g_free(file);
}

static bool copy_bytes(int from, int to)
{
    g_autofree char *buffer = g_malloc(BUFFER_SIZE);
    for (off_t done = 0;;) {
        const ssize_t got = pread(from, buffer, BUFFER_SIZE, done);
        const ssize_t put = got > 0 ? write(to, buffer, (size_t)got) : got;
        if (put <= 0)
            return got == 0;
        done += put;
    }
}

static bool copy_permissions(const char *from, const struct stat *old, int to)
{
    g_autofree char *list = g_malloc(BUFFER_SIZE);
    const ssize_t size = getxattr(from, ACCESS_LIST, list, BUFFER_SIZE);
    if (size <= 0)
        fremovexattr(to, ACCESS_LIST); /* which the folder may have handed down */
    return fchown(to, old->st_uid, old->st_gid) == 0 &&
           fchmod(to, old->st_mode & ACCESSPERMS) == 0 &&
           (size <= 0 || fsetxattr(to, ACCESS_LIST, list, (size_t)size, 0) == 0);
}

/* `old` is NULL if there is no such file yet. */
static bool rename_over(int draft, const char *target, const struct stat *old)
{
    g_autofree char *folder = g_path_get_dirname(target), *name = hidden_name_in(folder);
    g_autofree char *source = g_strdup_printf("/proc/self/fd/%d", draft);
    const bool is_linked = (!old || copy_permissions(target, old, draft)) &&
                           linkat(AT_FDCWD, source, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    auto_close const int copy = is_linked ? -1
                                          : open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC,
                                                 old ? S_IRUSR | S_IWUSR : DEFFILEMODE);
    const bool is_whole =
        is_linked ||
        (copy >= 0 && (!old || copy_permissions(target, old, copy)) && copy_bytes(draft, copy));
    if (is_whole && (!old || fsync(is_linked ? draft : copy) == 0) && rename(name, target) == 0)
        return true;
    const int cause = errno;
    unlink(name);
    errno = cause;
    return false;
}

static bool append_to(int draft, const char *target)
{
    auto_close const int fd = open(target, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, DEFFILEMODE);
    const off_t length = fd >= 0 ? lseek(fd, 0, SEEK_END) : -1;
    if (length < 0 || copy_bytes(draft, fd))
        return length >= 0;
    const int cause = errno;
    if (ftruncate(fd, length) == 0)
        errno = cause;
    return false;
}

/* The space is reserved first, so that a full disk spoils nothing. */
static bool overwrite(int draft, const char *target)
{
    auto_close const int fd = open(target, O_WRONLY | O_CLOEXEC);
    const off_t size = lseek(draft, 0, SEEK_END);
    if (fd < 0 || (size && fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, size) && errno != EOPNOTSUPP))
        return false;
    return copy_bytes(draft, fd) && ftruncate(fd, size) == 0;
}

static bool publish(const struct destination *file)
{
    const int draft = fileno(file->out);
    struct stat old;
    if (file->appends)
        return append_to(draft, file->target);
    if (lstat(file->target, &old))
        return rename_over(draft, file->target, NULL);
    if (S_ISREG(old.st_mode) && rename_over(draft, file->target, &old))
        return true;
    const bool lacks_only_rename = !S_ISREG(old.st_mode) || errno == EACCES || errno == EPERM ||
                                   errno == EROFS || errno == EBUSY || errno == EINVAL ||
                                   errno == EOPNOTSUPP;
    return lacks_only_rename && overwrite(draft, file->target);
}

bool destination_save(struct destination *file, GError **error)
{
    if (fflush(file->out) | ferror(file->out))
        return cannot_write(file->path, error);
    if (!file->target)
        return true;
    sigset_t all, former; /* an interrupt waits until the file is whole */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &former);
    const bool is_saved = publish(file) || cannot_write(file->path, error);
    pthread_sigmask(SIG_SETMASK, &former, NULL);
    return is_saved;
}
