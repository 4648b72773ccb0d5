#include "preload/process/inherited_filters.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "preload/process/start_status.h"
#include "preload/process/valgrind.h"
#include "preload/recording/names.h"

void inherited_filters_pass_on(const struct sock_fprog *filter)
{
    ref name =
        name_intern_essential((const char *)filter->filter, filter->len * sizeof *filter->filter);
    for (size_t i = 0; i < MAX_FILTERS; i++) {
        ref found = 0;
        if (atomic_compare_exchange_strong(&recording.header->filters[i], &found, name) ||
            found == name)
            return;
    }
}

/* What cannot be read stands for a filter that forbids everything. */
static void obey_one(long fd, ref name, uint64_t used_bytes)
{
    enum { LONGEST = sizeof(struct recorded_name) + BPF_MAXINSNS * sizeof(struct sock_filter) };
    uint64_t offset = (uint64_t)name * REF_BYTES, lead = offset % sys_page_bytes();
    bool inside = name > REF_OTHER && offset + sizeof(struct recorded_name) <= used_bytes;
    long start =
        inside ? SYS(mmap, NULL, lead + LONGEST, PROT_READ, MAP_PRIVATE, fd, offset - lead) : -1;
    const struct recorded_name *record = sys_failed(start) ? NULL : (void *)(start + lead);
    uint64_t bytes = record ? sizeof *record + record->length : 0;
    if (record && bytes <= LONGEST && offset + bytes <= used_bytes)
        seccomp_add((const void *)record->text, record->length / sizeof(struct sock_filter));
    else
        seccomp_add(NULL, 0);
    if (record)
        SYS(munmap, start, lead + LONGEST);
}

long inherited_filters_try(uint32_t count)
{
    struct fatal_calls calls = seccomp_fatal_calls;
    /* valgrind ends a program for a kind of clone that it does not know. */
    long result =
        count && valgrind_tool() == VALGRIND_NONE ? fatal_calls_find(&calls, sys_call) : 0;
    seccomp_set_fatal_calls(&calls);
    return result;
}

long inherited_filters_obey(const char *recording_path, uint32_t count)
{
    static _Alignas(LINE_BYTES) char start[offsetof(struct recording_header, slow_rings)];
    const struct recording_header *volatile header = (const void *)start; /* only its start */
    long fd = count ? SYS(openat, AT_FDCWD, recording_path, O_RDONLY | O_CLOEXEC) : 0;
    if (!count || fd < 0)
        return fd;
    bool whole = SYS(read, fd, start, sizeof start) == sizeof start &&
                 memcmp(header->magic, RECORDING_MAGIC, sizeof header->magic) == 0 &&
                 header->version == RECORDING_VERSION;
    /* We cannot tell which of the tree's filters are ours, so if we have any we obey them all. The
     * last place stands for those that found none. */
    uint32_t known = 0;
    for (; whole && count > header->outer_filters && known < MAX_FILTERS && header->filters[known];
         known++)
        obey_one(fd, known + 1 < MAX_FILTERS ? header->filters[known] : 0, header->used_bytes);
    SYS(close, fd);
    if (!whole)
        return -EINVAL;
    seccomp_set_fatal_calls(&header->fatal_calls);
    bool has_others = count == FILTERS_UNKNOWN ? !known && !header->fatal_calls.were_tried
                                               : count > header->outer_filters + known;
    return has_others ? inherited_filters_try(count) : 0;
}
