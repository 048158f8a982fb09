#include "common/base/where.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static struct where_item only_item(const char *list)
{
    struct where_item item;
    assert_true(where_next(&list, &item));
    assert_null(list);
    assert_null(item.problem);
    return item;
}

static void splits_a_list_outside_brackets(void **state)
{
    (void)state;
    static const struct {
        enum where_kind kind;
        const char *name;
    } expected[] = {{WHERE_FUNCTION, "f"},
                    {WHERE_CALLEES, "map<int, long>::at(int, int)"},
                    {WHERE_FUNCTION, "operator<"},
                    {WHERE_FUNCTION, "a::operator++"},
                    {WHERE_CALLEES, "a::operator++"},
                    {WHERE_CALLEES, "my_operator"},
                    {WHERE_OBJECT, "libstdc++"},
                    {WHERE_DATA, "ns::table"},
                    {WHERE_FUNCTION, "data::load"},
                    {WHERE_RANGE, "0x10-0XfF"}};
    const char *list = "f, map<int, long>::at(int, int)+,operator<,a::operator++,a::operator+++,"
                       "my_operator+,object:libstdc++,data:ns::table,data::load,0x10-0XfF";
    struct where_item item;
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++) {
        assert_true(where_next(&list, &item));
        assert_null(item.problem);
        assert_int_equal(item.kind, expected[i].kind);
        assert_int_equal(item.name_length, strlen(expected[i].name));
        assert_memory_equal(item.name, expected[i].name, item.name_length);
    }
    assert_int_equal(item.first, 0x10);
    assert_int_equal(item.last, 0xff);
    assert_false(where_next(&list, &item));
}

static void refuses_what_is_malformed(void **state)
{
    (void)state;
    static const char *const lists[] = {
        "",        "f,",      ",f",       "+",        "object:",
        "data:",   "data:x+", "obj:libc", "f<int,",   "0x1",
        "0x2-0x1", "12-20",   "0x-0x1",   "0x1-0x2g", "0x0-0x10000000000000000"};
    struct where_item bad;
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        if (where_check(lists[i], &bad))
            fail_msg("'%s' was accepted", lists[i]);
}

struct naming {
    const char *item, *name;
    bool matches;
};

static void check(bool (*names)(const struct where_item *, const char *),
                  const struct naming *cases)
{
    for (; cases->item; cases++) {
        const struct where_item item = only_item(cases->item);
        if (names(&item, cases->name) != cases->matches)
            fail_msg("'%s' and '%s'", cases->item, cases->name);
    }
}

static void names_symbols(void **state)
{
    (void)state;
    check(where_names_symbol,
          (const struct naming[]){{"f", "f", true},
                                  {"f+", "f.constprop.0", true},
                                  {"f", "f@@GLIBC_2.14", true},
                                  {"n::f", "n::f(int) const", true},
                                  {"n::f", "n::f(int) [clone .cold]", true},
                                  {"n::f(int)", "n::f(int) const", true},
                                  {"f", "unsigned int f<n::t>(n::t)", true},
                                  {"f", "foo", false},
                                  {"f", "n::f()", false},
                                  {"f(int)", "f(long)", false},
                                  {"v", "v<int>::size()", false},
                                  {"int", "int f<int>(long, int)", false},
                                  {"const", "f() const", false},
                                  {"K::get() const", "K::get() const [clone .isra.0]", true},
                                  {"data:buf", "f.buf", true},
                                  {"cold", "f.cold", false},
                                  {0}});
}

static void names_objects(void **state)
{
    (void)state;
    check(where_names_object,
          (const struct naming[]){{"object:libc", "/lib/libc.so.6", true},
                                  {"object:libc.so", "/lib/libc.so.6", true},
                                  {"object:/lib/a.so", "/lib/a.so", true},
                                  {"object:/lib/libz.so.1", "/usr/lib/libz.so.1.2", true},
                                  {"object:/lib/a", "/lib/a.d/b", false},
                                  {"object:./prog", "/home/prog", true},
                                  {"object:libc", "/lib/libcap.so", false},
                                  {"object:lib", "/lib/libc.so", false},
                                  {0}});
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(splits_a_list_outside_brackets),
                                       cmocka_unit_test(refuses_what_is_malformed),
                                       cmocka_unit_test(names_symbols),
                                       cmocka_unit_test(names_objects)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
