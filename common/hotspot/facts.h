/* Encodes the facts of common/format/java_format.h. Safe in a signal handler.
 *
 * A fact takes at most MAX_RECORD_TEXT_SIZE bytes. Texts are cut to MAX_FACT_TEXT, and NULL is "".
 * Functions that return a pointer give the fact's end. */
#pragma once

#include "common/format/java_format.h"
#include "common/format/process_encoder.h"

enum { MAX_FACT_TEXT = 1500 };

/* Of a stub or a type. */
uint8_t *java_put_name(uint8_t *out, enum java_fact kind, uint32_t number, const char *name);

uint8_t *java_put_paths(uint8_t *out, const char *folder, const char *class_path);
uint8_t *java_put_class(uint8_t *out, uint32_t number, const char *signature, const char *file);

struct line_writer {
    uint8_t *end, *limit; /* of the fact so far, and of its room */
    uint64_t start, line; /* of the last row */
};

/* The rows of its line table follow. */
struct line_writer java_put_method(uint8_t *out, uint32_t number, uint32_t class, const char *name,
                                   const char *descriptor);

/* False if the fact is full. It has then been ended with a row of line 0. */
bool java_put_line(struct line_writer *lines, uint64_t start, uint64_t line);
