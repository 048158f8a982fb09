/* Why a JVM's thread is blocked, going by the JDK's methods that it is in. */
#pragma once

#include "analyzer/features/java/java_sites.h"

/* What a method says about a wait in it. */
enum java_hint {
    HINT_PROGRAM, /* it is not the JDK's, so its callers say nothing either */
    HINT_NONE,
    HINT_RUNS_TASK, /* for a pool */
    HINT_SUSPENDS,  /* Object.wait or Unsafe.park, of which all other waits are made */
    HINT_CONDITION,
    HINT_LOCK,
    HINT_SLEEP,
    HINT_JOIN,
    HINT_HOUSEKEEPING,
};

/* `name` is package.Class.method. */
enum java_hint java_hint_of(const char *name);

/* For a blocked sample whose `count` machine sites are given, outermost first. */
enum wait_purpose java_purpose(struct java_sites *sites, const struct rewriting *rewriting,
                               const uint32_t *machine, uint32_t count);
