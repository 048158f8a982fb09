/* libc refuses a bad deadline even when the lock is free, so such a call is not tried first. */
#pragma once

#include "common/base/sys.h"

static inline bool deadline_is_valid(clockid_t clock, const struct timespec *deadline)
{
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && deadline &&
           deadline->tv_nsec >= 0 && deadline->tv_nsec < NS_PER_SECOND;
}
