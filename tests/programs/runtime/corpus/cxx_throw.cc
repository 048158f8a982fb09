// Two threads throw, rethrow and catch C++ exceptions through frames that have destructors.
// flags: -O2 -g -pthread
// stack: worker > hot_cxx_throw
#include <cstdio>
#include <ctime>
#include <err.h>
#include <stdexcept>
#include <thread>

static double cpu_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

struct Guard {
    int &destroyed;
    ~Guard()
    {
        destroyed++;
    }
};

extern "C" __attribute__((noinline)) void throw_from(int depth, int &destroyed)
{
    Guard guard{destroyed};
    if (depth == 1)
        throw std::runtime_error("expected");
    if (depth > 1)
        throw_from(depth - 1, destroyed);
}

static volatile int rethrown;

extern "C" __attribute__((noinline)) void pass_on(int &destroyed)
{
    try {
        throw_from(4, destroyed);
    } catch (...) {
        rethrown = 1;
        throw;
    }
    rethrown = 0;
}

extern "C" __attribute__((noinline)) void hot_cxx_throw(double seconds)
{
    double end = cpu_seconds() + seconds;
    while (cpu_seconds() < end) {
        int destroyed = 0, caught = 0;
        for (int i = 0; i < 100; i++) {
            try {
                pass_on(destroyed);
            } catch (const std::runtime_error &) {
                caught++;
            }
        }
        if (caught != 100 || destroyed != 400)
            errx(1, "%d catches, %d destructors", caught, destroyed);
    }
}

extern "C" __attribute__((noinline)) void worker()
{
    hot_cxx_throw(0.15);
    __asm__ volatile(""); // not a tail call
}

int main()
{
    std::thread first(worker), second(worker);
    first.join();
    second.join();
    puts("ok");
    fflush(stdout);
}
