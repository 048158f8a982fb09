/* The text of a table of sockets in /proc/net. A socket's name is any program's to choose. */
#include "collector/wall/sockets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *table = g_strndup(size ? (const char *)data : "", size);
    struct sockets sockets = {0};
    sockets_read_ports(&sockets, table);
    sockets_read_local(&sockets, table);
    if (sockets.roles && g_hash_table_size(sockets.roles) > size)
        abort();
    sockets_clear(&sockets);
    return 0;
}
