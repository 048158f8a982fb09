/* The look-up of generated code by time against a naive model, and V8's names as it writes them. */
#include "analyzer/features/node/code_names.h"
#include "analyzer/symbols/tenancies.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { ADDRESSES = 200, TIMES = 50 };

static bool holds(const struct tenancy *tenancy, uint64_t address)
{
    return address >= tenancy->start && address < tenancy->end;
}

/* `all` is in the order of reporting, and a tenant is its index there. */
static void check_address(const struct tenancies *index, const GArray *all, uint64_t address,
                          uint64_t time)
{
    const struct tenancy *expected = NULL, *last = NULL;
    unsigned holders = 0;
    for (guint i = 0; i < all->len; i++) {
        const struct tenancy *each = &g_array_index(all, struct tenancy, i);
        if (!holds(each, address))
            continue;
        holders++;
        last = each;
        if (each->time <= time && (!expected || each->time >= expected->time))
            expected = each;
    }
    expected = holders == 1 ? last : expected;
    bool is_lasting;
    const struct tenancy *found = tenancies_find(index, address, time, &is_lasting);
    assert_int_equal(found ? found->tenant + 1 : 0, expected ? expected->tenant + 1 : 0);
    assert_int_equal(is_lasting, holders <= 1);
}

static void check_sharing(const GArray *all)
{
    for (guint i = 0; i < all->len; i++) {
        const struct tenancy *one = &g_array_index(all, struct tenancy, i);
        unsigned overlapping = 0;
        for (guint j = 0; j < all->len; j++) {
            const struct tenancy *other = &g_array_index(all, struct tenancy, j);
            overlapping += one->start < other->end && other->start < one->end;
        }
        assert_int_equal(one->is_shared, overlapping > 1);
    }
}

static void test_tenancies(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (uint32_t count = 0; count < 60; count++) {
        g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct tenancy));
        for (uint32_t i = 0; i < count; i++) {
            const uint64_t start = g_rand_int(random) % ADDRESSES;
            const uint64_t size = 1 + g_rand_int(random) % (i % 8 ? 8 : ADDRESSES / 4);
            g_array_append_val(
                all, ((struct tenancy){start, start + size, g_rand_int(random) % TIMES, i, false}));
        }
        g_autoptr(GArray) sorted = g_array_copy(all);
        struct tenancies *index = tenancies_new(sorted);
        check_sharing(sorted);
        for (uint64_t address = 0; address < 2 * (uint64_t)ADDRESSES; address++)
            for (uint64_t time = 0; time <= TIMES; time += 5)
                check_address(index, all, address, time);
        tenancies_free(index);
    }
}

static void test_names(void **state)
{
    (void)state;
    static const struct {
        const char *text, *script, *expected;
    } cases[] = {
        {"JS:*fib /a.js:1:13", NULL, "fib|/a.js|1|13|optimised"},
        {"JS:o+'fib /a.js:2:13", NULL, "fib|/a.js|2|13|mid-tier"},
        {"JS:open node:fs:7:3", NULL, "open|node:fs|7|3|interpreted"},
        {"LazyCompile:^get size /my app/a.js:9", NULL, "get size|/my app/a.js|9|0|baseline"},
        {"JS:~GET /users /a.js:3:5", "/a.js", "GET /users|/a.js|3|5|interpreted"},
        {"LazyCompile:~f host:80:4", "host:80", "f|host:80|4|0|interpreted"},
        {"JS:~ file:///a.mjs:4:9", NULL, "<anonymous>|file:///a.mjs|4|9|interpreted"},
        {"Eval:~ :1:1", "", "<module>||1|1|interpreted"},
        {"JS:count-down-3-turbofan", NULL, "count-down||0|0|optimised"},
        {"RegExp:a+b", NULL, "RegExp: a+b||0|0|"},
        {"RegExp.< src: 'a' b' flags: 'g'", NULL, "RegExp: a' b||0|0|"},
        {"BytecodeHandler:AddHandler", NULL, "Builtins_AddHandler||0|0|"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(code_name) name = code_name_parse(cases[i].text, cases[i].script);
        g_autofree char *found =
            g_strdup_printf("%s|%s|%u|%u|%s", name.name, name.script ? name.script : "", name.line,
                            name.column, name.tier ? name.tier : "");
        assert_string_equal(found, cases[i].expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_tenancies),
                                       cmocka_unit_test(test_names)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
