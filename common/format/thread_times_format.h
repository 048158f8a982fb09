/* The constants of RECORD_THREAD_TIMES, which stacktally-experiment(5) specifies. */
#pragma once

/* When a thread's clocks were read. */
enum reading_occasion {
    READING_FIRST,
    READING_MEANWHILE,
    READING_AT_THREAD_END,
    READING_AT_OWN_EXIT,   /* this thread called exit or exec, which may yet fail */
    READING_AT_OTHER_EXIT, /* another one did */
    READING_OCCASIONS
};

enum reading_flag {
    READING_HAS_QUEUED_TIME = 1 << 0,
    READING_NEVER_SLEPT = 1 << 1, /* since its first reading */
    READING_IS_ROUGH = 1 << 2,    /* the queued time is only that before its first turn */
    READING_IS_FROM_OUTSIDE = 1 << 3,
};
