/* A superblock as the trace knows it, and what its instrumented code leaves behind while it runs.
 *
 * That code calls trace_begin_run, and then only stores: each access goes to its own slot, and
 * `progress` says how far it has got. The run is encoded when the next one begins, or before any
 * event, so it makes no difference whether it ended by a branch or by a fault. */
#pragma once

#include "collector/tracer/mode.h"
#include "common/trace_format.h"

struct shape_step {
    uint16_t end_site; /* one more than its last */
    uint8_t length;
    bool is_repeated, is_selected;
};

struct shape_site {
    struct trace_site last;
    uint16_t size;
    bool is_write;
};

struct trace_shape {
    VgHashNode node;        /* by its translation's key */
    uint32_t number, epoch; /* the number holds from one restart to the next */
    struct trace_successors successors;
    uint32_t whole; /* the progress of a run to its end */
    bool is_plain;  /* it is all selected, and does not end in a repeated instruction */
    Addr address;
    uint64_t time;
    struct shape_step *steps;
    uint8_t *code;
    struct shape_site sites[];
};

/* Progress is the number of sites passed, the number of instructions finished, and a flag. */
enum { PROGRESS_STEP_SHIFT = 16, PROGRESS_FALLS_THROUGH = 1 << 24 };

static inline uint32_t progress_of(uint32_t steps, uint32_t sites)
{
    return steps << PROGRESS_STEP_SHIFT | sites;
}

static inline uint32_t progress_steps(uint32_t progress)
{
    return (uint8_t)(progress >> PROGRESS_STEP_SHIFT);
}

static inline uint32_t progress_sites(uint32_t progress)
{
    return (uint16_t)progress;
}

/* A slot is an address, or NO_ACCESS, and then the data in whole words. */
#define NO_ACCESS UINT64_MAX
enum { SLOT_WORDS = 20000 }; /* VEX's longest superblock would fit if it were all xsave */

static inline uint32_t slot_words(uint32_t size)
{
    return 1 + (size + 7) / 8;
}

struct trace_run {
    uint32_t progress;
    uint64_t slots[SLOT_WORDS];
};

extern struct trace_run trace_run;

void trace_begin_run(struct trace_shape *shape);

/* Encodes the last run, if that is still to do. */
void trace_settle(void);

/* NULL if everything is traced. */
extern const struct selection *trace_selection;

/* The hooks of trace_instrument.c. */
void trace_begin_block(struct translation *translation);
void trace_before_statement(struct translation *translation, const IRStmt *statement);
void trace_side_exit(struct translation *translation, const IRStmt *exit);
void trace_instruction(struct translation *translation);
void trace_access(struct translation *translation, const struct access *access);
void trace_end_block(struct translation *translation);
void trace_discard(Addr key);
