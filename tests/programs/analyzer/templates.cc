// Optimised C++ with many inlined calls, lambdas, exceptions and a switch.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

namespace
{
int classify(int value)
{
    switch (value % 7) {
    case 0:
        return value / 3;
    case 1:
        return value * 5;
    case 2:
        return value ^ 0x55;
    case 3:
        return value >> 2;
    case 4:
        return -value;
    case 5:
        throw std::range_error(std::to_string(value));
    default:
        return 1;
    }
}
} // namespace

namespace shop
{
template <typename Key> struct Ledger {
    std::map<Key, std::vector<int>> entries;

    __attribute__((noinline)) long settle(int rounds)
    {
        long sum = 0;
        for (int round = 0; round < rounds; round++) {
            for (auto &entry : entries) {
                std::sort(entry.second.begin(), entry.second.end(),
                          [round](int a, int b) { return (a ^ round) < (b ^ round); });
                sum += entry.second.front();
            }
        }
        return sum;
    }
};
} // namespace shop

int main()
{
    shop::Ledger<std::string> ledger;
    std::unordered_map<std::string, std::function<int(int)>> rules{{"classify", classify}};
    for (int i = 0; i < 4000; i++) {
        try {
            ledger.entries[std::to_string(i % 10)].push_back(rules.at("classify")(i));
        } catch (const std::exception &problem) {
            ledger.entries[problem.what()].push_back(0);
        }
    }
    std::printf("%ld\n", ledger.settle(2000));
}
