/* Builds, walks and frees binary trees: a program that does next to nothing but malloc and free. */
#include <stdio.h>
#include <stdlib.h>

enum { DEPTH = 14 };

struct node {
    struct node *left, *right;
    long value;
};

static struct node *build(int depth) // NOLINT(misc-no-recursion)
{
    struct node *node = malloc(sizeof *node);
    if (!node)
        abort();
    node->value = depth;
    node->left = depth ? build(depth - 1) : NULL;
    node->right = depth ? build(depth - 1) : NULL;
    return node;
}

static long consume(struct node *node) // NOLINT(misc-no-recursion)
{
    const long sum = node->value + (node->left ? consume(node->left) + consume(node->right) : 0);
    free(node);
    return sum;
}

int main(int count, char **arguments)
{
    long sum = 0;
    for (long rounds = count > 1 ? strtol(arguments[1], NULL, 10) : 1; rounds > 0; rounds--)
        sum += consume(build(DEPTH));
    printf("%ld\n", sum);
    return 0;
}
