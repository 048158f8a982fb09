/* Says which allocation site the heap address of a sample belonged to when the sample was taken.
 * Filters do not apply to the allocations. Memory follows the samples with such an address. */
#pragma once

#include "analyzer/features/feature.h"

/* Without -H, no address has an owner. */
extern const struct address_namer heap_namer;
