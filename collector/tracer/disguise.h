/* Keeps Valgrind out of what the program can see: its environment, its argv[0] and its name.
 *
 * The tool is its own launcher and needs no preloaded library, so no variable has to be set, and
 * Valgrind need not be installed where it runs. */
#pragma once

#define OWN_FILE "/proc/self/exe"

/* Call before the program's first instruction. */
void disguise_start(void);

/* Sets the tracer_option that the next image of this process will have. */
void disguise_hand_over(const char *name, const char *value);
