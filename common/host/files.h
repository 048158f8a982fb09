/* Files that an experiment names. It is untrusted, so a name may be that of a pipe or a device. */
#pragma once

#include "common/host/error.h"

#include <jansson.h>
#include <stdint.h>
#include <sys/stat.h>

/* What the kernel puts after the path of an open file that has none any more. */
#define DELETED_SUFFIX " (deleted)"

void close_descriptor(const int *fd);
#define auto_close __attribute__((cleanup(close_descriptor)))

/* Opens for reading without blocking. -1, with errno set, unless it is a regular file. */
int open_regular(const char *path, struct stat *status);

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Raises this process's limit on descriptors as far as it may. */
void allow_many_files(void);

/* The modification time in nanoseconds. */
uint64_t modified_time(const struct stat *status);

/* The names in a folder that end in `suffix`, sorted. Empty if there is no such folder. */
GPtrArray *list_folder(const char *folder, const char *suffix);

/* All its names, also those that start with a dot, which list_folder leaves out. */
GPtrArray *list_whole_folder(const char *folder);

/* The contents of a regular file of at most 1 GiB, or NULL. `status` may be NULL. */
GBytes *read_file(const char *path, struct stat *status);

/* The text of a file that we trust, such as one in /proc, or NULL. The format gives its path. The
 * caller frees it. */
char *file_text(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The number that such a file starts with. */
int64_t file_number(const char *path, int64_t if_unreadable);

/* A JSON object from a file of at most 64 MiB, or NULL. */
json_t *read_json(const char *path, GError **error);

/* Replaces the file atomically. */
bool write_json(const char *path, const json_t *json, GError **error);
