/* Gives files and sockets their numbers, and records what each number stands for. A number is a
 * hash of the name, so nothing has to be remembered. Safe in a signal handler.
 *
 * Each returns IO_UNKNOWN if there is no name to be had. The program's pointers may be wild. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

uint64_t name_descriptor(int fd, bool is_socket, bool is_accepted);

/* A path as the program gave it. */
uint64_t name_path(const char *path);

/* What the socket is about to be connected to. */
uint64_t name_destination(int fd, const void *address, size_t size);

void names_after_fork(void);
