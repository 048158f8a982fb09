/* Counts reads and writes against the shadow memory, and keeps that in step with the program's. */
#pragma once

#include "collector/tracer/communication/tables.h"

/* On whose behalf instructions run. */
struct comm_context {
    uint32_t number;         /* 0 inside a routine that is accounted for as a whole */
    uint32_t thread;         /* as in the stream */
    struct comm_actor *task; /* or NULL, and then each instruction acts for itself */
};

extern struct comm_context comm_context;

/* Memory that is known to be marked as stack, for generated code to test against. */
extern struct comm_window {
    Addr start, end;
} comm_stack_window;

/* Who is charged now for what that instruction does. */
struct comm_actor *comm_actor_at(Addr instruction);

void comm_count(struct comm_actor *actor, Addr address, size_t size, bool is_write);

/* The same for bytes that may never really be used, and then are to cost no shadow memory. */
void comm_count_untouched(struct comm_actor *actor, Addr address, size_t size, bool is_write);

/* Begins the life of some memory, or ends it. */
void comm_reset(Addr address, size_t size, uint32_t stamp);

/* The bytes keep their writers. */
void comm_mark_stack(Addr start, Addr end);

/* Adds a call that counts the access. The expressions are atoms, and `guard` may be NULL. */
void comm_add_counting(IRSB *out, Addr instruction, IRExpr *address, uint32_t size, bool is_write,
                       IRExpr *guard);
