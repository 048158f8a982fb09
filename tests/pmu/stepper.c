/* stepper [OPTION...] COUNT COMMAND...: makes COUNT precise samples of a real program by stepping
 * it. It writes truth.data, which has the true stack before each of a sample's next instructions.
 * A sample's weight is BASE_WEIGHT + 128 * its number + how many instructions late it is.
 *
 *   (no --via)      writes the samples to a perf.data file for each of `ways` below, and each delay
 *   --via runtime   COMMAND is collect, whose runtime gets them in its ring, each with a signal
 *   --via outside   gives them to `collect -P`, which gets COLLECT_OPTIONS and writes stepped.er
 *   --family NAME   whose rules those two meet (icelake)
 *   --loads         the events are loads, and not cycles
 *   --way NAME,...  which of `ways` to write, or the one to give from outside
 *   --kernel        says that every second record was made in the kernel
 *   --stores        says that every second record is of a store */
#include "common/host/files.h"
#include "tests/pmu/records.h"
#include "tests/pmu/supervisor.h"

#include <err.h>

#if defined(__x86_64__)
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BASE_WEIGHT = 1 << 20, STEPS_PER_NUMBER = 128, LONGEST_SKID = 16, START_UP_US = 200000 };
enum { LARGEST_RING = 32 << 20 };
#define KERNEL_PC UINT64_C(0xffffffff81000000)

static const uint32_t delays[] = {1, 4, 16, 64};

/* How a record's parts lie in time. The stack's memory is always the latest. */
static const struct way {
    const char *name;
    enum { PC_OF_EVENT, PC_OF_NEXT, PC_OF_INTERRUPT } pc;
    enum { ONLY_CHAIN, OF_INTERRUPT, WITH_EVENTS_PC, AFTER_EVENT } registers;
    bool lacks_chain, is_bystander;
} ways[] = {
    {"signal", PC_OF_EVENT, .registers = OF_INTERRUPT},
    {"late", PC_OF_EVENT, .registers = WITH_EVENTS_PC}, /* up to Cascade Lake, and AMD's IBS */
    {"after", PC_OF_EVENT, .registers = AFTER_EVENT},   /* from Ice Lake, in newer kernels */
    {"dwarf", PC_OF_EVENT, WITH_EVENTS_PC, .lacks_chain = true}, /* as perf records "late" */
    {"dwarf-after", PC_OF_EVENT, AFTER_EVENT, .lacks_chain = true},
    {"next", PC_OF_NEXT, .registers = ONLY_CHAIN},
    {"skid", PC_OF_INTERRUPT, .registers = ONLY_CHAIN},
    {"bystander", PC_OF_INTERRUPT, ONLY_CHAIN, .is_bystander = true},
};

static struct {
    const char *via, *way;
    bool are_loads, has_kernel, has_stores;
} asked;

static struct family family;

/* What stands in for the kernel's side of the events. */
static struct {
    _Atomic pid_t tid; /* set last */
    struct perf_event_attr attr;
    struct admitted admitted;
    int fd, ring_fd;
    pid_t reader;
} event = {.ring_fd = -1};

static uint64_t id_of(int fd)
{
    struct stat status = {0};
    fstat(fd, &status);
    return status.st_ino;
}

/* A trial gets a memfd that cannot be mapped, and so learns nothing. Reading any gives nothing. */
static int open_event(const struct open_call *call)
{
    struct admitted admitted;
    const bool is_ours = is_pmu_event(&call->attr);
    static struct perf_event_attr previous;
    const struct perf_event_attr *leader = call->group < 0 ? NULL : &previous;
    const int error = is_ours ? family_open(&family, &call->attr, leader, call->cpu, &admitted) : 0;
    previous = call->attr;
    if (error)
        return -error;
    const int fd = memfd_create("event", MFD_CLOEXEC);
    if (ftruncate(fd, getpagesize() + LARGEST_RING) || lseek(fd, 0, SEEK_END) < 0)
        return -errno;
    if (is_ours && !call->tid) {
        auto_close const int writable = fd;
        g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", writable);
        return open(path, O_WRONLY | O_CLOEXEC);
    }
    if (is_ours && call->attr.sample_period && !event.tid) {
        event.attr = call->attr;
        event.admitted = admitted;
        event.fd = dup(fd);
        event.ring_fd = call->cpu < 0 ? event.fd : event.ring_fd;
        event.reader = call->caller;
        event.tid = call->tid;
    } else if (call->attr.watermark && !event.tid && call->cpu == 0) {
        event.ring_fd = dup(fd);
    }
    return fd;
}

static int control(pid_t caller, int fd, unsigned long request, uint64_t argument)
{
    const uint64_t id = id_of(fd);
    uint64_t period = 0;
    if (request == PERF_EVENT_IOC_ID)
        memory_put(caller, argument, &id, sizeof id);
    return request == PERF_EVENT_IOC_PERIOD &&
                   memory_get(caller, argument, &period, sizeof period) &&
                   !admitted_takes_period(&event.admitted, period)
               ? -EINVAL
               : 0;
}

static size_t ring_size(void)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", event.reader), *text = NULL,
                    *inode = g_strdup_printf(" %lu ", id_of(event.ring_fd));
    const char *line = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, inode) : NULL;
    if (!line)
        errx(2, "the ring is not mapped");
    while (line > text && line[-1] != '\n')
        line--;
    char *rest;
    const uint64_t start = strtoull(line, &rest, 16);
    return strtoul(rest + 1, NULL, 16) - start - (size_t)getpagesize();
}

/* One sample in the making. */
struct story {
    uint32_t number;
    struct moment at_event, after_event, now;
};

static struct record record_of(const struct story *story, const struct way *way, uint32_t delay)
{
    static uint64_t count;
    const uint64_t event_pc = story->at_event.frames[0],
                   weight = BASE_WEIGHT + (uint64_t)story->number * STEPS_PER_NUMBER + delay;
    const bool is_odd = story->number / G_N_ELEMENTS(delays) % 2;
    struct record record = {
        .misc = PERF_RECORD_MISC_USER |
                (way->pc == PC_OF_EVENT || way->is_bystander ? PERF_RECORD_MISC_EXACT_IP : 0),
        .tid = story->now.tid,
        .pc = way->pc == PC_OF_EVENT  ? event_pc
              : way->pc == PC_OF_NEXT ? story->after_event.frames[0]
                                      : story->now.frames[0],
        .time = (uint64_t)g_get_monotonic_time() * 1000,
        .period = weight,
        .count = count += weight,
        .data_address = story->at_event.data_address,
        .data_source = asked.has_stores && is_odd ? PERF_MEM_OP_STORE : PERF_MEM_OP_LOAD,
        .latency = 100 + delay,
        .chain = story->now.frames,
        .chain_length = way->lacks_chain               ? 0
                        : way->registers == ONLY_CHAIN ? story->now.depth
                                                       : 1,
        .registers =
            (way->registers == AFTER_EVENT ? &story->after_event : &story->now)->registers};
    if (way->registers >= WITH_EVENTS_PC)
        record.registers.rip = record.pc;
    if (asked.has_kernel && is_odd) {
        record.misc = PERF_RECORD_MISC_KERNEL;
        record.pc = KERNEL_PC;
        record.registers = story->now.registers;
    }
    return record;
}

static struct perf_event_attr attr_of(const struct way *way)
{
    enum { L1_LOADS = PERF_COUNT_HW_CACHE_L1D };
    const bool is_miss = asked.are_loads && way->pc == PC_OF_INTERRUPT;
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = asked.are_loads && !is_miss ? PERF_TYPE_HW_CACHE : PERF_TYPE_HARDWARE,
        .config = is_miss           ? PERF_COUNT_HW_CACHE_MISSES
                  : asked.are_loads ? L1_LOADS
                                    : PERF_COUNT_HW_CPU_CYCLES,
        .precise_ip = (way->is_bystander ? 2 : PC_OF_INTERRUPT - way->pc) & 3U,
        .exclude_kernel = 1,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD |
                       PERF_SAMPLE_CALLCHAIN |
                       (asked.are_loads && (!is_miss || way->is_bystander) ? PERF_SAMPLE_ADDR : 0) |
                       (way->registers ? PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER : 0),
        .sample_regs_user = 0xff01ff,
        .sample_stack_user = LARGEST_COPY};
}

static void write_to(const char *name, const struct way *way, const struct record *record)
{
    static GHashTable *files;
    const struct perf_event_attr attr = attr_of(way);
    g_autofree char *path = g_strconcat(name, ".data", NULL);
    files = files ? files : g_hash_table_new(g_str_hash, g_str_equal);
    if (!g_hash_table_contains(files, path))
        g_hash_table_insert(files, g_strdup(path), perf_data_create(path, &attr, record->tid));
    perf_data_add(g_hash_table_lookup(files, path), &attr, record);
}

/* Its PC is the chain's first, and exact, so the analyzer only gives it names. */
static void write_truth(const struct story *story, uint32_t step)
{
    static const struct way plain = {"truth", PC_OF_EVENT, .registers = ONLY_CHAIN};
    struct record record = record_of(story, &plain, step);
    record.misc = PERF_RECORD_MISC_USER | PERF_RECORD_MISC_EXACT_IP;
    record.pc = story->now.frames[0];
    write_to(plain.name, &plain, &record);
}

static void write_ways(const struct story *story, uint32_t step)
{
    g_auto(GStrv) names = asked.way ? g_strsplit(asked.way, ",", -1) : NULL;
    bool is_delay = false;
    for (size_t i = 0; i < G_N_ELEMENTS(delays); i++)
        is_delay |= delays[i] == step;
    for (const struct way *way = ways; way < ways + G_N_ELEMENTS(ways); way++) {
        const bool is_due = way->pc == PC_OF_INTERRUPT ? step <= LONGEST_SKID
                            : way->registers           ? is_delay
                                                       : step == 1;
        if (!is_due || (names && !g_strv_contains((const char *const *)names, way->name)))
            continue;
        /* Each file is one machine's, whose registers are always as late. */
        g_autofree char *name =
            way->registers ? g_strdup_printf("%s-%u", way->name, step) : g_strdup(way->name);
        const struct record record = record_of(story, way, step);
        write_to(name, way, &record);
    }
}

static void give_to_collect(const struct story *story, uint32_t delay)
{
    static size_t size;
    static uint64_t count;
    struct way way = ways[0];
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++)
        way = g_strcmp0(asked.way, ways[i].name) == 0 ? ways[i] : way;
    if (!event.admitted.is_flagged)
        way = (struct way){.pc = event.attr.precise_ip ? PC_OF_NEXT : PC_OF_INTERRUPT,
                           .registers = event.attr.precise_ip ? way.registers : OF_INTERRUPT};
    else if (!event.admitted.is_truly_precise)
        way = (struct way){.pc = PC_OF_INTERRUPT, OF_INTERRUPT, .is_bystander = true};
    struct record record = record_of(story, &way, delay);
    record.id = id_of(event.fd);
    record.count = count += record.period;
    size = size ? size : ring_size();
    ring_add(event.ring_fd, size, &event.attr, &record);
}

/* The runtime must not be stepped, since it would be sampled in its own handler. */
static bool is_handling(const struct moment *moment)
{
    uint64_t blocked = 0;
    ptrace(PTRACE_GETSIGMASK, moment->tid, sizeof blocked, &blocked);
    return blocked >> (SIGURG - 1) & 1;
}

static void make_samples(pid_t tid, uint32_t count)
{
    struct story story = {0};
    g_usleep(START_UP_US);
    moment_attach(&story.now, tid);
    for (uint32_t made = 0; made < count; story.number++) {
        const uint32_t last = asked.via ? delays[story.number % G_N_ELEMENTS(delays)] : MOST_STEPS;
        bool is_known = moment_find(&story.now, asked.are_loads) && !is_handling(&story.now);
        story.at_event = story.now;
        for (uint32_t step = 0; is_known && step <= last; step++) {
            story.after_event = step == 1 ? story.now : story.after_event;
            write_truth(&story, step);
            if (step && !asked.via)
                write_ways(&story, step);
            is_known = step == last || moment_step(&story.now);
        }
        if (is_known && asked.via)
            give_to_collect(&story, last);
        moment_release(&story.now, is_known && g_strcmp0(asked.via, "runtime") == 0);
        made += is_known;
    }
    g_usleep(START_UP_US);
    fflush(NULL);
}

static void *serve(void *supervisor)
{
    supervisor_serve(supervisor);
    if (!event.tid)
        errx(2, "collect has opened no hardware event");
    return NULL;
}

static pid_t start(char **command)
{
    pid_t pid;
    if (!g_spawn_async(NULL, command, NULL,
                       G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL,
                       NULL, NULL, &pid, NULL))
        errx(2, "cannot run %s", command[0]);
    return pid;
}

static void end(pid_t pid)
{
    kill(pid, SIGKILL);
    for (int status = 0; waitpid(pid, &status, __WALL) == pid && WIFSTOPPED(status);)
        continue;
}

static void sample_through_collect(char **command, uint32_t count)
{
    struct supervisor supervisor = {&family, open_event, control, .takes_all_requests = true};
    g_autofree char *line =
        strcmp(asked.via, "outside") != 0
            ? NULL
            : g_strdup_printf("exec collect $COLLECT_OPTIONS -O stepped.er -P %d", start(command));
    if (line)
        g_usleep(START_UP_US);
    supervisor_start(&supervisor, line ? (char *[]){"sh", "-c", line, NULL} : command);
    GThread *thread = g_thread_new("supervisor", serve, &supervisor);
    while (!event.tid)
        g_usleep(1000);
    make_samples(event.tid, count);
    end(event.tid);
    g_thread_join(thread);
    supervisor_finish(&supervisor);
}

int main(int count, char **arguments)
{
    static const struct option options[] = {{"via", required_argument, NULL, 'v'},
                                            {"way", required_argument, NULL, 'w'},
                                            {"family", required_argument, NULL, 'f'},
                                            {"loads", no_argument, NULL, 'l'},
                                            {"kernel", no_argument, NULL, 'k'},
                                            {"stores", no_argument, NULL, 's'},
                                            {0}};
    family = family_named("icelake");
    for (int option; (option = getopt_long(count, arguments, "+", options, NULL)) >= 0;) {
        family = option == 'f' ? family_named(optarg) : family;
        asked.via = option == 'v' ? optarg : asked.via;
        asked.way = option == 'w' ? optarg : asked.way;
        asked.are_loads |= option == 'l';
        asked.has_kernel |= option == 'k';
        asked.has_stores |= option == 's';
    }
    if (count - optind < 2)
        errx(2, "usage: stepper [OPTION...] COUNT COMMAND...");
    const uint32_t samples = (uint32_t)strtoul(arguments[optind], NULL, 10);
    g_random_set_seed(1);
    if (asked.via) {
        sample_through_collect(arguments + optind + 1, samples);
    } else {
        const pid_t pid = start(arguments + optind + 1);
        make_samples(pid, samples);
        end(pid);
    }
    return 0;
}
#else
int main(void)
{
    errx(STATUS_UNSUPPORTED, "only x86-64 has precise samples with stacks");
}
#endif
