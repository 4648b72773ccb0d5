/* Puts disk space behind the recording before it is needed. A sandboxed program cannot do that
 * itself, and any other is spared the wait. */
#pragma once

#include "export/recording/file.h"

void reserve_ahead(struct recording_file *file);
