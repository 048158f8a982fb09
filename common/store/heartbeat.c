#include "common/store/heartbeat.h"

#include "common/host/files.h"
#include "common/store/manifest.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define CLOCK_SUFFIX ".clock"

enum { INTERVAL_MICROSECONDS = 10000, TEXT_SIZE = 32 };

struct heartbeat {
    int fd;
    GAsyncQueue *requests; /* to stop */
    GThread *thread;
};

static bool beat(const struct heartbeat *heartbeat)
{
    char text[TEXT_SIZE];
    const int length = g_snprintf(text, sizeof text, "%" PRId64 "000\n", g_get_monotonic_time());
    return pwrite(heartbeat->fd, text, (size_t)length, 0) == length;
}

static void *keep_beating(void *argument)
{
    const struct heartbeat *heartbeat = argument;
    while (beat(heartbeat) &&
           !g_async_queue_timeout_pop(heartbeat->requests, INTERVAL_MICROSECONDS))
        continue;
    return NULL;
}

struct heartbeat *heartbeat_start(const char *experiment, const char *run_name)
{
    g_autofree char *path = run_file_path(experiment, run_name, CLOCK_SUFFIX);
    const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return NULL;
    struct heartbeat *heartbeat = g_new(struct heartbeat, 1);
    *heartbeat = (struct heartbeat){fd, g_async_queue_new(), NULL};
    heartbeat->thread = g_thread_try_new("heartbeat", keep_beating, heartbeat, NULL);
    return heartbeat;
}

void heartbeat_stop(struct heartbeat *heartbeat)
{
    if (!heartbeat)
        return;
    g_async_queue_push(heartbeat->requests, heartbeat);
    if (heartbeat->thread)
        g_thread_join(heartbeat->thread);
    beat(heartbeat);
    close(heartbeat->fd);
    g_async_queue_unref(heartbeat->requests);
    g_free(heartbeat);
}

uint64_t heartbeat_read(const char *experiment, const char *run_name)
{
    g_autofree char *path = run_file_path(experiment, run_name, CLOCK_SUFFIX);
    auto_close const int fd = open_regular(path, NULL);
    char text[TEXT_SIZE] = "";
    guint64 time = 0;
    if (fd >= 0 && read(fd, text, sizeof text - 1) > 0)
        g_ascii_string_to_unsigned(g_strchomp(text), 10, 0, INT64_MAX, &time, NULL);
    return time;
}
