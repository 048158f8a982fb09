/* Strings in caller-provided space, without libc. Safe in a signal handler and after vfork. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Always terminated. What does not fit is dropped, and sets `overflowed`. */
struct chars {
    char *start;
    size_t length, capacity;
    bool overflowed;
};

static inline struct chars chars_in(char *space, size_t capacity)
{
    space[0] = '\0';
    return (struct chars){space, 0, capacity, false};
}

size_t chars_length(const char *text);

/* What follows `prefix` in `text`, or NULL if it starts otherwise. */
const char *chars_after(const char *text, const char *prefix);

bool chars_equal(const char *a, const char *b);

/* Reads digits in base 10 or 16, and moves *text past them and one separator. */
uint64_t chars_number(const char **text, unsigned base);

void chars_add_part(struct chars *chars, const char *text, size_t length);
void chars_add(struct chars *chars, const char *text);
void chars_add_number(struct chars *chars, uint64_t number);

bool chars_has(const char *text, char wanted);

/* What follows the last slash. */
const char *chars_base_name(const char *path);
