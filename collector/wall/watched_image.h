/* One process between two execs, as the watcher knows it: its code, and its stream's companion.
 *
 * Nothing is read from /proc until a thread is found asleep, and no file is made until there is
 * something to write. */
#pragma once

#include "collector/record/archivist.h"
#include "common/perf/tasks.h"
#include "common/store/folder_sink.h"

/* What all the images of a run share. */
struct watched_run {
    const struct live_run *run;
    struct archivist *archivist; /* may be NULL */
    struct folder_sink folder;
    struct tasks tasks; /* for its files, and its `now`, which the caller keeps */
    GPtrArray *outdated_files;
    GHashTable *images;     /* the caller's, by their streams' numbers */
    uint32_t opened_files;  /* since unused ones were last closed */
    uint64_t unused_since;  /* when the first image ended since then, or 0 */
    uint64_t runtime_inode; /* 0 without a runtime */
    /* After an exec that has failed, a new image goes on with the same companion. So each numbers
     * its records and mappings from beyond those of all that have ended. */
    uint64_t next_serial;
    uint32_t mapping_count;
};

/* `recorded` must outlive it. */
void watched_run_init(struct watched_run *shared, const struct live_run *recorded,
                      struct archivist *archivist);
/* Closes the files that no image has mapped any more, if it is time to. */
void watched_run_tidy(struct watched_run *shared);

void watched_run_clear(struct watched_run *shared);

struct watched_image {
    struct watched_run *shared;
    struct task_process process; /* its ID is the one that we know it by */
    bool is_stranger; /* it has no control page, so the notice of it was false or has lapsed */
    bool has_runtime, is_outdated, has_refused;
    uint32_t outer_waits; /* the caller's count of its threads in those */
    GHashTable *threads;  /* the caller's, by their numbers */
    uint64_t mappings_read_at, next_search;
    GHashTable *confirmed_at; /* by the start of a region */
    struct thread_builder *samples;
    struct thread_identity writer; /* of the last sample */
    GHashTable *proven_stacks;     /* see blocked_stack.h */
    GHashTable *awaited;           /* see awaited.h */
    void *language_states[LANGUAGES];
    uint32_t sought_languages; /* a bit for each that has been asked since the mappings changed */
};

struct watched_image *watched_image_new(struct watched_run *shared, pid_t pid, uint32_t stream,
                                        bool has_runtime);
/* Completes its companion. */
void watched_image_free(struct watched_image *image);

/* The code at `address`, or NULL. `is_sure` says that there must be some. If there is none then, or
 * other code has taken its place, the image becomes outdated. */
const struct code_object *watched_image_code(struct watched_image *image, uint64_t address,
                                             bool is_sure);

/* Reads the mappings if it is new or outdated, and returns whether it has. That voids all code. */
bool watched_image_refresh(struct watched_image *image);

/* Makes sure that the companion says what is mapped at `address`. */
void watched_image_use(struct watched_image *image, uint64_t address);

bool watched_image_is_runtime(struct watched_image *image, uint64_t address);

/* Adds a record about the whole process, such as a fact for a language's rule. */
void watched_image_record(struct watched_image *image, struct process_fields fields);

/* Where that thread's next sample goes. */
struct thread_builder *watched_image_samples(struct watched_image *image,
                                             const struct thread_identity *thread);

/* Hands over what is in hand. */
void watched_image_flush(struct watched_image *image);
