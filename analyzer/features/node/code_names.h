/* Takes apart the names that V8 gives its code, such as "JS:*fib /app/a.js:1:13". */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum code_sort {
    SORT_FUNCTION, /* of JavaScript */
    SORT_WEBASSEMBLY,
    SORT_REGEXP,
    SORT_BUILTIN,
    SORT_STUB, /* anything else */
};

typedef struct code_name {
    enum code_sort sort;
    char *name;            /* for people; a builtin's is its symbol */
    char *script;          /* the name or URL of a function's; else NULL */
    uint32_t line, column; /* where a function starts; 0 if unknown */
    const char *tier;      /* or NULL */
} code_name;

#define TIER_INTERPRETED "interpreted"
#define TIER_BASELINE "baseline"

/* `script` is the name of the code's script, or NULL if that must be guessed from the text. */
struct code_name code_name_parse(const char *text, const char *script);
void code_name_clear(struct code_name *name);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(code_name, code_name_clear)

/* Whether only V8 would give such a name. */
bool code_name_is_v8s(const char *text);
