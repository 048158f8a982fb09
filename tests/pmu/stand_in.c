/* stand_in [--fault NAME] [--skid] [--all-time] FAMILY COMMAND...: runs the command as if on a CPU
 * of that family. Hardware events are refused by the family's rules, or become software events:
 * frequent ones count nanoseconds of CPU time, and rare ones minor faults. So rings, signals and
 * times stay the kernel's, and the true counts are known.
 *
 * The command is kept on two processors. On a hybrid CPU each is of one type. An event that finds
 * no counter runs on only one of them, so it is multiplexed in a program that moves between the
 * two.
 *
 * --skid lets frequent events overflow in the kernel too, which takes privilege. --all-time makes
 * rare events count time as well. STAND_IN_LOG names a file that gets a line for each event. */
#include "common/host/files.h"
#include "tests/pmu/supervisor.h"

#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_EVENTS = 64 };
#define NEVER (UINT64_C(1) << 60)

struct event {
    uint64_t id;
    pid_t tid;
    struct perf_event_attr attr;
    struct admitted admitted;
    bool has_counter;
};

static struct family family;
static bool skids, is_all_time;
static GHashTable *events; /* by ID */
/* An epoll set forgets an event once its last descriptor and mapping are gone. */
static GHashTable *epolls; /* by thread */
static FILE *log_file;

static const struct event *event_at(int fd)
{
    uint64_t id = 0;
    return fd >= 0 && ioctl(fd, PERF_EVENT_IOC_ID, &id) == 0 ? g_hash_table_lookup(events, &id)
                                                             : NULL;
}

static int epoll_of(pid_t tid)
{
    if (!g_hash_table_contains(epolls, GINT_TO_POINTER(tid)))
        g_hash_table_insert(epolls, GINT_TO_POINTER(tid), GINT_TO_POINTER(epoll_create1(0)));
    return GPOINTER_TO_INT(g_hash_table_lookup(epolls, GINT_TO_POINTER(tid)));
}

/* An event with the code of a living one is its replacement, or its twin on another processor. */
static bool finds_counter(const struct event *added)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fdinfo/%d", epoll_of(added->tid)),
                    *living = NULL;
    struct admitted together[MOST_EVENTS] = {added->admitted};
    uint32_t count = 1;
    g_file_get_contents(path, &living, NULL, NULL);
    for (const char *at = living; at && (at = strstr(at, "data:")) && count < MOST_EVENTS; at++) {
        const uint64_t id = strtoull(at + strlen("data:"), NULL, 16);
        const struct event *other = g_hash_table_lookup(events, &id);
        bool is_new = other->has_counter && other->admitted.core == added->admitted.core;
        if (other->admitted.core == added->admitted.core &&
            other->admitted.code == added->admitted.code &&
            other->attr.precise_ip == added->attr.precise_ip)
            return other->has_counter;
        for (uint32_t i = 0; i < count; i++)
            is_new &= together[i].code != other->admitted.code;
        if (is_new)
            together[count++] = other->admitted;
    }
    return family_fits(&family, together, count);
}

static int open_real(struct perf_event_attr *attr, pid_t tid, int cpu, int group)
{
    const int fd = (int)syscall(SYS_perf_event_open, attr, tid, cpu, group, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

/* A member of a group whose leader is never enabled. That leader stays open for good. */
static int open_starved(struct perf_event_attr *attr, pid_t tid, int cpu)
{
    struct perf_event_attr off = *attr;
    off.disabled = 1;
    off.enable_on_exec = 0;
    const int leader = open_real(&off, tid, cpu, -1);
    return leader < 0 ? leader : open_real(attr, tid, cpu, leader);
}

static struct perf_event_attr software_for(const struct event *event)
{
    struct perf_event_attr attr = event->attr;
    const bool is_time = (event->admitted.is_frequent || is_all_time) &&
                         (family.fault != FAULT_MISCOUNT || attr.sample_period);
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = family.fault == FAULT_DEAD ? PERF_COUNT_SW_DUMMY
                  : is_time                  ? PERF_COUNT_SW_TASK_CLOCK
                                             : PERF_COUNT_SW_PAGE_FAULTS_MIN;
    attr.config1 = attr.config2 = attr.branch_sample_type = attr.precise_ip = 0;
    attr.sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK; /* a record then ends before it */
    attr.exclude_kernel = attr.exclude_kernel && !(skids && is_time);
    if (event->admitted.is_mute && attr.sample_period) {
        attr.freq = 0;
        attr.sample_period = NEVER;
        attr.sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
    }
    return attr;
}

static int open_software(const struct open_call *call, const struct event *event)
{
    struct perf_event_attr attr = software_for(event);
    const bool is_hybrid = family_is_hybrid(&family), is_trial = !call->tid;
    const int cpu = call->cpu >= 0       ? call->cpu
                    : is_hybrid          ? family.cpus[event->admitted.core]
                    : event->has_counter ? -1
                                         : family.cpus[0];
    if (family.fault == FAULT_TAKEN ||
        (!event->has_counter && (is_trial || is_hybrid || cpu != family.cpus[0])))
        return open_starved(&attr, event->tid, cpu);
    return open_real(&attr, event->tid, cpu, call->group);
}

static int open_event(const struct open_call *call)
{
    if (!is_pmu_event(&call->attr))
        return LET_THROUGH;
    struct event event = {.tid = call->tid ? call->tid : call->caller, .attr = call->attr};
    const struct event *leader = event_at(call->group);
    const int error = family_open(&family, &call->attr, leader ? &leader->attr : NULL, call->cpu,
                                  &event.admitted);
    event.has_counter = !error && finds_counter(&event);
    if (log_file && call->tid)
        fprintf(log_file,
                "code=%#" PRIx64 " precision=%d freq=%d period=%llu grouped=%d error=%d\n",
                event.admitted.code, (int)call->attr.precise_ip, (int)call->attr.freq,
                call->attr.sample_period, leader != NULL, error);
    const int fd = error ? -error : open_software(call, &event);
    if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_ID, &event.id))
        return fd;
    g_hash_table_add(events, g_memdup2(&event, sizeof event));
    epoll_ctl(epoll_of(event.tid), EPOLL_CTL_ADD, fd, &(struct epoll_event){.data.u64 = event.id});
    return fd;
}

static int change_period(pid_t caller, int fd, unsigned long request, uint64_t argument)
{
    (void)request;
    const struct event *event = event_at(fd);
    uint64_t period = 0;
    if (!event || !memory_get(caller, argument, &period, sizeof period))
        return LET_THROUGH;
    if (!admitted_takes_period(&event->admitted, period))
        return -EINVAL;
    return event->admitted.is_mute || family.fault == FAULT_STUCK ? 0 : LET_THROUGH;
}

static void choose_processors(void)
{
    cpu_set_t allowed, chosen;
    int count = 0;
    CPU_ZERO(&chosen);
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (size_t cpu = 0; cpu < CPU_SETSIZE && count < 2; cpu++) {
        if (CPU_ISSET(cpu, &allowed)) {
            CPU_SET(cpu, &chosen);
            family.cpus[count++] = (int)cpu;
        }
    }
    if (count < 2 || sched_setaffinity(0, sizeof chosen, &chosen))
        errx(STATUS_UNSUPPORTED, "it takes two processors");
}

static enum fault fault_named(const char *name)
{
    for (enum fault fault = 0; fault < FAULTS; fault++)
        if (strcmp(fault_names[fault], name) == 0)
            return fault;
    errx(2, "there is no fault named %s", name);
}

int main(int count, char **arguments)
{
    static const struct option options[] = {{"fault", required_argument, NULL, 'f'},
                                            {"skid", no_argument, NULL, 's'},
                                            {"all-time", no_argument, NULL, 't'},
                                            {0}};
    enum fault fault = NO_FAULT;
    for (int option; (option = getopt_long(count, arguments, "+", options, NULL)) >= 0;) {
        fault = option == 'f' ? fault_named(optarg) : fault;
        skids |= option == 's';
        is_all_time |= option == 't';
    }
    if (count - optind < 2)
        errx(2, "usage: stand_in [--fault NAME] [--skid] [--all-time] FAMILY COMMAND...");
    family = family_named(arguments[optind]);
    family.fault = fault ? fault : family.fault;
    choose_processors();
    struct perf_event_attr clock = {.size = sizeof clock,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .exclude_kernel = !skids,
                                    .exclude_hv = 1};
    if (close(open_real(&clock, 0, -1, -1)))
        errx(STATUS_UNSUPPORTED, "perf events%s are denied here", skids ? " in the kernel" : "");
    events = g_hash_table_new(g_int64_hash, g_int64_equal);
    epolls = g_hash_table_new(NULL, NULL);
    log_file = getenv("STAND_IN_LOG") ? fopen(getenv("STAND_IN_LOG"), "we") : NULL;
    struct supervisor supervisor = {&family, open_event, .control = change_period};
    supervisor_start(&supervisor, arguments + optind + 1);
    supervisor_serve(&supervisor);
    return supervisor_finish(&supervisor);
}
