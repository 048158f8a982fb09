/* Our reader of unwind tables against libunwind's, on made-up registers and memory. */
#include "collector/unwind/full_step.h"
#include "collector/unwind/table_rule.h"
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

static bool agrees_at(const struct code_object *library, const struct rule *rule, uint64_t pc)
{
    struct walk_target target = {.read = read_made_up};
    struct registers ours = {.known = UINT32_MAX, .pc = pc};
    for (uint64_t i = 0; i < REGISTER_COUNT; i++)
        ours.value[i] = (i + 1) << 24;
    struct registers theirs = ours;
    return rule_apply(rule, &target, &ours) && full_step(&target, library, pc, &theirs) &&
           ours.pc == theirs.pc && ours.value[REGISTER_SP] == theirs.value[REGISTER_SP] &&
           ours.value[REGISTER_FP] == theirs.value[REGISTER_FP] &&
           ours.value[REGISTER_BASE] == theirs.value[REGISTER_BASE];
}

static bool is_same(const struct rule *a, const struct rule *b)
{
    return __builtin_memcmp(a, b, sizeof *a) == 0;
}

/* Checks both sides of each change of rule, and a seeded sample of the addresses between. */
static void agrees_with_libunwind(void **state)
{
    const struct code_object *library = loaded_library(*state);
    assert_non_null(library);
    uint64_t position = library->index.frames_address, tried = 0, differing = 0, complex = 0;
    for (struct frame_description function;
         eh_frame_next(&library->frames, &position, &function);) {
        struct rule before = {0}, rule = table_rule(&function, function.start), after;
        for (uint64_t pc = function.start; pc < function.end; pc += INSTRUCTION_ALIGNMENT) {
            after = table_rule(&function, pc + INSTRUCTION_ALIGNMENT);
            if (!is_same(&before, &rule) || !is_same(&rule, &after) ||
                mix64(pc - library->start) % 64 == 0) {
                tried++;
                complex += rule.kind == RULE_COMPLEX;
                if (rule.kind == RULE_TABLE && !agrees_at(library, &rule, pc) && differing++ < 20)
                    printf("# differs at %#" PRIx64 "\n", pc - library->start);
            }
            before = rule;
            rule = after;
        }
    }
    printf("# %" PRIu64 " addresses, %" PRIu64 " left to libunwind\n", tried, complex);
    assert_int_equal(differing, 0);
    assert_true(tried > 10000 && complex < tried / 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        {"agrees_on_libc", agrees_with_libunwind, NULL, NULL, "libc.so.6"}};
    return unwinder_init() ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
}
