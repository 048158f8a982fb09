/* The processes and threads that perf's records speak of, and the stream of each process image.
 *
 * A stream begins at its image's first sample, and gets a mapping when a sample first points into
 * it, so that a recording of a whole machine costs only what ran. */
#pragma once

#include "common/perf/regions.h"
#include "common/store/stream_builder.h"

#include <stdatomic.h>

struct task_process {
    uint32_t pid, parent_pid;
    uint32_t number; /* in the run; 0 until it has a stream */
    uint64_t start_time, exit_time;
    GBytes *command; /* or NULL */
    struct regions regions;
    GHashTable *threads; /* by thread ID */
    uint32_t living_threads;
    bool is_cut_short;
    bool is_kept;      /* after its exit, so that the end of the recording can add to its stream */
    uint64_t cpu_time; /* that the kernel gave it during the recording, if that is known */
    /* Of its present image. */
    struct stream_builder stream; /* its number is 0 until it has begun */
    uint32_t thread_count, mapping_count;
    uint32_t started_files; /* how many more files it may have begun in */
    const struct mapped_file *last_started;
    uint64_t remapped_at; /* when a written address last changed its meaning */
    GArray *jit_dumps;    /* struct jit_dump_facts, or NULL */
    uint32_t written_dumps;
    char *first_argument; /* as last seen by a recorder that follows titles, or NULL */
    uint64_t next_look;   /* at that */
    bool has_title;
    uint32_t sampled_languages; /* a bit for each enum language whose runtime has run */
    GHashTable *kernel_written; /* the kernel's regions that its stream has */
};

struct task_thread {
    struct task_process *process;
    struct thread_identity identity; /* its number is 0 until it has a sample */
    struct thread_builder *builder;
    uint64_t remapped_at; /* as of its last sample */
    uint64_t birth;       /* 0 unless it was seen */
    bool has_exited;
};

/* Hears of a thread when it has got its number, and again when it or its image has ended. */
typedef void life_listener(void *context, const struct task_thread *thread, bool has_ended,
                           uint64_t time);

enum { RECENT_THREADS = 64 };

struct tasks {
    struct block_sink *sink;
    uint64_t now;         /* the caller keeps it */
    bool awaits_exits;    /* so a process that is alive at the end was cut short, and gets no end */
    bool has_other_clock; /* than CLOCK_MONOTONIC */
    bool notes_languages; /* whose frames only collect's runtime would have found */
    life_listener *on_life; /* may be NULL; it gets the context of `files` */
    struct mapped_files files;
    struct regions kernel;
    GHashTable *processes; /* by process ID */
    GQueue exited;
    struct task_thread *recent[RECENT_THREADS]; /* by the low bits of their IDs */
    atomic_uint own_count, *stream_count; /* the caller may point it at a count that others share */
};

void tasks_init(struct tasks *tasks, struct block_sink *sink, mapped_file_opener *open,
                void *context);

/* Hands over what is in hand. */
void tasks_flush(struct tasks *tasks);

/* Ends every stream, and frees all. */
void tasks_finish(struct tasks *tasks);

/* Makes it, and its process, if they are new. Any of the functions below may void the result. */
struct task_thread *tasks_thread(struct tasks *tasks, uint32_t pid, uint32_t tid);

struct task_ids {
    uint32_t pid, parent_pid, tid, parent_tid;
};

/* `is_birth` unless the task existed before the recording. */
void tasks_fork(struct tasks *tasks, struct task_ids ids, bool is_birth);
void tasks_exec(struct tasks *tasks, uint32_t pid);
void tasks_exit(struct tasks *tasks, uint32_t pid, uint32_t tid);

void task_thread_rename(struct task_thread *thread, const char *name);
void task_process_map(struct tasks *tasks, struct task_process *process, struct region region);

/* Begins its stream, and its part in that, if need be. */
struct thread_builder *task_thread_builder(struct tasks *tasks, struct task_thread *thread);

/* Makes sure that the process's stream, which has begun, has the region. */
void task_process_write(struct tasks *tasks, struct task_process *process, struct region *region);
