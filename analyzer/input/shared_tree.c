#include "analyzer/input/shared_tree.h"

#include "common/host/files.h"

/* A node has its own number, so that one after a lost block is not taken for another. */
static bool read_node(GArray *nodes, struct cursor *payload)
{
    const uint64_t number = cursor_varint(payload), distance = cursor_varint(payload);
    struct shared_node node = {.object = (uint32_t)cursor_varint(payload),
                               .parent = (uint32_t)(number - distance)};
    node.offset = cursor_varint(payload);
    if (payload->failed || number != nodes->len || !distance || distance > number)
        return false;
    node.depth = g_array_index(nodes, struct shared_node, node.parent).depth + 1;
    if (node.depth > MAX_STACK_DEPTH)
        return false;
    g_array_append_val(nodes, node);
    return true;
}

GArray *shared_tree_read(const char *experiment)
{
    GArray *nodes = g_array_set_size(g_array_new(false, true, sizeof(struct shared_node)), 1);
    g_autofree char *path = g_build_filename(experiment, TREE_FILE, NULL);
    g_autoptr(stream_index) index = stream_index_read(path, NULL);
    g_autoptr(GByteArray) buffer = g_byte_array_new();
    auto_close const int fd = open_regular(path, NULL);
    for (guint i = 0; index && i < index->blocks->len; i++) {
        struct cursor records, payload;
        if (!stream_read_block(fd, g_array_index(index->blocks, struct block_place, i), buffer,
                               &records))
            return nodes;
        for (uint64_t type; stream_next_record(&records, &type, &payload);)
            if (type == RECORD_NODE && !read_node(nodes, &payload))
                return nodes;
    }
    return nodes;
}

static int compare_with_base(const void *key, const void *element)
{
    const uint64_t object = *(const uint32_t *)key,
                   other = ((const struct object_base *)element)->object;
    return (object > other) - (object < other);
}

uint64_t shared_node_address(const struct shared_node *node, const GArray *bases)
{
    const struct object_base *found = bases->len ? bsearch(&node->object, bases->data, bases->len,
                                                           sizeof *found, compare_with_base)
                                                 : NULL;
    return node->offset + (found ? found->base : 0);
}
