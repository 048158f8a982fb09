/* A file that is kept open for the archive, since its path may not lead to it later, or for us. */
#pragma once

#include "common/store/companions.h"
#include "common/store/stream_index.h"

#include <sys/types.h>

struct held_file {
    struct file_identity identity;
    int fd; /* -1 once it is copied or given up */
    bool is_wanted;
    struct companions *foreign; /* debug files that were found in a process's own root, or NULL */
};

/* Not open yet. */
struct held_file *held_file_new(const struct file_identity *identity);

/* NULL unless it is an ELF file. `fd` stays the caller's. Unless `pid` is 0, debug files are looked
 * for where that process would find them. */
struct held_file *held_file_from(const char *experiment, const char *path, int fd, pid_t pid);

/* Opens `file` from `twin`, which is the same file under another name, and takes its debug files.
 */
void held_file_open_from(struct held_file *file, struct held_file *twin);

void held_file_let_go(struct held_file *file);
void held_file_free(void *file);

/* Tells a file from all others. NULL as for archive_key. The caller frees both keys. */
char *held_key(const struct file_identity *identity);

/* The same under any root. */
char *held_key_without_folder(const struct file_identity *identity);
