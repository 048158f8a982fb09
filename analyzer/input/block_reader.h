/* Decodes the records of one sample block, undoing their difference coding. */
#pragma once

#include "analyzer/input/shared_tree.h"
#include "common/format/sample.h"

struct block_reader {
    struct cursor records;
    const GArray *tree, *bases; /* NULL unless the stream is a merged one */
    bool is_malformed;          /* the reader stopped early */

    /* After RECORD_THREAD. */
    uint64_t thread_number, tid;
    char thread_name[64];
    /* After RECORD_TALLY. */
    uint64_t tally_kind, tally_metric, tally_amount;
    /* After RECORD_SAMPLE. The first `kept` frames are the previous sample's. */
    struct sample sample;
    uint64_t count; /* of the samples that it stands for; their weight is its own */
    uint32_t depth, kept;
    uint64_t frames[MAX_STACK_DEPTH]; /* outermost first */

    uint64_t last_weight[MAX_METRICS];
    uint64_t language_words[MAX_STACK_DEPTH]; /* what the sample points to */
    uint32_t last_node;                       /* of the previous sum */
    struct branch branches[MAX_BRANCHES];     /* what the sample points to */
};

/* Only sums need the experiment's tree and the stream's bases, so both may be NULL otherwise. */
void block_reader_start(struct block_reader *reader, struct cursor records, const GArray *tree,
                        const GArray *bases);

/* The type of the next record that it knows, or 0 at the end. A sum is given as a sample. Metrics
 * are below MAX_METRICS. */
enum record_type block_reader_next(struct block_reader *reader);
