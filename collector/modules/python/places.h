/* Turns a frame into its word, and records the names that the word refers to.
 *
 * A code object's address means nothing later on, since it is reused as soon as the object is
 * freed. So code is known by a hash of its name, file and lines, which is worked out anew in each
 * sample.
 */
#pragma once

#include "collector/modules/python/frames.h"

enum { RECENT_PLACES = 8 };

/* Of the sample in hand, in which no code can be freed. Zero is empty. */
struct recent_places {
    struct recent_place {
        uint64_t code, position, word;
    } all[RECENT_PLACES];
};

/* Before Python runs any code. Accepts repeats. */
void places_begin(void);

/* False for a frame that is not shown, because it has yet to begin its own code. The code object is
 * read with the reader's care, and what it refers to with `care`. */
bool place_of(const struct interpreter *python, struct reader *reader, enum care care,
              struct recent_places *recent, const struct python_frame *frame, uint64_t *word);

/* Tells the analyzer which file is the interpreter, once in each stream. */
void places_record_interpreter(const struct interpreter *python);

void places_after_fork(void);
