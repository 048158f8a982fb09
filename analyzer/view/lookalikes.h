/* Tells apart functions whose names differ only in what their labels leave out. Showing all of
 * such a name can take thousands of characters, so each gets just the arguments that differ:
 * "std::sort<...>(...) [with main::{lambda#2}]". */
#pragma once

#include "analyzer/view/view.h"

/* A label in the making. */
struct draft {
    struct function *function;
    GString *head;      /* the shortened name, and what has been added to tell it apart */
    char *tail;         /* the qualifier and the aliases */
    bool is_renamed;    /* it goes by the C library's public name */
    bool has_arguments; /* `head` ends in a list of them */
};

/* Adds to the heads until drafts with different names differ. */
void tell_lookalikes_apart(struct draft drafts[], size_t count);

/* Steps over what could have been added to the function's head, if `text` starts with that. */
const char *skip_distinctions(const struct function *function, const char *text);
