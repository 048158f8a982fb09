/* two_registers step COMMAND...: single-steps the command from its first SIGSTOP to its second.
 * two_registers stop ROUNDS COMMAND...: stops each of its threads in turn, every few milliseconds.
 *
 * At each moment it walks with all registers, and with only the stack pointer and the PC. Fails if
 * the second walk calls a stack proven that differs from the first. */
#include "common/elf/go_table.h"
#include "tests/e2e/child_code.h"
#include "tests/e2e/stopped_child.h"

#include <signal.h>
#include <sys/wait.h>
#include <time.h>

enum { LARGEST_COPY = 1 << 18, MAX_REPORTS = 5, MAX_DEPTH = 1024 };

static struct {
    uint32_t moments; /* at which the walk with all registers reaches an outermost frame */
    uint32_t proven, guessed_right, guessed_wrong, failed, wrong;
    GArray *times;
} counts;

static bool read_later(struct later_memory *later, uint64_t address, void *out, size_t size)
{
    (void)later;
    return child_read(child, address, out, size) == size;
}

static uint64_t go_function_of(uint64_t frame)
{
    const struct code_object *object = find_code(NULL, frame - 1);
    struct go_function function;
    return object && object->own_tables &&
                   go_function_at(object->own_tables, frame - 1 - object->bias, &function)
               ? function.start + object->bias
               : 0;
}

/* Go's frame pointers pass over a caller, which is then known only by its entry. */
static bool are_equal(const struct stack *truth, const struct stack *ours)
{
    uint32_t depth = 0;
    for (uint32_t i = 0; i < ours->depth; i++) {
        const uint64_t frame = ours->frames[i];
        if (frame == GUESS_MARK)
            continue;
        if (depth == truth->depth ||
            (frame != truth->frames[depth] && go_function_of(frame) + 1 != truth->frames[depth]))
            return false;
        depth++;
    }
    return depth == truth->depth;
}

static void report(const char *label, const struct stack *truth, const struct stack *ours,
                   uint32_t *count)
{
    if (++*count > MAX_REPORTS)
        return;
    show("true", truth);
    show(label, ours);
}

static int64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void compare(pid_t thread)
{
    static uint8_t bytes[LARGEST_COPY];
    static uint64_t frames[2][MAX_DEPTH];
    struct stack truth = {.frames = frames[0], .capacity = MAX_DEPTH},
                 ours = {.frames = frames[1], .capacity = MAX_DEPTH};
    const struct registers all = child_registers(thread);
    const uint64_t sp = all.value[REGISTER_SP];
    const struct stack_copy copy = {
        .bytes = cursor_over(bytes, child_read(thread, sp, bytes, sizeof bytes)),
        .later = &(struct later_memory){read_later}};
    walk_blocked_copy(&copy, &all, find_code, NULL, &truth);
    if (truth.status != WALK_WHOLE && truth.status != WALK_GUESSED)
        return;
    struct registers two = {.pc = all.pc};
    register_set(&two, REGISTER_SP, sp);
    walk_blocked_copy(&copy, &two, find_code, NULL, &ours);
    const int64_t start = nanoseconds();
    walk_blocked_copy(&copy, &two, find_code, NULL, &ours);
    g_array_append_vals(counts.times, &(int64_t){nanoseconds() - start}, 1);
    counts.moments++;
    const bool is_equal = are_equal(&truth, &ours);
    if (ours.status == WALK_WHOLE && is_equal)
        counts.proven++;
    else if (ours.status == WALK_WHOLE)
        report("wrong", &truth, &ours, &counts.wrong);
    else if (ours.status != WALK_GUESSED)
        report("failed", &truth, &ours, &counts.failed);
    else if (is_equal)
        counts.guessed_right++;
    else
        report("guessed", &truth, &ours, &counts.guessed_wrong);
}

/* The signal that stopped the child next, or 0 if it has ended. */
static long resume(enum __ptrace_request how, long signal)
{
    int status;
    return !ptrace(how, child, 0, signal) && waitpid(child, &status, 0) > 0 && WIFSTOPPED(status)
               ? WSTOPSIG(status)
               : 0;
}

static void step_through(char **command)
{
    child = fork();
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0)
            execvp(*command, command);
        _exit(1);
    }
    if (child < 0 || waitpid(child, NULL, 0) < 0 ||
        ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_EXITKILL))
        errx(77, "ptrace is denied");
    if (resume(PTRACE_CONT, 0) != SIGSTOP)
        errx(2, "the program did not stop itself");
    read_maps();
    for (long signal = SIGTRAP; signal && signal != SIGSTOP;
         signal = resume(PTRACE_SINGLESTEP, signal == SIGTRAP ? 0 : signal))
        compare(child);
}

static void visit(pid_t thread)
{
    int status;
    if (ptrace(PTRACE_SEIZE, thread, 0, 0) || ptrace(PTRACE_INTERRUPT, thread, 0, 0) ||
        waitpid(thread, &status, __WALL) < 0 || !WIFSTOPPED(status))
        return;
    read_maps();
    compare(thread);
    ptrace(PTRACE_DETACH, thread, 0, status >> 16 ? 0L : (long)WSTOPSIG(status));
}

/* The command's first output says that it is ready. */
static void stop_threads(unsigned long rounds, char **command)
{
    int output;
    if (!g_spawn_async_with_pipes(NULL, command, NULL,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
                                  &child, NULL, &output, NULL, NULL) ||
        read(output, &(char){0}, 1) != 1)
        errx(2, "the program did not start");
    g_autofree char *folder = g_strdup_printf("/proc/%d/task", child);
    while (rounds--) {
        g_usleep(2000);
        g_autoptr(GDir) threads = g_dir_open(folder, 0, NULL);
        for (const char *name; threads && (name = g_dir_read_name(threads));)
            visit((pid_t)strtol(name, NULL, 10));
    }
}

static int by_time(const void *a, const void *b)
{
    const int64_t *left = a, *right = b;
    return (*left > *right) - (*left < *right);
}

int main(int argc, char **argv)
{
    places = g_array_new(false, false, sizeof(struct place));
    counts.times = g_array_new(false, false, sizeof(int64_t));
    if (argc > 2 && strcmp(argv[1], "step") == 0)
        step_through(argv + 2);
    else if (argc > 3 && strcmp(argv[1], "stop") == 0)
        stop_threads(strtoul(argv[2], NULL, 10), argv + 3);
    else
        errx(2, "usage: two_registers {step | stop ROUNDS} COMMAND...");
    if (waitpid(child, NULL, WNOHANG) == 0)
        kill(child, SIGKILL);
    if (!counts.moments)
        errx(77, "ptrace is denied");
    g_array_sort(counts.times, by_time);
    printf("{\"moments\": %" PRIu32 ", \"proven\": %" PRIu32 ", \"guessed_right\": %" PRIu32
           ", \"guessed_wrong\": %" PRIu32 ", \"failed\": %" PRIu32 ", \"wrong\": %" PRIu32
           ", \"median_ns\": %" PRId64 "}\n",
           counts.moments, counts.proven, counts.guessed_right, counts.guessed_wrong, counts.failed,
           counts.wrong, g_array_index(counts.times, int64_t, counts.moments / 2));
    return counts.wrong != 0;
}
