/* A small process that stands in our process group and does what we cannot do for ourselves.
 *
 * It tells a signal to the whole group, which the program has had too, from one to us alone: the
 * kernel serves a group's newest member first, so it has the signal by the time that we do. It
 * wakes us when we have stopped with the program and only the program is continued. And if we are
 * killed, it kills the program, which is what the sender meant. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct sentinel {
    pid_t pid; /* -1 if it could not be started, and then every signal counts as ours alone */
    int connection;
};

/* Call with all signals blocked, and before any thread is made. */
struct sentinel sentinel_start(pid_t program);

/* Whether it has had that signal since it was last asked. */
bool sentinel_had(const struct sentinel *sentinel, int number);

/* Has it send us SIGCONT, if the program runs again before it is next asked anything. */
void sentinel_await_program(const struct sentinel *sentinel);

void sentinel_dismiss(const struct sentinel *sentinel);
