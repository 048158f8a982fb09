/* Replaces the addresses in the kernel's call chains by the names of their functions. */
#pragma once

#include "common/store/kernel_stacks.h"

/* Encodes a stack for each of `chains`, in their order, and only the functions that those have. A
 * chain is a GBytes of at most MAX_KERNEL_DEPTH addresses of instructions, outermost first. `list`
 * is the text of kernel_symbols.h, and is cut up. */
void kernel_chains_encode(const GPtrArray *chains, char *list, struct kernel_encoder *encoder);
