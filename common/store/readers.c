#include "common/store/readers.h"

#include "common/host/files.h"
#include "common/store/archive.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/xattr.h>
#include <unistd.h>

#define READERS_FOLDER "readers"

bool readers_add(const char *experiment, uid_t user)
{
    g_autofree char *name =
        user == READER_ELSEWHERE ? g_strdup("elsewhere") : g_strdup_printf("%u", user);
    g_autofree char *path = archive_path(experiment, READERS_FOLDER, name),
                    *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0777);
    auto_close const int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    return fd >= 0;
}

/* Of a file, to read it; of a folder, to pass through it. */
static bool has_right(uid_t user, int fd, const struct stat *status)
{
    const mode_t right = S_ISDIR(status->st_mode) ? S_IXUSR | S_IXGRP | S_IXOTH
                                                  : S_IRUSR | S_IRGRP | S_IROTH,
                 needed = right & (status->st_uid == user ? S_IRWXU : S_IRWXG | S_IRWXO);
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    return (status->st_mode & needed) == needed &&
           (status->st_uid == user || getxattr(link, "system.posix_acl_access", NULL, 0) <= 0);
}

/* It follows no link and must arrive at that very file, so nothing is gained by changing the path
 * meanwhile. */
static bool can_reach(uid_t user, const char *real_path, const struct stat *wanted)
{
    g_auto(GStrv) names = g_strsplit(real_path + 1, "/", 0);
    auto_close int fd = open("/", O_PATH | O_CLOEXEC);
    struct stat status;
    for (char **name = names; !fstat(fd, &status) && has_right(user, fd, &status); name++) {
        if (!*name)
            return is_same_file(&status, wanted);
        auto_close const int folder = fd;
        fd = openat(folder, *name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    }
    return false;
}

bool readers_may_read(const char *experiment, const char *path, const struct stat *status)
{
    g_autofree char *folder = archive_path(experiment, READERS_FOLDER, NULL),
                    *real_path = realpath(path, NULL);
    g_autoptr(GPtrArray) names = list_folder(folder, "");
    for (guint i = 0; i < names->len; i++) {
        guint64 user;
        if (!real_path ||
            !g_ascii_string_to_unsigned(names->pdata[i], 10, 0, G_MAXUINT32, &user, NULL) ||
            !can_reach((uid_t)user, real_path, status))
            return false;
    }
    return true;
}
