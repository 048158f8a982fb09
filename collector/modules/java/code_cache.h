/* The names of the blobs in this process's code cache. Takes no lock and never faults. */
#pragma once

#include "common/hotspot/blobs.h"

/* The JVM's `find_blob`. */
bool code_cache_find(const struct hotspot *jvm, uint64_t address, struct blob *blob);

/* Names one of the routines that share a blob. Not for signal handlers. */
void code_cache_name_routine(const char *text, uint64_t start, uint64_t size);

/* The number of the fact that names the stub at `address`, which the stream then has; or 0. */
uint32_t code_cache_stub_number(const struct blob *blob, uint64_t address);
