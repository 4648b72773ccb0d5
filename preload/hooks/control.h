/* Which requests of ioctl are recorded. */
#pragma once

#include <stdbool.h>

bool control_may_block(unsigned request);
