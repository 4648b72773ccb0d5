#include "export/attach/borrowed.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "export/proc/pids.h"

enum { ROOM_BYTES = 256 << 10, LOADER_LOCKS = 3 };

uint64_t borrowed_call(struct borrowed *borrowed, uint64_t function, const uint64_t arguments[7])
{
    uint64_t result = 0;
    borrowed->is_broken =
        borrowed->is_broken || !stopped_call(borrowed->stopped, function, arguments, &result);
    return borrowed->is_broken ? 0 : result;
}

long borrowed_syscall(struct borrowed *borrowed, const uint64_t arguments[7])
{
    long result =
        (long)borrowed_call(borrowed, borrowed->target->symbols[SYMBOL_syscall], arguments);
    int cause = ESRCH;
    if (result == -1)
        target_read(borrowed->target, borrowed->errno_address, &cause, sizeof cause);
    return result == -1 || borrowed->is_broken ? -cause : result;
}

uint64_t borrowed_text(struct borrowed *borrowed, const char *text)
{
    target_write(borrowed->target, borrowed->data, text, strlen(text) + 1);
    return borrowed->data;
}

bool borrowed_begin(struct borrowed *borrowed, struct target *target, struct stopped *stopped)
{
    const uint64_t *symbols = target->symbols, none = 0;
    *borrowed =
        (struct borrowed){.target = target, .stopped = stopped, .own_stack = stopped->stack};
    uint64_t place = BORROWED_CALL(borrowed, symbols[SYMBOL___errno_location], 0);
    if (!target_read(target, place, &borrowed->saved_errno, sizeof borrowed->saved_errno))
        return false;
    borrowed->errno_address = place;
    /* Before glibc 2.34, the loading that we use leaves dlerror alone. */
    place += symbols[SYMBOL___libc_dlerror_result] - symbols[SYMBOL_errno];
    if (symbols[SYMBOL___libc_dlerror_result] &&
        target_read(target, place, &borrowed->dlerror_state, sizeof none) &&
        target_write(target, place, &none, sizeof none))
        borrowed->dlerror_address = place;
    long start = BORROWED_SYSCALL(borrowed, mmap, 0, ROOM_BYTES, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start <= 0)
        return false;
    borrowed->data = start;
    stopped->stack = start + ROOM_BYTES;
    return true;
}

static pthread_mutex_t read_lock(const struct target *target, int number)
{
    pthread_mutex_t lock = {0};
    target_read(target, target->loader_locks + number * sizeof lock, &lock, sizeof lock);
    return lock;
}

bool borrowed_loader_is_busy(const struct target *target)
{
    return read_lock(target, 0).__data.__count || read_lock(target, 1).__data.__count;
}

/* Without libpthread there is only this thread, and the loader merely counts. */
bool borrowed_lock_loader(struct borrowed *borrowed)
{
    const struct target *target = borrowed->target;
    uint64_t try_lock = target->symbols[SYMBOL_pthread_mutex_trylock];
    if (borrowed_loader_is_busy(target))
        return false;
    borrowed->has_lock = !try_lock || !(int)BORROWED_CALL(borrowed, try_lock, target->loader_locks);
    return borrowed->has_lock && !borrowed->is_broken;
}

/* A dlopen that was given up has taken more of them. */
static void unlock_loader(struct borrowed *borrowed, bool was_broken)
{
    const struct target *target = borrowed->target;
    uint64_t unlock = target->symbols[SYMBOL_pthread_mutex_unlock];
    pid_t tid = was_broken ? pids_own_number(borrowed->stopped->tid) : 0;
    for (int number = was_broken ? LOADER_LOCKS : 1; number--;) {
        pthread_mutex_t lock = read_lock(target, number);
        unsigned count = !was_broken ? 1 : lock.__data.__owner == tid ? lock.__data.__count : 0;
        while (count-- && !borrowed->is_broken)
            BORROWED_CALL(borrowed, unlock, target->loader_locks + number * sizeof lock);
    }
}

void borrowed_end(struct borrowed *borrowed)
{
    const struct target *target = borrowed->target;
    bool was_broken = borrowed->is_broken;
    borrowed->is_broken = false;
    if (borrowed->has_lock && target->symbols[SYMBOL_pthread_mutex_trylock])
        unlock_loader(borrowed, was_broken);
    borrowed->stopped->stack = borrowed->own_stack;
    if (borrowed->data)
        BORROWED_SYSCALL(borrowed, munmap, borrowed->data, ROOM_BYTES);
    if (borrowed->dlerror_address)
        target_write(target, borrowed->dlerror_address, &borrowed->dlerror_state, sizeof(uint64_t));
    if (borrowed->errno_address)
        target_write(target, borrowed->errno_address, &borrowed->saved_errno, sizeof(int));
}
