/* Intercepts the calls that make a thread, so that it is sampled from its first function on. */
#pragma once

#include "collector/runtime/thread.h"

/* Begins sampling a thread that libc made by itself, if that is needed. Not for signal handlers. */
void thread_adopt(void);
