/* The names of the files and sockets that a stream's io samples are about. */
#pragma once

#include "common/store/stream_index.h"

struct file_name {
    uint64_t number;
    const char *kind; /* "file", "pipe", "socket", "device" or "other" */
    char *name;
};

/* Reads a RECORD_FILE's payload, after its serial number. NULL if it is malformed. */
struct file_name *file_name_parse(struct cursor payload);
void file_name_free(struct file_name *file);

/* Owns a struct file_name for each number, whose address is the key. */
GHashTable *file_names_read(const struct stream_index *stream);
