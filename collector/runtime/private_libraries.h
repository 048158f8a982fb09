/* Loads libunwind and the instruction decoder into a namespace of their own. There the program
 * cannot bind to their symbols (libunwind's would replace the C++ unwinder), they cannot bind to
 * its, and a library of the same name that it loads later is still the one it asked for. */
#pragma once

/* Call once, while the process has one thread. Not for signal handlers. */
void private_libraries_load(void);
