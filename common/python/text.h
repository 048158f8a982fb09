/* Reads Python's strings, whose characters are all one, two or four bytes wide. */
#pragma once

#include "common/python/layout.h"
#include "common/python/reader.h"

struct python_text {
    const uint8_t *bytes; /* a view of the reader's; NULL if it cannot be read */
    uint64_t size;
    uint32_t width;
};

struct python_text text_view(const struct layout *layout, struct reader *reader, uint64_t address);

/* As UTF-8, and as far as whole characters fit. Returns the size. A byte of a path that was no
 * UTF-8, which Python keeps as a lone surrogate, becomes that byte again. */
size_t text_encode(struct python_text text, char *out, size_t room);
