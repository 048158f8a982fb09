/* Work of a known CPU time, in functions whose names a test can look for. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BURN_MS = 100 };

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: not %s\n", __LINE__, #condition), exit(99)))

static inline long thread_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* The number keeps the compiler from merging two of these. */
#define DEFINE_BURNER(name)                                              \
    __attribute__((noinline)) void name(void)                            \
    {                                                                    \
        for (const long end = thread_ms() + BURN_MS; thread_ms() < end;) \
            for (volatile int i = 0; i < 100000 + __LINE__; i++)         \
                continue;                                                \
    }

/* A program with several cases takes the name of one as its first argument. */
struct test_case {
    const char *name;
    void (*run)(void);
};

static inline int run_case(const struct test_case *cases, size_t count, const char *name)
{
    for (size_t i = 0; name && i < count; i++)
        if (strcmp(cases[i].name, name) == 0) {
            cases[i].run();
            return 0;
        }
    CHECK(!"a known case");
    return 1;
}
