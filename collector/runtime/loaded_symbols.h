/* Finds what the loaded libraries define, in the order in which they were loaded.
 *
 * dlsym will not do. Before glibc 2.34 it is in a library that the program may lack, before 2.36 it
 * can give a function's oldest version, and it allocates. These take no lock, so call them before
 * the program has threads, or for something that it is about to use. */
#pragma once

#include <link.h>
#include <stddef.h>

#if defined(__x86_64__)
#define FIRST_GLIBC "GLIBC_2.2.5"
#else
#define FIRST_GLIBC "GLIBC_2.17"
#endif

/* All is NULL if there is none. */
struct loaded_symbol {
    void *address;
    ElfW(Sym) * entry;
    const struct link_map *library;
};

enum symbol_scope {
    SCOPE_ALL,
    SCOPE_OURS,
    SCOPE_AFTER_OURS,
    SCOPE_VERSIONED, /* after ours, and past any other interposer, which gives no versions */
};

/* A `version` of NULL stands for the default one. */
struct loaded_symbol loaded_symbol(enum symbol_scope scope, const char *name, const char *version);

/* In that library alone, of which only `l_addr` and `l_ld` are read. */
struct loaded_symbol loaded_symbol_in(const struct link_map *library, const char *name);

static inline void *symbol_in(const struct link_map *library, const char *name)
{
    return loaded_symbol_in(library, name).address;
}

/* Gives the loader's _r_debug. With that, all of these work before the runtime is relocated. */
void loaded_symbols_use(const struct r_debug *list);

static inline void *symbol_after_ours(const char *name)
{
    return loaded_symbol(SCOPE_AFTER_OURS, name, NULL).address;
}
