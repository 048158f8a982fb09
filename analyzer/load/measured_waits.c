#include "analyzer/load/measured_waits.h"

#include "common/format/wall_format.h"

struct caller {
    struct measured_place place;
    uint64_t lead; /* of that detail over all the others, as a majority vote keeps it */
    uint64_t watched, measured;
};

static struct measured_place unseen_place(void)
{
    return (struct measured_place){wall_detail(AWAITS_DEVICE, NO_SYSTEM_CALL), 1};
}

/* A measured wait's innermost frame is the function that was wrapped. */
static uint64_t caller_in(const struct block_reader *reader)
{
    return reader->depth > 1 ? reader->frames[reader->depth - 2] : UNKNOWN_CALLER;
}

static struct caller *caller_at(struct measured_waits *waits, uint64_t frame)
{
    if (!waits->by_caller)
        waits->by_caller = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct caller *caller = g_hash_table_lookup(waits->by_caller, GSIZE_TO_POINTER(frame));
    if (!caller)
        g_hash_table_insert(
            waits->by_caller, GSIZE_TO_POINTER(frame),
            caller = g_memdup2(&(struct caller){.place = unseen_place()}, sizeof *caller));
    return caller;
}

void measured_waits_clear(struct measured_waits *waits)
{
    g_clear_pointer(&waits->by_caller, g_hash_table_unref);
}

void measured_waits_add_watched(struct measured_waits *waits, uint64_t frame, uint64_t detail,
                                uint64_t length)
{
    if (!frame) {
        waits->unmeasured += length;
        return;
    }
    struct caller *caller = caller_at(waits, frame);
    caller->watched += length;
    if (detail == caller->place.detail) {
        caller->lead += length;
    } else if (length > caller->lead) {
        caller->place.detail = detail;
        caller->lead = length - caller->lead;
    } else {
        caller->lead -= length;
    }
}

void measured_waits_add(struct measured_waits *waits, const struct block_reader *reader,
                        uint64_t length)
{
    caller_at(waits, caller_in(reader))->measured += length;
}

/* Each caller gives up a part of what it has beyond the watcher's total. So a long wait, which the
 * watcher has seen nearly whole, stays as it was measured. */
void measured_waits_settle(struct measured_waits *waits, uint64_t blocked)
{
    g_autoptr(GList) callers = waits->by_caller ? g_hash_table_get_values(waits->by_caller) : NULL;
    uint64_t measured = 0, watched = 0, beyond = 0;
    for (const GList *link = callers; link; link = link->next) {
        const struct caller *caller = link->data;
        measured += caller->measured;
        watched += caller->watched;
        beyond += excess(caller->measured, caller->watched);
    }
    const uint64_t room = blocked != UINT64_MAX ? excess(blocked, waits->unmeasured)
                          : watched             ? watched
                                                : measured,
                   surplus = MIN(excess(measured, room), beyond);
    for (const GList *link = callers; link && surplus; link = link->next) {
        struct caller *caller = link->data;
        if (caller->measured > caller->watched)
            caller->place.share = 1 - (double)surplus / (double)beyond *
                                          (double)(caller->measured - caller->watched) /
                                          (double)caller->measured;
    }
}

struct measured_place measured_place_of(const struct measured_waits *waits,
                                        const struct block_reader *reader)
{
    const struct caller *caller =
        waits->by_caller
            ? g_hash_table_lookup(waits->by_caller, GSIZE_TO_POINTER(caller_in(reader)))
            : NULL;
    return caller ? caller->place : unseen_place();
}
