/* Code analysis against the compiler's tables. SURVEY_STRIDE=1 tries every instruction, and
 * SURVEY_VERBOSE=1 lists the misses. */
#include "tests/unit/unwind_process.h"
#include "tests/unit/unwind_survey.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

enum { DEFAULT_STRIDE = 16 };

static void agrees_with_the_tables(void **state)
{
    static const char *const groups[] = {"reachable instructions", "return addresses",
                                         "other instructions"};
    const char *name = *state, *stride = getenv("SURVEY_STRIDE");
    const struct code_object *library = loaded_library(name);
    assert_non_null(library);
    struct survey_score scores[SURVEY_GROUPS] = {0};
    survey_library(library, stride ? (uint32_t)strtoul(stride, NULL, 10) : DEFAULT_STRIDE,
                   getenv("SURVEY_VERBOSE"), scores);
    for (int i = 0; i < SURVEY_GROUPS && scores[i].tried; i++)
        printf("# %-16s %6.2f%% of %6" PRIu64 " %s\n", name,
               100 * (double)scores[i].agreed / (double)scores[i].tried, scores[i].tried,
               groups[i]);
    const struct survey_score *reachable = &scores[SURVEY_REACHABLE];
    assert_true(reachable->tried >= 1000);
    assert_true(reachable->agreed * 1000 >= reachable->tried * 995);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        {"agrees_on_libc", agrees_with_the_tables, NULL, NULL, "libc.so.6"},
        {"agrees_on_libstdcxx", agrees_with_the_tables, NULL, NULL, "libstdc++.so.6"},
        {"agrees_on_libsqlite3", agrees_with_the_tables, NULL, NULL, "libsqlite3.so.0"}};
    return unwinder_init() ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
}
