/* Which files a process's paths lead to. */
#pragma once

#include <stdint.h>

/* A number that is the same for processes with one root folder and one mount namespace. */
uint32_t view_of_files(void);
