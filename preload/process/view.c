#include "preload/process/view.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "preload/base/cache.h"
#include "preload/base/sys.h"

static uint64_t mix_file(uint64_t hash, const char *path)
{
    struct stat status;
    return SYS(newfstatat, AT_FDCWD, path, &status, 0) == 0
               ? key_mix(key_mix(hash, status.st_dev), status.st_ino)
               : hash;
}

uint32_t view_of_files(void)
{
    return (uint32_t)mix_file(mix_file(0, "/"), "/proc/thread-self/ns/mnt");
}
