/* Builds the tree that a merged experiment's streams share. Addresses become offsets into objects,
 * and each stream gets the bases that turn them back, so nothing about a stack is lost. */
#pragma once

#include "analyzer/load/catalog.h"

struct tree_builder;

struct tree_builder *tree_builder_new(void);
void tree_builder_free(struct tree_builder *builder);

/* The stacks that follow are of this image. */
void tree_builder_begin_image(struct tree_builder *builder, const struct image *image);

/* A sample's frames and its language's words are remembered apart, since each resembles the last.
 */
enum stack_kind { STACK_OF_FRAMES, STACK_OF_WORDS, STACK_KINDS };

/* The node of the stack, which is outermost first. */
uint32_t tree_builder_add(struct tree_builder *builder, enum stack_kind kind, const uint64_t *stack,
                          uint32_t depth);

/* The image's bases so far, as a merged record has them. */
GByteArray *tree_builder_bases(const struct tree_builder *builder);

bool tree_builder_write(const struct tree_builder *builder, const char *experiment, GError **error);
