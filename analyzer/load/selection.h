/* Which samples a profile takes. Zero takes them all. Safe for concurrent reading. */
#pragma once

#include "analyzer/load/catalog.h"

enum site_mark { MARK_FOCUS = 1, MARK_IGNORE = 2, MARK_OWN = 4 };

struct selection {
    bool *processes;     /* by index */
    GHashTable *threads; /* a set of struct thread_totals */
    bool has_span;
    uint64_t from, until; /* nanoseconds since the start of the sample's run */
    char *phase;          /* "" for samples outside any */
    /* For each site that the samples have, its enum site_mark. A stack needs MARK_FOCUS somewhere
     * if `has_focus`, and must not have MARK_IGNORE anywhere. */
    uint8_t *marks;
    uint32_t mark_count;
    bool has_focus;
    bool filters_stacks; /* by either of those */
    bool needs_own_code; /* a stack without MARK_OWN is to end in SITE_OTHER_CODE */
};

void selection_clear(struct selection *selection);
#define auto_selection __attribute__((cleanup(selection_clear))) struct selection

/* `root` is the site that the stack hangs from. */
bool selection_takes_stack(const struct selection *selection, uint32_t root, const uint32_t *sites,
                           size_t count);

bool selection_lacks_own_code(const struct selection *selection, const uint32_t *sites,
                              size_t count);

/* Makes room for the marks of that many sites. */
void selection_prepare_marks(struct selection *selection, uint32_t site_count);

static inline bool selection_takes_process(const struct selection *selection,
                                           const struct process *process)
{
    return !selection->processes || selection->processes[process->index];
}

/* Whether it takes part of a process. What no sample explains can then not be shared out. */
static inline bool selection_divides_processes(const struct selection *selection)
{
    return selection->threads || selection->has_span || selection->phase ||
           selection->filters_stacks;
}
