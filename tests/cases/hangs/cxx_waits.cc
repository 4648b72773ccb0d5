// about: Threads wait at a static's initializer, an atomic, a semaphore and a latch. None is a lock.
// flags: -std=c++20
// exit: 0
// finding: none
// sql: select count(*) from slice where category = 'lock' and name = 'futex' => 0
// sql: select count(*) > 0 from slice where category = 'wait' and extract_arg(arg_set_id, 'debug.object') glob 'guard variable for catalog*' => 1
// except: oldest: GCC 8 has no latches or semaphores.
#include <linux/futex.h>
#include <sys/syscall.h>

#include <atomic>
#include <latch>
#include <semaphore>
#include <thread>
#include <vector>

#include "tests/cases/await.h"

static std::atomic<int> phase{2};
static std::counting_semaphore<> slots{0};
static std::latch go{2};

/* What the compiler makes for the static below. */
extern long catalog_guard __asm__("_ZGVZ7catalogvE4size");

static int load_catalog()
{
    AWAIT(WAITERS(catalog_guard) == 6);
    return usleep(200000);
}

NOINLINE int catalog()
{
    static int size = load_catalog();
    return size;
}

/* The arguments are those of Rust's Mutex, but for the address. */
static void wait_on_nothing()
{
    CHECK(syscall(SYS_futex, 4100L, FUTEX_WAIT_BITSET_PRIVATE, 2, nullptr, nullptr, ~0u) == -1);
    CHECK(errno == EFAULT);
}

int main()
{
    wait_on_nothing();
    std::vector<std::jthread> threads;
    for (int i = 0; i < 6; i++)
        threads.emplace_back([] {
            catalog();
            phase.wait(2);
            slots.acquire();
            go.wait();
        });
    catalog();
    AWAIT(WAITERS(phase) == 6);
    usleep(50000);
    phase = 0;
    phase.notify_all();
    AWAIT(WAITERS(slots) == 6);
    usleep(50000);
    slots.release(6);
    AWAIT(WAITERS(go) == 6);
    usleep(50000);
    go.count_down(2);
}
