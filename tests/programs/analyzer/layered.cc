// The user's code above a vendored header, the standard library and a library of its own, and under
// the standard library too. A thread runs nothing of the user's.
#include "third_party/grind.h"

#include <algorithm>
#include <pthread.h>
#include <string>
#include <vector>

extern "C" void *library_spin(void *);

struct Record { // copied
    std::vector<std::string> names;
};

static __attribute__((noinline)) void sort_all(std::vector<long> numbers)
{
    std::sort(numbers.begin(), numbers.end(), [](long a, long b) { // sorts
        for (int i = 0; i < 20; i++)                               // compares
            __asm__ volatile("");
        return a < b;
    });
}

static __attribute__((noinline)) size_t copy_all(const Record &record)
{
    Record copy = record; // copies
    __asm__ volatile("" : : "r"(&copy) : "memory");
    return copy.names.size();
}

int main()
{
    pthread_t thread;
    pthread_create(&thread, nullptr, library_spin, nullptr);
    pthread_join(thread, nullptr);
    std::vector<long> numbers(200000);
    for (size_t i = 0; i < numbers.size(); i++)
        numbers[i] = static_cast<long>(i * 7919 % 100003);
    sort_all(numbers);
    const Record record{std::vector<std::string>(1000, std::string(100, 'x'))};
    for (int i = 0; i < 2000; i++)
        copy_all(record);
    grind(); // grinds
}
