/* Tiny functions that call each other through pointers, in a recursion, for ever. Frames of
 * different moments fit each other here. */
#include <stdlib.h>

#define KEPT __attribute__((noipa))

struct node {
    long (*value)(const struct node *, long);
    struct node *left, *right;
};

static KEPT long leaf(const struct node *node, long x)
{
    return (long)node ^ x;
}

static KEPT long sum(const struct node *node, long x)
{
    return node->left->value(node->left, x) + node->right->value(node->right, x + 1);
}

static KEPT long product(const struct node *node, long x)
{
    return node->left->value(node->left, x) * node->right->value(node->right, x + 1);
}

static KEPT long scramble(long x)
{
    for (int i = 0; i < 6; i++)
        x = x * 69069 + (x >> 7);
    return x;
}

/* It leaves by a jump. */
static KEPT long scrambled(const struct node *node, long x)
{
    return scramble(node->left->value(node->left, x));
}

static struct node *grow(int depth)
{
    static long (*const kinds[])(const struct node *, long) = {sum, product, scrambled, scrambled};
    struct node *node = malloc(sizeof *node);
    *node = depth ? (struct node){kinds[random() % 4], grow(depth - 1), grow(depth - 1)}
                  : (struct node){leaf, NULL, NULL};
    return node;
}

int main(void)
{
    const struct node *root = grow(12);
    for (volatile long total = 0;;)
        total = root->value(root, total);
}
