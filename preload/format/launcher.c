#include "preload/format/launcher.h"

#include <string.h>

#include "preload/format/settings.h"
#include "preload/format/values.h"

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
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK",
                                        "SLURM_PROCID", NULL};
    return first_number(environment, names);
}

int64_t launcher_rank_count(char *const *environment)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS",
                                        NULL};
    return first_number(environment, names);
}
