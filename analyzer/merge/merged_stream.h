/* Writes one process image as a stream of a merged experiment: its sums, and then all that the
 * original said about its process. */
#pragma once

#include "analyzer/merge/tree_builder.h"

bool merged_stream_write(const struct image *image, struct tree_builder *tree, const char *path,
                         GError **error);
