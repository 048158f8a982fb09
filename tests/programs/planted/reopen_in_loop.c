// Prices orders with a tax rate that is kept in a settings file. It opens, reads and closes that
// file again for every order.
// Kind: small-io

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ORDERS = 240000, ITEMS = 40 };
static const char settings[] = "reopen_in_loop.conf";

static void save_tax_rate(int per_mille)
{
    FILE *file = fopen(settings, "w");
    if (!file || fprintf(file, "tax = %d\n", per_mille) < 0 || fclose(file) != 0) {
        perror(settings);
        exit(1);
    }
}

static int load_tax_rate(void)
{
    int per_mille;
    FILE *file = fopen(settings, "r"); // guilty
    if (!file || fscanf(file, "tax = %d", &per_mille) != 1) {
        fprintf(stderr, "%s: no tax rate\n", settings);
        exit(1);
    }
    fclose(file);
    return per_mille;
}

static int64_t net_price(uint32_t order)
{
    int64_t cents = 0;
    for (int item = 0; item < ITEMS; item++) {
        order = order * 1664525 + 1013904223;
        int64_t quantity = 1 + (order >> 28), price = 99 + (order >> 8) % 5000;
        cents += quantity * price * (quantity >= 10 ? 90 : 100) / 100;
    }
    return cents;
}

static int64_t takings(void)
{
    int64_t total = 0;
    for (uint32_t order = 0; order < ORDERS; order++)
        total += net_price(order) * (1000 + load_tax_rate()) / 1000; // guilty
    return total;
}

static int64_t takings_mended(void)
{
    int64_t total = 0;
    int tax_rate = load_tax_rate();
    for (uint32_t order = 0; order < ORDERS; order++)
        total += net_price(order) * (1000 + tax_rate) / 1000;
    return total;
}

int main(int argc, char **argv)
{
    int mended = argc > 1 && strcmp(argv[1], "mended") == 0;
    int repeats = mended ? 40 : 1;
    int64_t total = 0;
    save_tax_rate(175);
    for (int r = 0; r < repeats; r++)
        total += mended ? takings_mended() : takings();
    remove(settings);
    printf("%lld cents\n", (long long)(total / repeats));
    return 0;
}
