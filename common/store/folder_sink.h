/* Appends blocks to the stream files of one run of an experiment. */
#pragma once

#include "common/store/stream_builder.h"

struct folder_sink {
    struct block_sink sink; /* first, so that each converts to the other */
    const char *experiment, *run_name;
    const char *suffix; /* of the files; the caller may change it */
    int error;          /* why a block was first lost, or 0 */
};

/* The strings must outlive it. */
struct folder_sink folder_sink_for(const char *experiment, const char *run_name);

/* Returns 0 or an error number. A block is written whole or not at all. */
int append_block(int fd, enum block_kind kind, struct cursor records);
