/* The language that a frame's code was written in, as far as advice to the user depends on it. */
#pragma once

#include "analyzer/view/view.h"

enum source_language {
    WRITTEN_IN_OTHER,
    WRITTEN_IN_RUST,
    WRITTEN_IN_GO,
    WRITTEN_IN_JAVA,
    WRITTEN_IN_PYTHON
};

enum source_language language_of_frame(const struct frame *frame);

bool is_rust_symbol(const char *symbol);
