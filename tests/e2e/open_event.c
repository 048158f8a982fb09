/* open_event clock|watchpoint|cycles: succeeds if this user may sample that event. */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static uint64_t watched;

int main(int argc, char **argv)
{
    struct perf_event_attr event = {.size = sizeof event,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .sample_period = 1000000,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    if (argc > 1 && strcmp(argv[1], "watchpoint") == 0) {
        event.type = PERF_TYPE_BREAKPOINT;
        event.config = 0;
        event.bp_type = HW_BREAKPOINT_W;
        event.bp_addr = (uintptr_t)&watched;
        event.bp_len = sizeof watched;
    } else if (argc > 1 && strcmp(argv[1], "cycles") == 0) {
        event.type = PERF_TYPE_HARDWARE;
        event.config = PERF_COUNT_HW_CPU_CYCLES;
    }
    return syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) < 0;
}
