/* What a perf.data file says about itself: its events, its machine and its binaries. A file has
 * that in sections after the data, and a pipe in records before it. All of it is untrusted. */
#pragma once

#include "common/perf/transcriber.h"
#include "common/store/manifest.h"

#include <sys/stat.h>

enum { MAX_RECORDED_EVENTS = 4096 };

struct recorded_event {
    struct transcribed_event counts; /* first, so that each converts to the other */
    char *name;                      /* as stored, or NULL */
    bool is_identified;              /* the next two are set */
    const struct portable_event *portable;
    const char *name_within_core; /* interned */
    bool is_planned;              /* its metrics have been chosen */
};

struct recording {
    struct stat status;
    const GPtrArray *path_map; /* or NULL */
    GPtrArray *events;         /* struct recorded_event */
    GHashTable *events_by_id;
    GHashTable *build_ids; /* by path, as GBytes */
    /* Each is NULL, or 0, unless the file has it. */
    char *host, *kernel, *perf_version, *architecture, *cpu, *cpu_id;
    GStrv command;
    uint32_t processors;
    uint64_t started; /* seconds since 1970 */
    bool is_folder, is_statistics;

    struct manifest manifest;
    GPtrArray *warnings, *missing; /* sentences; the second about what could not be read */
};

void recording_init(struct recording *recording);
void recording_clear(struct recording *recording);

/* `attr` may be longer or shorter than ours. `ids` are words. False if there are too many events.
 */
bool recording_add_event(struct recording *recording, struct cursor attr, struct cursor ids);

/* One of perf's HEADER_ features. Those that we have no use for are ignored. */
bool recording_wants_feature(uint64_t feature);
void recording_take_feature(struct recording *recording, uint64_t feature, struct cursor bytes);

/* The bodies of perf's own records of those names. */
void recording_take_build_id(struct recording *recording, struct perf_record record);
void recording_take_event_update(struct recording *recording, struct cursor body);
void recording_take_event_type(struct recording *recording, struct cursor body);
