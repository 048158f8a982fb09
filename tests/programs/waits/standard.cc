// Waits at least 20 ms in each of C++'s ways.
#include "timing.h"

#include <atomic>
#include <condition_variable>
#include <fstream>
#include <future>
#include <iostream>
#include <shared_mutex>
#include <thread>

namespace shop
{
std::mutex till;
std::shared_mutex catalogue;
std::condition_variable bell;
} // namespace shop

template <typename Before, typename Wait, typename After>
static void meet(Before before, Wait wait, After after)
{
    std::atomic<int> stage{0};
    std::thread other([&] {
        before();
        for (stage = 1; stage < 2;)
            std::this_thread::yield();
        await_sleep_of(getpid());
        usleep(20000);
        after();
    });
    while (stage < 1)
        std::this_thread::yield();
    stage = 2;
    wait();
    other.detach();
}

KEPT static void sync_mutex()
{
    meet([] { shop::till.lock(); }, [] { std::lock_guard<std::mutex> held(shop::till); },
         [] { shop::till.unlock(); });
}

KEPT static void sync_shared_mutex()
{
    meet([] { shop::catalogue.lock(); }, [] { shop::catalogue.lock_shared(); },
         [] { shop::catalogue.unlock(); });
}

KEPT static void sync_condition()
{
    std::unique_lock<std::mutex> held(shop::till);
    meet([] {}, [&] { shop::bell.wait(held); }, [] { shop::bell.notify_one(); });
}

KEPT static void sync_future()
{
    static std::promise<int> promise;
    meet([] {}, [] { promise.get_future().get(); }, [] { promise.set_value(1); });
}

KEPT static void io_cin()
{
    static int ends[2];
    CHECK(pipe(ends) == 0 && dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
    meet([] {}, [] { std::cin.get(); }, [] { CHECK(write(ends[1], "x", 1) == 1); });
}

KEPT static void io_sleep_for()
{
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

int main()
{
    TIMED(sync_mutex);
    TIMED(sync_shared_mutex);
    TIMED(sync_condition);
    TIMED(sync_future);
    TIMED(io_cin);
    TIMED(io_sleep_for);
    std::ofstream("streamed") << std::string(12345, 'x');
    std::string word;
    std::ifstream("streamed") >> word;
    return word.size() != 12345;
}
