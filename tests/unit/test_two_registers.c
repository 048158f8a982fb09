/* Walks of our own stack from a system call, with the stack pointer and the PC alone. They need no
 * tracer, so they also run under an emulator. */
#include "tests/e2e/child_code.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/syscall.h>

#include <cmocka.h>

enum { CAPACITY = 64, COPIED = 1 << 16 };

static uint64_t frames[2][CAPACITY];
static struct stack truth = {.frames = frames[0], .capacity = CAPACITY},
                    ours = {.frames = frames[1], .capacity = CAPACITY};
static const char *stack_top;
static volatile size_t sink = 24;
static void *volatile kept;

/* A sanitizer would object to reading between the frames' variables. */
static __attribute__((no_sanitize_address)) struct cursor copy_stack(uint64_t sp)
{
    static uint8_t bytes[COPIED];
    const size_t size = MIN((uint64_t)stack_top - sp, sizeof bytes);
    for (size_t i = 0; i < size; i++)
        bytes[i] = ((const volatile uint8_t *)sp)[i];
    return cursor_over(bytes, size);
}

static void walk_twice(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    struct registers all;
    registers_from_context(&all, context);
    const uint64_t sp = all.value[REGISTER_SP];
    const struct stack_copy copy = {.bytes = copy_stack(sp)};
    struct registers two = {.pc = all.pc};
    register_set(&two, REGISTER_SP, sp);
    walk_copy_from(&copy, &all, find_code, NULL, &truth);
    walk_copy_from(&copy, &two, find_code, NULL, &ours);
}

static __attribute__((noinline)) void with_frame_pointer(void)
{
    kept = __builtin_frame_address(0);
    syscall(SYS_tgkill, child, child, SIGUSR1);
    sink++;
}

static __attribute__((noinline)) void with_alloca(void)
{
    kept = __builtin_alloca(sink);
    syscall(SYS_tgkill, child, child, SIGUSR1);
    kept = NULL;
}

/* On aarch64, `syscall` keeps its return address in a register, so its caller is a guess. */
static void assert_same_stack(void)
{
    assert_int_equal(truth.status, WALK_WHOLE);
    assert_int_equal(ours.status, CALL_PUSHES ? WALK_WHOLE : WALK_GUESSED);
    uint32_t depth = 0;
    for (uint32_t i = 0; i < ours.depth; i++)
        if (ours.frames[i] != GUESS_MARK)
            assert_int_equal(ours.frames[i], truth.frames[depth++]);
    assert_int_equal(depth, truth.depth);
}

static void a_fixed_frame_is_found_by_its_code(void **state)
{
    (void)state;
    with_frame_pointer();
    assert_same_stack();
}

static void a_resized_frame_is_found_by_its_call(void **state)
{
    (void)state;
    with_alloca();
    assert_same_stack();
}

int main(int argc, char **argv)
{
    (void)argc;
    stack_top = (const char *)argv;
    child = getpid();
    places = g_array_new(false, false, sizeof(struct place));
    read_maps();
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = walk_twice, .sa_flags = SA_SIGINFO},
              NULL);
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_fixed_frame_is_found_by_its_code),
                                       cmocka_unit_test(a_resized_frame_is_found_by_its_call)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
