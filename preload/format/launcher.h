/* What Open MPI, MPICH or Slurm says about this process. */
#pragma once

#include <stdint.h>

/* Each is -1 if the environment does not tell. */
int64_t launcher_rank(char *const *environment);
int64_t launcher_rank_count(char *const *environment);
