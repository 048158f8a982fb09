#include "collector/runtime/spawn_actions.h"

/* As glibc has them since 2.29, which brought the two that change the folder. */
struct action {
    enum { DO_CLOSE, DO_DUP2, DO_OPEN, DO_CHDIR, DO_FCHDIR, DO_CLOSEFROM, DO_TCSETPGRP } kind;
    union {
        struct {
            int fd, copy;
            const char *opened_path;
            int flags, mode;
        };
        const char *folder;
    };
};

static bool is_replaced_before(const struct action *all, int end, int fd)
{
    for (int i = 0; i < end; i++)
        if ((all[i].kind == DO_OPEN && all[i].fd == fd) ||
            (all[i].kind == DO_DUP2 && all[i].copy == fd))
            return true;
    return false;
}

bool spawn_actions_add_folder(const posix_spawn_file_actions_t *actions, struct chars *folder)
{
    const struct chars empty = *folder;
    const struct action *all = actions ? (const struct action *)actions->__actions : NULL;
    for (int i = 0; actions && i < actions->__used; i++) {
        const struct action *action = &all[i];
        if (action->kind > DO_TCSETPGRP ||
            (action->kind == DO_FCHDIR && is_replaced_before(all, i, action->fd)))
            return false;
        if (action->kind == DO_CHDIR) {
            *folder = action->folder[0] == '/' ? empty : *folder;
            chars_add(folder, action->folder);
            chars_add(folder, "/");
        } else if (action->kind == DO_FCHDIR) {
            *folder = empty;
            chars_add(folder, "/proc/self/fd/");
            chars_add_number(folder, (uint64_t)action->fd);
            chars_add(folder, "/");
        }
    }
    return !folder->overflowed;
}
