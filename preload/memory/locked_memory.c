#include "preload/memory/locked_memory.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "preload/calls/signal_stack.h"
#include "preload/thread/thread.h"

struct survey {
    struct thread *thread;
    int flags;
    void (*visit)(struct survey *survey, bool ours);
    uintptr_t start, end; /* of the mapping in hand */
    uint64_t programs_bytes;
};

static uintptr_t read_hex(const char **text)
{
    uintptr_t number = 0;
    for (char digit; (digit = **text) && strchr("0123456789abcdef", digit); ++*text)
        number = 16 * number + (digit <= '9' ? digit - '0' : digit - 'a' + 10);
    return number;
}

/* The kernel may have joined mappings of ours with one of the program's. */
static bool take_line(char *line, void *context)
{
    struct survey *survey = context;
    const char *rest = line;
    uintptr_t start = survey->start = read_hex(&rest), end = *rest++ ? read_hex(&rest) : start;
    if (strstr(rest, "/" RECORDING_PREFIX) && strstr(rest, RECORDING_SUFFIX))
        start = end;
    if (signal_stack_end_of_mapping(start) >= end)
        start = end;
    for (uintptr_t next; start < end && (next = private_end_of_mapping(start)) > start;)
        start = next < end ? next : end;
    survey->end = start;
    if (survey->start < survey->end)
        survey->visit(survey, true);
    survey->start = start;
    survey->end = end;
    if (start < end)
        survey->visit(survey, false);
    return true;
}

static bool visit_mappings(struct survey *survey, void (*visit)(struct survey *survey, bool ours))
{
    survey->visit = visit;
    return sys_read_lines("/proc/thread-self/maps", survey->thread->scratch.path,
                          sizeof survey->thread->scratch.path, take_line, survey);
}

static void measure(struct survey *survey, bool ours)
{
    survey->programs_bytes += ours ? 0 : survey->end - survey->start;
}

/* Like mlockall, it overlooks ranges that cannot be filled. */
static void lock_or_unlock(struct survey *survey, bool ours)
{
    size_t bytes = survey->end - survey->start;
    if (ours)
        SYS(munlock, survey->start, bytes);
    else if (survey->flags & MCL_ONFAULT)
        SYS(mlock2, survey->start, bytes, MLOCK_ONFAULT);
    else
        SYS(mlock, survey->start, bytes);
}

/* The kernel decides whether the program may lock at all, without touching a page. Only its
 * measure of the size is ours to correct. */
static long lock_current(struct survey *survey)
{
    struct rlimit limit = {0};
    long result = SYS(mlockall, MCL_CURRENT | MCL_ONFAULT);
    SYS(prlimit64, 0, RLIMIT_MEMLOCK, NULL, &limit);
    if (result == -ENOMEM && survey->programs_bytes <= limit.rlim_cur)
        result = SYS(munlockall);
    if (result == 0 && (survey->flags & MCL_FUTURE))
        result = SYS(mlockall, survey->flags & ~MCL_CURRENT);
    if (result == 0)
        visit_mappings(survey, lock_or_unlock);
    return result;
}

static bool can_do_it_ourselves(struct survey *survey)
{
    return (survey->flags & ~(MCL_FUTURE | MCL_ONFAULT)) == MCL_CURRENT && SYS(mlock, 0, 0) == 0 &&
           SYS(munlock, 0, 0) == 0 && visit_mappings(survey, measure) && survey->programs_bytes;
}

int locked_memory_lock_all(int (*real)(int flags), int flags)
{
    if (flags & MCL_FUTURE)
        private_avoid_locks();
    struct survey survey = {.thread = thread_enter(), .flags = flags};
    if (!survey.thread)
        return real(flags);
    long result = can_do_it_ourselves(&survey) ? lock_current(&survey) : -ENOSYS;
    thread_leave(survey.thread);
    return result == 0 ? 0 : real(flags); /* which fails too, and sets errno */
}
