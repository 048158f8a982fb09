/* Reads a sample block as if each allocation had been recorded with all four of the heap's metrics.
 */
#pragma once

#include "analyzer/features/feature.h"

extern const struct deriver heap_deriver;
