/* The walker on its own stack, and on stacks that are made up or damaged. */
#include "common/unwind/effect.h"
#include "common/unwind/rule_cache.h"
#include "tests/unit/unwind_process.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { CAPACITY = 64, WORDS = 256 };

static uint64_t frames[CAPACITY], words[WORDS];

/* A sanitizer guards parts of each frame. */
static __attribute__((no_sanitize_address)) bool read_own(struct walk_target *target,
                                                          uint64_t address, void *out, size_t size)
{
    (void)target;
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)out)[i] = ((const volatile uint8_t *)address)[i];
    return true;
}

static bool read_nothing(struct walk_target *target, uint64_t address, void *out, size_t size)
{
    (void)target, (void)address, (void)out, (void)size;
    return false;
}

static __attribute__((noinline)) uint64_t walk_from_here(struct stack *stack)
{
    ucontext_t context;
    getcontext(&context);
    struct registers registers;
    registers_from_context(&registers, &context);
    struct walk_target target = loaded_target();
    target.read = read_own;
    walk_stack(&target, &registers, stack);
    return (uint64_t)__builtin_return_address(0);
}

static __attribute__((noinline)) uint64_t a_return_address(void)
{
    __asm__ volatile("");
    return (uint64_t)__builtin_return_address(0);
}

/* Only `words` can be read. */
static struct stack walk_words(uint64_t pc, uint64_t fp)
{
    struct registers registers = {.known = UINT32_MAX, .pc = pc};
    registers.value[REGISTER_SP] = (uint64_t)words;
    registers.value[REGISTER_FP] = fp;
    struct walk_target target = loaded_target();
    target.read = read_nothing;
    target.stack = (struct span){(const uint8_t *)words, (uint64_t)words, sizeof words};
    struct stack stack = {.frames = frames, .capacity = CAPACITY};
    walk_stack(&target, &registers, &stack);
    return stack;
}

static void reaches_the_outermost_frame_also_from_the_cache(void **state)
{
    (void)state;
    for (int round = 0; round < 2; round++) {
        struct stack stack = {.frames = frames, .capacity = CAPACITY};
        const uint64_t caller = walk_from_here(&stack);
        assert_int_equal(stack.status, WALK_WHOLE);
        assert_int_equal(frames[1], caller);
    }
}

static void says_when_the_stack_does_not_fit(void **state)
{
    (void)state;
    struct stack stack = {.frames = frames, .capacity = 2};
    walk_from_here(&stack);
    assert_int_equal(stack.status, WALK_TRUNCATED);
    assert_int_equal(stack.depth, 2);
}

static void fails_in_unknown_code_with_a_wild_frame_pointer(void **state)
{
    (void)state;
    memset(words, 0xff, sizeof words);
    const struct stack stack = walk_words(0x1000, UINT64_MAX);
    assert_int_equal(stack.status, WALK_FAILED);
    assert_int_equal(stack.depth, 1);
}

static void leaves_unknown_code_by_its_frame_pointer_before_scanning(void **state)
{
    (void)state;
    memset(words, 0xff, sizeof words);
    const uint64_t stale = words[1] = a_return_address(), chained = words[9] = a_return_address();
    walk_words(0x1000, (uint64_t)&words[8]);
    assert_int_equal(frames[1], chained);
    walk_words(0x1000, 0);
    assert_int_equal(frames[1], GUESS_MARK);
    assert_int_equal(frames[2], stale);
}

static void never_calls_a_stack_of_junk_whole(void **state)
{
    (void)state;
    const uint64_t code = a_return_address();
    for (uint64_t seed = 0; seed < 2000; seed++) {
        for (uint64_t i = 0; i < WORDS; i++) {
            const uint64_t random = mix64(seed * WORDS + i + 1);
            const uint64_t choices[] = {random, code, (uint64_t)&words[random / 4 % WORDS], 1};
            words[i] = choices[random % 4];
        }
        assert_int_not_equal(walk_words(code, words[0]).status, WALK_WHOLE);
    }
}

static struct rule rule_with_frame(int64_t size)
{
    return (struct rule){.cfa = location_at(LOCATION_VALUE, REGISTER_SP, size), .kind = RULE_TABLE};
}

static void the_cache_rejects_another_objects_rule(void **state)
{
    (void)state;
    const struct rule rule = rule_with_frame(48);
    rule_cache_store(1000, 0x1000, &rule);
    assert_null(rule_cache_find(1001, 0x1000));
    assert_null(rule_cache_find(1000 + (1 << 16), 0x1000));
    assert_memory_equal(rule_cache_find(1000, 0x1000), &rule, sizeof rule);
}

/* More addresses than slots, and at last more rules than there is room for. */
static void a_full_cache_misses_but_is_never_wrong(void **state)
{
    (void)state;
    enum { ADDRESSES = 100000, COMMON_RULES = 100, FIRST_RARE = ADDRESSES - 2 * MAX_RULES };
    uint64_t hits = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (int64_t i = 0; i < ADDRESSES; i++) {
            const struct rule rule = rule_with_frame(i < FIRST_RARE ? i % COMMON_RULES : i);
            if (pass == 0)
                rule_cache_store(2000, (uint64_t)i * 4, &rule);
            const struct rule *found = rule_cache_find(2000, (uint64_t)i * 4);
            assert_true(found || pass == 1 || i >= FIRST_RARE);
            if (found)
                assert_memory_equal(found, &rule, sizeof rule);
            hits += found && pass == 1;
        }
    }
    assert_in_range(hits, RULE_SETS * RULE_WAYS / 2, RULE_SETS * RULE_WAYS);
}

#if defined(__x86_64__)
/* Around the places where a displacement's upper half changes, and at both ends of the code. */
static void finds_a_jump_wherever_it_lies(void **state)
{
    (void)state;
    enum { SIZE = 70000, ADDRESS = 1 << 20, MARGIN = 200 };
    static uint8_t bytes[SIZE];
    const struct span code = {bytes, ADDRESS, SIZE};
    const uint64_t places[] = {1, 65536 - MARGIN / 2, SIZE - 4 - MARGIN};
    const uint64_t targets[] = {ADDRESS, ADDRESS + 100, ADDRESS + 2 * 65536 + 7};
    memset(bytes, 0x90, sizeof bytes);
    for (size_t i = 0; i < MARGIN * COUNT_OF(places) * COUNT_OF(targets); i++) {
        const uint64_t at = places[i / MARGIN % COUNT_OF(places)] + i % MARGIN;
        const uint64_t target = targets[i / MARGIN / COUNT_OF(places)];
        bytes[at] = 0xe9;
        memcpy(bytes + at + 1, &(uint32_t){(uint32_t)(target - (ADDRESS + at + 5))}, 4);
        assert_int_equal(find_transfer(&code, FLOW_JUMP, target, target), ADDRESS + at);
        assert_int_equal(find_transfer(&code, FLOW_JUMP, target - 2000, target + 9), ADDRESS + at);
        assert_int_equal(find_transfer(&code, FLOW_JUMP, target + 1, target + 9), 0);
        memset(bytes + at, 0x90, 5);
    }
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
#if defined(__x86_64__)
        cmocka_unit_test(finds_a_jump_wherever_it_lies),
#endif
        cmocka_unit_test(reaches_the_outermost_frame_also_from_the_cache),
        cmocka_unit_test(says_when_the_stack_does_not_fit),
        cmocka_unit_test(fails_in_unknown_code_with_a_wild_frame_pointer),
        cmocka_unit_test(leaves_unknown_code_by_its_frame_pointer_before_scanning),
        cmocka_unit_test(never_calls_a_stack_of_junk_whole),
        cmocka_unit_test(the_cache_rejects_another_objects_rule),
        cmocka_unit_test(a_full_cache_misses_but_is_never_wrong)
    };
    return unwinder_init() ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
}
