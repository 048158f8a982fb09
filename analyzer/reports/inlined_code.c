#include "analyzer/reports/inlined_code.h"

struct inlined_code {
    const GPtrArray *functions;
    GArray *frames;        /* struct source_frame */
    GHashTable *demangled; /* by the address of the debug information's name */
};

static bool is_described_as(const struct function *function, const struct source_function *source,
                            const char *demangled)
{
    if (strcmp(demangled, function->name) == 0)
        return !function->qualifier || source->declared.line == function->declared.line;
    /* A symbol may have parameters that the debug information's name lacks. */
    struct debug_info *info = function->symbol ? load_object_debug_info(function->object) : NULL;
    if (!info || source->declared.line != function->declared.line)
        return false;
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct source_frame));
    debug_info_frames(info, function->symbol->start, frames);
    return g_strcmp0(g_array_index(frames, struct source_frame, 0).function.name, source->name) ==
           0;
}

bool frame_is_inlined(const struct frame *frame)
{
    const struct site *site = frame->site;
    struct debug_info *info =
        site->object && !site->show ? load_object_debug_info(site->object) : NULL;
    if (!info || frame->function->symbol == load_object_function(site->object, site->address))
        return false;
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct source_frame));
    debug_info_frames(info, site->address, frames);
    for (guint i = 1; i < frames->len; i++) {
        const struct source_function *source =
            &g_array_index(frames, struct source_frame, i).function;
        g_autofree char *name = source->name ? demangle(source->name) : NULL;
        if (name && is_described_as(frame->function, source, name))
            return true;
    }
    return false;
}

struct inlined_code *inlined_code_new(const GPtrArray *functions)
{
    struct inlined_code *code = g_new(struct inlined_code, 1);
    *code = (struct inlined_code){functions, g_array_new(false, false, sizeof(struct source_frame)),
                                  g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return code;
}

void inlined_code_free(struct inlined_code *code)
{
    g_array_unref(code->frames);
    g_hash_table_unref(code->demangled);
    g_free(code);
}

static bool is_wanted(struct inlined_code *code, const struct source_function *source)
{
    if (!source->name)
        return false;
    char *name = g_hash_table_lookup(code->demangled, source->name);
    if (!name)
        g_hash_table_insert(code->demangled, (char *)source->name, name = demangle(source->name));
    for (guint i = 0; i < code->functions->len; i++)
        if (is_described_as(code->functions->pdata[i], source, name))
            return true;
    return false;
}

const struct source_frame *inlined_code_frame(struct inlined_code *code, struct load_object *object,
                                              uint64_t address)
{
    struct debug_info *info = load_object_debug_info(object);
    if (!info)
        return NULL;
    debug_info_frames(info, address, code->frames);
    for (guint i = code->frames->len; i--;) {
        const struct source_frame *frame = &g_array_index(code->frames, struct source_frame, i);
        if (is_wanted(code, &frame->function))
            return frame;
    }
    return NULL;
}
