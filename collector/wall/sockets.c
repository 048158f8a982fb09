#include "collector/wall/sockets.h"

#include "common/base/bytes.h"
#include "common/base/sys.h"
#include "common/host/files.h"

/* A search is followed by so many times its length without one. */
enum { SEARCH_SPACING = 100, MOST_KNOWN = 1 << 18 };

enum { PORT_LOCAL = 1, PORT_PEER, PORT_INODE = 9, PORT_FIELDS };
enum { LOCAL_INODE = 6, LOCAL_NAME, LOCAL_FIELDS };

/* Finds the first words of the line, and moves *text to the next one. Returns how many it has. */
static size_t split_line(const char **text, const char *words[], size_t most)
{
    size_t count = 0;
    const char *at = *text;
    while (*(at += strspn(at, " ")) && *at != '\n') {
        if (count < most)
            words[count++] = at;
        at += strcspn(at, " \n");
    }
    *text = at + (*at == '\n');
    return count;
}

static void set_role(struct sockets *sockets, const char *inode, enum socket_role role)
{
    if (!sockets->roles)
        sockets->roles = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(sockets->roles, GSIZE_TO_POINTER(g_ascii_strtoull(inode, NULL, 10)),
                        GUINT_TO_POINTER(role));
}

/* Of ADDRESS:PORT, in hexadecimal. */
static uint16_t port_of(const char *word)
{
    word += strcspn(word, ": \n");
    return *word == ':' ? (uint16_t)g_ascii_strtoull(word + 1, NULL, 16) : 0;
}

void sockets_read_ports(struct sockets *sockets, const char *table)
{
    g_autofree bool *is_served = g_new0(bool, UINT16_MAX + 1);
    const char *words[PORT_FIELDS];
    for (const char *at = table; *at;)
        if (split_line(&at, words, PORT_FIELDS) == PORT_FIELDS && !port_of(words[PORT_PEER]))
            is_served[port_of(words[PORT_LOCAL])] = true;
    for (const char *at = table; *at;)
        if (split_line(&at, words, PORT_FIELDS) == PORT_FIELDS)
            set_role(sockets, words[PORT_INODE],
                     is_served[port_of(words[PORT_LOCAL])] ? SOCKET_SERVES : SOCKET_ASKS);
}

/* An accepted socket has the name of the one that listened. */
void sockets_read_local(struct sockets *sockets, const char *table)
{
    const char *words[LOCAL_FIELDS];
    for (const char *at = table; *at;) {
        const size_t count = split_line(&at, words, LOCAL_FIELDS);
        if (count > LOCAL_INODE)
            set_role(sockets, words[LOCAL_INODE],
                     count > LOCAL_NAME ? SOCKET_SERVES : SOCKET_LOCAL);
    }
}

static enum socket_role known_role(const struct sockets *sockets, uint64_t inode)
{
    return sockets->roles
               ? GPOINTER_TO_UINT(g_hash_table_lookup(sockets->roles, GSIZE_TO_POINTER(inode)))
               : SOCKET_UNKNOWN;
}

static void read_protocol(struct sockets *sockets, pid_t pid, const char *protocol)
{
    g_autofree char *old = file_text("/proc/%d/net/%s", pid, protocol),
                    *new = file_text("/proc/%d/net/%s6", pid, protocol),
                    *both = g_strconcat(old ? old : "", new, NULL);
    sockets_read_ports(sockets, both);
}

enum socket_role sockets_role(struct sockets *sockets, pid_t pid, uint64_t inode, uint64_t now)
{
    if (known_role(sockets, inode) || now < sockets->next_search)
        return known_role(sockets, inode);
    const uint64_t start = sys_clock(CLOCK_THREAD_CPUTIME_ID);
    if (sockets->roles && g_hash_table_size(sockets->roles) > MOST_KNOWN)
        g_hash_table_remove_all(sockets->roles);
    g_autofree char *local = file_text("/proc/%d/net/unix", pid);
    sockets_read_local(sockets, local ? local : "");
    if (!known_role(sockets, inode))
        read_protocol(sockets, pid, "tcp");
    if (!known_role(sockets, inode))
        read_protocol(sockets, pid, "udp");
    /* Up to a second of that spacing can be saved up, so that a few new sockets need not wait. */
    const uint64_t cost = SEARCH_SPACING * (sys_clock(CLOCK_THREAD_CPUTIME_ID) - start);
    sockets->next_search = MAX(sockets->next_search, excess(now, NS_PER_SECOND)) + cost;
    return known_role(sockets, inode);
}

void sockets_clear(struct sockets *sockets)
{
    g_clear_pointer(&sockets->roles, g_hash_table_unref);
}
