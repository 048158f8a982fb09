/* Orders a graph's nodes and sums its edges. There may be millions of each, so this sorts arrays
 * and compares names only once. */
#pragma once

#include "analyzer/features/communication/graph.h"

/* By name, with numbers in numerical order, and gives each node its position as its index. */
void comm_nodes_sort(GPtrArray *nodes);

/* Joins those with the same ends and kind, and puts the heaviest first. */
void comm_edges_sum(GArray *edges);
