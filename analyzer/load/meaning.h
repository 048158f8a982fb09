/* What a recorded metric measures. An experiment holds only its name, which is read here alone. A
 * feature describes its own metrics, in struct metric_traits. */
#pragma once

enum meaning {
    MEANS_OTHER,
    MEANS_USER_TIME,
    MEANS_SYSTEM_TIME,
    MEANS_CYCLES,
    MEANS_INSTRUCTIONS,
    MEANS_FAULTS,
    MEANS_MINOR_FAULTS,
    MEANS_MAJOR_FAULTS,
    MEANS_CALLS,
    MEANS_WALL,
    MEANS_WALL_BLOCKED,
    MEANS_JAVA_BYTES, /* allocated in a JVM's heap */
    MEANS_JAVA_OBJECTS,
    /* Several metrics may have each of these. */
    MEANS_BYTES,
    MEANS_MISSES,
    MEANS_WATCHED_ACCESSES,
    MEANINGS
};

enum meaning meaning_of(const char *name);
