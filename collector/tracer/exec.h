/* Carries the tool into the program that a process executes. A program that Valgrind cannot run is
 * left to run by itself, and the stream says so. */
#pragma once

#include "collector/tracer/valgrind.h"

/* Call before each system call. Returns whether it is an exec that is likely to succeed. */
bool exec_prepare(UInt number, const UWord *arguments);
