/* Whether the machine, and this process's control groups, can spare some memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool room_is_free(uint64_t bytes);
