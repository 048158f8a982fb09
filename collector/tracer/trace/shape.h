/* A superblock as the trace knows it, and the log that its instrumented code fills.
 *
 * That code only stores. On entry it takes a run and room for all its words, and then keeps the
 * run's progress up to date, so it makes no difference whether it is left by a branch or by a
 * fault. The log is encoded when it is full, and before any event. */
#pragma once

#include "collector/tracer/mode.h"
#include "common/format/trace_format.h"

struct shape_step {
    uint16_t end_site; /* one more than its last */
    uint8_t length;
    bool is_repeated, is_selected;
};

/* Given for each site. */
struct shape_access {
    uint16_t size; /* 0 in all but its first */
    bool is_write;
};

/* It lasts for ever. */
struct trace_shape {
    uint32_t number, epoch; /* the number holds from one restart to the next */
    struct trace_successors successors;
    uint32_t whole; /* the progress of a run to its end */
    /* The same if it is all selected and does not end in a repeated instruction; else no progress.
     */
    uint32_t plain;
    bool has_selected;
    Addr address;
    uint64_t time;
    struct shape_step *steps;
    struct shape_access *accesses;
    uint8_t *code;
    struct trace_site sites[];
};

/* Progress is the numbers of instructions finished and of sites passed, and RUN_FALLS_THROUGH. */
enum { PROGRESS_STEP_SHIFT = 8, PROGRESS_SITE_SHIFT = 16 };

static inline uint32_t progress_of(uint32_t steps, uint32_t sites)
{
    return steps << PROGRESS_STEP_SHIFT | sites << PROGRESS_SITE_SHIFT;
}

static inline uint32_t progress_steps(uint32_t progress)
{
    return (uint8_t)(progress >> PROGRESS_STEP_SHIFT);
}

static inline uint32_t progress_sites(uint32_t progress)
{
    return progress >> PROGRESS_SITE_SHIFT;
}

struct logged_run {
    struct trace_shape *shape;
    uint32_t progress;
    uint32_t depth; /* of calls, with IN_SELECTED_CALL */
};

#define IN_SELECTED_CALL (UINT32_C(1) << 31)
#define NO_ACCESS UINT64_MAX /* as a word's address */

enum {
    LOG_RUNS = 512, /* the log is full at either of these two, and so stays in the cache */
    LOG_WORDS = 1024,
    MOST_SITES = 8200, /* of a shape; VEX's longest would fit if it were all xsave */
    LOG_ROOM = LOG_WORDS + MOST_SITES,
};

struct trace_log {
    struct logged_run *next_run;
    uint64_t *next_word;
    struct logged_run runs[LOG_RUNS];
    uint64_t words[LOG_ROOM], addresses[LOG_ROOM];
    struct trace_site *sites[LOG_ROOM];
};

extern struct trace_log trace_log;

/* Encodes the log and empties it. */
void trace_settle(void);

/* NULL if everything is traced. */
extern const struct selection *trace_selection;

/* The hooks of instrument.c. */
void trace_begin_block(struct translation *translation);
void trace_before_statement(struct translation *translation, const IRStmt *statement);
void trace_side_exit(struct translation *translation, const IRStmt *exit);
void trace_instruction(struct translation *translation);
void trace_access(struct translation *translation, const struct access *access);
void trace_end_block(struct translation *translation);
