/* The test's own process as the unwinder sees one, without the runtime. */
#pragma once

#include "common/unwind/walk.h"

/* Binds the decoder. */
bool unwinder_init(void);

/* The loaded object that holds `address`, or NULL. It may be edited, and is never freed. */
struct code_object *loaded_object_at(uint64_t address);

/* Loads a library lazily; NULL if it is missing. */
struct code_object *loaded_library(const char *name);

/* A target over the loaded objects, whose `read` the caller sets. */
struct walk_target loaded_target(void);
