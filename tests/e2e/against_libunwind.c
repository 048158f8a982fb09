/* against_libunwind MOMENTS COMMAND...: stops a running thread of the command every few
 * milliseconds, and walks it twice: with our walker, and with libunwind's own ptrace module, which
 * finds the files, tables and registers by itself. Fails if a stack that we call proven differs.
 *
 * Where libunwind meets code without tables it guesses, so only the frames before that count. */
#include "tests/e2e/child_code.h"
#include "tests/e2e/stopped_child.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libunwind-ptrace.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LARGEST_COPY = 8 << 20, MAX_REPORTS = 5, MAX_DEPTH = 4096 };

static struct {
    uint32_t moments, proven, equal, equal_in_part, differing;
    int64_t our_time, their_time;
} counts;

static void walk_ours(pid_t thread, struct stack *stack)
{
    static uint8_t bytes[LARGEST_COPY];
    const struct registers registers = child_registers(thread);
    const uint64_t *r = registers.value;
#if defined(__x86_64__)
    const uint64_t mask = 0xff01ff,
                   words[] = {r[0], r[3], r[2],  r[1],  r[4],  r[5],  r[6],  r[7], registers.pc,
                              r[8], r[9], r[10], r[11], r[12], r[13], r[14], r[15]};
#else
    const uint64_t mask = 0x1ffffffff;
    uint64_t words[REGISTER_COUNT + 1] = {[REGISTER_COUNT] = registers.pc};
    memcpy(words, r, sizeof registers.value);
#endif
    const struct stack_copy copy = {
        mask, cursor_over(words, sizeof words),
        cursor_over(bytes, child_read(thread, r[REGISTER_SP], bytes, sizeof bytes)), .later = NULL};
    counts.our_time -= g_get_monotonic_time();
    walk_copy(&copy, find_code, NULL, stack);
    counts.our_time += g_get_monotonic_time();
}

/* The status is WALK_WHOLE, or WALK_GUESSED if the last frame has no tables. */
static void walk_theirs(pid_t thread, struct stack *stack)
{
    static unw_addr_space_t space;
    space = space ? space : unw_create_addr_space(&_UPT_accessors, 0);
    void *context = _UPT_create(thread);
    unw_cursor_t cursor;
    unw_proc_info_t procedure;
    counts.their_time -= g_get_monotonic_time();
    int more = unw_init_remote(&cursor, space, context) == 0;
    for (; more > 0 && stack->depth < stack->capacity; more = unw_step(&cursor)) {
        unw_word_t *pc = &stack->frames[stack->depth];
        unw_get_reg(&cursor, UNW_REG_IP, pc);
        if (_UPT_find_proc_info(space, *pc - (stack->depth++ > 0), &procedure, 0, context) < 0)
            break;
    }
    counts.their_time += g_get_monotonic_time();
    stack->status = more == 0 ? WALK_WHOLE : WALK_GUESSED;
    _UPT_destroy(context);
}

static void compare(pid_t thread)
{
    static uint64_t frames[2][MAX_DEPTH];
    struct stack ours = {.frames = frames[0], .capacity = MAX_DEPTH},
                 theirs = {.frames = frames[1], .capacity = MAX_DEPTH};
    read_maps();
    walk_ours(thread, &ours);
    counts.moments++;
    if (ours.status != WALK_WHOLE)
        return;
    counts.proven++;
    walk_theirs(thread, &theirs);
    bool is_equal =
        theirs.status == WALK_WHOLE ? ours.depth == theirs.depth : ours.depth >= theirs.depth;
    for (uint32_t i = 0; is_equal && i < theirs.depth; i++)
        is_equal = ours.frames[i] - theirs.frames[i] <= 1; /* we add one to an interrupted PC */
    if (is_equal) {
        ++*(ours.depth == theirs.depth ? &counts.equal : &counts.equal_in_part);
    } else if (counts.differing++ < MAX_REPORTS) {
        show("ours", &ours);
        show("libunwind's", &theirs);
    }
}

/* One at random, or 0. */
static pid_t running_thread(void)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/task", child);
    g_autoptr(GDir) threads = g_dir_open(folder, 0, NULL);
    pid_t chosen = 0;
    int running = 0;
    for (const char *name; threads && (name = g_dir_read_name(threads));) {
        g_autofree char *path = g_strdup_printf("%s/%s/stat", folder, name), *text = NULL;
        if (g_file_get_contents(path, &text, NULL, NULL) && strstr(text, ") R ") &&
            g_random_int_range(0, ++running) == 0)
            chosen = (pid_t)strtol(name, NULL, 10);
    }
    return chosen;
}

static void visit(pid_t thread)
{
    int status;
    if (ptrace(PTRACE_SEIZE, thread, 0, 0) || ptrace(PTRACE_INTERRUPT, thread, 0, 0) ||
        waitpid(thread, &status, __WALL) < 0 || !WIFSTOPPED(status))
        return;
    compare(thread);
    ptrace(PTRACE_DETACH, thread, 0, status >> 16 ? 0L : (long)WSTOPSIG(status));
}

int main(int argc, char **argv)
{
    const GSpawnFlags flags =
        G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL;
    if (argc < 3 || !g_spawn_async(NULL, argv + 2, NULL, flags, NULL, NULL, &child, NULL))
        errx(2, "usage: against_libunwind MOMENTS COMMAND...");
    places = g_array_new(false, false, sizeof(struct place));
    g_random_set_seed(1);
    pid_t ended = 0;
    while (counts.moments < strtoul(argv[1], NULL, 10) &&
           !(ended = waitpid(child, NULL, WNOHANG))) {
        g_usleep((gulong)g_random_int_range(500, 2500));
        const pid_t thread = running_thread();
        if (thread)
            visit(thread);
    }
    if (!ended)
        kill(child, SIGKILL);
    if (!counts.moments)
        errx(77, "ptrace is denied");
    printf("{\"moments\": %" PRIu32 ", \"proven\": %" PRIu32 ", \"equal\": %" PRIu32
           ", \"equal_in_part\": %" PRIu32 ", \"differing\": %" PRIu32 ", \"our_us\": %" PRId64
           ", \"their_us\": %" PRId64 "}\n",
           counts.moments, counts.proven, counts.equal, counts.equal_in_part, counts.differing,
           counts.our_time, counts.their_time);
    return counts.differing != 0;
}
