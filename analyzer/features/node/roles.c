#include "analyzer/features/node/roles.h"

#include "analyzer/features/node/program.h"
#include "analyzer/symbols/names.h"
#include "common/base/chars.h"
#include "common/host/text.h"

/* The rest implement operators, property accesses and calls, which are their function's own work.
 */
static bool is_called_by_name(const char *builtin)
{
    static const char *const objects[] = {"Array",
                                          "TypedArray",
                                          "DataView",
                                          "RegExp",
                                          "Json",
                                          "Math",
                                          "Date",
                                          "Object",
                                          "Reflect",
                                          "Global",
                                          "Atomics",
                                          "NumberParse",
                                          "MapCons",
                                          "SetCons",
                                          "WeakMap",
                                          "WeakSet",
                                          "StringFrom",
                                          "PromiseAll",
                                          "PromiseConstructor",
                                          "ErrorConstructor",
                                          NULL};
    return text_has_any_prefix(builtin, objects) ||
           (strstr(builtin, "Prototype") && !g_str_has_prefix(builtin, "FunctionPrototype"));
}

static enum frame_role role_of_builtin(const char *name)
{
    if (strcmp(name, "InterpreterEntryTrampoline") == 0)
        return ROLE_INTERPRETER;
    if (g_str_has_suffix(name, "Handler"))
        return ROLE_HANDLER;
    return is_called_by_name(name) ? ROLE_LIBRARY : ROLE_ENGINE;
}

/* `name` is what follows "v8::internal::". Only the ways in need be listed. */
static enum frame_role role_in_engine(const char *name)
{
    static const char *const collector[] = {"Heap::CollectGarbage",
                                            "Heap::CollectAll",
                                            "Heap::PerformGarbageCollection",
                                            "Heap::StartIncrementalMarking",
                                            "Heap::FinalizeIncrementalMarking",
                                            "Scavenge",
                                            "MarkCompact",
                                            "MinorMark",
                                            "MinorGC",
                                            "ConcurrentMarking",
                                            "IncrementalMarking",
                                            "Sweeper",
                                            "ArrayBufferSweeper",
                                            "Evacuator",
                                            "PageEvacuationJob",
                                            "PointersUpdatingJob",
                                            "ParallelClearingJob",
                                            "MemoryAllocator::Unmapper",
                                            NULL};
    static const char *const compiler[] = {"Compiler::",
                                           "compiler::",
                                           "maglev::",
                                           "baseline::",
                                           "parsing::",
                                           "OptimizingCompile",
                                           "OptimizedCompilationJob",
                                           "BackgroundCompileTask",
                                           "CodeSerializer",
                                           "Deoptimizer",
                                           "Runtime_Compile",
                                           "Runtime_WasmCompile",
                                           "RegExp::Compile",
                                           "RegExpImpl::Compile",
                                           "wasm::Compile",
                                           "wasm::AsyncCompileJob",
                                           "wasm::BackgroundCompileJob",
                                           "wasm::ExecuteCompilationUnits",
                                           "wasm::WasmCompilationUnit",
                                           "wasm::WasmEngine::SyncCompile",
                                           NULL};
    static const char *const reporter[] = {"JitLogger", "CodeEventLogger",
                                           "Logger::SetCodeEventHandler",
                                           "V8FileLogger::SetCodeEventHandler", NULL};
    const char *builtin = chars_after(name, "Builtin_");
    return builtin && is_called_by_name(builtin)  ? ROLE_LIBRARY
           : text_has_any_prefix(name, collector) ? ROLE_COLLECTOR
           : text_has_any_prefix(name, compiler)  ? ROLE_COMPILER
           : text_has_any_prefix(name, reporter)  ? ROLE_REPORTER
                                                  : ROLE_ENGINE;
}

static enum frame_role role_of_symbol(const char *symbol)
{
    if (g_str_has_prefix(symbol, "Builtins_"))
        return role_of_builtin(symbol + strlen("Builtins_"));
    g_autofree char *whole = demangle(symbol);
    g_autoptr(GString) text = g_string_new(whole);
    g_string_replace(text, "(anonymous namespace)::", "", 0);
    char *name = text->str;
    name[strcspn(name, "(")] = '\0';
    /* The name of a template's instance starts with its result. */
    if (g_str_has_prefix(name, "node::") || strstr(name, " node::") ||
        g_str_has_prefix(name, "uv_"))
        return ROLE_NODE;
    const char *scope = strstr(name, "v8::");
    const char *inner = scope ? chars_after(scope, "v8::internal::") : NULL;
    return g_str_has_prefix(name, "std::") || !scope ? ROLE_HELPER
           : inner                                   ? role_in_engine(inner)
                                                     : ROLE_ENGINE;
}

enum frame_role node_role_of(const struct site *site, const struct load_object *engine)
{
    struct load_object *object = site->object;
    const struct jit_code *code =
        object && object->jit ? jit_table_find(object->jit, site->address) : NULL;
    if (code) {
        const enum code_sort sort = ((const struct v8_code *)code->detail)->sort;
        return sort == SORT_BUILTIN ? role_of_symbol(code->name)
               : sort == SORT_STUB  ? ROLE_ENGINE
                                    : ROLE_PROGRAM;
    }
    if (!object || object != engine || site->show)
        return ROLE_FOREIGN;
    const char *symbol = load_object_function(object, site->address)->name;
    return symbol ? role_of_symbol(symbol) : ROLE_HELPER;
}
