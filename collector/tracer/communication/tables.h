/* What --comm counts, and how it reaches the stream.
 *
 * A byte's stamp in the shadow memory stands for its last writer and its object. A flow counts the
 * bytes of one stamp that one actor has read, or overwritten. All of these last for ever and never
 * move; only memory limits their number. */
#pragma once

#include "collector/tracer/valgrind.h"
#include "common/format/comm_format.h"

/* An instruction in one thread, or a task. */
struct comm_actor {
    VgHashNode node;
    Addr address;
    uint64_t time, call;
    uint32_t number, thread, context, generation;
    uint32_t mapping; /* the ID of the load object that held its address */
    bool is_defined;  /* in the stream */
};

/* A global, or the heap blocks from one path of calls. */
struct comm_object {
    VgHashNode node;
    uint64_t time;
    uint64_t blocks, bytes; /* allocated since the last report */
    uint32_t number, generation, depth;
    uint32_t mapping; /* of the first address */
    enum comm_object_kind kind;
    bool is_defined;
    Addr path[LONGEST_ALLOCATION_PATH];
};

struct comm_stamp {
    struct comm_actor *writer;
    struct comm_object *object;
    uint32_t unwritten; /* the stamp of nobody in that object */
};

struct comm_flow {
    VgHashNode node;
    uint64_t bytes; /* since the last report */
    uint64_t clock; /* at its latest access */
    struct comm_actor *actor;
    uint32_t result; /* the stamp that the bytes have afterwards */
};

enum {
    STAMP_UNEXAMINED, /* by nobody, and not yet looked up among the globals */
    STAMP_BLANK,      /* by nobody, in no object */
    STAMP_BLANK_STACK,
};

extern struct comm_actor comm_nobody, comm_kernel;
extern struct comm_object comm_no_object, comm_stack;
extern struct comm_stamp *comm_stamps; /* by stamp; this array does move */
extern bool comm_counts_stack;

void comm_tables_start(enum comm_mode recorded, bool counts_stack);

/* A number that no other thread or task has, and that is not 0. */
uint32_t comm_new_context(void);

/* The code must be mapped. */
struct comm_actor *comm_instruction_actor(Addr address, uint32_t context, uint32_t thread);
struct comm_actor *comm_new_task(Addr function, uint64_t call, uint32_t thread);
struct comm_object *comm_object_at(enum comm_object_kind kind, const Addr path[], uint32_t depth);

uint32_t comm_stamp_of(struct comm_actor *writer, struct comm_object *object);
struct comm_flow *comm_flow_of(struct comm_actor *actor, uint32_t stamp, bool is_write);

/* Writes what has been counted since the last time. */
void comm_report(bool is_final);

/* Begins the child's stream. `thread` is the parent's number for the thread that goes on. */
void comm_tables_forked(uint32_t thread);
