#include "common/perf/mapped_file.h"

#include "common/host/files.h"

#include <unistd.h>

void mapped_file_free(void *element)
{
    struct mapped_file *file = element;
    g_clear_pointer(&file->code, code_file_free);
    elf_file_close(file->elf);
    g_free(file->path);
    g_free(file);
}

void mapped_files_init(struct mapped_files *files, mapped_file_opener *open, void *context)
{
    *files = (struct mapped_files){
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, mapped_file_free), open, context};
}

void mapped_files_clear(struct mapped_files *files)
{
    g_hash_table_unref(files->known);
}

static enum region_kind kind_by_path(const char *path)
{
    static const char *const memory[] = {"//anon",    "[heap]",         "[anon",
                                         "/dev/zero", "/anon_hugepage", "/SYSV"};
    for (size_t i = 0; i < COUNT_OF(memory); i++)
        if (g_str_has_prefix(path, memory[i]))
            return REGION_MEMORY;
    return !*path                             ? REGION_MEMORY
           : g_str_has_prefix(path, "[stack") ? REGION_STACK
           : strcmp(path, "[vdso]") == 0      ? REGION_VDSO
                                              : REGION_FILE;
}

struct mapped_file *mapped_files_intern(struct mapped_files *files, struct mapped_file named)
{
    g_autofree char *build_id = hex_of(named.build_id, named.build_id_size);
    g_autofree char *key =
        g_strdup_printf("%d %" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT " %s %s", named.kind,
                        named.inode, named.anchor, build_id, named.path);
    struct mapped_file *file = g_hash_table_lookup(files->known, key);
    if (file)
        return file;
    file = g_memdup2(&named, sizeof named);
    file->path =
        g_strndup(named.path,
                  strlen(named.path) -
                      (g_str_has_suffix(named.path, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0));
    file->kind = named.kind == REGION_KERNEL ? REGION_KERNEL : kind_by_path(file->path);
    g_hash_table_insert(files->known, g_steal_pointer(&key), file);
    return file;
}

const struct elf_file *mapped_file_elf(const struct mapped_files *files, struct mapped_file *file,
                                       uint32_t pid)
{
    if (file->has_opened || file->kind == REGION_MEMORY || file->kind == REGION_STACK)
        return file->elf;
    file->has_opened = true;
    const int fd = files->open(files->context, file, pid);
    char magic[SELFMAG];
    file->is_plain = pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) != 0;
    g_autoptr(elf_file) elf = elf_file_adopt(fd);
    struct stat status;
    g_autofree char *recorded = hex_of(file->build_id, file->build_id_size);
    if (!elf || (*recorded && strcmp(recorded, elf->build_id) != 0) || fstat(elf->fd, &status))
        return NULL;
    file->build_id_size = bytes_of_hex(elf->build_id, file->build_id, sizeof file->build_id);
    file->size = (uint64_t)status.st_size;
    file->modified = modified_time(&status);
    return file->elf = g_steal_pointer(&elf);
}

bool mapped_file_holds_generated_code(const struct mapped_file *file)
{
    return file->kind == REGION_MEMORY || file->kind == REGION_STACK ||
           (!file->elf && !file->build_id_size &&
            (file->is_plain || g_str_has_prefix(file->path, "/memfd:")));
}
