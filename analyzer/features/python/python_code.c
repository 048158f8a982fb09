#include "analyzer/features/python/python_code.h"

#include "analyzer/symbols/function_code.h"
#include "common/host/text.h"

enum {
    SMALLEST_COLLECTOR = 1500, /* bytes; what leads to it is a few hundred, and it is thousands */
    MOST_NEIGHBOURS = 4096,
};

GHashTable *python_code_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
}

static bool has_python_name(const struct symbol *symbol)
{
    return symbol->name && g_str_has_prefix(symbol->name + (*symbol->name == '_'), "Py");
}

/* The other functions that it calls or jumps to, by that kind of instruction or any. */
static void add_targets(struct load_object *object, const struct symbol *function,
                        bool takes_only_branches, GPtrArray *targets)
{
    const struct function_code *code = function_code_at(object, function->start);
    for (size_t i = 0; code && i < code->count; i++) {
        const struct instruction *instruction = &code->instructions[i];
        if (!instruction->target || (takes_only_branches && instruction->control != CONTROL_BRANCH))
            continue;
        const struct symbol *target = load_object_function(object, instruction->target);
        const bool is_general = has_python_name(target) && !strstr(target->name, "GC_Collect");
        if (target != function && !target->is_stub && !target->is_gap && !is_general &&
            !g_ptr_array_find(targets, target, NULL))
            g_ptr_array_add(targets, (void *)target);
    }
}

static uint64_t size_of(const struct symbol *function)
{
    return function ? function->end - function->start : 0;
}

static const struct symbol *largest_of(const GPtrArray *functions)
{
    const struct symbol *largest = NULL;
    for (guint i = 0; i < functions->len; i++)
        largest = size_of(functions->pdata[i]) > size_of(largest) ? functions->pdata[i] : largest;
    return size_of(largest) >= SMALLEST_COLLECTOR ? largest : NULL;
}

/* The collector is the large function that PyGC_Collect calls, directly or through one other. That
 * one belongs to it, and so does the cold part that it branches to. */
static GPtrArray *find_collector(struct load_object *object)
{
    GPtrArray *found = g_ptr_array_new();
    const struct symbol *entry = symbol_table_named(load_object_symbols(object), "PyGC_Collect", 0);
    g_autoptr(GPtrArray) callees = g_ptr_array_new();
    if (entry)
        add_targets(object, entry, false, callees);
    const struct symbol *collector = largest_of(callees), *way = NULL;
    for (guint i = 0; i < callees->len && (way || !collector); i++) {
        g_autoptr(GPtrArray) further = g_ptr_array_new();
        add_targets(object, callees->pdata[i], false, further);
        if (size_of(largest_of(further)) > size_of(collector)) {
            collector = largest_of(further);
            way = callees->pdata[i];
        }
    }
    if (collector) {
        add_targets(object, collector, true, found);
        g_ptr_array_add(found, (void *)collector);
    }
    if (way)
        g_ptr_array_add(found, (void *)way);
    return found;
}

/* Whether the nearest global function on that side is Python's. */
static bool has_python_neighbour(struct load_object *object, const struct symbol *symbol,
                                 bool is_after)
{
    for (int i = 0; i < MOST_NEIGHBOURS && symbol->start && symbol->end != UINT64_MAX; i++) {
        if (symbol->name && (!symbol->unit.number || has_python_name(symbol)))
            return has_python_name(symbol);
        symbol = load_object_function(object, is_after ? symbol->end : symbol->start - 1);
    }
    return false;
}

static enum code_role role_in_interpreter(GHashTable *code, const struct site *site)
{
    struct load_object *object = site->object;
    const struct symbol *function = load_object_function(object, site->address);
    if (!g_hash_table_contains(code, object))
        g_hash_table_insert(code, object, find_collector(object));
    if (g_ptr_array_find(g_hash_table_lookup(code, object), function, NULL))
        return CODE_COLLECTOR;
    return is_plain_interpreter(object) || function->is_stub ||
                   (has_python_neighbour(object, function, false) &&
                    has_python_neighbour(object, function, true))
               ? CODE_INTERPRETER
               : CODE_EMBEDDER;
}

enum code_role python_code_role(GHashTable *code, const struct python_image *image,
                                const struct site *site)
{
    static const char *const c_library[] = {"libc.so",  "libc-2.", "libpthread",
                                            "ld-linux", "ld-2.",   NULL};
    struct load_object *object = site->object;
    if (object && g_ptr_array_find(image->interpreters, object, NULL))
        return site->show ? CODE_EMBEDDER : role_in_interpreter(code, site);
    if (!object || site->show)
        return CODE_NATIVE;
    if (object->identity->kind == MAPPING_ANONYMOUS)
        return CODE_GENERATED;
    if (object->identity->kind != MAPPING_VDSO && !is_python_launcher(object) &&
        !text_has_any_prefix(object->name, c_library))
        return CODE_NATIVE;
    const char *name = load_object_function(object, site->address)->name;
    return name && strstr(name, "pthread_cond_") && strstr(name, "wait") ? CODE_THREAD_WAIT
                                                                         : CODE_C_LIBRARY;
}
