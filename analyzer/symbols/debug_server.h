/* Files by build ID from the debuginfod servers in DEBUGINFOD_URLS, through libdebuginfod's cache.
 * Without that variable, nothing is loaded and nobody is asked. */
#pragma once

/* Each gives the path of a local copy, or NULL. The caller frees it, and must check the file. */
char *debug_server_debug_file(const char *build_id);
char *debug_server_object(const char *build_id);
