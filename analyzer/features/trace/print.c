#include "analyzer/features/trace/print.h"

#include "analyzer/analysis/warnings.h"
#include "analyzer/features/trace/scope.h"
#include "analyzer/symbols/names.h"

void trace_output_flush(struct trace_output *output)
{
    FILE *out = output->analysis->printer->out;
    fwrite(output->bytes, 1, (size_t)(output->at - output->bytes), out);
    output->has_failed = ferror(out);
    output->at = output->bytes;
}

void trace_output_string(struct trace_output *output, const GString *text)
{
    if ((size_t)(output->at - output->bytes) + text->len > TRACE_OUTPUT_SIZE)
        trace_output_flush(output);
    if (text->len > TRACE_OUTPUT_SIZE)
        fwrite(text->str, 1, text->len, output->analysis->printer->out);
    else
        output->at = mempcpy(output->at, text->str, text->len);
}

const GString *trace_output_variable(struct trace_output *output, const struct trace_entry *access,
                                     GString *(*spell)(struct trace_output *, const char *),
                                     uint64_t *offset)
{
    const struct location_in_object place =
        image_locate(output->image, access->address, access->instruction->time, NULL);
    if (!place.object || place.object->identity->kind != MAPPING_ELF)
        return NULL;
    const struct symbol *variable =
        symbol_table_variable(load_object_symbols(place.object), place.address);
    if (!variable || !variable->name)
        return NULL;
    *offset = place.address - variable->start;
    GString *text = g_hash_table_lookup(output->variable_names, variable);
    if (!text) {
        g_autofree char *name = demangle(variable->name);
        g_hash_table_insert(output->variable_names, (void *)variable, text = spell(output, name));
    }
    return text;
}

static void free_string(void *string)
{
    g_string_free(string, true);
}

/* Loads no process's counts: that can take seconds, and they have no bearing on the trace. */
static void warn_of_recording(const struct analysis *analysis)
{
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    struct profile *empty =
        profile_load(analysis->catalog, &(struct load_options){.jobs = 1, .part = none});
    g_autoptr(GPtrArray) warnings = warnings_of(empty);
    analysis_warn_of_all(analysis, warnings);
    profile_free(empty);
}

bool report_trace(const struct analysis *analysis, GError **error)
{
    if (!trace_is_available(analysis, error))
        return false;
    warn_of_recording(analysis); /* first, since `head` never lets us reach the end */
    g_autofree struct trace_output *output = g_new0(struct trace_output, 1);
    g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, free_string);
    output->analysis = analysis;
    output->variable_names = names;
    output->at = output->bytes;
    if (analysis_prints_text(analysis))
        trace_print_text(output);
    else
        trace_print_rows(output);
    trace_output_flush(output);
    return true;
}

bool select_trace(struct analysis *analysis, const char *argument, GError **error)
{
    const bool is_lifted = !*argument || g_ascii_strcasecmp(argument, "all") == 0;
    struct trace_scope *trial = is_lifted ? NULL : trace_scope_new(argument, error);
    if (!is_lifted && !trial)
        return false;
    trace_scope_free(trial);
    trace_settings_of(analysis)->where = is_lifted ? NULL : g_intern_string(argument);
    return true;
}

bool set_trace_details(struct analysis *analysis, const char *argument, GError **error)
{
    static const struct {
        const char *name;
        unsigned details;
    } choices[] = {
        {"symbols", DETAIL_SYMBOLS}, {"lines", DETAIL_LINES}, {"branches", DETAIL_BRANCHES},
        {"kernel", DETAIL_KERNEL},   {"all", UINT_MAX},       {"none", 0}};
    g_auto(GStrv) words = g_strsplit(argument, ",", 0);
    unsigned details = 0;
    for (char **word = words; *word; word++) {
        size_t i = 0;
        while (i < G_N_ELEMENTS(choices) && g_ascii_strcasecmp(g_strstrip(*word), choices[i].name))
            i++;
        if (i == G_N_ELEMENTS(choices))
            return fail(error, FAILURE_USAGE,
                        "-trace_show takes a list of symbols, lines, branches and kernel, or all, "
                        "or none; not '%s'",
                        *word);
        details |= choices[i].details;
    }
    trace_settings_of(analysis)->details = details;
    return true;
}
