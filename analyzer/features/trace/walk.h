/* The traces of an analysis, as its filters and limit leave them: one process image after another,
 * with the instructions grouped into numbered blocks. Only one block is held at a time.
 *
 * As in TracerGrind, a block goes on while control falls through, up to 4096 instructions. A filter
 * leaves the blocks' numbers as they were. */
#pragma once

#include "analyzer/analysis/printing.h"
#include "analyzer/features/trace/entry.h"

struct trace_settings {
    const char *where; /* of -trace_select, or NULL */
    unsigned details;  /* enum trace_detail */
};

extern const struct feature trace_feature;

static inline struct trace_settings *trace_settings_of(const struct analysis *analysis)
{
    return analysis_settings_of(analysis, &trace_feature);
}

struct trace_visitor {
    /* These two may be NULL. */
    void (*begin)(const struct image *image, enum trace_machine machine, void *context);
    void (*end)(const struct image *image, void *context);
    trace_consumer *visit;
    void *context;
    const bool *has_enough; /* if set, the walk ends soon after this becomes true */
};

/* Fails, with the way out, if there is no trace or if a filter in force cannot apply to one. */
bool trace_is_available(const struct analysis *analysis, GError **error);

void trace_walk(const struct analysis *analysis, const struct trace_visitor *visitor);

/* The facts that head a trace in TracerGrind: keys and values in turn. The caller frees them. */
GStrv trace_heading(const struct analysis *analysis, const struct image *image,
                    enum trace_machine machine);

/* A library or program as TracerGrind lists it: with where its .text section was. */
struct trace_library {
    const char *path;
    uint64_t start, end;
};

GArray *trace_libraries(const struct image *image);
