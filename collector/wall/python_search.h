/* Finds a watched process's CPython among the files that a stack has frames in. */
#pragma once

#include "collector/wall/watched_image.h"
#include "common/python/interpreter.h"

/* Zero is none, with nothing examined. */
struct python_search {
    struct interpreter python;
    uint64_t identity;    /* of its code object; 0 while there is none */
    GHashTable *rejected; /* the identities of objects that are no interpreter */
};

/* Returns whether it has found one that it did not have. It drops one that has been unloaded. */
bool python_search_update(struct python_search *search, struct watched_image *image,
                          const struct stack *stack, struct reader *reader);

void python_search_clear(struct python_search *search);
