#include "analyzer/symbols/debug_server.h"

#include "common/host/late_library.h"

#include <errno.h>
#include <unistd.h>

#ifdef HAVE_DEBUGINFOD
#include <elfutils/debuginfod.h>

static void *library;
static int64_t notice_due; /* 0 once the user has been told */

static int show_waiting(debuginfod_client *client, long done, long whole)
{
    (void)client, (void)done, (void)whole;
    if (notice_due && g_get_monotonic_time() > notice_due) {
        say("fetching debug files from DEBUGINFOD_URLS; clear that variable to do without");
        notice_due = 0;
    }
    return 0;
}

static debuginfod_client *connect_once(void)
{
    g_autoptr(GError) error = NULL;
    library = late_library_open(DEBUGINFOD_SONAME, "DEBUGINFOD_URLS", &error);
    if (!library)
        say("warning: %s", error->message);
    debuginfod_client *client = library ? LATE(library, debuginfod_begin)() : NULL;
    if (client)
        LATE(library, debuginfod_set_progressfn)(client, show_waiting);
    notice_due = g_get_monotonic_time() + G_USEC_PER_SEC;
    return client;
}

static char *ask(const char *build_id, bool wants_object, bool is_first)
{
    static debuginfod_client *client;
    static bool is_failing; /* a server that is down would cost a wait for every library */
    client = is_first ? connect_once() : client;
    if (!client || is_failing)
        return NULL;
    char *path = NULL;
    const int fd = (wants_object ? LATE(library, debuginfod_find_executable)
                                 : LATE(library, debuginfod_find_debuginfo))(
        client, (const unsigned char *)build_id, 0, &path);
    is_failing = fd < 0 && fd != -ENOENT;
    if (is_failing)
        say("warning: no debug files were fetched from DEBUGINFOD_URLS: %s", g_strerror(-fd));
    if (fd >= 0)
        close(fd);
    return fd >= 0 ? path : NULL;
}
#else
static char *ask(const char *build_id, bool wants_object, bool is_first)
{
    (void)build_id, (void)wants_object;
    if (is_first)
        say("warning: DEBUGINFOD_URLS is ignored, as this analyzer was built without "
            "libdebuginfod");
    return NULL;
}
#endif

static char *fetch(const char *build_id, bool wants_object)
{
    static unsigned count;
    const char *servers = g_getenv("DEBUGINFOD_URLS");
    return *build_id && servers && *servers ? ask(build_id, wants_object, count++ == 0) : NULL;
}

char *debug_server_debug_file(const char *build_id)
{
    return fetch(build_id, false);
}

char *debug_server_object(const char *build_id)
{
    return fetch(build_id, true);
}
