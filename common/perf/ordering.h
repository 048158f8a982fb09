/* Puts the records of several ring buffers into one order of time. Each ring's are in order
 * already, so this merges stretches, in time that follows the logarithm of their number. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct timed_record {
    uint64_t time;
    const void *bytes; /* the caller's, which must last until they are released */
    void *event;
};

/* Zero is an empty one. */
struct ordering {
    struct timed_record *records, *spare;
    size_t count, room;
    uint64_t latest; /* of all the times so far */
};

void ordering_add(struct ordering *ordering, struct timed_record record);

/* Hands over those no later than `limit`, in order. Those of one time keep the order of adding. */
typedef void record_taker(const struct timed_record *record, void *context);
void ordering_release(struct ordering *ordering, uint64_t limit, record_taker *take, void *context);

void ordering_clear(struct ordering *ordering);
