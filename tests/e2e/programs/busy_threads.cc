// Exits while its threads build, hand over and drop containers; with an argument, only at the end
// of its input. It loses nothing, but at any moment
// some blocks are held only by a register, a stack, a thread-local or a half-changed tree.
#include <atomic>
#include <cstdio>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace
{

using Table = std::map<int, std::string>;

std::atomic<int> rounds;
std::mutex mutex;
auto *const queue = new std::deque<std::shared_ptr<Table>>;

void work()
{
    thread_local std::vector<std::string> history(8);
    for (unsigned round = 0;; round++, rounds++) {
        auto table = std::make_shared<Table>();
        for (int i = 0; i < 200; i++)
            (*table)[i * 37 % 101] += std::string(i, 'x');
        try {
            throw std::runtime_error(std::string(40000, 'y'));
        } catch (const std::exception &error) {
            history[round % history.size()] = error.what();
        }
        const std::lock_guard<std::mutex> guard(mutex);
        queue->push_back(table);
        if (queue->size() > 20)
            queue->pop_front();
    }
}

} // namespace

int main(int count, char **)
{
    std::thread([] { thread_local const std::string ended(1000, 'z'); }).join();
    for (int i = 0; i < 4; i++)
        std::thread(work).detach();
    while (rounds < 100)
        std::this_thread::yield();
    return count > 1 && (puts("ready") < 0 || fflush(stdout) || getchar() != EOF);
}
