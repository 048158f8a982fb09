#include "collector/protocol/program.h"

#include "collector/protocol/environment.h"
#include "common/base/chars.h"
#include "common/base/elf_headers.h"
#include "common/base/sys.h"

#include <errno.h>
#include <linux/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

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
    if (chars_has(name, '/'))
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
        /* A folder of the search path that is closed to us says nothing of the program. */
        if (found != ENOENT && (status.st_mode || chars_has(name, '/')))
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
    const char *name = chars_base_name(path);
    return chars_after(name, "ld-linux") || chars_after(name, "ld-2.") ||
           chars_equal(name, "ld.so");
}

/* A segment at a time, since this may run on a small stack of the program's. */
static enum obstacle elf_obstacle(int fd, const char *path, const Elf64_Ehdr *header)
{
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

/* The names of the sections are near the end of the file, in a table that is seldom longer. */
static bool has_go_sections(int fd, const Elf64_Ehdr *header)
{
    Elf64_Shdr table = {0};
    char names[1024] = "";
    SYS(SYS_pread64, fd, &table, sizeof table, header->e_shoff + header->e_shstrndx * sizeof table);
    const long size =
        table.sh_type != SHT_STRTAB
            ? 0
            : SYS(SYS_pread64, fd, names,
                  table.sh_size < sizeof names ? table.sh_size : sizeof names - 1, table.sh_offset);
    for (const char *name = names; name < names + size; name += chars_length(name) + 1)
        if (chars_equal(name, ".go.buildinfo") || chars_equal(name, ".gopclntab"))
            return true;
    return false;
}

static struct program_facts examine_elf(int fd, const char *path)
{
    Elf64_Ehdr header;
    if (!elf_header_read(elf_read_descriptor, (uint64_t)fd, &header) ||
        header.e_machine != NATIVE_MACHINE)
        return (struct program_facts){.obstacle = OBSTACLE_FOREIGN};
    return (struct program_facts){.obstacle = elf_obstacle(fd, path, &header),
                                  .is_go = has_go_sections(fd, &header)};
}

/* The program that the loader is told to run, or NULL. */
static const char *operand_of_loader(char *const arguments[])
{
    for (size_t i = 1; arguments && arguments[0] && arguments[i]; i++) {
        const char *option = chars_after(arguments[i], "--");
        if (!option)
            return arguments[i];
        if (chars_after(option, "list") || chars_after(option, "ver") ||
            chars_equal(option, "help"))
            break;
        i += !chars_equal(option, "inhibit-cache") && arguments[i + 1]; /* the rest take a value */
    }
    return NULL;
}

static void copy_interpreter(const char *line, char interpreter[FIRST_LINE_SIZE])
{
    while (*line == ' ' || *line == '\t')
        line++;
    while (*line && *line != ' ' && *line != '\t' && *line != '\n')
        *interpreter++ = *line++;
    *interpreter = '\0';
}

static struct program_facts examine_file(const char *path)
{
    char interpreter[FIRST_LINE_SIZE];
    struct program_facts facts = {0};
    struct stat status = {0};
    for (int depth = 0; depth < MAX_INTERPRETERS && !check_executable(path, &status); depth++) {
        char line[FIRST_LINE_SIZE] = "";
        const int fd = sys_open(path, O_RDONLY);
        SYS(SYS_read, fd, line, sizeof line - 1);
        if (chars_after(line, ELFMAG))
            facts = examine_elf(fd, path);
        sys_close(fd);
        if (!chars_after(line, "#!")) {
            facts.obstacle = gains_privileges(path, &status) ? OBSTACLE_PRIVILEGED
                             : fd == -EACCES                 ? OBSTACLE_UNREADABLE
                                                             : facts.obstacle;
            break;
        }
        copy_interpreter(line + 2, interpreter);
        path = interpreter;
    }
    return facts;
}

struct program_facts program_examine(const char *path, char *const arguments[],
                                     char *const environment[])
{
    struct program_facts facts = examine_file(path);
    const bool is_loader = !facts.obstacle && arguments && is_glibc_loader(path);
    const char *operand = is_loader ? operand_of_loader(arguments) : NULL;
    const struct program_facts loaded = operand ? examine_file(operand) : facts;
    if (loaded.obstacle == OBSTACLE_STATIC || loaded.is_go)
        facts = loaded;
    facts.is_not_run =
        (is_loader && !operand) ||
        (!facts.obstacle && environment_value(environment, "LD_TRACE_LOADED_OBJECTS"));
    return facts;
}
