// Normalises documents to lower case and indexes their words by hash. The normalising loop calls
// strlen in its condition, so it measures the whole document again for every character.
// Kind: none

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DOCUMENTS = 35, LENGTH = 60000, BUCKETS = 1024 };

static void compose(char *text, uint32_t seed)
{
    static const char alphabet[] = "etaoinshrdlucmfwypETAOINS    ,.-";
    for (size_t i = 0; i < LENGTH; i++) {
        seed = seed * 1664525 + 1013904223;
        text[i] = alphabet[seed >> 27];
    }
    text[LENGTH] = '\0';
}

static char fold(char c)
{
    if (c >= 'A' && c <= 'Z')
        return c - 'A' + 'a';
    return c >= 'a' && c <= 'z' ? c : ' ';
}

static void normalise(char *text)
{
    for (size_t i = 0; i < strlen(text); i++) // guilty
        text[i] = fold(text[i]);
}

static void normalise_mended(char *text)
{
    for (; *text; text++)
        *text = fold(*text);
}

static void index_words(const char *text, unsigned *buckets)
{
    while (*text) {
        if (*text == ' ') {
            text++;
            continue;
        }
        uint32_t hash = 2166136261u;
        while (*text && *text != ' ')
            hash = (hash ^ (unsigned char)*text++) * 16777619;
        buckets[hash % BUCKETS]++;
    }
}

int main(int argc, char **argv)
{
    int mended = argc > 1 && strcmp(argv[1], "mended") == 0;
    int repeats = mended ? 60 : 1;
    unsigned buckets[BUCKETS];
    char *text = malloc(LENGTH + 1);
    if (!text)
        return 1;

    for (int r = 0; r < repeats; r++) {
        memset(buckets, 0, sizeof buckets);
        for (int d = 0; d < DOCUMENTS; d++) {
            compose(text, d);
            if (mended)
                normalise_mended(text);
            else
                normalise(text);
            index_words(text, buckets);
        }
    }

    unsigned words = 0, fullest = 0;
    for (int b = 0; b < BUCKETS; b++) {
        words += buckets[b];
        if (buckets[b] > fullest)
            fullest = buckets[b];
    }
    printf("%u words, %u in the fullest bucket\n", words, fullest);
    free(text);
    return 0;
}
