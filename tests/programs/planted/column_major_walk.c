// Finds the noisiest channel in a table of readings that has one row for each moment. It totals
// the table column by column, so every reading comes from another cache line and another page.
// Kind: memory-stall

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 8192, CHANNELS = 4096, PASSES = 4 };

static void record(int32_t *table)
{
    uint32_t state = 7;
    for (size_t i = 0; i < (size_t)ROWS * CHANNELS; i++) {
        state = state * 1664525 + 1013904223;
        table[i] = state >> 22;
    }
}

static int64_t squared_error(int32_t reading, int32_t baseline)
{
    int64_t error = reading - baseline;
    return error * error;
}

static void channel_noise(const int32_t *table, int32_t baseline, int64_t *noise)
{
    for (size_t c = 0; c < CHANNELS; c++) {
        int64_t sum = 0;
        for (size_t r = 0; r < ROWS; r++)
            sum += squared_error(table[r * CHANNELS + c], baseline); // guilty
        noise[c] = sum;
    }
}

static void channel_noise_mended(const int32_t *table, int32_t baseline, int64_t *noise)
{
    memset(noise, 0, CHANNELS * sizeof *noise);
    for (size_t r = 0; r < ROWS; r++)
        for (size_t c = 0; c < CHANNELS; c++)
            noise[c] += squared_error(table[r * CHANNELS + c], baseline);
}

static int noisiest(const int64_t *noise)
{
    int worst = 0;
    for (int c = 1; c < CHANNELS; c++)
        if (noise[c] > noise[worst])
            worst = c;
    return worst;
}

int main(int argc, char **argv)
{
    int mended = argc > 1 && strcmp(argv[1], "mended") == 0;
    int repeats = mended ? 7 : 1;
    static int64_t noise[CHANNELS];
    int32_t *table = malloc(sizeof *table * ROWS * CHANNELS);
    if (!table)
        return 1;
    record(table);

    for (int r = 0; r < repeats; r++) {
        for (int pass = 0; pass < PASSES; pass++) {
            int32_t baseline = 200 * (pass + 1);
            if (mended)
                channel_noise_mended(table, baseline, noise);
            else
                channel_noise(table, baseline, noise);
            int worst = noisiest(noise);
            if (r == 0)
                printf("baseline %d: channel %d, %lld\n", baseline, worst, (long long)noise[worst]);
        }
    }
    free(table);
    return 0;
}
