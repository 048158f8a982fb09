/* Starts the user's browser, and leaves it to itself: it gets a session of its own and none of our
 * descriptors, so neither Ctrl-C nor the reader of our output has to do with it. */
#pragma once

/* Tries the commands of $BROWSER, or without that xdg-open, until one does not fail at once. `path`
 * must be absolute. Returns NULL, or else why none could be started; the caller frees that. */
char *open_in_browser(const char *path);
