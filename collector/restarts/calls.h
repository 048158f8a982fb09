/* Restarts the calls that a counter's signal has cut short: see runtime/interruptions.h.
 *
 * Each wrapper is exported weakly. Where a wrapper of -s or -i takes its place, that one passes the
 * call on to it, so a restarted call is one wait. */
#pragma once

/* None of the functions has more than seven arguments, and all are words, so one type serves. */
typedef long word_function(long, long, long, long, long, long, long);

word_function restart_epoll_pwait2, restart_sem_clockwait;

/* The wrapper of the function of that name, or NULL. */
void *restarts_wrapper_of(const char *name);

/* The function behind one of the wrappers. Any other function stands for itself. */
const void *restarts_function_behind(const void *function);
