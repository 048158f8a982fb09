/* Each function named in_... is called from one construct. A comment names each line that a test
 * looks for. */
#include "spin.h"

#include <omp.h>

#define LEAF(name)        \
    FRAME void name(void) \
    {                     \
        spin(15);         \
        KEEP_FRAME();     \
    }

LEAF(in_loop)
LEAF(in_dynamic)
LEAF(in_section)
LEAF(in_inlined)
LEAF(in_nested)
LEAF(in_deeper)
LEAF(in_serial)
LEAF(in_task)
LEAF(in_subtask)
LEAF(in_task_region)
LEAF(in_tail)

FRAME void loop(int count)
{
#pragma omp parallel for num_threads(3) /* loop */
    for (int i = 0; i < count; i++)
        in_loop(); /* loop_call */
    KEEP_FRAME();
}

FRAME void combined(void)
{
#pragma omp parallel for num_threads(2) schedule(dynamic)
    for (int i = 0; i < 4; i++)
        in_dynamic();
#pragma omp parallel sections num_threads(2)
    {
#pragma omp section
        in_section();
#pragma omp section
        in_section();
    }
    KEEP_FRAME();
}

static inline __attribute__((always_inline)) void inlined(int count)
{
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < count; i++)
        in_inlined();
}

FRAME void inner(int count)
{
#pragma omp parallel for num_threads(2) /* inner */
    for (int i = 0; i < count; i++)
        in_deeper();
    KEEP_FRAME();
}

FRAME void nested(int count)
{
#pragma omp parallel num_threads(2) /* outer */
    {
#pragma omp parallel for num_threads(2)
        for (int i = 0; i < count; i++)
            in_nested();
        inner(count);
        KEEP_FRAME();
    }
    KEEP_FRAME();
}

FRAME void serial(int count)
{
#pragma omp parallel for if (count > 100)
    for (int i = 0; i < count; i++)
        in_serial();
    KEEP_FRAME();
}

FRAME void spawn(int count)
{
    for (int i = 0; i < count; i++) {
#pragma omp task /* task */
        {
#pragma omp task
            {
                in_subtask();
                KEEP_FRAME();
            }
            in_task();
#pragma omp taskwait
            KEEP_FRAME();
        }
    }
}

FRAME void tasks(int count)
{
#pragma omp parallel num_threads(2)
#pragma omp single nowait
    {
        spawn(count);
#pragma omp task
        {
#pragma omp parallel for num_threads(2)
            for (int i = 0; i < count; i++)
                in_task_region();
            KEEP_FRAME();
        }
    }
    KEEP_FRAME();
}

/* Neither this function nor its body keeps a frame. */
FRAME void tail(void)
{
#pragma omp parallel
    in_tail();
}

FRAME void driver(int count)
{
    loop(2 * count);
    combined();
    inlined(count);
    nested(count - 1);
    serial(count);
    tasks(count);
    tail();
    KEEP_FRAME();
}

int main(int count, char **arguments)
{
    (void)arguments;
    omp_set_num_threads(2);
    omp_set_max_active_levels(2);
    driver(count + 2);
    return 0;
}
