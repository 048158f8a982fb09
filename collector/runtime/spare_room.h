/* A way to open a file when the program has used up its descriptors. */
#pragma once

/* Runs the function in a passing thread, which has a copy of the descriptor table with one number
 * freed, and waits for it. If no thread can be made, nothing is run. Needs all signals blocked. */
void with_spare_descriptor(void (*function)(void *), void *argument);
