/* A trace in TracerGrind's lines. */
#include "analyzer/features/trace/print.h"
#include "common/code/branch_flags.h"
#include "common/host/text.h"

#include <inttypes.h>

enum { ADDRESS_DIGITS = 16 };

#define PUT_NUMBER(output, label, number) \
    (PUT_LITERAL(output, label), trace_output_decimal(output, number))
#define PUT_PADDED(output, label, number) \
    (PUT_LITERAL(output, label), trace_output_hex(output, number, ADDRESS_DIGITS))

static void append_printable(GString *line, const char *text)
{
    g_autofree char *printable = text_printable(text);
    g_string_append(line, printable);
}

static void append_symbol(GString *note, const struct trace_instruction *instruction)
{
    const struct symbol *function = trace_instruction_function(instruction);
    const struct location_in_object place = instruction->place;
    g_autofree char *name = function ? load_object_function_name(place.object, function) : NULL;
    if (function)
        g_string_append_printf(note, " %s+0x%" PRIx64 " (%s)", name,
                               place.address - function->start, place.object->name);
}

static GString *instruction_line(const struct trace_entry *entry, unsigned details)
{
    struct trace_instruction *instruction = entry->instruction;
    g_autoptr(GString) note = g_string_new(NULL);
    if (details & DETAIL_SYMBOLS)
        append_symbol(note, instruction);
    const struct source_place place =
        details & DETAIL_LINES ? trace_instruction_line(instruction) : (struct source_place){0};
    if (place.file && place.line)
        g_string_append_printf(note, " %s:%u", place.file->name, place.line);
    const uint32_t branch =
        details & DETAIL_BRANCHES ? trace_instruction_branch(instruction, entry->falls_through) : 0;
    if (branch)
        g_string_append_printf(note, " %s", branch_flags_text(branch).text);
    GString *line = g_string_new(NULL);
    g_string_printf(line, "[I] %016" PRIx64 ": %s%s", instruction->address,
                    trace_instruction_spelling(instruction), note->len ? " ;" : "");
    append_printable(line, note->str);
    return line;
}

static GString *variable_note(struct trace_output *output, const char *name)
{
    (void)output;
    GString *note = g_string_new(" ; ");
    append_printable(note, name);
    return g_string_append_c(note, '+');
}

static void put_access(struct trace_output *output, const struct trace_entry *entry)
{
    PUT_NUMBER(output, "[M] EXEC_ID: ", entry->exec_id);
    PUT_PADDED(output, " INS_ADDRESS: ", entry->instruction->address);
    PUT_PADDED(output, " START_ADDRESS: ", entry->address);
    PUT_NUMBER(output, " LENGTH: ", entry->size);
    if (entry->kind == ENTRY_READ)
        PUT_LITERAL(output, " MODE: R DATA: ");
    else
        PUT_LITERAL(output, " MODE: W DATA: ");
    output->at = put_hex_bytes(output->at, entry->data, entry->size);
    uint64_t offset;
    const GString *variable = trace_settings_of(output->analysis)->details & DETAIL_SYMBOLS
                                  ? trace_output_variable(output, entry, variable_note, &offset)
                                  : NULL;
    if (variable) {
        trace_output_string(output, variable);
        trace_output_address(output, offset);
    }
}

static void put_lead(struct trace_output *output, char letter, const struct trace_entry *entry)
{
    PUT_LITERAL(output, "[");
    *output->at++ = letter;
    PUT_NUMBER(output, "] EXEC_ID: ", entry->exec_id);
    PUT_PADDED(output, " THREAD_ID: ", entry->thread);
}

static void put_entry(const struct trace_entry *entry, void *context)
{
    struct trace_output *output = context;
    const unsigned details = trace_settings_of(output->analysis)->details;
    if ((entry->kind == ENTRY_KERNEL_WRITE || entry->kind == ENTRY_SIGNAL) &&
        !(details & DETAIL_KERNEL))
        return;
    switch (entry->kind) {
    case ENTRY_BLOCK:
        put_lead(output, 'B', entry);
        PUT_PADDED(output, " START_ADDRESS: ", entry->address);
        PUT_PADDED(output, " END_ADDRESS: ", entry->instruction->address);
        break;
    case ENTRY_INSTRUCTION: {
        GString **line = &entry->instruction->printed[entry->falls_through];
        *line = *line ? *line : instruction_line(entry, details);
        trace_output_string(output, *line);
        break;
    }
    case ENTRY_READ:
    case ENTRY_WRITE:
        put_access(output, entry);
        break;
    case ENTRY_KERNEL_WRITE:
        put_lead(output, 'K', entry);
        PUT_PADDED(output, " START_ADDRESS: ", entry->address);
        PUT_NUMBER(output, " LENGTH: ", entry->size);
        break;
    case ENTRY_SIGNAL:
        put_lead(output, 'S', entry);
        PUT_PADDED(output, " INS_ADDRESS: ", entry->address);
        PUT_NUMBER(output, " SIGNAL: ", entry->size);
        break;
    case ENTRY_THREAD_CREATE:
        put_lead(output, 'T', entry);
        PUT_LITERAL(output, " TYPE: THREAD_CREATE");
        break;
    case ENTRY_THREAD_EXIT:
        put_lead(output, 'T', entry);
        PUT_LITERAL(output, " TYPE: THREAD_EXIT");
        break;
    case ENTRY_GAP:
        PUT_LITERAL(output, "[!] GAP: part of the trace is damaged or missing here");
        break;
    default:
        PUT_LITERAL(output, "[!] TRUNCATED: the trace reached its size limit here");
    }
    PUT_LITERAL(output, "\n");
    trace_output_end_line(output);
}

static void put_heading(const struct image *image, enum trace_machine machine, void *context)
{
    struct trace_output *output = context;
    output->image = image;
    g_auto(GStrv) facts = trace_heading(output->analysis, image, machine);
    g_autoptr(GString) lines = g_string_new(NULL);
    for (char **fact = facts; *fact; fact += 2) {
        g_autofree char *value = text_printable(fact[1]);
        g_string_append_printf(lines, "[!] %s: %s\n", fact[0], value);
    }
    if (catalog_images_with(output->analysis->catalog, BLOCK_TRACE) > 1)
        g_string_append_printf(lines, "[!] PROCESS: %u\n", image->process->index + 1);
    trace_output_string(output, lines);
}

static void put_libraries(const struct image *image, void *output)
{
    g_autoptr(GArray) libraries = trace_libraries(image);
    g_autoptr(GString) lines = g_string_new(NULL);
    for (guint i = 0; i < libraries->len; i++) {
        const struct trace_library *library = &g_array_index(libraries, struct trace_library, i);
        g_autofree char *path = text_printable(library->path);
        g_string_append_printf(lines, "[L] Loaded %s from 0x%016" PRIx64 " to 0x%016" PRIx64 "\n",
                               path, library->start, library->end);
    }
    trace_output_string(output, lines);
}

void trace_print_text(struct trace_output *output)
{
    printer_begin(output->analysis->printer, "trace");
    trace_walk(output->analysis, &(struct trace_visitor){put_heading, put_libraries, put_entry,
                                                         output, &output->has_failed});
}
