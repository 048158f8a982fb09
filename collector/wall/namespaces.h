/* Finds the IDs by which we know the threads of a process in another PID namespace. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* The inode of our own. */
uint32_t namespace_own(void);

/* Our descendant that has that ID in that namespace, or 0. */
pid_t namespace_find_process(uint32_t pid_namespace, pid_t inner_pid);

/* The thread of `pid` that it knows as `inner_tid`, or 0. */
pid_t namespace_find_thread(pid_t pid, pid_t inner_tid);
