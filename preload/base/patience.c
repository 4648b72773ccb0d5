#include "preload/base/patience.h"

#include "preload/base/sys.h"
#include "preload/base/vdso.h"

enum {
    LEAST_NS = 20,             /* keeps the bound where a sandbox allows no sleep and no clock */
    COARSE_STEP_NS = 10000000, /* the longest step of the coarse clock */
};

bool patience_wait(struct patience *patience, _Atomic uint32_t *word, uint32_t value, long nap_ms)
{
    if (patience->left_ns <= 0)
        return false;
    uint64_t start_ns = vdso_clock_ns(CLOCK_MONOTONIC_COARSE);
    struct timespec nap = {nap_ms / 1000, nap_ms % 1000 * 1000000};
    long result = SYS(futex, word, FUTEX_WAIT, value, &nap);
    uint64_t spent_ns = vdso_clock_ns(CLOCK_MONOTONIC_COARSE) - start_ns, nap_ns = nap_ms * 1000000;
    if (result == -ETIMEDOUT || spent_ns > nap_ns + COARSE_STEP_NS)
        spent_ns = nap_ns;
    patience->left_ns -= (int64_t)spent_ns + LEAST_NS;
    return true;
}
