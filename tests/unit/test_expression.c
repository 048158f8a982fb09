/* DWARF expressions that real tables rarely hold. test_table_rule checks the usual ones against
 * libunwind. */
#include "common/unwind/expression.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static const uint64_t memory = 0x1122334455667788;

static bool read_memory(struct walk_target *target, uint64_t address, void *out, size_t size)
{
    (void)target;
    memcpy(out, &memory, size);
    return address == 16;
}

static bool evaluate(const uint8_t *code, size_t size, uint64_t *result)
{
    struct walk_target target = {.read = read_memory};
    const struct registers registers = {.value[1] = 500, .known = REGISTER_BIT(1)};
    return expression_evaluate(cursor_over(code, size), NULL, &target, &registers, result);
}

static int64_t value_of(const uint8_t *code, size_t size)
{
    uint64_t result = 0;
    assert_true(evaluate(code, size, &result));
    return (int64_t)result;
}

#define CODE(...) (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})
#define YIELDS(value, ...) assert_int_equal(value_of(CODE(__VA_ARGS__)), value)
#define FAILS(...) assert_false(evaluate(CODE(__VA_ARGS__), &(uint64_t){0}))
#define THREE 0x0a, 0xe8, 0x03, 0x4d, 0x41 /* 1000, 29, and 17 on top */

static void rearranges_its_stack(void **state)
{
    (void)state;
    YIELDS(17, THREE, 0x12, 0x13);
    YIELDS(1000, THREE, 0x15, 2);
    YIELDS(29, THREE, 0x14);
    YIELDS(29, THREE, 0x16);
    YIELDS(17, THREE, 0x16, 0x13);
    YIELDS(29, THREE, 0x17);
    YIELDS(1000, THREE, 0x17, 0x13);
    YIELDS(17, THREE, 0x17, 0x13, 0x13);
}

static void computes_with_signs_registers_and_memory(void **state)
{
    (void)state;
    YIELDS(-7 / 2, 0x09, 0xf9, 0x32, 0x1b);
    YIELDS(-4, 0x09, 0xf9, 0x31, 0x26);
    YIELDS(1, 0x09, 0xf9, 0x31, 0x2d);
    YIELDS(7, 0x11, 0x79, 0x19);
    YIELDS(29 % 17, THREE, 0x1d);
    YIELDS(INT64_MIN, 0x31, 0x08, 63, 0x24, 0x09, 0xff, 0x1b);
    YIELDS(499, 0x71, 0x7f);
    YIELDS(502, 0x92, 1, 2);
    YIELDS(memory, 0x40, 0x06);
    YIELDS(0x7788, 0x40, 0x94, 2);
    YIELDS(0, 0x35, 0x31, 0x1c, 0x12, 0x28, 0xfa, 0xff); /* counts down from 5 */
}

static void refuses_what_is_unsound(void **state)
{
    (void)state;
    FAILS(0x96);
    FAILS(0x31, 0x22);
    FAILS(0x31, 0x17);
    FAILS(0x31, 0x30, 0x1b);
    FAILS(0x72, 0);
    FAILS(0x31, 0x06);
    FAILS(0x40, 0x94, 9);
    FAILS(0x0c, 1);
    FAILS(0x31, 0x2f, 1, 0);
    FAILS(0x31, 0x2f, 0xfb, 0xff);
    FAILS(0x31, 0x2f, 0xfd, 0xff); /* loops */
    FAILS(0x31, 0x2f, 0xfc, 0xff); /* and fills the stack */
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(rearranges_its_stack),
                                       cmocka_unit_test(computes_with_signs_registers_and_memory),
                                       cmocka_unit_test(refuses_what_is_unsound)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
