/* Where the files of a run are, given its control page's path. Never allocates. */
#pragma once

#include "common/base/chars.h"

#include <stdint.h>

#define CONTROL_SUFFIX ".control"

/* Begins the path of a runtime that is reached through a descriptor of collect's. */
#define TRANSIENT_RUNTIME_PREFIX "/proc/"

/* Each adds to `text`. */
void place_add_run_name(struct chars *text, const char *control_path);
void place_add_run_file(struct chars *text, const char *control_path, const char *suffix);
void place_add_stream(struct chars *text, const char *control_path, uint32_t number);

/* Processes with equal views mean the same file by a path. */
struct file_view {
    uint64_t mount_namespace, root_device, root_inode;
};

struct file_view file_view_now(void);

/* Marks on the control page's file. One lasts while the file is open or mapped through that
 * descriptor. */
enum presence { PRESENCE_OF_COLLECT, PRESENCE_OF_RUNTIME };

void presence_mark(int control_fd, enum presence whose, bool is_present);

/* Through any other descriptor. */
bool presence_is_marked(int control_fd, enum presence whose);
