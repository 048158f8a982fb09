#include "collector/outside/originals.h"

#include "collector/outside/target.h"
#include "collector/record/process.h"
#include "collector/record/rights.h"
#include "common/host/files.h"
#include "common/host/text.h"
#include "common/store/archive.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

/* An inode of 0 stands for any. */
static int G_GNUC_PRINTF(2, 3) open_if(uint64_t inode, const char *format, ...)
{
    g_autofree char *path = FORMATTED(format);
    struct stat status;
    const int fd = open_regular(path, &status);
    if (fd >= 0 && (!inode || status.st_ino == inode))
        return fd;
    close_descriptor(&fd);
    return -1;
}

/* Only root may open map_files. A stacked file system may give stat another inode than the mapping
 * has, but a mapping whose path is not marked as deleted vouches for that path. */
static int open_by_mapping(const struct mapped_file *file, pid_t tid)
{
    g_autoptr(GArray) mappings = target_mappings(tid);
    int fd = -1;
    for (guint i = 0; i < mappings->len && fd < 0; i++) {
        const struct target_mapping *mapping = &g_array_index(mappings, struct target_mapping, i);
        if (mapping->inode != file->inode || !g_str_has_prefix(mapping->path, file->path))
            continue;
        fd = open_if(0, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start,
                     mapping->end);
        if (fd < 0 && strcmp(mapping->path, file->path) == 0)
            fd = open_if(0, "/proc/%d/root%s", tid, file->path);
    }
    return fd;
}

/* A file in memory stays open, since that is how it was loaded. */
static int open_by_descriptor(const struct mapped_file *file, pid_t tid)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", tid);
    g_autoptr(GPtrArray) names = list_folder(folder, "");
    int fd = -1;
    for (guint i = 0; i < names->len && fd < 0; i++) {
        g_autofree char *link = g_build_filename(folder, names->pdata[i], NULL),
                        *path = g_file_read_link(link, NULL);
        if (path && g_str_has_prefix(path, file->path))
            fd = open_if(file->inode, "%s", link);
    }
    return fd;
}

static int open_file(const struct mapped_file *file, pid_t tid)
{
    int fd = open_if(file->inode, "/proc/%d/root%s", tid, file->path);
    if (fd < 0)
        fd = open_by_mapping(file, tid);
    if (fd < 0)
        fd = open_if(file->inode, "/proc/%d/exe", tid);
    if (fd < 0)
        fd = open_by_descriptor(file, tid);
    return fd < 0 ? open_if(file->inode, "%s", file->path) : fd;
}

int originals_open(const struct mapped_file *file, pid_t pid, const struct live_run *recorded,
                   struct archivist *archivist)
{
    if (file->kind == REGION_VDSO)
        return copy_own_vdso();
    if (!file->inode)
        return -1;
    const pid_t tid = target_living_thread(pid);
    const int fd = open_file(file, tid);
    if (fd >= 0 && archivist)
        archivist_offer(archivist, file->path, fd, tid, true);
    else if (fd >= 0 && recorded)
        rights_note(recorded, tid); /* for a later -archive */
    return fd;
}

void originals_keep_all(pid_t pid, struct archivist *archivist)
{
    g_autoptr(GArray) mappings = target_mappings(pid);
    struct mapped_files files;
    mapped_files_init(&files, NULL, NULL);
    for (guint i = 0; i < mappings->len; i++) {
        const struct target_mapping *mapping = &g_array_index(mappings, struct target_mapping, i);
        if (!mapping->is_executable || !mapping->inode)
            continue;
        const struct mapped_file *file = mapped_files_intern(
            &files, (struct mapped_file){.path = mapping->path, .inode = mapping->inode});
        const pid_t tid = target_living_thread(pid);
        auto_close const int fd = file->kind == REGION_FILE ? open_file(file, tid) : -1;
        if (fd >= 0)
            archivist_offer(archivist, file->path, fd, tid, false);
    }
    mapped_files_clear(&files);
}

void originals_retire(struct mapped_files *files, GPtrArray *outdated)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, files->known);
    char *key;
    for (struct mapped_file *file; g_hash_table_iter_next(&all, (void **)&key, (void **)&file);) {
        struct stat status;
        if (!file->has_opened || file->kind != REGION_FILE ||
            (file->elf && !fstat(file->elf->fd, &status) &&
             modified_time(&status) == file->modified && (uint64_t)status.st_size == file->size))
            continue;
        g_hash_table_iter_steal(&all);
        g_ptr_array_add(outdated, file);
        g_free(key);
    }
}

void originals_give_back(struct mapped_files *files, GPtrArray *outdated)
{
    for (guint i = 0; i < outdated->len; i++)
        g_hash_table_insert(files->known, g_strdup_printf("outdated %u", i), outdated->pdata[i]);
    g_ptr_array_set_size(outdated, 0);
}

static gboolean is_unused(void *key, void *file, void *used)
{
    (void)key;
    return !g_hash_table_contains(used, file);
}

void originals_close_unless(struct mapped_files *files, GPtrArray *outdated, GHashTable *used)
{
    g_hash_table_foreach_remove(files->known, is_unused, used);
    for (guint i = outdated->len; i--;)
        if (!g_hash_table_contains(used, outdated->pdata[i]))
            mapped_file_free(g_ptr_array_remove_index_fast(outdated, i));
}

static void fill_with_zeros(int number, siginfo_t *info, void *context)
{
    (void)context;
    const uintptr_t page = (uintptr_t)getpagesize();
    void *start = (void *)((uintptr_t)info->si_addr / page * page);
    if (info->si_code != BUS_ADRERR ||
        mmap(start, page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
        signal(number, SIG_DFL);
}

void originals_survive_truncation(void)
{
    const sigset_t one = SIGNAL_SET(SIGBUS);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = fill_with_zeros, .sa_flags = SA_SIGINFO},
              NULL);
    pthread_sigmask(SIG_UNBLOCK, &one, NULL);
}
