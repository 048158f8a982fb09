/* Tells a server's sockets from a client's, by the tables of the process's network namespace. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

enum socket_role {
    SOCKET_UNKNOWN, /* it has been closed, or is of another family */
    SOCKET_SERVES,  /* it listens, or was accepted, or is bound and has no peer */
    SOCKET_ASKS,    /* it has connected to a port */
    SOCKET_LOCAL,   /* of the Unix family, without a name: a client's, or one of a pair */
};

/* Zero is an empty one. */
struct sockets {
    GHashTable *roles;    /* by inode */
    uint64_t next_search; /* the tables are long, so they are read only now and then */
};

enum socket_role sockets_role(struct sockets *sockets, pid_t pid, uint64_t inode, uint64_t now);
void sockets_clear(struct sockets *sockets);

/* These two add the roles in the text of a table in /proc/net. For TCP, give the tables of both
 * versions of IP together, since a socket that listens on one may accept on the other. */
void sockets_read_ports(struct sockets *sockets, const char *table);
void sockets_read_local(struct sockets *sockets, const char *table);
