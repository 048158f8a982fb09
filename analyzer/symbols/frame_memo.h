/* What the DWARF said about each address that has been asked about, in a form that the archive can
 * keep. A report on sampled addresses then reads no DWARF, however large that is.
 *
 * It is no part of the format. A saved memo counts only if it is intact and the same reader wrote
 * it, so a newer analyzer's corrections still reach old experiments. */
#pragma once

#include "analyzer/symbols/debug_info.h"

struct frame_memo {
    GHashTable *chains;    /* from an address to an array of struct source_frame */
    GHashTable *producers; /* from an address to its unit's, where that is known */
    GBytes *saved;         /* what it was restored from, which holds the names */
    const char *problem;   /* that the reader had met by then, or NULL */
    bool has_grown;
};

/* `saved` is taken over, and may be NULL. Its files are added to `source_files`. */
void frame_memo_init(struct frame_memo *memo, GBytes *saved, GHashTable *source_files);
void frame_memo_clear(struct frame_memo *memo);

/* NULL if the address is new. */
const GArray *frame_memo_find(const struct frame_memo *memo, uint64_t address);
const char *frame_memo_producer(const struct frame_memo *memo, uint64_t address);
/* `producer` may be NULL. Like the frames' names, it must outlive the memo. */
void frame_memo_add(struct frame_memo *memo, uint64_t address, GArray *frames,
                    const char *producer);

GBytes *frame_memo_save(const struct frame_memo *memo, const char *problem);
