#include "collector/protocol/environment.h"

#include <elf.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static const struct handover given = {"/lib/runtime.so",
                                      "/a folder, with commas/run.control",
                                      sizeof "/lib/runtime.so" - 1,
                                      {UINT64_MAX, UINT64_MAX - 1},
                                      UINT64_MAX,
                                      7};

static void check_round_trip(char *const original[], const char *preload)
{
    const size_t size = environment_space(original, &given);
    void *space = malloc(size);
    char **environment = environment_inject(space, size, original, &given);
    size_t count = 0;
    const char *last_preload = "";
    for (; environment[count]; count++)
        if (strncmp(environment[count], "LD_PRELOAD=", strlen("LD_PRELOAD=")) == 0)
            last_preload = environment[count];
    assert_string_equal(last_preload, preload);

    struct handover taken;
    assert_true(environment_restore(environment, &taken));
    assert_string_equal(taken.control_path, given.control_path);
    assert_true(taken.pid == given.pid && taken.process == given.process);
    assert_memory_equal(taken.secret, given.secret, sizeof given.secret);
    assert_null(memmem(space, size, "18446744073709551614", 20));
    assert_int_equal(taken.runtime_length, given.runtime_length);
    assert_memory_equal(taken.runtime_path, given.runtime_path, given.runtime_length);
    size_t at = 0;
    for (; original && original[at]; at++)
        assert_ptr_equal(environment[at], original[at]);
    assert_null(environment[at]);
    /* What follows must read as whole entries of the auxiliary vector. */
    assert_int_equal((count - at) % 2, 0);
    while (at++ < count)
        assert_ptr_equal(environment[at], (char *)AT_IGNORE);
    assert_false(environment_restore(environment, &taken));
    free(space);
}

static void an_empty_environment_stays_empty(void **state)
{
    (void)state;
    check_round_trip(NULL, "LD_PRELOAD=/lib/runtime.so:");
    check_round_trip((char *[]){NULL}, "LD_PRELOAD=/lib/runtime.so:");
}

static void the_programs_own_variables_survive(void **state)
{
    (void)state;
    check_round_trip((char *[]){"LD_PRELOADED=no", "LD_PRELOAD=a.so b.so",
                                "ASAN_OPTIONS=verbosity=1", "no equals sign", "",
                                "STACKTALLY_END=", NULL},
                     "LD_PRELOAD=/lib/runtime.so:a.so b.so");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_empty_environment_stays_empty),
                                       cmocka_unit_test(the_programs_own_variables_survive)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
