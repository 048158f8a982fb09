/* collect's command line, checked as far as it can be without looking at the machine. */
#pragma once

#include "common/host/error.h"

#include <stdint.h>
#include <sys/types.h>

/* Nanoseconds between samples. */
enum { INTERVAL_HI = 250000, INTERVAL_ON = 1000000, INTERVAL_LO = 10000000 };
enum { SHORTEST_INTERVAL = 50000 };
/* What "on" means for -s and -i, in nanoseconds, and for -H, in bytes. */
enum { USUAL_WAIT_THRESHOLD = 100000, USUAL_HEAP_INTERVAL = 512 * 1024 };

enum action { ACTION_RECORD, ACTION_LIST_EVENTS, ACTION_SELF_CHECK, ACTION_HELP, ACTION_VERSION };
enum archive_level { ARCHIVE_ON, ARCHIVE_OBJECTS, ARCHIVE_OFF };

/* One event of -h. Exactly one of its two numbers is non-zero. */
struct event_request {
    char *name;
    uint64_t period, interval;
};

/* Strings other than the events' names point into the arguments. */
typedef struct options {
    enum action action;
    char **command;
    uint64_t clock_period;  /* nanoseconds, or 0 */
    uint64_t wall_interval; /* the same */
    GArray *events;         /* struct event_request */
    bool is_strict, is_quiet, follows_children, has_java_stacks, has_javascript_stacks,
        has_python_stacks;
    const char *experiment; /* NULL for the first free test.N.er */
    enum archive_level archive;
    bool may_replace;
    bool opens_page; /* --view */
    GPtrArray *comments;
    uint64_t window_start, window_end; /* nanoseconds into the run; an end of 0 is none */
    int toggle_signal;
    bool starts_paused;
    bool has_branches;
    bool has_kernel_stacks; /* where we have the privilege */
    const char *outside;    /* why the program is sampled from outside, or NULL */
    GArray *pids;           /* distinct pid_t to attach to, in place of a command; or NULL */
    pid_t pid;              /* the first of those, or 0 */
    bool has_lock_waits, has_io_waits;
    bool is_heap_paced;                    /* heap_interval is reached only in a long run */
    uint64_t lock_threshold, io_threshold; /* nanoseconds */
    uint64_t heap_interval;                /* bytes, or 0 */
    uint64_t trace_limit;                  /* in bytes; 0 without a trace */
    const char *trace;                     /* WHERE, which is "" for everything; or NULL */
    const char *communication;             /* the value of --comm, which may be ""; or NULL */
    const char *tasks;                     /* of --comm-tasks, or NULL */
    bool counts_stack;                     /* --comm-stack */
} options;

/* `arguments` is NULL-terminated. Call options_clear whatever the result. */
bool options_parse(int count, char **arguments, struct options *parsed, GError **error);
void options_clear(struct options *parsed);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(options, options_clear)

const char *archive_level_name(enum archive_level level);

extern const char options_help[];
