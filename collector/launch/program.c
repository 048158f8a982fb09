#include "collector/launch/program.h"

#include "collector/launch/chars.h"
#include "collector/launch/sys.h"

#include <elf.h>
#include <errno.h>
#include <linux/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#if defined(__x86_64__)
enum { NATIVE_MACHINE = EM_X86_64 };
#else
enum { NATIVE_MACHINE = EM_AARCH64 };
#endif

enum { MAX_INTERPRETERS = 5, FIRST_LINE_SIZE = 256 }; /* both as in the kernel */

static int check_executable(const char *path, struct stat *status)
{
    const long result = SYS(SYS_newfstatat, AT_FDCWD, path, status, 0);
    if (result < 0)
        return result == -EACCES ? EACCES : ENOENT;
    return S_ISREG(status->st_mode) && SYS(SYS_faccessat, AT_FDCWD, path, X_OK) == 0 ? 0 : EACCES;
}

int program_find(const char *name, const char *search_path, char *path, size_t capacity)
{
    const char *folder = search_path ? search_path : "/bin:/usr/bin";
    for (const char *letter = name; *letter; letter++)
        if (*letter == '/')
            folder = "";
    for (int error = ENOENT;; folder++) {
        size_t length = 0;
        while (folder[length] && folder[length] != ':')
            length++;
        struct chars candidate = chars_in(path, capacity);
        chars_add_part(&candidate, folder, length);
        chars_add(&candidate, length ? "/" : "");
        chars_add(&candidate, name);
        struct stat status = {0};
        const int found = candidate.overflowed || !*name ? ENOENT : check_executable(path, &status);
        if (found != ENOENT)
            error = found;
        folder += length;
        if (!found || !*folder)
            return error;
    }
}

/* The loader ignores LD_PRELOAD when an exec changes the process's credentials. */
static bool gains_privileges(const char *path, const struct stat *status)
{
    const long uid = SYS(SYS_getuid), gid = SYS(SYS_getgid);
    struct statfs mount = {0};
    const bool may_gain = SYS(SYS_prctl, PR_GET_NO_NEW_PRIVS) != 1 &&
                          !(SYS(SYS_statfs, path, &mount) == 0 && mount.f_flags & ST_NOSUID);
    const bool sets_group = status->st_mode & S_ISGID && status->st_mode & S_IXGRP;
    return uid != (may_gain && status->st_mode & S_ISUID ? status->st_uid : SYS(SYS_geteuid)) ||
           gid != (may_gain && sets_group ? status->st_gid : SYS(SYS_getegid)) ||
           (may_gain && uid != 0 && SYS(SYS_getxattr, path, "security.capability", NULL, 0) > 0);
}

static bool is_glibc_loader(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        if (*path == '/')
            name = path + 1;
    return chars_after(name, "ld-linux") || chars_after(name, "ld-2.") ||
           chars_equal(name, "ld.so");
}

static enum obstacle elf_obstacle(int fd, const char *path, const Elf64_Ehdr *header)
{
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != NATIVE_MACHINE)
        return OBSTACLE_FOREIGN;
    for (uint64_t i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr segment = {0};
        char loader[FIRST_LINE_SIZE] = "";
        SYS(SYS_pread64, fd, &segment, sizeof segment, header->e_phoff + i * sizeof segment);
        if (segment.p_type != PT_INTERP)
            continue;
        SYS(SYS_pread64, fd, loader, sizeof loader - 1, segment.p_offset);
        return is_glibc_loader(loader) ? OBSTACLE_NONE : OBSTACLE_OTHER_LIBC;
    }
    return is_glibc_loader(path) ? OBSTACLE_NONE : OBSTACLE_STATIC;
}

static void copy_interpreter(const char *line, char interpreter[FIRST_LINE_SIZE])
{
    while (*line == ' ' || *line == '\t')
        line++;
    while (*line && *line != ' ' && *line != '\t' && *line != '\n')
        *interpreter++ = *line++;
    *interpreter = '\0';
}

enum obstacle program_obstacle(const char *path)
{
    char interpreter[FIRST_LINE_SIZE];
    for (int depth = 0; depth < MAX_INTERPRETERS; depth++) {
        struct stat status = {0};
        if (check_executable(path, &status))
            break;
        union {
            Elf64_Ehdr header;
            char line[FIRST_LINE_SIZE];
        } start = {.line = ""};
        const int fd = sys_open(path, O_RDONLY);
        SYS(SYS_read, fd, start.line, sizeof start.line - 1);
        const enum obstacle obstacle =
            chars_after(start.line, ELFMAG) ? elf_obstacle(fd, path, &start.header) : OBSTACLE_NONE;
        sys_close(fd);
        if (!chars_after(start.line, "#!"))
            return gains_privileges(path, &status) ? OBSTACLE_PRIVILEGED : obstacle;
        copy_interpreter(start.line + 2, interpreter);
        path = interpreter;
    }
    return OBSTACLE_NONE;
}
