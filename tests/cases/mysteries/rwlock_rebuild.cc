// about: Queries in this routing table stall. Nothing sleeps or does I/O under the lock.
// exit: 0
// finding: contention Router::rebuild
// truth: it computes for 8 ms at a time while it holds a shared_mutex, on the heap, for writing.
// decoys: Router::query does all the waiting.
#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <vector>

#include "tests/cases/case.h"

using Clock = std::chrono::steady_clock;

struct Router {
    std::shared_mutex mutex;
    volatile long version = 0;

    NOINLINE long query()
    {
        std::shared_lock<std::shared_mutex> guard(mutex);
        return version;
    }

    NOINLINE void rebuild()
    {
        std::unique_lock<std::shared_mutex> guard(mutex);
        for (auto end = Clock::now() + std::chrono::milliseconds(8); Clock::now() < end;)
            version = version + 1;
    }
};

int main()
{
    auto router = std::make_unique<Router>();
    std::atomic<bool> done{false};
    std::vector<std::thread> clients;
    for (int i = 0; i < 3; i++)
        clients.emplace_back([&] {
            for (; !done; usleep(200))
                router->query();
        });
    for (int round = 0; round < 30; round++) {
        usleep(3000);
        router->rebuild();
    }
    done = true;
    for (auto &client : clients)
        client.join();
}
