/* The library's one way to wait, which always has a bound. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct patience {
    int64_t left_ns;
};

static inline struct patience patience_of_ms(int64_t ms)
{
    return (struct patience){ms * 1000000};
}

/* Sleeps for up to `nap_ms` while the word holds `value`. Returns false, at once, if the patience
 * is used up. Time during which the process is stopped does not use it up. */
bool patience_wait(struct patience *patience, _Atomic uint32_t *word, uint32_t value, long nap_ms);
