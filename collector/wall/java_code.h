/* What the watcher has learnt of a JVM's code: its blobs, and its methods with their facts.
 *
 * Reading those anew would take a dozen pages for each frame. But the JVM reuses the memory of
 * classes and compiled code that it has unloaded. So whatever is remembered has witnesses, and a
 * walk's results count only once java_code_confirm has heard those of all that it has used. */
#pragma once

#include "collector/wall/languages.h"
#include "common/hotspot/step.h"

struct java_code {
    struct hotspot jvm;          /* first, so that each converts to the other */
    struct sleeper *sleeper;     /* of the walk in hand; the caller keeps it */
    GHashTable *spots, *methods; /* by address */
    GHashTable *numbers;         /* of the facts that have been written, by their contents */
    GArray *witnesses;           /* that are yet to be heard */
    uint64_t round;              /* counts the hearings */
};

/* Leaves the JVM's layout to the caller. */
void java_code_init(struct java_code *code);
void java_code_clear(struct java_code *code);

/* Appends the frame's words to an array of uint64_t, innermost first. */
void java_code_add_words(struct java_code *code, const struct generated_frame *frame,
                         GArray *words);

/* Whether all that has been used since the last call still holds. If not, all is forgotten. */
bool java_code_confirm(struct java_code *code);

void java_code_record(struct java_code *code, const uint8_t *fact, const uint8_t *end);
