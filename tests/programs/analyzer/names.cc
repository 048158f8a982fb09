// Functions whose names are hard to show. Each part takes a good share of the time.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <vector>

#define INLINED inline __attribute__((always_inline))
#define APART __attribute__((noinline))

static volatile long sink;
static long turns = 20000000;

namespace shop
{
namespace
{
struct Till {
    static INLINED void ring()
    {
        for (long i = 0; i < turns; i++)
            sink = sink + i;
    }
};
} // namespace

template <typename Work> APART long repeat(Work work, const std::string &, const std::string &)
{
    work();
    return sink;
}

APART void open(int)
{
    const auto first = [](long i) __attribute__((always_inline))
    {
        sink = sink * i;
    };
    for (long i = 0; i < turns; i++)
        first(i);
    repeat(
        []() __attribute__((always_inline)) {
            for (long i = 0; i < turns; i++)
                sink = sink ^ i;
        },
        "", "");
    repeat(
        []() APART {
            for (long i = 0; i < turns; i++)
                sink = sink - i;
        },
        "", "");
}
} // namespace shop

// The host's work must be next to its guest's.
// clang-format off
static INLINED void guest()
{
    for (long i = 0; i < turns; i++) sink = sink | i; }
extern "C" APART void host() { guest(); for (long i = 0; i < 4 * turns; i++) sink = sink & i; }
// clang-format on

extern "C" APART void descend(int depth)
{
    for (long i = 0; i < turns / 16; i++)
        sink = sink + depth;
    if (depth)
        descend(depth - 1);
    else
        shop::Till::ring();
    sink = 0;
}

// The user's own, however much it looks like the C library's.
extern "C" APART void __hash_avx2(std::vector<char> &bytes)
{
    for (long i = 0; i < turns; i++)
        sink = sink + 1;
    for (size_t i = 0; i < 2000; i++)
        std::memmove(&bytes[i % 2], &bytes[64], bytes.size() - 64);
}

int main()
{
    std::vector<int> numbers(400000);
    std::generate(numbers.begin(), numbers.end(), std::rand);
    std::sort(numbers.begin(), numbers.end(), [](int a, int b) { return a % 1009 < b % 1009; });
    std::map<std::string, int> counts;
    for (int number : numbers)
        counts[std::to_string(number % 9973)]++;
    std::vector<char> bytes(1 << 20);
    __hash_avx2(bytes);
    shop::open(0);
    host();
    descend(20);
}
