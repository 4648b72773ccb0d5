#include "preload/recording/private_copy.h"

#include <fcntl.h>

#include "preload/recording/recording.h"

static BULKY long set_aside[MAX_SEGMENTS];
static uint64_t open_bytes;

static uint64_t bytes_of(size_t segment)
{
    uint64_t rest = recording.file_bytes - segment * SEGMENT_BYTES;
    return rest < SEGMENT_BYTES ? rest : SEGMENT_BYTES;
}

void private_copy_begin(const char *path)
{
    open_bytes = recording.open_bytes;
    long fd = SYS(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0)
        return;
    for (size_t i = 0; i < MAX_SEGMENTS && recording.segments[i]; i++) {
        long twin = SYS(mremap, recording.segments[i], 0, bytes_of(i), MREMAP_MAYMOVE);
        if (sys_failed(twin))
            break;
        set_aside[i] = twin;
        SYS(mmap, recording.segments[i], bytes_of(i), PROT_READ | PROT_WRITE,
            MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, fd, i * SEGMENT_BYTES);
    }
    SYS(close, fd);
}

void private_copy_end(void)
{
    recording.open_bytes = open_bytes; /* only the copy has whatever was reserved since */
    for (size_t i = 0; i < MAX_SEGMENTS && set_aside[i]; i++) {
        SYS(mremap, set_aside[i], bytes_of(i), bytes_of(i), MREMAP_MAYMOVE | MREMAP_FIXED,
            recording.segments[i]);
        recording.wholly_accessible[i] = true;
        set_aside[i] = 0;
    }
}
