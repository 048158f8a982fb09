#include "collector/wall/glance.h"

#include "common/base/chars.h"
#include "common/format/wall_format.h"
#include "common/host/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { TEXT_SIZE = 256 };

/* `kept` has the file's descriptor or -1, before and after. */
static int read_text(const struct glancer *glancer, const char *name, int *kept,
                     char text[TEXT_SIZE])
{
    int fd = *kept;
    if (fd < 0) {
        snprintf(text, TEXT_SIZE, "/proc/%d/task/%d/%s", glancer->pid, glancer->tid, name);
        fd = open(text, O_RDONLY | O_CLOEXEC);
    }
    const ssize_t length = fd < 0 ? -1 : pread(fd, text, TEXT_SIZE - 1, 0);
    int error = length < 0 ? errno : 0;
    text[MAX(length, 0)] = '\0';
    if (glancer->keeps_files)
        *kept = fd;
    else
        close_descriptor(&fd);
    if (error == ENOENT && kill(glancer->tid, 0) && errno == ESRCH)
        error = ESRCH;
    return error;
}

static int read_text_once(const struct glancer *glancer, const char *name, char text[TEXT_SIZE])
{
    return read_text(&(struct glancer){glancer->pid, glancer->tid, .keeps_files = false}, name,
                     &(int){-1}, text);
}

int glance_at_clocks(struct glancer *glancer, struct thread_clocks *clocks)
{
    char text[TEXT_SIZE];
    const int error = read_text(glancer, "schedstat", &glancer->clocks_fd, text);
    const char *at = text;
    if (error)
        return error;
    clocks->running = chars_number(&at, 10);
    clocks->queued = chars_number(&at, 10);
    clocks->turns = chars_number(&at, 10);
    return 0;
}

/* The file has "running", or the call's number, any arguments, the stack pointer and the PC. */
int glance_at_call(struct glancer *glancer, struct sleep_point *point)
{
    char text[TEXT_SIZE], *at;
    const int error = read_text(glancer, "syscall", &glancer->call_fd, text);
    *point = (struct sleep_point){.call = g_ascii_strtoll(text, &at, 10)};
    if (error || at == text)
        return error;
    for (int i = 0; i < CALL_ARGUMENTS && point->call >= 0; i++)
        point->arguments[i] = g_ascii_strtoull(at, &at, 16);
    point->call = MAX(point->call, NO_SYSTEM_CALL);
    point->sp = g_ascii_strtoull(at, &at, 16);
    point->pc = g_ascii_strtoull(at, &at, 16);
    return point->pc ? 0 : ESRCH; /* it has given up its stack */
}

uint64_t glance_at_sleeps(const struct glancer *glancer, uint64_t otherwise)
{
    static const char label[] = "\nvoluntary_ctxt_switches:";
    g_autofree char *status = file_text("/proc/%d/task/%d/status", glancer->pid, glancer->tid);
    const char *field = status ? strstr(status, label) : NULL;
    return field ? g_ascii_strtoull(field + strlen(label), NULL, 10) : otherwise;
}

bool glance_finds_stopped(const struct glancer *glancer)
{
    char text[TEXT_SIZE];
    read_text_once(glancer, "stat", text);
    const char *name_end = strrchr(text, ')');
    return name_end && g_ascii_strncasecmp(name_end, ") T", strlen(") T")) == 0;
}

void glance_at_name(const struct glancer *glancer, char *name, size_t size)
{
    char text[TEXT_SIZE];
    if (!read_text_once(glancer, "comm", text) && *text)
        g_strlcpy(name, text, MIN(size, strlen(text))); /* without its line end */
}

void glancer_close_files(struct glancer *glancer)
{
    close_descriptor(&glancer->clocks_fd);
    close_descriptor(&glancer->call_fd);
    glancer->clocks_fd = glancer->call_fd = -1;
    glancer->keeps_files = false;
}
