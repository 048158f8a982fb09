#include "analyzer/exports/opener.h"

#include "common/host/error.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* In microseconds. A browser may run for days, so one that has not failed by then has started. */
enum { PATIENCE = 500000, GLANCE = 10000 };

static const char *setting(const char *name)
{
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

static void detach(void *unused)
{
    (void)unused;
    sigset_t none;
    sigemptyset(&none);
    setsid();
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* The path takes the place of each %s, or else comes last. No shell sees it. */
static GStrv words_for(const char *command, const char *path, GError **error)
{
    g_auto(GStrv) given = NULL;
    if (!g_shell_parse_argv(command, NULL, &given, error))
        return NULL;
    GPtrArray *words = g_ptr_array_new();
    guint places = 0;
    for (char **each = given; *each; each++) {
        GString *word = g_string_new(*each);
        places += g_string_replace(word, "%s", path, 0);
        g_ptr_array_add(words, g_string_free(word, false));
    }
    if (!places)
        g_ptr_array_add(words, g_strdup(path));
    g_ptr_array_add(words, NULL);
    return (GStrv)g_ptr_array_free(words, false);
}

/* Returns NULL, or what went wrong. */
static char *start(const char *command, const char *path)
{
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) words = words_for(command, path, &error);
    GPid child = 0;
    if (!words || !g_spawn_async(NULL, words, NULL,
                                 G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                                     G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
                                 detach, NULL, &child, &error))
        return g_error_matches(error, G_SPAWN_ERROR, G_SPAWN_ERROR_NOENT)
                   ? g_strdup_printf("'%s' is not installed", command)
                   : g_strdup_printf("'%s' cannot be run (%s)", command, error->message);
    int status = 0;
    for (unsigned waited = 0; waited < PATIENCE && !waitpid(child, &status, WNOHANG);
         waited += GLANCE)
        g_usleep(GLANCE);
    return status ? g_strdup_printf("'%s' failed", command) : NULL;
}

char *open_in_browser(const char *path)
{
    /* $BROWSER needs no display, since remote editors set it to a program that passes the page on.
     */
    const char *chosen = setting("BROWSER");
    if (!chosen)
        return setting("DISPLAY") || setting("WAYLAND_DISPLAY") ? start("xdg-open", path)
                                                                : g_strdup("there is no display");
    g_auto(GStrv) commands = g_regex_split_simple(":(?!//)", chosen, G_REGEX_RAW, 0);
    char *obstacle = start(commands[0], path);
    for (char **command = commands + 1; obstacle && *command; command++) {
        g_free(obstacle);
        obstacle = start(*command, path);
    }
    return obstacle;
}
