/* What earlier stacks have shown of a program's calls. Zero is nothing. Functions are given by
 * their first address. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { KNOWN_PLACES = 8192 };

struct known_calls {
    struct known_place {
        uint64_t address;  /* that follows a call */
        uint64_t function; /* that the call has led to; 0 if there were several */
        uint32_t times;
    } places[KNOWN_PLACES];
    bool is_recursive[KNOWN_PLACES];
};

void known_add_call(struct known_calls *known, uint64_t return_address, uint64_t function);
void known_add_recursion(struct known_calls *known, uint64_t function);

/* Whether the call has led to that function several times, and never to another. */
bool known_has_call(const struct known_calls *known, uint64_t return_address, uint64_t function);
bool known_has_recursion(const struct known_calls *known, uint64_t function);
