/* Carries the runtime across an exec in the environment, and takes it out again before the program
 * can look. Never allocates; safe after vfork. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a new process image is told. */
struct handover {
    const char *runtime_path, *control_path;
    size_t runtime_length; /* its path has no terminator */
    uint64_t secret[2];    /* for requests */
    uint64_t pid;          /* of the process that is replacing its image; 0 for a new one */
    uint64_t process;      /* that process's number in the run */
};

/* Bytes of pointer-aligned space that environment_inject needs. `original` may be NULL. */
size_t environment_space(char *const original[], const struct handover *handover);

/* Builds the environment in `space`. It points into `original` too. */
char **environment_inject(void *space, size_t size, char *const original[],
                          const struct handover *handover);

/* Whether another collect has already prepared this environment. */
bool environment_is_injected(char *const environment[]);

/* Undoes environment_inject in place. False if there was nothing to undo. The paths stay where they
 * were, and the secret is erased there. */
bool environment_restore(char **environment, struct handover *handover);

/* The value of the first variable of that name, or NULL. */
const char *environment_value(char *const environment[], const char *name);
