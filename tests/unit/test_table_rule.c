/* Our reader of unwind tables against libunwind's, on made-up registers and memory. */
#include "common/copies/copy_libunwind.h"
#include "common/unwind/full_step.h"
#include "common/unwind/table_row.h"
#include "common/unwind/table_rule.h"
#include "tests/unit/unwind_process.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

/* Every address holds a different word, low enough to pass for an unsigned return address. */
static bool read_made_up(struct walk_target *target, uint64_t address, void *out, size_t size)
{
    (void)target;
    *(uint64_t *)out = mix64(address) >> 28 << 3;
    return size == sizeof(uint64_t);
}

/* libunwind ignores a rule for the stack pointer, which longjmp and setcontext have. */
static bool moves_stack(const struct code_object *library, uint64_t pc)
{
    struct frame_description function;
    struct cfi_row row;
    return eh_frame_find(&library->index, &library->frames, pc, &function) &&
           table_row(&function, pc, &row) && row.cell[REGISTER_SP].mode != CELL_UNDEFINED;
}

static bool covers(const struct registers *all, const struct registers *some)
{
    for (uint32_t i = 0; i < REGISTER_COUNT; i++)
        if (some->known & REGISTER_BIT(i) &&
            !(all->known & REGISTER_BIT(i) && all->value[i] == some->value[i]))
            return false;
    return all->pc == some->pc;
}

static bool agrees_at(const struct code_object *library, const struct rule *rule, uint64_t pc)
{
    struct walk_target target = {.read = read_made_up};
    struct registers ours = {.known = UINT32_MAX, .pc = pc};
    for (uint64_t i = 0; i < REGISTER_COUNT; i++)
        ours.value[i] = (i + 1) << 24;
    struct registers theirs = ours, compact = ours;
    if (!full_step(&target, library, pc, &ours) || !libunwind_step(&target, library, pc, &theirs))
        return false;
    if (moves_stack(library, pc))
        theirs.known &= ~REGISTER_BIT(REGISTER_SP);
    return covers(&ours, &theirs) &&
           (rule->kind != RULE_TABLE ||
            (rule_apply(rule, &target, &compact) && covers(&ours, &compact)));
}

static bool is_same(const struct rule *a, const struct rule *b)
{
    return __builtin_memcmp(a, b, sizeof *a) == 0;
}

/* Checks both sides of each change of rule, every address without a compact one, and a seeded
 * sample of the rest. */
static void agrees_with_libunwind(void **state)
{
    const struct code_object *library = loaded_library(*state);
    if (!library) {
        print_message("skipped: %s is not installed\n", (const char *)*state);
        skip();
        return;
    }
    uint64_t position = library->index.frames_address, tried = 0, differing = 0, complex = 0;
    for (struct frame_description function;
         eh_frame_next(&library->frames, &position, &function);) {
        struct rule before = {0}, rule = table_rule(&function, function.start), after;
        for (uint64_t pc = function.start; pc < function.end; pc += INSTRUCTION_ALIGNMENT) {
            after = table_rule(&function, pc + INSTRUCTION_ALIGNMENT);
            if (!is_same(&before, &rule) || !is_same(&rule, &after) || rule.kind == RULE_COMPLEX ||
                mix64(pc - library->start) % 64 == 0) {
                tried++;
                complex += rule.kind == RULE_COMPLEX;
                if ((rule.kind == RULE_TABLE || rule.kind == RULE_COMPLEX) &&
                    !agrees_at(library, &rule, pc) && differing++ < 20)
                    printf("# differs at %#" PRIx64 "\n", pc - library->start);
            }
            before = rule;
            rule = after;
        }
    }
    printf("# %" PRIu64 " addresses, %" PRIu64 " fit no compact rule\n", tried, complex);
    assert_int_equal(differing, 0);
    assert_true(tried - complex > 10000);
}

#if defined(__x86_64__)
/* Never run. The first is longjmp's frame; in the second, the offset outlasts an expression. */
extern const char switching[], realigned[];
__asm__(".text\n.cfi_startproc\n.cfi_def_cfa %rdi, 0\n.cfi_register %rsp, %r8\n"
        ".cfi_register %rip, %rdx\nswitching: ret\n.cfi_endproc\n"
        ".cfi_startproc\n.cfi_def_cfa_offset 24\nnop\n.cfi_escape 0x0f, 3, 0x77, 40, 0x06\nnop\n"
        ".cfi_def_cfa_register %rsp\nrealigned: ret\n.cfi_endproc\n");

static uint64_t caller_stack_at(const char *code)
{
    struct walk_target target = {.read = read_made_up};
    struct registers registers = {.known = UINT32_MAX, .value = {[REGISTER_SP] = 1000, [8] = 5000}};
    assert_true(full_step(&target, loaded_object_at((uint64_t)code), (uint64_t)code, &registers));
    return registers.value[REGISTER_SP];
}

static void finds_the_stack_of_handwritten_frames(void **state)
{
    (void)state;
    assert_int_equal(caller_stack_at(switching), 5000);
    assert_int_equal(caller_stack_at(realigned), 1024);
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
#if defined(__x86_64__)
        cmocka_unit_test(finds_the_stack_of_handwritten_frames),
#endif
        {"agrees_on_libc", agrees_with_libunwind, NULL, NULL, "libc.so.6"},
        {"agrees_on_libcrypto", agrees_with_libunwind, NULL, NULL, "libcrypto.so.3"}
    };
    return unwinder_init() ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
}
