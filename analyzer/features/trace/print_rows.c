/* A trace as CSV or JSON: a row for each entry but blocks, which are the rows of one exec_id. */
#include "analyzer/features/trace/print.h"
#include "common/code/branch_flags.h"

/* JSON leaves out the fields that a kind of row does not have. */
#define HEADINGS                                                                                \
    "kind,process,thread,exec_id,pc,object,address,function,file,line,code,instruction,branch," \
    "data_address,length,data,variable,signal\n"

#define PUT_EITHER(output, json, csv) \
    ((output)->is_json ? PUT_LITERAL(output, json) : PUT_LITERAL(output, csv))

static void append_field(GString *row, bool is_json, const char *key, struct cell cell)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        g_error("out of memory");
    (is_json ? json_put_cell : csv_put_cell)(out, cell);
    fclose(out);
    if (is_json)
        g_string_append_printf(row, ", \"%s\": %s", key, text);
    else
        g_string_append_printf(row, ",%s", text);
    free(text);
}

static GString *instruction_fields(const struct trace_entry *entry, bool is_json)
{
    struct trace_instruction *instruction = entry->instruction;
    const struct location_in_object place = instruction->place;
    const struct symbol *function = trace_instruction_function(instruction);
    const struct source_place line = trace_instruction_line(instruction);
    const uint32_t branch = trace_instruction_branch(instruction, entry->falls_through);
    const struct branch_text branch_text = branch_flags_text(branch);
    g_autofree char *name = function ? load_object_function_name(place.object, function) : NULL;
    g_autofree char *spelling = g_strchomp(g_strdup(trace_instruction_spelling(instruction)));
    char code[2 * TRACE_LONGEST_INSTRUCTION + 1];
    *put_hex_bytes(code, instruction->bytes, instruction->length) = '\0';
    GString *row = g_string_new(NULL);
    append_field(row, is_json, "object", object_cell(place.object));
    append_field(row, is_json, "address",
                 place.object ? address_cell(place.address) : (struct cell){0});
    append_field(row, is_json, "function", text_cell(name));
    append_field(row, is_json, "file", text_cell(line.file ? line.file->path : NULL));
    append_field(row, is_json, "line", line_cell(line));
    append_field(row, is_json, "code", text_cell(code));
    append_field(row, is_json, "instruction", text_cell(spelling));
    append_field(row, is_json, "branch", text_cell(branch ? branch_text.text : NULL));
    return g_string_append(row, is_json ? "" : ",,,,,");
}

static GString *variable_field(struct trace_output *output, const char *name)
{
    GString *field = g_string_new(NULL);
    append_field(field, output->is_json, "variable", text_cell(name));
    return field;
}

static void put_pc(struct trace_output *output, uint64_t pc)
{
    PUT_EITHER(output, ", \"pc\": \"", ",");
    trace_output_address(output, pc);
    PUT_EITHER(output, "\"", "");
}

static void put_range(struct trace_output *output, const struct trace_entry *entry)
{
    PUT_EITHER(output, ", \"data_address\": \"", ",,,,,,,,,");
    trace_output_address(output, entry->address);
    PUT_EITHER(output, "\", \"length\": ", ",");
    trace_output_decimal(output, entry->size);
}

static void put_access(struct trace_output *output, const struct trace_entry *entry)
{
    put_pc(output, entry->instruction->address);
    put_range(output, entry);
    PUT_EITHER(output, ", \"data\": \"", ",");
    output->at = put_hex_bytes(output->at, entry->data, entry->size);
    PUT_EITHER(output, "\"", "");
    uint64_t offset;
    const GString *variable = trace_output_variable(output, entry, variable_field, &offset);
    if (variable)
        trace_output_string(output, variable);
    else
        PUT_EITHER(output, ", \"variable\": null", ",");
    PUT_EITHER(output, "", ",");
}

static void put_lead(struct trace_output *output, const struct trace_entry *entry)
{
    static const char *const kinds[ENTRY_KINDS] = {[ENTRY_INSTRUCTION] = "instruction",
                                                   [ENTRY_READ] = "read",
                                                   [ENTRY_WRITE] = "write",
                                                   [ENTRY_KERNEL_WRITE] = "kernel_write",
                                                   [ENTRY_SIGNAL] = "signal",
                                                   [ENTRY_THREAD_CREATE] = "thread_create",
                                                   [ENTRY_THREAD_EXIT] = "thread_exit",
                                                   [ENTRY_GAP] = "gap",
                                                   [ENTRY_FULL] = "truncated"};
    if (output->has_row)
        PUT_EITHER(output, ",", "");
    output->has_row = true;
    PUT_EITHER(output, "\n {\"kind\": \"", "");
    output->at = stpcpy(output->at, kinds[entry->kind]);
    PUT_EITHER(output, "\", \"process\": ", ",");
    trace_output_decimal(output, output->image->process->index + 1);
    PUT_EITHER(output, ", \"thread\": ", ",");
    trace_output_decimal(output, entry->thread);
    PUT_EITHER(output, ", \"exec_id\": ", ",");
    trace_output_decimal(output, entry->exec_id);
}

static void put_entry(const struct trace_entry *entry, void *context)
{
    struct trace_output *output = context;
    if (entry->kind == ENTRY_BLOCK)
        return;
    put_lead(output, entry);
    if (entry->kind == ENTRY_INSTRUCTION) {
        GString **fields = &entry->instruction->printed[entry->falls_through];
        *fields = *fields ? *fields : instruction_fields(entry, output->is_json);
        put_pc(output, entry->instruction->address);
        trace_output_string(output, *fields);
    } else if (entry->data) {
        put_access(output, entry);
    } else if (entry->kind == ENTRY_KERNEL_WRITE) {
        PUT_EITHER(output, "", ",");
        put_range(output, entry);
        PUT_EITHER(output, "", ",,,");
    } else if (entry->kind == ENTRY_SIGNAL) {
        put_pc(output, entry->address);
        PUT_EITHER(output, ", \"signal\": ", ",,,,,,,,,,,,,");
        trace_output_decimal(output, entry->size);
    } else {
        PUT_EITHER(output, "", ",,,,,,,,,,,,,,");
    }
    PUT_EITHER(output, "}", "\n");
    trace_output_end_line(output);
}

static void begin_image(const struct image *image, enum trace_machine machine, void *output)
{
    (void)machine;
    ((struct trace_output *)output)->image = image;
}

void trace_print_rows(struct trace_output *output)
{
    struct printer *printer = output->analysis->printer;
    output->is_json = printer->format == &json_format;
    if (output->is_json)
        json_begin_report(printer, "trace");
    else
        printer_begin(printer, "trace");
    PUT_EITHER(output, "[", HEADINGS);
    trace_walk(output->analysis,
               &(struct trace_visitor){begin_image, NULL, put_entry, output, &output->has_failed});
    PUT_EITHER(output, "]", "");
}
