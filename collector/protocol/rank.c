#include "collector/protocol/rank.h"

#include "collector/protocol/environment.h"

/* Leaves *number alone unless the variable is a decimal number below 2^31. */
static bool read_number(char *const environment[], const char *name, uint32_t *number)
{
    const char *digit = environment_value(environment, name);
    uint64_t value = 0;
    if (!digit || !*digit)
        return false;
    for (; *digit >= '0' && *digit <= '9' && value <= INT32_MAX; digit++)
        value = value * 10 + (uint64_t)(*digit - '0');
    if (*digit || value > INT32_MAX)
        return false;
    *number = (uint32_t)value;
    return true;
}

/* A batch script and an interactive shell have a task's variables too. The script has no step, the
 * shell of salloc has one numbered 2^32 - 6, and that of `srun --pty` has a terminal. */
static bool is_parallel_step(char *const environment[], struct rank rank)
{
    uint32_t step = 0;
    return rank.count > 1 && read_number(environment, "SLURM_STEP_ID", &step) &&
           !environment_value(environment, "SLURM_PTY_PORT");
}

struct rank rank_in(char *const environment[])
{
    /* Slurm is last, since mpirun may start its own daemons through it. */
    static const char variables[][2][24] = {
        [LAUNCHER_OPEN_MPI] = {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
        [LAUNCHER_PMI] = {"PMI_RANK", "PMI_SIZE"},
        [LAUNCHER_SLURM] = {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};
    for (enum launcher launcher = 0; launcher <= LAUNCHER_SLURM; launcher++) {
        struct rank rank = {.launcher = launcher};
        if (read_number(environment, variables[launcher][0], &rank.number) &&
            read_number(environment, variables[launcher][1], &rank.count) &&
            rank.number < rank.count &&
            (launcher != LAUNCHER_SLURM || is_parallel_step(environment, rank)))
            return rank;
    }
    return (struct rank){0};
}
