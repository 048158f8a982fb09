/* How names are tidied and shortened. */
#include "analyzer/analysis/lookup.h"
#include "analyzer/symbols/libc_names.h"
#include "analyzer/symbols/name_shortening.h"
#include "analyzer/symbols/name_tidying.h"
#include "analyzer/symbols/names.h"
#include "analyzer/view/labels.h"

#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

#define STRING "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"

/* The first of each pair becomes the second, or stays as it is if that is NULL. */
static void assert_all(char *(*change)(const char *), const char *const cases[][2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_autofree char *result = change(cases[i][0]);
        assert_string_equal(result, cases[i][cases[i][1] != NULL]);
    }
}

static void return_types_go(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"unsigned long f<int>(int)", "f<int>(int)"},
        {"std::pair<int, long> const& a::b<int>() const &", "a::b<int>() const &"},
        {"(anonymous namespace)::X (anonymous namespace)::f<1>()", "(anonymous namespace)::f<1>()"},
        {"decltype (({parm#1})<({parm#2})) less<int>(int, int)", "less<int>(int, int)"},
        {"std::enable_if<((3)>(2)), void>::type f<3>()", "f<3>()"},
        {"bool operator< <int>(box<int>, box<int>)", "operator< <int>(box<int>, box<int>)"},
        {"void* operator new<int>(unsigned long)", "operator new<int>(unsigned long)"},
        {"void (*pick<int>(int))(long)", "pick<int>(int)"},
        {"void f<int>(int) [clone .cold]", "f<int>(int) [clone .cold]"},
        {"void f<int>(int)@plt", "f<int>(int)@plt"},
        {"int operators::f<int>()", "operators::f<int>()"},
        {"box::operator unsigned long<int>() const"},
        {"non-virtual thunk to a<int>::f()"},
        {"script main.js:1"},
        {"void demo.Main.run(int)"}};
    assert_all(name_without_return_type, cases, G_N_ELEMENTS(cases));
}

static void the_standard_library_is_spelt_as_programmers_do(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {STRING "::~basic_string()", "std::string::~string()"},
        {"f[abi:cxx11](" STRING " const&)", "f(std::string const&)"},
        {"std::__1::basic_ostream<wchar_t, std::__1::char_traits<wchar_t> >::basic_ostream()",
         "std::wostream::wostream()"},
        {"std::map<" STRING ", int, std::less<" STRING " >, std::allocator<std::pair<" STRING
         " const, int> > >::at(int)",
         "std::map<std::string, int>::at(int)"},
        {"std::unordered_set<int, std::hash<int>, std::equal_to<int>, std::allocator<int> >::f()",
         "std::unordered_set<int>::f()"},
        {"std::vector<std::vector<int, std::allocator<int> >, pool>::f()",
         "std::vector<std::vector<int>, pool>::f()"},
        {"std::chrono::_V2::steady_clock::now()", "std::chrono::steady_clock::now()"},
        {"alloc::vec::Vec<u8, alloc::alloc::Global>::push", "alloc::vec::Vec<u8>::push"},
        {"<alloc::vec::Vec<u8>>::push", "alloc::vec::Vec<u8>::push"},
        {"<[alloc::string::String]>::sort"},
        {"std::set<int, std::less<void>>::f()"},
        {"std::set<int, std::less<int>, pool>::f()"},
        {"mine<int, std::allocator<int>>::f()"},
        {"mine::std::basic_string<char>::basic_string()"},
        {"mine::__1::f()"}};
    assert_all(name_tidied, cases, G_N_ELEMENTS(cases));
}

static void a_lambda_reads_the_same_from_every_source(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"main::{lambda(int, int)#1}::operator()(int, int) const", "main::{lambda#1}"},
        {"main::{lambda#1}::operator()", "main::{lambda#1}"},
        {"main::$_0::operator()(int, int) const", "main::{lambda#1}"},
        {"auto a::f(int) const::{lambda(auto:1)#2}::operator()<int>(int) const",
         "a::f::{lambda#2}"},
        {"f()::{lambda()#1}::operator()() const::{lambda()#1}::operator()() const",
         "f::{lambda#1}::{lambda#1}"},
        {"std::sort<int*, main()::<lambda(int, int)> >", "std::sort<int*, main::{lambda}>"},
        {"app::main::{{closure}}", "app::main::{closure}"},
        {"$_0::method()"},
        {"demo.Main.lambda$main$0"}};
    assert_all(name_tidied, cases, G_N_ELEMENTS(cases));
}

static char *in_short(const char *name)
{
    return name_in_style(name, NULL, NAMES_SHORT);
}

static void short_names_keep_what_tells_functions_apart(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"std::vector<std::pair<int, long> >::push_back(std::pair<int, long>&&)",
         "std::vector<...>::push_back(...)"},
        {"(anonymous namespace)::parse()"},
        {"std::less<int>::operator()(int const&, int const&) const",
         "std::less<...>::operator()(...) const"},
        {"bool operator< <int>(box<int>, box<int>)", "operator< <...>(...)"},
        {"operator<(box, box)", "operator<(...)"},
        {"box::operator<<(int)", "box::operator<<(...)"},
        {"handle<int>::operator->() const", "handle<...>::operator->() const"},
        {"<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop",
         "<alloc::vec::Vec<...> as core::ops::drop::Drop>::drop"},
        {"core::ptr::drop_in_place::<fn(u8) -> u8>", "core::ptr::drop_in_place::<...>"},
        {"core::slice::<impl [T]>::sort"},
        {"main.(*Heap[go.shape.int_0]).Push", "main.(*Heap[...]).Push"},
        {"<static>@0x1149 (<libc.so.6>)"},
        {"java.lang.String.<init>"},
        {"odd<name"}};
    assert_all(in_short, cases, G_N_ELEMENTS(cases));
    g_autofree char *fitted = name_in_style(
        "std::map<std::tuple<unsigned long, unsigned long, unsigned long>, int>::contains(int)",
        NULL, NAMES_FITTED);
    assert_string_equal(fitted, "std::map<std::tuple<...>, int>::contains(int)");
}

static void brief_names_have_only_the_scope(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"std::vector<int>::push_back(int const&)", "std::vector::push_back"},
        {"(anonymous namespace)::valid(std::string const&)", "valid"},
        {"std::less<int>::operator()(int, int) const", "std::less::operator()"},
        {"std::operator<< <char>(std::ostream&)", "std::operator<<"},
        {"operator new[](unsigned long)", "operator new[]"},
        {"<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop", "alloc::vec::Vec::drop"},
        {"<&mut I as core::iter::Iterator>::next", "core::iter::Iterator::next"},
        {"<&dyn app::Job<u8> + core::marker::Send as app::Run>::run", "app::Job::run"},
        {"core::fmt::num::<impl core::fmt::Display for u32>::fmt", "u32::fmt"},
        {"alloc::slice::<impl [T]>::sort_by::{closure}", "alloc::slice::sort_by::{closure}"},
        {"<app::Kettle>::boil::<u8>::{closure#0}", "app::Kettle::boil::{closure#0}"},
        {"main.(*Heap[go.shape.int_0]).Push", "main.(*Heap).Push"},
        {"<static>@0x1149 (<libc.so.6>)"},
        {"<Total>"},
        {"java.lang.String.<init>"}};
    assert_all(name_without_arguments, cases, G_N_ELEMENTS(cases));
}

static char *in_libc(const char *name)
{
    struct load_object libc = {.name = "libc.so.6",
                               .has_opened = true,
                               .symbols =
                                   symbol_table_parse_map("10 10 fwrite\n20 10 _IO_putc\n", 28)};
    char *public = libc_public_name(&libc, name);
    symbol_table_free(libc.symbols);
    return public ? public : g_strdup(name);
}

static void the_c_library_has_its_public_names(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"__memcmp_evex_movbe", "memcmp"},
                                           {"__memmove_avx_unaligned_erms", "memcpy"},
                                           {"__memmove_simd", "memmove"},
                                           {"__strcasecmp_l_avx2", "strcasecmp_l"},
                                           {"__ieee754_exp_fma", "exp"},
                                           {"__exp1_fma", "exp1"},
                                           {"__GI___libc_write", "write"},
                                           {"__GI___fwrite", "fwrite"},
                                           {"__GI__IO_putc", "_IO_putc"},
                                           {"__libc_malloc", "malloc"},
                                           {"__libc_start_main"},
                                           {"__fmax"},
                                           {"_int_malloc"}};
    assert_all(in_libc, cases, G_N_ELEMENTS(cases));
}

static void each_function_has_a_label_and_an_argument_of_its_own(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"void a::alone<int>(int)", "a::alone<...>(...)", "a::alone"},
        {"f(int)", "f(...) [with (int)]", "f(...) [with (int)]"},
        {"f(int, int)", "f(...) [with (int, int)]", "f(...) [with (int, int)]"},
        {"g<a, x>::h()", "g<...>::h() [with <a, x>]", "g<...>::h() [with <a, x>]"},
        {"g<a, y>::h()", "g<...>::h() [with y]", "g<...>::h() [with y]"},
        {"g<b, x>::h()", "g<...>::h() [with b]", "g<...>::h() [with b]"},
        {"int r<int>()", "r<...>() [#1]", "r<...>() [#1]"},
        {"long r<int>()", "r<...>() [#2]", "r<...>() [#2]"}};
    struct function functions[G_N_ELEMENTS(cases)];
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        functions[i] = (struct function){.name = (char *)cases[i][0]};
        g_ptr_array_add(all, &functions[i]);
    }
    struct view view = {.mode = VIEW_USER, .functions = all};
    label_functions(&view, NAMES_SHORT);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *argument = function_argument(&view, &functions[i]);
        g_autoptr(GPtrArray) found = find_functions(&view, argument, NULL);
        assert_string_equal(functions[i].label, cases[i][1]);
        assert_string_equal(argument, cases[i][2]);
        assert_true(found->len == 1 && found->pdata[0] == &functions[i]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_free(functions[i].label);
        g_free(functions[i].brief_name);
        g_free(functions[i].export_name);
    }
}

/* Work that grew with the square of the length would take hours. */
static void huge_names_take_linear_time(void **state)
{
    (void)state;
    static const char *const units[][2] = {
        {"a<", ">"},        {"(", ""},         {"<", ")"},        {"std::set<a, ", ">"},
        {"std::__1::", ""}, {"a::", " "},      {"<a as ", ">::"}, {"f()::", "(*"},
        {"basic_ios", ","}, {"{lambda(", ")}"}};
    alarm(120);
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        g_autoptr(GString) name = g_string_new(NULL);
        for (size_t count = 0; count < 1 << 20; count++)
            g_string_append(name, units[i][count >> 19]);
        g_string_append(name, "::own");
        g_autofree char *fitted = name_in_style(name->str, NULL, NAMES_FITTED),
                        *brief = name_without_arguments(name->str);
        assert_true(g_str_has_suffix(fitted, "own") && g_str_has_suffix(brief, "own"));
    }
    alarm(0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(return_types_go),
        cmocka_unit_test(the_standard_library_is_spelt_as_programmers_do),
        cmocka_unit_test(a_lambda_reads_the_same_from_every_source),
        cmocka_unit_test(short_names_keep_what_tells_functions_apart),
        cmocka_unit_test(brief_names_have_only_the_scope),
        cmocka_unit_test(the_c_library_has_its_public_names),
        cmocka_unit_test(each_function_has_a_label_and_an_argument_of_its_own),
        cmocka_unit_test(huge_names_take_linear_time)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
