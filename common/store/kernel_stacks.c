#include "common/store/kernel_stacks.h"

#include "common/base/bisect.h"
#include "common/store/stream_index.h"

uint64_t kernel_key_add(uint64_t key, uint64_t frame)
{
    return mix64(mix64(key) + frame);
}

struct parser {
    struct kernel_stacks *result;
    GArray *numbers;      /* in the result, of each stack of the file */
    GHashTable *distinct; /* from a stack's bytes to its number in the result */
    uint64_t time;
};

static void clear_function(void *element)
{
    g_free(((struct kernel_function *)element)->object);
    g_free(((struct kernel_function *)element)->name);
}

static char *read_text(struct cursor *payload)
{
    const struct cursor text = cursor_string(payload);
    return g_strndup(cursor_left(&text) ? (const char *)text.at : "", cursor_left(&text));
}

static void read_sample(struct parser *parser, struct cursor *payload)
{
    struct kernel_sample sample = {.key = cursor_fixed(payload, sizeof sample.key)};
    sample.time = parser->time += cursor_difference(payload);
    sample.stack = (uint32_t)cursor_varint(payload);
    g_array_append_val(parser->result->samples, sample);
}

static void read_function(struct parser *parser, struct cursor *payload)
{
    struct kernel_function function = {.object = read_text(payload)};
    function.name = read_text(payload);
    g_array_append_val(parser->result->functions, function);
}

/* Stacks that differed in their addresses may be the same by their names. */
static void read_stack(struct parser *parser, struct cursor *payload)
{
    const uint64_t depth = cursor_varint(payload);
    if (depth > MAX_KERNEL_DEPTH) {
        cursor_fail(payload);
        return;
    }
    const size_t size = sizeof(struct kernel_stack) + depth * sizeof(uint32_t);
    g_autofree struct kernel_stack *stack = g_malloc(size);
    stack->depth = (uint32_t)depth;
    for (uint32_t i = 0; i < depth; i++) {
        const uint64_t function = cursor_varint(payload);
        if (function >= parser->result->functions->len)
            cursor_fail(payload);
        stack->functions[i] = (uint32_t)function;
    }
    g_autoptr(GBytes) bytes = g_bytes_new(stack, size);
    void *known = GUINT_TO_POINTER(parser->result->stacks->len);
    if (!g_hash_table_lookup_extended(parser->distinct, bytes, NULL, &known)) {
        known = GUINT_TO_POINTER(parser->result->stacks->len);
        g_hash_table_insert(parser->distinct, g_steal_pointer(&bytes), known);
        g_ptr_array_add(parser->result->stacks, g_steal_pointer(&stack));
    }
    g_array_append_vals(parser->numbers, &(uint32_t){GPOINTER_TO_UINT(known)}, 1);
}

static bool read_records(struct parser *parser, struct cursor file)
{
    const uint8_t *const start = file.at, *record = start;
    struct cursor payload;
    for (uint64_t type; stream_next_record(&file, &type, &payload); record = file.at) {
        if (type == KERNEL_RECORD_END)
            return cursor_varint(&payload) ==
                   checksum_extend(CHECKSUM_SEED, start, (size_t)(record - start));
        if (type == KERNEL_RECORD_SAMPLE)
            read_sample(parser, &payload);
        else if (type == KERNEL_RECORD_FUNCTION)
            read_function(parser, &payload);
        else if (type == KERNEL_RECORD_STACK)
            read_stack(parser, &payload);
        if (payload.failed)
            return false;
    }
    return false;
}

static int by_key_and_time(const void *a, const void *b)
{
    const struct kernel_sample *x = a, *y = b;
    return x->key != y->key ? (x->key > y->key) - (x->key < y->key)
                            : (x->time > y->time) - (x->time < y->time);
}

static bool arrange_samples(GArray *samples, const GArray *numbers)
{
    for (guint i = 0; i < samples->len; i++) {
        uint32_t *stack = &g_array_index(samples, struct kernel_sample, i).stack;
        if (*stack >= numbers->len)
            return false;
        *stack = g_array_index(numbers, uint32_t, *stack);
    }
    g_array_sort(samples, by_key_and_time);
    return true;
}

struct kernel_stacks *kernel_stacks_parse(struct cursor file)
{
    struct kernel_stacks *stacks = g_new(struct kernel_stacks, 1);
    *stacks = (struct kernel_stacks){g_array_new(false, false, sizeof(struct kernel_function)),
                                     g_ptr_array_new_with_free_func(g_free),
                                     g_array_new(false, false, sizeof(struct kernel_sample))};
    g_array_set_clear_func(stacks->functions, clear_function);
    g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GHashTable) distinct =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    if (!read_records(&(struct parser){stacks, numbers, distinct, 0}, file) ||
        !arrange_samples(stacks->samples, numbers))
        g_clear_pointer(&stacks, kernel_stacks_free);
    return stacks;
}

void kernel_stacks_free(struct kernel_stacks *stacks)
{
    if (!stacks)
        return;
    g_array_unref(stacks->functions);
    g_ptr_array_unref(stacks->stacks);
    g_array_unref(stacks->samples);
    g_free(stacks);
}

/* How many samples come no later than one with that key and time would. */
static guint count_up_to(const GArray *samples, uint64_t key, uint64_t time)
{
    const struct kernel_sample last = {key, time, 0};
    return COUNT_LEADING(samples->len, i,
                         by_key_and_time(&g_array_index(samples, struct kernel_sample, i), &last) <=
                             0);
}

uint32_t kernel_stacks_find(const struct kernel_stacks *stacks, uint64_t key, uint64_t time,
                            uint64_t length, const struct kernel_sample **first)
{
    const struct kernel_sample *all = (const struct kernel_sample *)stacks->samples->data;
    const guint end = count_up_to(stacks->samples, key, time),
                start = count_up_to(stacks->samples, key, time - MIN(length, time));
    const struct kernel_sample *before = end && all[end - 1].key == key ? &all[end - 1] : NULL,
                               *after = end < stacks->samples->len && all[end].key == key
                                            ? &all[end]
                                            : NULL;
    if (before && start < end && before->time != time) {
        *first = &all[start];
        return end - start;
    }
    *first = !after || (before && time - before->time <= after->time - time) ? before : after;
    return *first != NULL;
}

void kernel_encoder_init(struct kernel_encoder *encoder)
{
    *encoder = (struct kernel_encoder){g_byte_array_new(), g_byte_array_new(), 0, CHECKSUM_SEED};
}

void kernel_encoder_clear(struct kernel_encoder *encoder)
{
    g_byte_array_unref(encoder->bytes);
    g_byte_array_unref(encoder->payload);
}

static void add_record(struct kernel_encoder *encoder, enum kernel_record type)
{
    GByteArray *bytes = encoder->bytes;
    const guint start = bytes->len;
    append_number(bytes, type);
    append_string(bytes, encoder->payload->data, encoder->payload->len);
    encoder->checksum = checksum_extend(encoder->checksum, bytes->data + start, bytes->len - start);
    g_byte_array_set_size(encoder->payload, 0);
}

void kernel_encode_sample(struct kernel_encoder *encoder, struct kernel_sample sample)
{
    g_byte_array_append(encoder->payload, (const uint8_t *)&sample.key, sizeof sample.key);
    append_number(encoder->payload, zigzag(sample.time - encoder->last_time));
    append_number(encoder->payload, sample.stack);
    encoder->last_time = sample.time;
    add_record(encoder, KERNEL_RECORD_SAMPLE);
}

void kernel_encode_function(struct kernel_encoder *encoder, const char *object, const char *name)
{
    append_string(encoder->payload, object, strlen(object));
    append_string(encoder->payload, name, strlen(name));
    add_record(encoder, KERNEL_RECORD_FUNCTION);
}

void kernel_encode_stack(struct kernel_encoder *encoder, const uint32_t *functions, uint32_t depth)
{
    append_number(encoder->payload, depth);
    for (uint32_t i = 0; i < depth; i++)
        append_number(encoder->payload, functions[i]);
    add_record(encoder, KERNEL_RECORD_STACK);
}

void kernel_encode_end(struct kernel_encoder *encoder)
{
    append_number(encoder->payload, encoder->checksum);
    add_record(encoder, KERNEL_RECORD_END);
}

GBytes *kernel_stacks_without_samples(const struct kernel_stacks *stacks)
{
    struct kernel_encoder encoder;
    kernel_encoder_init(&encoder);
    for (guint i = 0; i < stacks->functions->len; i++) {
        const struct kernel_function function =
            g_array_index(stacks->functions, struct kernel_function, i);
        kernel_encode_function(&encoder, function.object, function.name);
    }
    for (guint i = 0; i < stacks->stacks->len; i++) {
        const struct kernel_stack *stack = stacks->stacks->pdata[i];
        kernel_encode_stack(&encoder, stack->functions, stack->depth);
    }
    kernel_encode_end(&encoder);
    GBytes *bytes = g_bytes_new(encoder.bytes->data, encoder.bytes->len);
    kernel_encoder_clear(&encoder);
    return bytes;
}
