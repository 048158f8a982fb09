/* What this machine and its kernel can sample. Tests describe other machines with the same struct.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

enum { MAX_CORE_TYPES = 4 };

struct machine {
    /* Opens the event on this thread, and closes it. Returns 0 or an error number. */
    int (*try_event)(const struct perf_event_attr *attr);
    bool has_pebs;         /* precise_ip means what it says */
    bool traps_after_data; /* a watchpoint fires once the access is done */
    bool has_safe_timer;   /* CPU timers fire on the way out of the kernel, so cut no call short */
    uint32_t core_type_count;
    uint32_t core_types[MAX_CORE_TYPES]; /* the PMUs of a hybrid CPU; otherwise none */
};

struct machine machine_describe(void);

/* The caller frees each of these. */

char *machine_cpu_name(void);

/* Why opening an event of that perf type failed, and what would help. */
char *machine_explain(const struct machine *machine, uint32_t type, int error);

/* The user-mode clock, which any kernel that allows perf events has. */
struct perf_event_attr machine_clock_event(uint64_t period);
