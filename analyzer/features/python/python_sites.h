/* The sites that the Python rule puts into stacks, and what it knows of the machine's. Each loader
 * thread remembers those that it has asked for, and takes the resolver's mutex only for a new one.
 */
#pragma once

#include "analyzer/features/python/python_code.h"
#include "analyzer/load/languages.h"

enum python_marker {
    MARKER_SYSTEM, /* the interpreter, when it runs no Python code */
    MARKER_UNKNOWN,
    MARKER_COLLECTION,
    MARKER_GIL_WAIT,
    PYTHON_MARKERS
};

struct python_sites {
    struct address_cache frames, roles, modules;
    uint32_t markers[PYTHON_MARKERS];
    GHashTable *code;
};

void python_sites_init(struct python_sites *sites);
void python_sites_clear(struct python_sites *sites);

/* For a word that is no anchor. */
uint32_t python_frame_site(struct python_sites *sites, const struct rewriting *rewriting,
                           uint64_t word);

uint32_t python_marker_site(struct python_sites *sites, const struct rewriting *rewriting,
                            enum python_marker marker);

enum code_role python_site_role(struct python_sites *sites, const struct rewriting *rewriting,
                                uint32_t machine_site);
