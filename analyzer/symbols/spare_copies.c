#include "analyzer/symbols/spare_copies.h"

#include "analyzer/symbols/debug_server.h"
#include "common/store/archive.h"

char *perf_cache_path(const char *build_id, const char *name)
{
    const char *chosen = g_getenv("PERF_BUILDID_DIR");
    g_autofree char *folder =
        chosen ? g_strdup(chosen) : g_build_filename(g_get_home_dir(), ".debug", NULL);
    return strlen(build_id) > 2
               ? g_strdup_printf("%s/.build-id/%.2s/%s/%s", folder, build_id, build_id + 2, name)
               : NULL;
}

static int open_copy(const struct file_identity *identity, char *path)
{
    return path
               ? open_original(&(struct file_identity){MAPPING_ELF, path, identity->build_id, 0, 0})
               : -1;
}

int open_spare_copy(const struct file_identity *identity)
{
    if (identity->kind > MAPPING_VDSO)
        return -1;
    g_autofree char *cached =
        perf_cache_path(identity->build_id, identity->kind == MAPPING_VDSO ? "vdso" : "elf");
    const int fd = open_copy(identity, cached);
    g_autofree char *fetched =
        fd < 0 && identity->kind == MAPPING_ELF ? debug_server_object(identity->build_id) : NULL;
    return fetched ? open_copy(identity, fetched) : fd;
}
