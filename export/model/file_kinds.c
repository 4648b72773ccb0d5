#include "export/model/file_kinds.h"

#include <fnmatch.h>

enum file_kind file_kind_of_stored(const char *path)
{
    bool is_map =
        fnmatch("/tmp/perf-*.map", path, 0) == 0 || fnmatch("*/isolate-*-v8.log", path, 0) == 0;
    return is_map ? FILE_CODE_MAP : FILE_STORED;
}
