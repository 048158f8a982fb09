/* Waits in calls that every runtime interposes already: syscall, the waits for children and those
 * for signals. They are measured between that interposer and libc. */
#pragma once

void underneath_install(void);
