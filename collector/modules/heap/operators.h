/* C++'s new and delete in all their forms, and C23's sized frees.
 *
 * Those of the C++ library are built on malloc and free, so only an allocator's own need wrapping.
 * The other wrappers are withdrawn from our symbol table: a library that is loaded later, with a
 * C++ library or operators that only it can see, then binds as it would without us. */
#pragma once

/* For allocator_find, once it knows the allocator's bounds. */
void operators_find(void);
