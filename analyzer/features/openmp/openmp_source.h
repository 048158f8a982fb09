/* Reads OpenMP directives from the source, where gcc's debug information leaves them out: a call
 * that it adds for a construct gets the line of whatever code happens to come before. */
#pragma once

#include "analyzer/symbols/load_object.h"

enum directive_kind {
    DIRECTIVE_NONE, /* or the source is missing, or has changed */
    DIRECTIVE_OTHER,
    DIRECTIVE_ORDERED,
    DIRECTIVE_WORKSHARING, /* ends with a barrier */
    DIRECTIVE_OUTLINED,    /* its body becomes a function */
};

struct directive {
    enum directive_kind kind;
    uint32_t line;
};

/* The nearest directive at or above `place`, looking no higher than `first_line`. */
struct directive directive_above(const struct load_object *object, struct source_place place,
                                 uint32_t first_line);

/* The line of the first directive of that kind below `place`, or 0 if an outlined one comes first.
 */
uint32_t directive_below(const struct load_object *object, struct source_place place,
                         enum directive_kind wanted);

/* False only if the line can be read and does not mention a barrier, even in a macro's name. */
bool may_be_barrier(const struct load_object *object, struct source_place place);
