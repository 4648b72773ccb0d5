/* Shell completion, from the commands' tables. */
#pragma once

#include <stdio.h>

void completion_write_bash(FILE *out);
