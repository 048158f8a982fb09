// What a page has to cope with in C++: long names that differ only at their ends, hundreds of
// functions, a name of one letter, and most of the time in a library that has no source text.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <regex>
#include <string>
#include <vector>

#define KEEP __attribute__((noinline, noclone))

static volatile unsigned long sink;

extern "C" KEEP void f(unsigned long turns)
{
    unsigned long value = sink;
    for (unsigned long i = 0; i < turns; i++)
        value = value * value + i;
    sink = value;
}

namespace warehouse::inventory::reconciliation
{
template <typename Ledger, int Shelf> struct QuarterlyStockAuditor {
    KEEP static void audit()
    {
        f(100000);
        sink += Shelf;
    }
};
} // namespace warehouse::inventory::reconciliation

template <int... Shelves> static void audit_all()
{
    using namespace warehouse::inventory::reconciliation;
    (QuarterlyStockAuditor<std::vector<long>, Shelves>::audit(), ...);
}

KEEP static void tally(int round)
{
    std::map<std::string, std::vector<int>> seen;
    for (int i = 0; i < 40; i++) {
        const std::string word = "item-" + std::to_string(i * round % 97);
        if (std::regex_match(word, std::regex("[a-z]+-([0-9]{1,3}|none)")))
            seen[word].push_back(i);
    }
    sink += seen.size();
}

KEEP static void scan(const std::vector<char> &bytes)
{
    for (int i = 0; i < 200; i++)
        sink += !memchr(bytes.data(), 1 + (int)(sink & 1), bytes.size());
}

int main(int count, char *arguments[])
{
    const std::vector<char> bytes(1 << 20);
    for (int round = count > 1 ? atoi(arguments[1]) : 100; round > 0; round--) {
        audit_all<1, 2, 3, 4, 5, 6>();
        tally(round);
        scan(bytes);
    }
    puts("done");
}
