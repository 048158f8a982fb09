/* One function for each use of a string routine. It prints, as JSON, the bytes that each must be
 * charged with reading and writing. Build with -fno-builtin; at -O2 these are tail calls. */
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <wchar.h>

char text[] = "the quick brown fox jumps over the lazy dog"; /* 43 characters */
char other[] = "the quick Brown cat", vowels[] = "aeiou", head[] = "eht", word[] = "fox";
char joined[200] = "abc", large[100000], copy[100000];
wchar_t wide[] = L"seven77", wide_copy[20];

// clang-format off
#define CASES(X)                                                     \
    X(copy_none,      0,     0,     memcpy(copy, text, 0))           \
    X(copy_3,         3,     3,     memcpy(copy, text, 3))           \
    X(copy_37,        37,    37,    memcpy(copy + 1, text + 2, 37))  \
    X(copy_large,     99999, 99999, memcpy(copy, large + 1, 99999))  \
    X(copy_to_end,    21,    21,    mempcpy(copy, text, 21))         \
    X(copy_until,     4,     4,     memccpy(copy, text, ' ', 30))    \
    X(move_up,        1001,  1001,  memmove(large + 5, large, 1001)) \
    X(set_77,         0,     77,    memset(copy + 3, 1, 77))         \
    X(compare_bytes,  2 * 11, 0,    memcmp(text, other, 19))         \
    X(compare_equal,  2 * 7, 0,     memcmp(text, other, 7))          \
    X(compare,        2 * 11, 0,    strcmp(text, other))             \
    X(compare_itself, 2 * 4, 0,     strcmp(word, word))              \
    X(compare_5,      2 * 5, 0,     strncmp(text, other, 5))         \
    X(compare_folded, 2 * 17, 0,    strcasecmp(text, other))         \
    X(find_byte,      5,     0,     memchr(text, 'q', 40))           \
    X(miss_byte,      40,    0,     memchr(text, '!', 40))           \
    X(find_last_byte, 3,     0,     memrchr(text, 'd', 43))          \
    X(measure,        44,    0,     strlen(text))                    \
    X(measure_9,      9,     0,     strnlen(text, 9))                \
    X(find,           11,    0,     strchr(text, 'b'))               \
    X(miss,           44,    0,     strchr(text, '!'))               \
    X(find_last,      44,    0,     strrchr(text, 't'))              \
    X(span,           4 + 4, 0,     strspn(text, head))              \
    X(find_any,       3 + 6, 0,     strpbrk(text, vowels))           \
    X(find_word,      19 + 4, 0,    strstr(text, word))              \
    X(copy_string,    44,    44,    strcpy(copy, text))              \
    X(copy_padded,    4,     50,    strncpy(copy, word, 50))         \
    X(append,         4 + 6, 6,     strcat(joined, vowels))          \
    X(append_2,       9 + 2, 3,     strncat(joined, vowels, 2))      \
    X(duplicate,      44,    44,    strdup(text))                    \
    X(measure_wide,   32,    0,     wcslen(wide))                    \
    X(copy_wide,      20,    20,    wmemcpy(wide_copy, wide, 5))
// clang-format on

#define DEFINE(name, read, written, call)                        \
    __attribute__((noinline, noipa)) __typeof__(call) name(void) \
    {                                                            \
        return call;                                             \
    }
CASES(DEFINE)

int main(void)
{
#define RUN(name, read, written, call) \
    name();                            \
    printf("{\"name\": \"%s\", \"read\": %d, \"written\": %d}\n", #name, read, written);
    CASES(RUN)
    return 0;
}
