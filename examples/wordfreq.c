/* Prints the commonest words of a generated text. It is slower than it should be, for a reason
 * that a profile makes plain:
 *
 *     cc -O2 -g wordfreq.c -o wordfreq
 *     collect -h cycles ./wordfreq
 *     analyzer -functions -source find_entry
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))

enum { WORDS = 1500000, VOCABULARY = 40000, LONGEST_WORD = 15, BUCKETS = 1 << 16, SHOWN = 3 };

struct entry {
    struct entry *next;
    uint32_t count;
    char word[LONGEST_WORD + 1];
};

static struct entry *buckets[BUCKETS];
static struct entry entries[VOCABULARY];
static size_t entry_count;
static char text[WORDS * (LONGEST_WORD + 1)];

static uint32_t next_random(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(*state >> 33);
}

/* Low ranks are drawn more often, as in real text, and a rank always spells the same word. */
NOINLINE static void generate_text(void)
{
    uint64_t state = 1;
    char *out = text;
    for (int i = 0; i < WORDS; i++) {
        const uint32_t commonest = 1 + next_random(&state) % VOCABULARY;
        uint64_t spelling = next_random(&state) % commonest + 1;
        for (uint32_t length = 4 + next_random(&spelling) % 6; length; length--)
            *out++ = (char)('a' + next_random(&spelling) % 26);
        *out++ = ' ';
    }
}

/* The flaw: sums of letters fall into a few hundred of the buckets. */
static uint32_t hash_word(const char *word)
{
    uint32_t hash = 0;
    for (; *word; word++)
        hash += (uint8_t)*word;
    return hash;
}

NOINLINE static struct entry *find_entry(const char *word)
{
    struct entry **bucket = &buckets[hash_word(word) % BUCKETS];
    for (struct entry *entry = *bucket; entry; entry = entry->next)
        if (entry->word[0] == word[0] && strcmp(entry->word, word) == 0)
            return entry;
    struct entry *entry = &entries[entry_count++];
    snprintf(entry->word, sizeof entry->word, "%s", word);
    entry->next = *bucket;
    *bucket = entry;
    return entry;
}

NOINLINE static void count_words(void)
{
    char *rest = NULL;
    for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        find_entry(word)->count++;
}

static int by_falling_count(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return (a->count < b->count) - (a->count > b->count);
}

NOINLINE static void print_commonest(void)
{
    qsort(entries, entry_count, sizeof *entries, by_falling_count);
    for (size_t i = 0; i < SHOWN; i++)
        printf("%6u %s\n", entries[i].count, entries[i].word);
}

int main(void)
{
    generate_text();
    count_words();
    print_commonest();
    return 0;
}
