/* The least that sampling by signal can cost: a user-mode task clock and a handler that returns. */
#pragma once

#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline void do_nothing(int signal_number)
{
    (void)signal_number;
}

/* Signals the calling thread until the returned descriptor is closed. Exits if it cannot. */
static inline int start_empty_handler(uint64_t period_ns)
{
    struct perf_event_attr clock = {.size = sizeof clock,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .sample_period = period_ns,
                                    .exclude_kernel = 1};
    const struct f_owner_ex owner = {F_OWNER_TID, gettid()};
    signal(SIGURG, do_nothing);
    const int fd = (int)syscall(SYS_perf_event_open, &clock, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0 || fcntl(fd, F_SETOWN_EX, &owner) || fcntl(fd, F_SETSIG, SIGURG) ||
        fcntl(fd, F_SETFL, O_ASYNC)) {
        perror("task clock");
        _exit(1);
    }
    return fd;
}
