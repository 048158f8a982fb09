/* system and popen, rebuilt on our posix_spawn: libc's own start the shell out of our sight, with
 * an environment from which the runtime has been removed. Like the originals, not for signal
 * handlers. */
#pragma once

/* In the child. */
void shell_after_fork(void);
