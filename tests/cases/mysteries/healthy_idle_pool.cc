// about: This pool of six threads gets a few jobs now and then, and sleeps in between. Nothing is wrong.
// exit: 0
// finding: none
// truth: queue_mutex is only ever held to push or pop; jobs run outside it.
// decoys: next_job waits over 4 s in total, on a condvar; each burst wakes all workers at once, so they may collide for microseconds.
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <queue>
#include <thread>
#include <vector>

#include "tests/noinline.h"

std::mutex queue_mutex;
std::condition_variable queue_changed;
std::queue<int> jobs;
bool closed;
std::atomic<unsigned long> total;

NOINLINE bool next_job(int &job)
{
    std::unique_lock<std::mutex> lock(queue_mutex);
    queue_changed.wait(lock, [] { return closed || !jobs.empty(); });
    if (jobs.empty())
        return false;
    job = jobs.front();
    jobs.pop();
    return true;
}

NOINLINE void submit_burst(int first, bool last)
{
    {
        std::lock_guard<std::mutex> lock(queue_mutex);
        for (int job = first; job < first + 8; job++)
            jobs.push(job);
        closed = last;
    }
    queue_changed.notify_all();
}

NOINLINE unsigned long run_job(unsigned long x)
{
    for (int i = 0; i < 20000; i++)
        x = (x ^ x >> 31) * 6364136223846793005UL + 1;
    return x % 1000;
}

NOINLINE void worker()
{
    for (int job; next_job(job);)
        total += run_job(job);
}

int main()
{
    std::vector<std::thread> pool;
    for (int i = 0; i < 6; i++)
        pool.emplace_back(worker);
    for (int burst = 0; burst < 40; burst++) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
        submit_burst(8 * burst, burst == 39);
    }
    for (auto &thread : pool)
        thread.join();
    std::printf("320 jobs, checksum %lu\n", total.load());
}
