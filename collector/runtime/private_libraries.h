/* Loads libunwind and the instruction decoder into a namespace of their own. There the program
 * cannot bind to their symbols (libunwind's would replace the C++ unwinder), they cannot bind to
 * its, and a library of the same name that it loads later is still the one it asked for.
 *
 * The loader calls malloc to do so. If that is not libc's, it may not work before its constructors
 * have run, so loading waits for main or the first thread. Not for signal handlers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Call once at start, while the process has one thread. */
void private_libraries_init(void);

/* Loads them now, if that was put off. */
void private_libraries_require(void);

/* Whether the library with that load bias is one of them. Their destructors run at exit, and are
 * our overhead. Safe in a signal handler. */
bool private_libraries_include(uint64_t bias);
