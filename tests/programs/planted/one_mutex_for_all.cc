// Rolls dice on several threads and draws up a histogram of the totals. Every thread takes the
// same mutex for every roll, instead of keeping its own counts and merging them at the end.
// Kind: lock-contention

#include <algorithm>
#include <array>
#include <cstdint>
#include <iostream>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

constexpr int dice = 8;
constexpr long rolls = 12000000;
using Counts = std::array<long, 6 * dice + 1>;

struct Histogram {
    std::mutex mutex;
    Counts counts{};
};

static int roll(uint64_t seed)
{
    int total = 0;
    for (int die = 0; die < dice; die++) {
        seed = (seed ^ seed >> 31) * 6364136223846793005u + 1442695040888963407u;
        total += 1 + ((seed >> 32) * 6 >> 32);
    }
    return total;
}

static void tally(Histogram &histogram, long first, long end)
{
    for (long i = first; i < end; i++) {
        int total = roll(i);
        std::lock_guard<std::mutex> lock(histogram.mutex); // guilty
        histogram.counts[total]++;
    }
}

static void tally_mended(Histogram &histogram, long first, long end)
{
    Counts mine{};
    for (long i = first; i < end; i++)
        mine[roll(i)]++;
    std::lock_guard<std::mutex> lock(histogram.mutex);
    for (size_t total = 0; total < mine.size(); total++)
        histogram.counts[total] += mine[total];
}

int main(int argc, char **argv)
{
    bool mended = argc > 1 && std::string(argv[1]) == "mended";
    int repeats = mended ? 8 : 1;
    long workers = std::clamp(std::thread::hardware_concurrency(), 2u, 4u);
    Histogram histogram;

    std::vector<std::thread> threads;
    for (long w = 0; w < workers; w++) {
        threads.emplace_back([&, w] {
            auto job = mended ? tally_mended : tally;
            for (int r = 0; r < repeats; r++)
                job(histogram, rolls * w / workers, rolls * (w + 1) / workers);
        });
    }
    for (std::thread &thread : threads)
        thread.join();

    for (int total = dice; total <= 6 * dice; total += 5)
        std::cout << total << ": " << histogram.counts[total] / repeats << '\n';
}
