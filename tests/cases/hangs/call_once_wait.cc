// about: A thread waits in std::call_once while another runs a slow initializer.
// truth: use_catalog is blocked for about 0.3 s in the second thread.
// exit: 0
// sql: select count(*) from slice where category in ('wait', 'lock') and dur > 150000000 and extract_arg(arg_set_id, 'debug.caller') glob 'use_catalog (*' => 1
#include <atomic>
#include <mutex>
#include <thread>

#include "tests/cases/await.h"

static std::once_flag loaded;
static std::atomic<bool> loading;

NOINLINE void load_catalog()
{
    loading = true;
    AWAIT(WAITERS(loaded));
    CHECK(usleep(300000) == 0);
}

NOINLINE void use_catalog()
{
    std::call_once(loaded, load_catalog);
    sink = nullptr;
}

int main()
{
    std::thread second([] {
        while (!loading)
            std::this_thread::yield();
        use_catalog();
    });
    use_catalog();
    second.join();
    SAY("done");
}
