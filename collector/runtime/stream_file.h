/* Gets a descriptor of this process's stream whenever it must grow: the one we kept, else by its
 * absolute path, else from collect, which still has the rights that the program gave up. */
#pragma once

/* Returns 0 or an error number. */
int stream_file_create(void);

/* The callbacks of struct stream. */
int stream_file_open(void);
void stream_file_close(int fd);

/* Drops the parent's file in a forked child. */
void stream_file_forget(void);
