#include "collector/plan/installation.h"

#include "collector/plan/wrappers.h"
#include "common/host/files.h"
#include "common/host/text.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static char *beside_us(const char *relative_path)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = self ? g_path_get_dirname(self) : NULL;
    return folder ? g_canonicalize_filename(relative_path, folder) : NULL;
}

char *installation_runtime(const struct options *asked, bool has_hardware, GError **error)
{
    g_autofree char *name = g_strconcat("../lib/stacktally/libstacktally",
                                        wrappers_variant(asked, has_hardware), ".so", NULL);
    g_autofree char *path = beside_us(name);
    if (!path) {
        fail(error, FAILURE_INPUT,
             "cannot read /proc/self/exe; profiling needs /proc to be mounted");
        return NULL;
    }
    const int fd = open_regular(path, NULL);
    if (fd < 0) {
        fail(error, FAILURE_INPUT,
             "cannot read the runtime %s: %s; build or install Stacktally again", path,
             g_strerror(errno));
        return NULL;
    }
    if (strpbrk(path, " :$")) /* the loader splits at the first two, and expands the third */
        return g_strdup_printf(TRANSIENT_RUNTIME_PREFIX "%d/fd/%d", getpid(), fd);
    close(fd);
    return g_steal_pointer(&path);
}

char *installation_analyzer(void)
{
    return beside_us("analyzer");
}

char *installation_tracer(void)
{
    return beside_us("../lib/stacktally/tracer");
}

char *installation_loops(void)
{
    return beside_us("../lib/stacktally/loops");
}

char *installation_analyzer_word(void)
{
    g_autofree char *path = installation_analyzer(), *in_path = g_find_program_in_path("analyzer");
    g_autofree char *target = in_path ? realpath(in_path, NULL) : NULL;
    if (!path || g_strcmp0(path, target) == 0)
        return g_strdup("analyzer");
    g_autofree char *here = g_get_current_dir(), *prefix = g_strconcat(here, "/", NULL);
    const char *below = g_str_has_prefix(path, prefix) ? path + strlen(prefix) : "";
    return text_shell_word(strchr(below, '/') ? below : path);
}
