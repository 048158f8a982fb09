/* Turns a frame into its word, and records the names that the word refers to.
 *
 * A code object's address means nothing later on, since it is reused as soon as the object is
 * freed. So code is known by a hash of its name, file and lines, which is worked out anew in each
 * sample.
 */
#pragma once

#include "common/base/lock.h"
#include "common/format/process_encoder.h"
#include "common/format/python_format.h"
#include "common/python/frames.h"

#include <sys/stat.h>

enum {
    RECENT_PLACES = 8,
    PLACE_SETS = 2048,
    PLACE_WAYS = 4,
    LONGEST_FACT_TEXT = MAX_RECORD_TEXT_SIZE - 6 * MAX_VARINT_SIZE,
};

/* Of the sample in hand, in which no code can be freed. Zero is empty. */
struct recent_places {
    struct recent_place {
        uint64_t code, position, word;
    } all[RECENT_PLACES];
};

/* From hashes to the numbers of files and functions, and to words. It forgets, and then a fact is
 * recorded again under a new number. Keeping the texts to compare would take memory without bound,
 * and a million functions have about one chance in ten million that two hashes are equal. Zero is
 * empty, and threads may share it. */
struct known_places {
    struct lock lock;
    uint32_t evictions;
    struct known_place {
        uint64_t key, value;
    } sets[PLACE_SETS][PLACE_WAYS];
};

/* Where the facts about one process go. */
struct fact_keeper {
    struct known_places *known;
    uint32_t stream;     /* what is known from another does not count */
    uint64_t start_time; /* of Python, by the clock that files have */
    /* For the fact that is recorded next. */
    uint32_t (*new_number)(struct fact_keeper *);
    void (*record)(struct fact_keeper *, const uint8_t *fact, size_t size);
    /* Puts the working directory in front of a relative path, if the file is there. The status
     * stays zero where there is no such file. Returns the new length. */
    size_t (*find_file)(struct fact_keeper *, char path[LONGEST_FACT_TEXT + 1], size_t length,
                        struct stat *status);
};

/* False for a frame that is not shown, because it has yet to begin its own code. The code object is
 * read with the reader's care, and what it refers to with `care`. */
bool place_of(const struct interpreter *python, struct fact_keeper *keeper, struct reader *reader,
              enum care care, struct recent_places *recent, const struct python_frame *frame,
              uint64_t *word);

/* Tells the analyzer which file is the interpreter. It must have been mapped at `time`. */
void places_record_interpreter(const struct interpreter *python, struct fact_keeper *keeper,
                               uint64_t time, enum python_finder finder);
