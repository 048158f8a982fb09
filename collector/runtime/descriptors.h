/* Keeps our descriptors out of the program's way: at high numbers, and within a budget. The program
 * may still close or replace one, so its holder verifies it before each use. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Call in a forked child, when none is held. */
void descriptors_after_fork(void);

/* A close-on-exec copy of `fd` at a high number, or -1 if the budget is spent. */
int descriptor_keep(int fd);

bool descriptors_are_spent(void);

/* Whether more than half of the budget is spent. */
bool descriptors_are_scarce(void);

/* Returns a kept descriptor's share of the budget. The holder closes it, if it is still ours. */
void descriptor_forget(void);

/* A descriptor, and what it must still refer to. */
struct kept_file {
    int fd;
    uint64_t device, inode;
};

struct kept_file kept_file_of(int fd);
bool kept_file_is_intact(const struct kept_file *kept);
