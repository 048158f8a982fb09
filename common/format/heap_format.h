/* What -H adds to the experiment format. Safe in a signal handler.
 *
 * An allocation is a sample of alloc-bytes. Its subject is the block's address, and its weight the
 * bytes that it stands for, an empty block counting as one. Whatever ends a block's life is in a
 * BLOCK_HEAP. The other three metrics have no samples, except in a merged experiment: the analyzer
 * derives them. */
#pragma once

#include <stdint.h>

#define ALLOC_BYTES_NAME "alloc-bytes"
#define ALLOC_COUNT_NAME "alloc-count"
#define LEAK_BYTES_NAME "leak-bytes"
#define PEAK_BYTES_NAME "peak-bytes"

/* An object of a JVM's heap is a sample of the first and a further one of the second. It has no
 * subject, and nothing records its end. */
#define JAVA_BYTES_NAME "java-alloc-bytes"
#define JAVA_COUNT_NAME "java-alloc-count"

/* With -H on, the interval is the bytes allocated so far over PACED_SAMPLES, but at least the
 * first. So a site with 5% of 2 GB or more has 1,500 samples, and a standard error of 2.6%. */
enum { FIRST_PACED_INTERVAL = 64 * 1024, PACED_SAMPLES = 32768 };

/* The same for a JVM's heap. A sample costs more there, so there is no exact stage, and a short
 * first interval serves small programs instead. */
enum { FIRST_JAVA_INTERVAL = 8 * 1024, PACED_JAVA_SAMPLES = 4096 };

/* A sample's subject_detail is the block's size, shifted, with this flag. */
enum { HEAP_IS_MAPPING = 1, HEAP_SIZE_SHIFT = 1 };

/* Each has a time and an address, as differences within the block, and a size. */
enum heap_record {
    HEAP_FREED = 1,    /* its size is 0 */
    HEAP_UNMAPPED = 2, /* a range, which may cover any parts of any mappings */
};

/* Before that, -H on records each of a process's first allocations. A run has a limit too, or a
 * build with thousands of processes would fill the disk. The manifest's detail gives the first. */
enum { EXACT_ALLOCATIONS = 100000, EXACT_ALLOCATIONS_OF_RUN = 2000000 };
#define EXACT_ALLOCATIONS_DETAIL "exact_allocations"
