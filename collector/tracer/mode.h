/* The contract between the tool's core and a mode: --trace or --comm. One mode runs at a time.
 *
 * The core starts the stream, keeps the shadow stack (stack.h), counts the exact metrics, knows the
 * load objects and their symbols (objects.h), resolves WHERE (selection.h) and writes blocks
 * (output.h). A mode adds its own IR (ir.h) and its own side blocks. Any hook may be NULL.
 *
 * Valgrind runs one thread at a time and switches only between superblocks, so nothing needs a
 * lock. It keeps one callback for each event. The core takes those for threads, signals, system
 * calls and options, and passes them on. All the VG_(track_*) events about memory and registers are
 * the mode's to register, in `start`. */
#pragma once

#include "collector/tracer/stack.h"

/* A superblock under translation. It is straight-line code: no jump is followed and no loop is
 * unrolled. Its IR is flat and not optimised, so no load is missing; it is optimised afterwards. */
struct translation {
    IRSB *out;
    const IRSB *in;
    Addr instruction; /* the current one */
    uint32_t length;  /* of that instruction */
    int index;        /* of the current statement of `in` */
};

/* One read or write, as the machine would make it. An atomic update is one read and one write; a
 * lane of a gather and each byte of maskmovdqu have a guard; what VEX itself spills to the stack
 * for `bt` is left out. Each expression is an atom. */
struct access {
    bool is_write;
    uint32_t size;
    IRExpr *address;
    IRExpr *guard; /* Ity_I1, or NULL if it always happens */
    /* What was read or written. NULL if a helper of VEX made the access (x87, xsave): then it is in
     * memory. A guarded load's may be widened. A failed compare-and-swap writes the old value. */
    IRExpr *data;
    IRExpr *data_high; /* the half at the higher address in a double compare-and-swap, else NULL */
};

struct mode {
    /* Once in each process image, before its first instruction. The stream is open. */
    void (*start)(void);
    /* Write what is held back. The process may go on, or be killed without another word. Called
     * before an exec (which may fail), before code is unmapped, and before `finish`. */
    void (*flush)(void);
    /* The same, but optional: called a few times a second, and before system calls that may wait,
     * so that a killed program loses little. */
    void (*checkpoint)(void);
    /* At an exit or a fatal signal. */
    void (*finish)(void);
    /* In the child of a fork, which has a new stream and only the calling thread, now number 1.
     * Drop what is held back: the parent writes it. Under -F off, output is discarded from here. */
    void (*forked)(void);

    /* Translation. Each appends to translation->out. For a statement of `in`, the order is:
     * before_statement, side_exit, the statement itself, instruction or access. */
    void (*begin_block)(struct translation *translation);
    void (*before_statement)(struct translation *translation, const IRStmt *statement);
    void (*side_exit)(struct translation *translation, const IRStmt *exit);
    void (*instruction)(struct translation *translation);
    void (*access)(struct translation *translation, const struct access *access);
    /* What side_exit and end_block add runs before the shadow stack follows that jump. */
    void (*end_block)(struct translation *translation);

    /* Threads. The first is created too. `thread_runs` is called when the running thread changes,
     * before the new one's code. */
    void (*thread_created)(const struct guest_thread *thread);
    void (*thread_runs)(const struct guest_thread *thread);
    void (*thread_ends)(const struct guest_thread *thread);
    /* Before a handler's frame is built. A fault has left its superblock midway, at VG_(get_IP). */
    void (*signal_delivered)(const struct guest_thread *thread, int number);
    void (*before_system_call)(UInt number);
    void (*after_system_call)(UInt number, const UWord *arguments, SysRes result);

    /* A function is about to run its first instruction, past any PLT stub and lazy binding. Its
     * frame is the top one, and the registers hold its arguments. */
    void (*entered)(struct guest_frame *frame);
    /* The top frame, which was entered, is about to go. If `has_returned`, the registers hold the
     * result; if not, it was unwound, or dropped from a long run of tail calls. */
    void (*left)(struct guest_frame *frame, bool has_returned);
    /* The running thread has moved to another fiber's frames. None was entered or left for that. */
    void (*stack_switched)(void);

    /* After an object's symbols are read, and before they are freed. */
    void (*object_loaded)(const struct object *object);
    void (*object_unloaded)(const struct object *object);
};

/* Each is defined in its folder's mode.c. */
extern const struct mode trace_mode, comm_mode;

/* The one that runs. */
extern const struct mode *mode;

#define MODE_HOOK(hook, ...) (mode->hook ? mode->hook(__VA_ARGS__) : (void)0)

/* The value that collect passed under that name (see collector/record/exact.c), or NULL. */
const char *tracer_option(const char *name);
