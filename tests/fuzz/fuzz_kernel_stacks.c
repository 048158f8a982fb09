/* The same bytes as a run's file of kernel stacks, and as the kernel's list of symbols. */
#include "common/format/format.h"
#include "common/perf/kernel_naming.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Gives it a sound end, which no mutation would find. */
static struct kernel_stacks *end_and_parse(struct kernel_encoder *encoder)
{
    kernel_encode_end(encoder);
    struct kernel_stacks *stacks =
        kernel_stacks_parse(cursor_over(encoder->bytes->data, encoder->bytes->len));
    kernel_encoder_clear(encoder);
    return stacks;
}

static void read_as_file(const uint8_t *data, size_t size)
{
    struct kernel_encoder encoder;
    kernel_encoder_init(&encoder);
    g_byte_array_append(encoder.bytes, data, (guint)size);
    encoder.checksum = checksum_extend(encoder.checksum, data, size);
    struct kernel_stacks *stacks = end_and_parse(&encoder);
    if (!stacks)
        return;
    for (guint i = 0; i < stacks->samples->len; i++) {
        const struct kernel_sample sample = g_array_index(stacks->samples, struct kernel_sample, i),
                                   *first;
        const uint32_t count = kernel_stacks_find(stacks, sample.key, sample.time + 1, i, &first);
        if (!count || first->key != sample.key || first[count - 1].key != sample.key ||
            first->stack >= stacks->stacks->len)
            abort();
    }
    g_autoptr(GBytes) bytes = kernel_stacks_without_samples(stacks);
    struct kernel_stacks *copy = kernel_stacks_parse(cursor_of(bytes));
    if (!copy || copy->stacks->len != stacks->stacks->len)
        abort();
    kernel_stacks_free(copy);
    kernel_stacks_free(stacks);
}

static void read_as_symbols(const uint8_t *data, size_t size)
{
    static const uint64_t chain[] = {0, 0x1000, 0x1234, 0xffffffff81000010, UINT64_MAX};
    g_autoptr(GPtrArray) chains = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_ptr_array_add(chains, g_bytes_new_static(chain, sizeof chain));
    g_autofree char *list = g_strndup((const char *)data, size);
    struct kernel_encoder encoder;
    kernel_encoder_init(&encoder);
    kernel_chains_encode(chains, list, &encoder);
    struct kernel_stacks *stacks = end_and_parse(&encoder);
    if (!stacks || stacks->stacks->len != 1)
        abort();
    kernel_stacks_free(stacks);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_as_file(data, size);
    read_as_symbols(data, size);
    return 0;
}
