/* Gives code analysis its instruction decoder, where that is a library.
 *
 * It is mapped at start, while its file is surely in reach, and relocated by the first sample that
 * needs it: most processes never do. The dynamic loader does not know of it, so neither the program
 * nor the decoder can bind to the other's symbols. */
#pragma once

/* Call once at start, while the process has one thread. */
void decoder_init(void);

/* Call in a forked child: another thread may have been relocating it. */
void decoder_after_fork(void);
