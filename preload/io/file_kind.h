/* What kind of file a descriptor stands for, as the kernel tells it. */
#pragma once

#include "preload/format/category.h"

/* Takes one or two system calls. Returns FILE_UNKNOWN if they fail. */
enum file_kind file_kind_from_kernel(int fd);
