// about: Three stages of this pipeline hang, each with its own lock and wanting the next one's. One of the locks is an rwlock.
// kill: 0
// exit: signal 9
// finding: deadlock fetch_page parse_page store_page
// decoys: main waits in join.
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "tests/cases/case.h"

std::mutex fetch_mutex, parse_mutex;
std::shared_mutex store_mutex;
pthread_barrier_t all_hold_one;

NOINLINE void fetch_page()
{
    std::lock_guard<std::mutex> own(fetch_mutex);
    pthread_barrier_wait(&all_hold_one);
    std::lock_guard<std::mutex> next(parse_mutex);
}

NOINLINE void parse_page()
{
    std::lock_guard<std::mutex> own(parse_mutex);
    pthread_barrier_wait(&all_hold_one);
    std::unique_lock<std::shared_mutex> next(store_mutex);
}

NOINLINE void store_page()
{
    std::shared_lock<std::shared_mutex> own(store_mutex);
    pthread_barrier_wait(&all_hold_one);
    std::lock_guard<std::mutex> next(fetch_mutex);
}

int main()
{
    pthread_barrier_init(&all_hold_one, nullptr, 3);
    std::thread stages[] = {std::thread(fetch_page), std::thread(parse_page),
                            std::thread(store_page)};
    for (auto &stage : stages)
        stage.join();
}
