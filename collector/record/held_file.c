#include "collector/record/held_file.h"

#include "collector/record/process.h"
#include "common/host/files.h"
#include "common/store/archive.h"

#include <fcntl.h>
#include <inttypes.h>

struct held_file *held_file_new(const struct file_identity *identity)
{
    struct held_file *file = g_new(struct held_file, 1);
    *file = (struct held_file){*identity, .fd = -1};
    file->identity.path = g_strdup(identity->path);
    file->identity.build_id = g_strdup(identity->build_id);
    return file;
}

/* Only the files that it has opened are of use afterwards. */
static struct companions *find_foreign(const char *experiment, const struct file_identity *identity,
                                       const struct elf_file *object, pid_t pid)
{
    g_autofree char *key = archive_key(identity), *root = g_strdup_printf("/proc/%d/root", pid);
    struct companions found;
    companions_init(&found, experiment, identity->path, key);
    found.root = root;
    const struct elf_file *debug = elf_file_has_dwarf(object)
                                       ? object
                                       : companions_debug_file(&found, object, identity->build_id);
    bool needs_shared;
    if (debug)
        companions_shared_dwarf(&found, debug, &needs_shared);
    return g_memdup2(&(struct companions){.opened = found.opened}, sizeof found);
}

struct held_file *held_file_from(const char *experiment, const char *path, int fd, pid_t pid)
{
    g_autoptr(elf_file) object = elf_file_adopt(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    struct stat status;
    if (!object || fstat(fd, &status))
        return NULL;
    struct held_file *file =
        held_file_new(&(struct file_identity){.kind = MAPPING_ELF,
                                              .path = (char *)path,
                                              .build_id = object->build_id,
                                              .size = (uint64_t)status.st_size,
                                              .modified = modified_time(&status)});
    file->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (pid && !process_shares_our_files(pid))
        file->foreign = find_foreign(experiment, &file->identity, object, pid);
    return file;
}

void held_file_open_from(struct held_file *file, struct held_file *twin)
{
    file->fd = fcntl(twin->fd, F_DUPFD_CLOEXEC, 0);
    file->foreign = g_steal_pointer(&twin->foreign);
}

void held_file_let_go(struct held_file *file)
{
    close_descriptor(&file->fd);
    file->fd = -1;
    if (file->foreign)
        companions_clear(file->foreign);
    g_clear_pointer(&file->foreign, g_free);
}

void held_file_free(void *file)
{
    struct held_file *held = file;
    held_file_let_go(held);
    g_free(held->identity.path);
    g_free(held->identity.build_id);
    g_free(held);
}

/* A stripped file has the build ID of its original, but not the size. */
char *held_key(const struct file_identity *identity)
{
    g_autofree char *key = archive_key(identity);
    return key ? g_strdup_printf("%s %" PRIu64, key, identity->size) : NULL;
}

char *held_key_without_folder(const struct file_identity *identity)
{
    if (*identity->build_id)
        return g_strconcat("any ", identity->build_id, NULL);
    g_autofree char *name = g_path_get_basename(identity->path);
    if (g_str_has_suffix(name, DELETED_SUFFIX))
        name[strlen(name) - strlen(DELETED_SUFFIX)] = '\0';
    return g_strdup_printf("any %" PRIu64 " %" PRIu64 " %s", identity->size, identity->modified,
                           name);
}
