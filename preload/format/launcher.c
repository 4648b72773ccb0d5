#include "preload/format/launcher.h"

#include <string.h>

#include "preload/format/values.h"
#include "preload/format/variables.h"

static int64_t first_number(char *const *environment, const char *const *names)
{
    for (; *names; names++) {
        const char *value = environment_get(environment, *names);
        int64_t number;
        if (value && value_parse_integer((struct span){value, strlen(value)}, &number) &&
            number >= 0 && number <= INT32_MAX)
            return number;
    }
    return -1;
}

int64_t launcher_rank(char *const *environment)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", NULL};
    static const char *const task[] = {"SLURM_PROCID", NULL};
    static const char *const step[] = {"SLURM_STEP_ID", "SLURM_STEPID", "SLURM_STEP_NUM_TASKS",
                                       NULL};
    int64_t rank = first_number(environment, names);
    if (rank >= 0)
        return rank;
    /* Slurm gives a batch script the number 0 too, although it is no task of any step. */
    rank = first_number(environment, task);
    bool is_script = rank == 0 && environment_get(environment, "SLURM_JOB_ID") &&
                     first_number(environment, step) < 0;
    return is_script ? -1 : rank;
}

int64_t launcher_rank_count(char *const *environment)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS",
                                        NULL};
    return first_number(environment, names);
}
