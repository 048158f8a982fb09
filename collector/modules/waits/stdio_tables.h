/* stdio reads and writes inside libc, where no interposer sees it. But it does so through a table
 * of functions for each kind of stream, whose layout is part of glibc's ABI. Replacing three
 * entries catches every stdio call at the moment that its buffer cannot serve it, the inlined ones
 * and the flush at exit too, and adds nothing to the others. */
#pragma once

/* Before the program runs. Returns 0, or an error number if the tables were left as they were. */
int stdio_tables_install(void);
