/* The experiment's copies of the files that its reports need.
 *
 * A copy appears atomically, so several processes may archive at once. It is replaced only by a
 * better file with the same build ID, such as the one that it was stripped from. A file that
 * differs from the recorded one is never copied or used. Callers free strings. */
#pragma once

#include "common/store/stream_index.h"

/* A name for the identity that is safe in a path: its build ID, else a digest of its path, size and
 * time. NULL if nothing identifies the file. */
char *archive_key(const struct file_identity *file);

/* Opens the file at its recorded path (or this process's own vDSO), if it is the recorded one.
 * Otherwise -1. */
int open_original(const struct file_identity *file);

/* A descriptor of a file that holds this process's vDSO, or -1. */
int copy_own_vdso(void);

/* Opens the archived copy, or returns -1. */
int archive_open_object(const char *experiment, const struct file_identity *file);

/* Copies from `fd`, which open_original gave earlier. Fails if it has been rewritten since. */
bool archive_store_object(const char *experiment, const struct file_identity *file, int fd,
                          GError **error);

/* The path of `name` in the archive's `folder`. */
char *archive_path(const char *experiment, const char *folder, const char *name);

/* Copies the whole of `fd` to `path`, making its folder if need be. */
bool archive_store(const char *path, int fd, GError **error);
bool archive_store_bytes(const char *path, GBytes *bytes, GError **error);

/* Where the names of that process's generated code belong in the archive. */
char *archive_jit_map_path(const char *experiment, const struct stream_index *stream);

/* That process's /tmp/perf-PID.map, or NULL. */
GBytes *read_live_jit_map(const char *experiment, const struct stream_index *stream);
