/* Gets a descriptor of this process's stream whenever it must grow: one that we hold, else by its
 * absolute path, else from collect, which still has the rights that the program gave up.
 *
 * Programs notice a descriptor, even at a high number, so none is held without need. */
#pragma once

/* Returns 0 or an error number. */
int stream_file_create(void);

/* The callbacks of struct stream. */
int stream_file_open(void);
void stream_file_close(int fd);
void stream_file_with_room(void (*function)(void *), void *argument);

/* Holds a descriptor from now on: the process may lose access to the file, or is about to have
 * another thread, whose choice of a low number could collide with our brief use of it. */
void stream_file_hold(void);

/* Drops the parent's file in a forked child. */
void stream_file_forget(void);
