/* -trace_select: which instructions and accesses of a trace a WHERE takes. */
#pragma once

#include "analyzer/features/trace/entry.h"

struct trace_scope;

struct trace_scope *trace_scope_new(const char *where, GError **error);
void trace_scope_free(struct trace_scope *scope);

/* The entries from now on are this image's. */
void trace_scope_begin(struct trace_scope *scope, const struct image *image);

/* With all its accesses. It must be shown each instruction of a thread, in order. */
bool trace_scope_takes_instruction(struct trace_scope *scope, const struct trace_entry *entry);

/* Whether it takes this access, of an instruction that it did not take. */
bool trace_scope_takes_access(struct trace_scope *scope, const struct trace_entry *entry);

/* Selected code may read any of them; selected variables need only their own. */
bool trace_scope_takes_kernel_write(const struct trace_scope *scope,
                                    const struct trace_entry *entry);

/* A warning that names the terms which have matched nothing, or NULL. The caller frees it. */
char *trace_scope_unmatched(const struct trace_scope *scope);
