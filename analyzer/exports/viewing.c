#include "analyzer/exports/viewing.h"

#include "analyzer/exports/export.h"
#include "analyzer/exports/opener.h"
#include "common/host/files.h"
#include "common/host/text.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define PAGE_NAME(unique) "stacktally-" unique ".html"

enum { PAGES_KEPT = 10 };

/* Whether the nearest folder that exists is ours, or everyone's. Under sudo, the home folder may be
 * another user's, who could not remove what we left there. */
static bool is_ours_to_make(const char *folder)
{
    g_autofree char *nearest = g_strdup(folder);
    struct stat status = {0};
    while (stat(nearest, &status) && strcmp(nearest, "/") != 0) {
        g_autofree char *missing = nearest;
        nearest = g_path_get_dirname(missing);
    }
    return status.st_uid == geteuid() || status.st_mode & S_ISVTX;
}

/* Ubuntu's browsers are snaps, which may not read a home's hidden folders. */
static char *cache_folder(void)
{
    static const char *const snaps[] = {"firefox", "chromium"};
    for (size_t i = 0; i < G_N_ELEMENTS(snaps) && !g_getenv("XDG_CACHE_HOME"); i++) {
        g_autofree char *folder =
            g_build_filename(g_get_home_dir(), "snap", snaps[i], "common", NULL);
        if (g_file_test(folder, G_FILE_TEST_IS_DIR))
            return g_canonicalize_filename(folder, NULL);
    }
    return g_canonicalize_filename(g_get_user_cache_dir(), NULL);
}

/* NULL if there is none that is ours. */
static char *make_page_folder(void)
{
    g_autofree char *cache = cache_folder(),
                    *folder = g_build_filename(cache, "stacktally", "pages", NULL);
    struct stat status;
    const bool is_usable = is_ours_to_make(folder) && !g_mkdir_with_parents(folder, S_IRWXU) &&
                           !stat(folder, &status) && status.st_uid == geteuid();
    return is_usable ? g_steal_pointer(&folder) : NULL;
}

/* An empty file with a new name, or NULL. */
static char *reserve_page(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, PAGE_NAME("XXXXXX"), NULL);
    auto_close const int fd = g_mkstemp_full(path, O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return fd < 0 ? NULL : g_steal_pointer(&path);
}

static uint64_t written_at(const char *path)
{
    struct stat status;
    return lstat(path, &status) ? 0 : modified_time(&status);
}

static int newest_first(const void *a, const void *b)
{
    const uint64_t x = written_at(*(const char *const *)a), y = written_at(*(const char *const *)b);
    return (x < y) - (x > y);
}

static void remove_old_pages(const char *folder, const char *newest)
{
    g_autoptr(GPtrArray) names = list_folder(folder, ".html"),
                         others = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        if (g_pattern_match_simple(PAGE_NAME("??????"), names->pdata[i]) &&
            strcmp(path, newest) != 0)
            g_ptr_array_add(others, g_steal_pointer(&path));
    }
    g_ptr_array_sort(others, newest_first);
    for (guint i = PAGES_KEPT - 1; i < others->len; i++)
        unlink(others->pdata[i]);
}

static void tell_how_to_open(const char *path, const char *obstacle, bool has_sources)
{
    g_autofree char *word = text_shell_word(path);
    say("the page is %s%s", word, has_sources ? ", and holds source text" : "");
    if (!g_getenv("SSH_CONNECTION")) {
        say("%s; open that file in a browser, or set BROWSER", obstacle);
        return;
    }
    g_autofree char *remote =
                        g_strconcat(g_get_user_name(), "@", g_get_host_name(), ":", path, NULL),
                    *remote_word = text_shell_word(remote);
    say("%s; to open it on your own machine, fetch it with: scp %s .", obstacle, remote_word);
}

bool view_page(const struct analysis *analysis, GError **error)
{
    g_autofree char *folder = make_page_folder(), *here = g_get_current_dir();
    g_autofree char *cached = folder ? reserve_page(folder) : NULL,
                    *local = cached ? NULL : reserve_page(here);
    const char *path = cached ? cached : local;
    if (!path)
        return fail(error, FAILURE_INPUT,
                    "cannot write the page in %s or here: %s; set XDG_CACHE_HOME, or use -export "
                    "html FILE",
                    g_get_user_cache_dir(), g_strerror(errno));
    unsigned quoted_files = 0;
    if (!export_quietly(analysis, "html", path, &quoted_files, error)) {
        unlink(path);
        return false;
    }
    if (cached)
        remove_old_pages(folder, path);
    g_autofree char *obstacle = open_in_browser(path);
    if (obstacle)
        tell_how_to_open(path, obstacle, quoted_files > 0);
    else
        say("opening %s in the browser", path);
    return true;
}
