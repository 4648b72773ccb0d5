#include "preload/base/latch.h"

enum { SPINS = 200, RETRY_MS = 100 };

__thread latch *latch_held;

COLD void latch_wait(latch *lock)
{
    for (int spin = 0; spin < SPINS; spin++) {
        uint32_t unheld = LATCH_FREE;
        if (LOAD(lock) == LATCH_FREE && atomic_compare_exchange_weak(lock, &unheld, LATCH_HELD))
            return;
    }
    while (atomic_exchange(lock, LATCH_WANTED) != LATCH_FREE)
        futex_wait(lock, LATCH_WANTED, RETRY_MS);
}
