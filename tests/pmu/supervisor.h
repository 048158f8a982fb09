/* Runs a command whose perf events are ours to answer, through seccomp's user notification. The
 * command and all its descendants also see a family's files in place of sysfs's PMUs and of
 * /proc/cpuinfo. It needs Linux 5.14, and no privilege. */
#pragma once

#include "tests/pmu/families.h"

#include <sys/types.h>

enum { STATUS_UNSUPPORTED = 77 };

/* Besides a result, or a negative error number: the kernel is to make the call after all. */
enum { LET_THROUGH = -4096 };

struct open_call {
    pid_t caller, tid; /* `tid` is 0 for the caller itself */
    int cpu, group;    /* `group` is a descriptor of ours, or -1 */
    struct perf_event_attr attr;
};

struct supervisor {
    const struct family *family;
    /* Gives a descriptor for the caller, which is then closed here. */
    int (*open_event)(const struct open_call *call);
    /* For PERF_EVENT_IOC_PERIOD, or with `takes_all_requests` for any of perf's. `fd` is ours. */
    int (*control)(pid_t caller, int fd, unsigned long request, uint64_t argument);
    bool takes_all_requests;
    pid_t child;
    int listener;
    char *root;
};

/* Exits with STATUS_UNSUPPORTED where the kernel will not have it. */
void supervisor_start(struct supervisor *supervisor, char *const command[]);

/* Answers until the command has ended, which it leaves to be waited for. */
void supervisor_serve(struct supervisor *supervisor);

/* Returns the command's exit status, as a shell would give it. */
int supervisor_finish(struct supervisor *supervisor);

bool memory_get(pid_t pid, uint64_t address, void *out, size_t size);
bool memory_put(pid_t pid, uint64_t address, const void *data, size_t size);
