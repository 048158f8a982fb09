// Totals shopping baskets from a price list. The function that prices a basket takes the list by
// value, so every call copies and then frees the whole map. The parameter and the call are marked.
// Kind: allocation

#include <iostream>
#include <random>
#include <string>
#include <unordered_map>
#include <vector>

struct Item {
    int product;
    int quantity;
};
using Basket = std::vector<Item>;
using PriceList = std::unordered_map<int, long>;

constexpr int products = 500;

static PriceList make_prices(std::mt19937 &random)
{
    PriceList prices;
    for (int product = 0; product < products; product++)
        prices[product] = 50 + random() % 2000;
    return prices;
}

static std::vector<Basket> make_baskets(std::mt19937 &random, int count)
{
    std::vector<Basket> baskets(count);
    for (Basket &basket : baskets) {
        basket.resize(5 + random() % 30);
        for (Item &item : basket)
            item = {int(random() % products), int(1 + random() % 6)};
    }
    return baskets;
}

static long three_for_two(long price, int quantity)
{
    return price * (quantity - quantity / 3);
}

static long basket_total(const Basket &basket, PriceList prices) // guilty
{
    long total = 0;
    for (const Item &item : basket)
        total += three_for_two(prices.at(item.product), item.quantity);
    return total;
}

static long basket_total_mended(const Basket &basket, const PriceList &prices)
{
    long total = 0;
    for (const Item &item : basket)
        total += three_for_two(prices.at(item.product), item.quantity);
    return total;
}

int main(int argc, char **argv)
{
    bool mended = argc > 1 && std::string(argv[1]) == "mended";
    int repeats = mended ? 150 : 1;
    std::mt19937 random(2);
    const PriceList prices = make_prices(random);
    const std::vector<Basket> baskets = make_baskets(random, 100000);

    long revenue = 0;
    for (int r = 0; r < repeats; r++) {
        for (const Basket &basket : baskets) {
            if (mended)
                revenue += basket_total_mended(basket, prices);
            else
                revenue += basket_total(basket, prices); // guilty
        }
    }
    std::cout << "revenue " << revenue / repeats << '\n';
}
