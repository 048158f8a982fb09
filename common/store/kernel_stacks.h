/* A run's file of the stacks that its threads had in the kernel: see stacktally-experiment(5).
 *
 * It holds names and no addresses, so it tells nobody where the kernel was. It is no part of any
 * stream, since a process can read its own stream. A sample of the stream finds its kernel stacks
 * by a key, which is made from its thread and its whole user stack. The file is untrusted. */
#pragma once

#include "common/host/containers.h"

#define KERNEL_STACKS_SUFFIX ".kernel"

enum kernel_record {
    KERNEL_RECORD_SAMPLE = 1,
    KERNEL_RECORD_FUNCTION = 2,
    KERNEL_RECORD_STACK = 3,
    KERNEL_RECORD_END = 4,
};

enum { MAX_KERNEL_DEPTH = 256 };

struct kernel_function {
    char *object, *name;
};

struct kernel_stack {
    uint32_t depth;
    uint32_t functions[]; /* outermost first */
};

struct kernel_sample {
    uint64_t key, time;
    uint32_t stack;
};

struct kernel_stacks {
    GArray *functions; /* struct kernel_function */
    GPtrArray *stacks; /* struct kernel_stack, all different */
    GArray *samples;   /* struct kernel_sample, by key and then by time */
};

/* The key starts as the thread's ID, and takes in each frame from the outermost on. */
uint64_t kernel_key_add(uint64_t key, uint64_t frame);

/* NULL if the file is damaged or unfinished. */
struct kernel_stacks *kernel_stacks_parse(struct cursor file);

/* Accepts NULL. */
void kernel_stacks_free(struct kernel_stacks *stacks);

/* The samples that tell what the kernel did for a user stack during `length` nanoseconds up to
 * `time`: the one of that very time, or else those in that span, or else the nearest. Returns their
 * number, which is 0 if the key has none. */
uint32_t kernel_stacks_find(const struct kernel_stacks *stacks, uint64_t key, uint64_t time,
                            uint64_t length, const struct kernel_sample **first);

/* Makes the file's bytes. The caller may take them out of `bytes` at any time. */
struct kernel_encoder {
    GByteArray *bytes, *payload;
    uint64_t last_time;
    uint32_t checksum;
};

void kernel_encoder_init(struct kernel_encoder *encoder);
void kernel_encoder_clear(struct kernel_encoder *encoder);

/* Functions and stacks are each numbered from 0. A function must precede the stacks that have it.
 */
void kernel_encode_sample(struct kernel_encoder *encoder, struct kernel_sample sample);
void kernel_encode_function(struct kernel_encoder *encoder, const char *object, const char *name);
void kernel_encode_stack(struct kernel_encoder *encoder, const uint32_t *functions, uint32_t depth);
void kernel_encode_end(struct kernel_encoder *encoder);

/* A whole file of its functions and stacks. */
GBytes *kernel_stacks_without_samples(const struct kernel_stacks *stacks);
