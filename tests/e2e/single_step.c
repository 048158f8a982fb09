/* single_step LIBRARY [--deny-libc]: runs the library's `exercise` one instruction at a time, and
 * checks the walk at each against a shadow stack. --deny-libc hides libc's unwind tables.
 *
 * Calls and returns are recognised by what they do to the registers, not by our decoder. */
#include "tests/e2e/stopped_child.h"
#include "tests/unit/unwind_process.h"

#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_DEPTH = 256, LONGEST_INSTRUCTION = 15, MAX_REPORTS = 20, COPIED_STACK = 1024 };

struct shadow_frame {
    uint64_t pc, sp; /* with which the caller goes on */
    uint64_t expected;
};

static pid_t child;
static struct shadow_frame shadow[MAX_DEPTH];
static uint32_t shadow_depth;

static bool read_child(struct walk_target *target, uint64_t address, void *out, size_t size)
{
    (void)target;
    return child_read(child, address, out, size) == size;
}

/* Where a function that has just been entered will return to. */
static uint64_t return_address(const struct registers *registers)
{
#if defined(__x86_64__)
    uint64_t word = 0;
    read_child(NULL, registers->value[REGISTER_SP], &word, sizeof word);
    return word;
#else
    return registers->value[REGISTER_LINK];
#endif
}

static bool was_call(const struct registers *before, const struct registers *after)
{
    const uint64_t length = return_address(after) - before->pc;
    if (CALL_PUSHES)
        return after->value[REGISTER_SP] + CALL_PUSHES == before->value[REGISTER_SP] && length &&
               length <= LONGEST_INSTRUCTION;
    return length == INSTRUCTION_ALIGNMENT && after->pc != return_address(after);
}

static void push(uint64_t pc, uint64_t sp, uint64_t expected)
{
    if (shadow_depth == MAX_DEPTH)
        errx(2, "the shadow stack is full");
    shadow[shadow_depth++] = (struct shadow_frame){pc, sp, expected};
}

static void track(const struct registers *before, const struct registers *after, bool was_signalled)
{
    const uint64_t sp = after->value[REGISTER_SP], back = return_address(after);
    if (was_signalled) {
        push(before->pc, before->value[REGISTER_SP], before->pc + 1);
        push(back, sp + CALL_PUSHES, back + 1);
    } else if (shadow_depth && after->pc == shadow[shadow_depth - 1].pc &&
               sp == shadow[shadow_depth - 1].sp) {
        shadow_depth--;
    } else if (was_call(before, after)) {
        push(back, sp + CALL_PUSHES, back);
    }
}

/* True if the instruction raised a signal, and the child now stands at its handler. */
static bool step(void)
{
    int status = 0;
    for (long signal = 0;; signal = SIGUSR1) {
        if (ptrace(PTRACE_SINGLESTEP, child, 0, signal) || waitpid(child, &status, 0) < 0 ||
            !WIFSTOPPED(status) || (WSTOPSIG(status) != SIGTRAP && WSTOPSIG(status) != SIGUSR1))
            errx(2, "the program ended with status %#x", status);
        if (WSTOPSIG(status) == SIGTRAP)
            return signal;
    }
}

static struct stack walk(struct registers registers, uint64_t *frames)
{
    struct walk_target target = loaded_target();
    struct stack stack = {.frames = frames, .capacity = 2 * MAX_DEPTH};
    target.read = read_child;
    /* As in the runtime, part of the stack can be read directly. */
    static uint8_t copy[COPIED_STACK];
    if (read_child(NULL, registers.value[REGISTER_SP], copy, sizeof copy))
        target.stack = (struct span){copy, registers.value[REGISTER_SP], sizeof copy};
    walk_stack(&target, &registers, &stack);
    return stack;
}

static bool is_right(const struct stack *stack, const struct stack *outer)
{
    if (stack->status != WALK_WHOLE || stack->depth != shadow_depth + outer->depth)
        return false;
    for (uint32_t i = 0; i < shadow_depth; i++)
        if (stack->frames[shadow_depth - i] != shadow[i].expected)
            return false;
    return !memcmp(stack->frames + shadow_depth + 1, outer->frames + 1,
                   (outer->depth - 1) * sizeof *outer->frames);
}

static void report(const struct stack *stack)
{
    printf("status %d, %" PRIu32 " calls deep:", stack->status, shadow_depth);
    for (uint32_t i = 0; i < stack->depth && i <= shadow_depth; i++) {
        Dl_info info = {.dli_fname = "/?"};
        dladdr((void *)stack->frames[i], &info);
        printf(" %s+%#" PRIx64, basename(info.dli_fname),
               stack->frames[i] - 1 - (uint64_t)info.dli_fbase);
    }
    printf("\n");
}

/* Leaves the child at the first instruction of `exercise`, with the registers before its call. */
static __attribute__((noinline)) struct registers start(void (*exercise)(void))
{
    child = fork();
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0 && raise(SIGSTOP) == 0)
            exercise();
        _exit(0);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0 || !WIFSTOPPED(status) ||
        ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_EXITKILL))
        errx(77, "ptrace is denied");
    struct registers before;
    do {
        before = child_registers(child);
        step();
    } while (child_registers(child).pc != (uint64_t)exercise);
    return before;
}

int main(int argc, char **argv)
{
    void *library = argc > 1 ? dlopen(argv[1], RTLD_LAZY) : NULL;
    void (*exercise)(void) = library ? dlsym(library, "exercise") : NULL;
    if (!exercise || !unwinder_init())
        errx(2, "usage: single_step LIBRARY [--deny-libc]");
    if (argc > 2)
        loaded_library("libc.so.6")->index.count = 0;

    static uint64_t outer_frames[2 * MAX_DEPTH], frames[2 * MAX_DEPTH];
    struct registers before = start(exercise), now = child_registers(child);
    const struct stack outer = walk(before, outer_frames);
    uint64_t steps = 0, wrong = 0;
    for (track(&before, &now, false); shadow_depth; steps++) {
        const struct stack stack = walk(now, frames);
        if (!is_right(&stack, &outer) && wrong++ < MAX_REPORTS)
            report(&stack);
        before = now;
        const bool was_signalled = step();
        now = child_registers(child);
        track(&before, &now, was_signalled);
    }
    printf("%" PRIu64 " steps, %" PRIu64 " wrong\n", steps, wrong);
    return wrong || !steps;
}
