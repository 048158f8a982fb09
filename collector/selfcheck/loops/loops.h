/* The program that `collect --self-check` profiles: "loops NAME [TYPE:CONFIG...]". Each loop has a
 * known answer, and prints what it knows of that as members of one JSON object.
 *
 * A check finds a function by name, so those are exported: a package strips all other names. */
#pragma once

#include <stdint.h>

enum {
    TOUCHED_PAGES = 2000,
    WRITES = 2000,
    BRIEF_THREADS = 200,
    SLEEPS = 100000,
#if defined(__x86_64__)
    NOP_SIZE = 1,
#else
    NOP_SIZE = 4,
#endif
};

#define NAMED __attribute__((noinline, used, visibility("default")))

/* The calling thread's, in nanoseconds. */
uint64_t cpu_time(void);

void print_member(const char *key, uint64_t value);

/* The address of one of our labels, as reports give it. */
void print_address(const char *key, const void *label);

/* The events of the command line, counted plainly in the calling thread: one for each core type. */
enum { MOST_PLAIN_COUNTERS = 4 };
struct plain_count {
    int fds[MOST_PLAIN_COUNTERS];
};
struct plain_count plain_count_begin(void);
void plain_count_end(const struct plain_count *counting); /* adds to the member "count" */

/* In stacks.c. */
void run_split(void), run_frames(void), run_calls(void), run_sled(void);
/* In accesses.c. */
void run_faults(void), run_writes(void), run_chase(void), run_guesses(void);
/* In totals.c. */
void run_varied(void), run_moving(void), run_threads(void), run_sleeps(void);
