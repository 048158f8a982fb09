#include "collector/modules/python/facts.h"

#include "collector/runtime/languages.h"
#include "collector/runtime/runtime.h"

static struct known_places known;
static uint64_t start_time;

void facts_begin(void)
{
    start_time = start_time ? start_time : sys_clock(CLOCK_REALTIME);
}

static uint32_t new_number(struct fact_keeper *keeper)
{
    static atomic_uint last;
    (void)keeper;
    return ++last & ~PYTHON_COMPANION_FACT;
}

static void record(struct fact_keeper *keeper, const uint8_t *fact, size_t size)
{
    (void)keeper;
    languages_record(LANGUAGE_PYTHON, fact, size);
}

static size_t find_file(struct fact_keeper *keeper, char path[LONGEST_FACT_TEXT + 1], size_t length,
                        struct stat *status)
{
    (void)keeper;
    path[length] = 0;
    if (*path == '<' || SYS(SYS_newfstatat, AT_FDCWD, path, status, 0) || *path == '/')
        return length;
    char folder[LONGEST_FACT_TEXT];
    const long size = SYS(SYS_getcwd, folder, LONGEST_FACT_TEXT - length);
    if (size <= 0)
        return length;
    folder[size - 1] = '/';
    __builtin_memmove(path + size, path, length);
    __builtin_memcpy(path, folder, (size_t)size);
    return length + (size_t)size;
}

struct fact_keeper facts_keeper_for(const struct interpreter *python)
{
    static _Atomic uint64_t recorded;
    struct fact_keeper keeper = {&known,   runtime.stream_number, start_time, new_number, record,
                                 find_file};
    const uint64_t key = mix64((uintptr_t)python) + runtime.stream_number;
    if (recorded != key && atomic_exchange(&recorded, key) != key)
        places_record_interpreter(python, &keeper, runtime_now(), FOUND_BY_RUNTIME);
    return keeper;
}

/* Another thread may have been writing an entry, but the child's keys are all new. */
void facts_after_fork(void)
{
    known.lock = (struct lock){0};
}
