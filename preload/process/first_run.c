#include "preload/process/first_run.h"

#include <fcntl.h>
#include <sys/auxv.h>

#include "preload/format/module_stamp.h"
#include "preload/process/tracer.h"

enum { ENTRIES = 4096, PROBES = 32, TAKEN = 1 };

/* An entry is 0, or a file's key with TAKEN in its lowest bit. */
static _Atomic uint32_t *own_entry;

/* It is never 0. A file that is gone already has the same key as any other such. */
static uint32_t key_of_executable(void)
{
    struct stat status = {0};
    if (SYS(newfstatat, AT_FDCWD, getauxval(AT_EXECFN), &status, 0) < 0)
        SYS(newfstatat, AT_FDCWD, "/proc/self/exe", &status, 0);
    return ((uint32_t)(file_stamp(&status) >> 32) & ~TAKEN) | 1u << 31;
}

static _Atomic uint32_t *find_entry(uint32_t key)
{
    _Atomic uint32_t *table = recording_get(&recording.header->first_runs, ENTRIES * sizeof *table);
    for (uint32_t i = 0; table && i < PROBES; i++) {
        _Atomic uint32_t *entry = &table[(key / 2 + i) % ENTRIES];
        uint32_t found = *entry;
        if ((!found && atomic_compare_exchange_strong(entry, &found, key)) ||
            (found & ~TAKEN) == key)
            return entry;
    }
    return NULL;
}

/* Most runs are not the first, and a page of the recording costs less to read than to write. */
static bool take(_Atomic uint32_t *entry)
{
    return !(*entry & TAKEN) && !(atomic_fetch_or(entry, TAKEN) & TAKEN);
}

/* Without room for an entry, a scan too many is better than none. */
void first_run_claim(void)
{
    if (recording.header->settings.leaks != LEAKS_AUTO)
        return;
    own_entry = find_entry(key_of_executable());
    if (!own_entry || take(own_entry) || tracer_is_root())
        tracer_set_flag(FIRST_RUN);
}

void first_run_pass_on(void)
{
    if (own_entry && tracer.process->flags & FIRST_RUN)
        *own_entry &= ~TAKEN;
}
