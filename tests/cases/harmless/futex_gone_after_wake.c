// about: A one-time event looks like a contended lock, and its memory is gone when the waiter wakes.
// exit: 0
#include <linux/futex.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "tests/cases/case.h"

enum { PAGE_BYTES = 4096, LIKE_CONTENDED = 2 };

static void *await(void *word)
{
    CHECK(syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, LIKE_CONTENDED, NULL, NULL,
                  FUTEX_BITSET_MATCH_ANY) == 0);
    return NULL;
}

int main(void)
{
    uint32_t *page =
        mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    uint32_t *word = page + 4;
    *word = LIKE_CONTENDED;
    pthread_t waiter = start(await, word);
    /* Moving the waiter to where it already is tells that it sleeps. */
    while (syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 1, word, LIKE_CONTENDED) != 1)
        usleep(1000);
    CHECK(mprotect(page, PAGE_BYTES, PROT_NONE) == 0);
    CHECK(syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1) == 1);
    join(waiter);
}
