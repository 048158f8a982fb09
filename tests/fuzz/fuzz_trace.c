/* The pieces of a trace, each after its length, through the decoder and a -trace_select. */
#include "analyzer/features/trace/decoder.h"
#include "analyzer/features/trace/scope.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void consume(const struct trace_entry *entry, void *scope)
{
    static char text[2 * TRACE_LONGEST_ACCESS];
    if (entry->kind == ENTRY_INSTRUCTION) {
        g_assert(strchr(trace_instruction_spelling(entry->instruction), ' '));
        trace_instruction_branch(entry->instruction, entry->falls_through);
        trace_scope_takes_instruction(scope, entry);
    } else if (entry->data) {
        put_hex_bytes(text, entry->data, entry->size);
        trace_scope_takes_access(scope, entry);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GArray) mappings = g_array_new(false, false, sizeof(struct mapping));
    struct image image = {.stream = &(struct stream_index){.mappings = mappings}};
    address_space_init(&image.space, mappings);
    struct trace_scope *scope = trace_scope_new("main+,0x40-0x1001", NULL);
    struct trace_code *code = trace_code_new(&image);
    struct trace_decoder *decoder = trace_decoder_new(code, consume, scope);
    trace_scope_begin(scope, &image);
    for (struct cursor in = cursor_over(data, size); cursor_left(&in);)
        trace_decoder_read(decoder, cursor_string(&in));
    trace_decoder_free(decoder);
    trace_code_free(code);
    trace_scope_free(scope);
    address_space_clear(&image.space);
    return 0;
}
