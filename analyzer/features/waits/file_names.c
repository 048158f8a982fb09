#include "analyzer/features/waits/file_names.h"

#include "common/format/wait_format.h"
#include "common/host/containers.h"

#include <netdb.h>
#include <sys/un.h>

/* An abstract name starts with a zero byte, and may hold more; ss(8) shows each as '@'. */
static char *local_address(struct cursor address)
{
    cursor_take(&address, offsetof(struct sockaddr_un, sun_path));
    const size_t size = cursor_left(&address);
    if (!size || *address.at)
        return g_strndup(size ? (const char *)address.at : "", size);
    GString *name = g_string_new(NULL);
    for (size_t i = 0; i < size; i++)
        g_string_append_c(name, address.at[i] ? (char)address.at[i] : '@');
    return g_string_free(name, false);
}

static char *socket_name(uint64_t kind, uint64_t type, struct cursor bytes)
{
    struct sockaddr_storage address = {0};
    memcpy(&address, bytes.at, MIN(cursor_left(&bytes), sizeof address));
    const char *relation = kind == FILE_PEER ? "to" : kind == FILE_BOUND ? "at" : "clients of";
    if (address.ss_family == AF_UNIX) {
        g_autofree char *path = local_address(bytes);
        return g_strdup_printf("unix %s %s", relation, path);
    }
    char host[NI_MAXHOST], port[NI_MAXSERV];
    if (address.ss_family == AF_INET6) /* this machine's interfaces are not the recording one's */
        ((struct sockaddr_in6 *)&address)->sin6_scope_id = 0;
    if ((address.ss_family != AF_INET && address.ss_family != AF_INET6) ||
        getnameinfo((const struct sockaddr *)&address, sizeof address, host, sizeof host, port,
                    sizeof port, NI_NUMERICHOST | NI_NUMERICSERV))
        return address.ss_family == AF_NETLINK
                   ? g_strdup("netlink")
                   : g_strdup_printf("socket of family %u", address.ss_family);
    const char *protocol = type == SOCK_STREAM ? "tcp" : type == SOCK_DGRAM ? "udp" : "ip";
    return g_strdup_printf(address.ss_family == AF_INET6 ? "%s %s [%s]:%s" : "%s %s %s:%s",
                           protocol, relation, host, port);
}

static const char *kind_of_path(const char *path)
{
    static const struct {
        const char *prefix, *kind;
    } kinds[] = {{"pipe:[", "pipe"},
                 {"socket:[", "socket"},
                 {"anon_inode:", "other"},
                 {"/dev/shm/", "file"},
                 {"/dev/", "device"}};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_has_prefix(path, kinds[i].prefix))
            return kinds[i].kind;
    return "file";
}

struct file_name *file_name_parse(struct cursor payload)
{
    const uint64_t number = cursor_varint(&payload), kind = cursor_varint(&payload),
                   socket_type = cursor_varint(&payload);
    const struct cursor bytes = cursor_string(&payload);
    if (payload.failed || !cursor_left(&bytes) || kind > FILE_ACCEPTED)
        return NULL;
    struct file_name *file = g_new(struct file_name, 1);
    file->number = number;
    file->name = kind == FILE_PATH ? g_strndup((const char *)bytes.at, cursor_left(&bytes))
                                   : socket_name(kind, socket_type, bytes);
    file->kind = kind == FILE_PATH ? kind_of_path(file->name) : "socket";
    return file;
}

void file_name_free(struct file_name *file)
{
    if (file)
        g_free(file->name);
    g_free(file);
}

GHashTable *file_names_read(const struct stream_index *stream)
{
    GHashTable *names =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)file_name_free);
    for (guint i = 0; i < stream->other_records->len; i++) {
        const struct process_record *record =
            &g_array_index(stream->other_records, struct process_record, i);
        struct file_name *file =
            record->type == RECORD_FILE ? file_name_parse(cursor_of(record->payload)) : NULL;
        if (file)
            g_hash_table_replace(names, &file->number, file);
    }
    return names;
}
