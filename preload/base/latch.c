#include "preload/base/latch.h"

#include "preload/base/patience.h"

enum { SPINS = 200, NAP_MS = 100, PATIENCE_MS = 2000 };

__thread struct latch_user latch_user;

static bool try_to_take(latch *lock, uint32_t flags)
{
    uint32_t unheld = LATCH_FREE;
    return LOAD(lock) == LATCH_FREE &&
           atomic_compare_exchange_strong(lock, &unheld, latch_user.id | flags);
}

/* Returns the word with the flag, or LATCH_FREE if it has changed. */
static uint32_t add_flag(latch *lock, uint32_t word, uint32_t flag)
{
    return word && atomic_compare_exchange_strong(lock, &word, word | flag) ? word | flag
                                                                            : LATCH_FREE;
}

COLD bool latch_take_slowly(latch *lock)
{
    static _Atomic uint32_t users;
    while (!latch_user.id)
        latch_user.id = ++users * (LATCH_FLAGS + 1);
    for (int spin = 0; spin < SPINS; spin++)
        if (try_to_take(lock, 0))
            return true;
    struct patience patience = patience_of_ms(PATIENCE_MS);
    for (uint32_t holder = 0; !try_to_take(lock, LATCH_WANTED);) {
        uint32_t word = add_flag(lock, LOAD(lock), LATCH_WANTED);
        if (word != holder) /* others are getting on */
            patience = patience_of_ms(PATIENCE_MS);
        holder = word;
        if ((word & LATCH_STUCK) || (word && !patience_wait(&patience, lock, word, NAP_MS) &&
                                     add_flag(lock, word, LATCH_STUCK))) {
            latch_user.held = NULL;
            return false;
        }
    }
    return true;
}

COLD void latch_drop_slowly(latch *lock)
{
    if ((LOAD(lock) & ~LATCH_FLAGS) != latch_user.id)
        return;
    *lock = LATCH_FREE;
    futex_wake_all(lock);
}
