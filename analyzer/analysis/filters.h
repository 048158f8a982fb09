/* The filters as users type them, and the selection of samples that they amount to. */
#pragma once

#include "analyzer/load/profile.h"
#include "analyzer/view/view.h"

enum filter_kind {
    FILTER_PROCESS,
    FILTER_THREAD,
    FILTER_TIME,
    FILTER_PHASE,
    FILTER_FOCUS,
    FILTER_IGNORE,
    FILTER_KINDS
};

/* The commands that set them. */
extern const char *const filter_names[FILTER_KINDS];

/* Narrows `selection` by any kind but FILTER_PROCESS. `basis` has all the samples, without their
 * stacks. Fails if the text makes no sense, or names nothing that was recorded. */
bool filter_apply(enum filter_kind kind, const char *text, const struct profile *basis,
                  enum view_mode mode, struct selection *selection, GError **error);

/* The same for FILTER_PROCESS, which needs no basis. */
bool filter_processes(const char *text, const struct catalog *catalog, struct selection *selection,
                      GError **error);

/* "all" lifts a filter; so does an empty text. */
bool filter_is_lifted(enum filter_kind kind, const char *text);
