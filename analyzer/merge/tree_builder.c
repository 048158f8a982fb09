#include "analyzer/merge/tree_builder.h"

#include "analyzer/load/sites.h"
#include "analyzer/load/tree.h"
#include "analyzer/merge/block_file.h"

struct last_stack {
    uint32_t depth;
    uint64_t addresses[MAX_STACK_DEPTH];
    uint32_t nodes[MAX_STACK_DEPTH + 1];
};

struct tree_builder {
    struct tree *tree;
    struct sites sites; /* an object's number is a site's detail, and 0 is no object */
    const struct image *image;
    GTree *first_mappings; /* of the image, by object number; their biases are the bases */
    struct last_stack last[STACK_KINDS];
};

static int compare_numbers(const void *a, const void *b)
{
    return (GPOINTER_TO_UINT(a) > GPOINTER_TO_UINT(b)) -
           (GPOINTER_TO_UINT(a) < GPOINTER_TO_UINT(b));
}

struct tree_builder *tree_builder_new(void)
{
    struct tree_builder *builder = g_new0(struct tree_builder, 1);
    builder->tree = tree_new(0);
    builder->first_mappings = g_tree_new(compare_numbers);
    sites_init(&builder->sites);
    tree_join(builder->tree);
    return builder;
}

void tree_builder_free(struct tree_builder *builder)
{
    tree_part(builder->tree);
    tree_free(builder->tree);
    sites_clear(&builder->sites);
    g_tree_unref(builder->first_mappings);
    g_free(builder);
}

void tree_builder_begin_image(struct tree_builder *builder, const struct image *image)
{
    builder->image = image;
    g_tree_unref(builder->first_mappings);
    builder->first_mappings = g_tree_new(compare_numbers);
    for (int kind = 0; kind < STACK_KINDS; kind++)
        builder->last[kind].depth = 0;
}

/* Any base would give the address back. The right object only makes more stacks the same, so the
 * time does not matter here. */
static uint32_t site_of(struct tree_builder *builder, uint64_t address)
{
    const struct image *image = builder->image;
    const struct mapping *mapping =
        address_space_find(&image->space, address - 1, UINT64_MAX, NULL);
    if (!mapping)
        return sites_derive(&builder->sites, (struct site){.address = address});
    const uint32_t object =
        image->objects[mapping - (const struct mapping *)image->stream->mappings->data]->index + 1;
    const struct mapping *first = g_tree_lookup(builder->first_mappings, GUINT_TO_POINTER(object));
    if (!first)
        g_tree_insert(builder->first_mappings, GUINT_TO_POINTER(object), (void *)(first = mapping));
    return sites_derive(&builder->sites,
                        (struct site){.address = address - first->bias, .detail = object});
}

uint32_t tree_builder_add(struct tree_builder *builder, enum stack_kind kind, const uint64_t *stack,
                          uint32_t depth)
{
    struct last_stack *last = &builder->last[kind];
    uint32_t at = 0;
    while (at < MIN(depth, last->depth) && last->addresses[at] == stack[at])
        at++;
    for (; at < depth; at++) {
        last->addresses[at] = stack[at];
        last->nodes[at + 1] =
            tree_child(builder->tree, last->nodes[at], site_of(builder, stack[at]));
    }
    last->depth = depth;
    return last->nodes[depth];
}

static gboolean append_base(void *object, void *mapping, void *pairs)
{
    append_number(pairs, GPOINTER_TO_UINT(object));
    append_number(pairs, ((const struct mapping *)mapping)->bias);
    return false;
}

GByteArray *tree_builder_bases(const struct tree_builder *builder)
{
    GByteArray *pairs = g_byte_array_new();
    g_tree_foreach(builder->first_mappings, append_base, pairs);
    return pairs;
}

bool tree_builder_write(const struct tree_builder *builder, const char *experiment, GError **error)
{
    g_autofree char *path = g_build_filename(experiment, TREE_FILE, NULL);
    struct block_file out = block_file_create(path, BLOCK_SAMPLES);
    for (uint32_t number = TREE_ROOT + 1; number < builder->tree->count; number++) {
        const struct tree_node node = tree_node(builder->tree, number);
        const struct site *site = site_at(&builder->sites, node.site);
        block_file_make_room(&out);
        append_number(out.payload, number);
        append_number(out.payload, number - node.parent);
        append_number(out.payload, site->detail);
        append_number(out.payload, site->address);
        block_file_add(&out, RECORD_NODE);
    }
    return block_file_close(&out, error);
}
