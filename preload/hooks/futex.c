/* Futex calls made through syscall(), as Rust and the C++ runtime make theirs. */
#include "preload/hooks/futex.h"

#include "preload/sync/futexes.h"
#include "preload/sync/signalling.h"

long futex_call(long (*real)(const long *arguments), const long *arguments,
                const struct unwind_origin *origin)
{
    struct futex_request request = {.word = (const uint32_t *)arguments[0],
                                    .operation = (int)arguments[1],
                                    .value = (uint32_t)arguments[2],
                                    .has_deadline = arguments[3],
                                    .bitset = (uint32_t)arguments[5]};
    int command = request.operation & FUTEX_CMD_MASK;
    if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET)
        wake_announce(signalling_key(request.word));
    if (request.operation == FUTEX_WAKE_PRIVATE)
        futex_waking(&request, origin);
    if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET && command != FUTEX_LOCK_PI &&
        command != FUTEX_WAIT_REQUEUE_PI)
        return real(arguments);
    struct futex_wait wait;
    futex_wait_begin(&wait, &request, origin);
    long result = real(arguments);
    futex_wait_end(&wait, result < 0 ? errno : 0);
    return result;
}
