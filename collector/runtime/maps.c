#include "collector/runtime/maps.h"

#include "collector/runtime/passing_thread.h"
#include "common/base/chars.h"
#include "common/base/sys.h"

#include <errno.h>
#include <limits.h>

static void parse_line(char *text, char *end, struct maps_line *line)
{
    static const char deleted[] = " (deleted)";
    *end = '\0';
    if (end - text >= (long)sizeof deleted && chars_equal(end + 1 - sizeof deleted, deleted))
        end[1 - (long)sizeof deleted] = '\0';
    const char *at = text;
    line->start = chars_number(&at, 16);
    line->end = chars_number(&at, 16);
    line->is_readable = at[0] == 'r';
    line->is_executable = at[2] == 'x';
    line->is_private = at[3] == 'p';
    at += sizeof "rwxp";
    line->offset = chars_number(&at, 16);
    line->device = chars_number(&at, 16) << 32; /* stat reports another on some file systems */
    line->device |= chars_number(&at, 16);
    line->inode = chars_number(&at, 10);
    while (*at == ' ')
        at++;
    line->path = at;

    /* The kernel escapes line feeds, and nothing else. */
    char *out = text + (at - text);
    for (const char *rest; *at; at = rest ? rest : at + 1) {
        rest = chars_after(at, "\\012");
        *out++ = (char)(rest ? '\n' : *at);
    }
    *out = '\0';
}

static void visit_lines(int fd, bool (*visit)(const struct maps_line *, void *), void *context)
{
    char buffer[PATH_MAX + 2048] = "";
    long filled = 0, count;
    while ((count = SYS(SYS_read, fd, buffer + filled, (long)sizeof buffer - filled)) > 0) {
        char *start = buffer;
        filled += count;
        for (char *end = start; end < buffer + filled; end++) {
            if (*end != '\n')
                continue;
            struct maps_line line;
            parse_line(start, end, &line);
            if (!visit(&line, context))
                return;
            start = end + 1;
        }
        filled -= start - buffer;
        __builtin_memmove(buffer, start, (size_t)filled);
    }
}

struct reading {
    bool (*visit)(const struct maps_line *line, void *context);
    void *context;
    int error;
};

static void try_reading(void *state)
{
    struct reading *reading = state;
    const int fd = sys_open("/proc/thread-self/maps", O_RDONLY); /* the main thread may be gone */
    reading->error = fd < 0 ? -fd : 0;
    if (fd >= 0)
        visit_lines(fd, reading->visit, reading->context);
    sys_close(fd);
}

int maps_visit(bool (*visit)(const struct maps_line *line, void *context), void *context)
{
    struct reading reading = {visit, context, 0};
    with_unseen_descriptors(try_reading, &reading);
    if (reading.error == EMFILE)
        with_spare_descriptor(try_reading, &reading);
    return reading.error;
}
