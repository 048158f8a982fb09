/* The records of a BLOCK_COMMUNICATION block, which stacktally-experiment(5) specifies. Every
 * field is a varint. Each stream numbers its actors and objects, and defines one before its first
 * use. */
#pragma once

enum comm_record {
    COMM_SETTINGS = 64,    /* mode, whether stacks are included */
    COMM_ACTOR = 65,       /* number, thread, time, address, call */
    COMM_OBJECT = 66,      /* number, kind, time, count, addresses */
    COMM_ALLOCATIONS = 67, /* object, blocks, bytes */
    COMM_READ = 68,        /* actor, object, last writer, bytes, clock */
    COMM_WRITE = 69,       /* the same; the last writer is nobody unless the mode is COMM_TASKS */
    COMM_PROGRESS = 70,    /* whether it is the end, and the bytes of shadow, tables and touched */
};

enum comm_mode { COMM_FUNCTIONS, COMM_OBJECTS, COMM_TASKS, COMM_MODES };

/* These have no defining record. */
enum { ACTOR_NOBODY, ACTOR_KERNEL, FIXED_ACTORS };
enum { OBJECT_NONE, OBJECT_STACK, FIXED_OBJECTS };

enum comm_object_kind { OBJECT_IS_GLOBAL, OBJECT_IS_HEAP, OBJECT_KINDS };

/* Enough calls to get out of a C++ container that was compiled without optimisation. */
enum { LONGEST_ALLOCATION_PATH = 12 };
