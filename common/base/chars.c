#include "common/base/chars.h"

size_t chars_length(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

const char *chars_after(const char *text, const char *prefix)
{
    for (; *prefix; prefix++, text++)
        if (*text != *prefix)
            return NULL;
    return text;
}

bool chars_equal(const char *a, const char *b)
{
    const char *rest = chars_after(a, b);
    return rest && !*rest;
}

uint64_t chars_number(const char **text, unsigned base)
{
    uint64_t number = 0;
    for (;; ++*text) {
        const char digit = **text;
        if (digit >= '0' && digit <= '9')
            number = number * base + (uint64_t)(digit - '0');
        else if (base == 16 && digit >= 'a' && digit <= 'f')
            number = number * base + (uint64_t)(digit - 'a' + 10);
        else
            break;
    }
    if (**text)
        ++*text;
    return number;
}

void chars_add_part(struct chars *chars, const char *text, size_t length)
{
    if (length >= chars->capacity - chars->length) {
        chars->overflowed = true;
        return;
    }
    __builtin_memcpy(chars->start + chars->length, text, length);
    chars->length += length;
    chars->start[chars->length] = '\0';
}

void chars_add(struct chars *chars, const char *text)
{
    chars_add_part(chars, text, chars_length(text));
}

void chars_add_number(struct chars *chars, uint64_t number)
{
    char digits[20];
    size_t first = sizeof digits;
    do
        digits[--first] = (char)('0' + number % 10);
    while (number /= 10);
    chars_add_part(chars, digits + first, sizeof digits - first);
}

bool chars_has(const char *text, char wanted)
{
    while (*text && *text != wanted)
        text++;
    return *text;
}

const char *chars_base_name(const char *path)
{
    const char *name = path + chars_length(path);
    while (name > path && name[-1] != '/')
        name--;
    return name;
}
