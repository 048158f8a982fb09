#include "analyzer/features/openmp/openmp_code.h"

#include "analyzer/features/openmp/openmp_source.h"
#include "common/format/openmp_words.h"

/* The first pattern that matches a function's name holds. */
static const struct {
    const char *pattern;
    enum openmp_state state;
} entry_points[] = {
    {"GOMP_barrier*", OMP_EXPLICIT_BARRIER},
    {"GOMP_*_nowait", OMP_OVERHEAD},
    {"GOMP_loop_end*", OMP_IMPLICIT_BARRIER},
    {"GOMP_sections_end*", OMP_IMPLICIT_BARRIER},
    {"GOMP_single_copy_*", OMP_IMPLICIT_BARRIER},
    {"GOMP_taskwait*", OMP_IMPLICIT_BARRIER},
    {"GOMP_taskgroup_end", OMP_IMPLICIT_BARRIER},
    {"GOMP_critical*_start", OMP_CRITICAL_WAIT},
    {"GOMP_atomic_start", OMP_ATOMIC_WAIT},
    {"GOMP_ordered_start", OMP_ORDERED_WAIT},
    {"GOMP_loop*_ordered_*_next", OMP_ORDERED_WAIT},
    {"GOMP_doacross*_wait", OMP_ORDERED_WAIT},
    {"GOMP_parallel*", OMP_OVERHEAD},
    {"GOMP_*reduction*", OMP_REDUCTION},
    {"GOMP_*", OMP_OVERHEAD},
    {"__kmpc_barrier", OMP_EXPLICIT_BARRIER},
    {"__kmpc_*barrier*", OMP_IMPLICIT_BARRIER},
    {"__kmpc_omp_taskwait", OMP_IMPLICIT_BARRIER},
    {"__kmpc_omp_wait_deps", OMP_IMPLICIT_BARRIER},
    {"__kmpc_end_taskgroup", OMP_IMPLICIT_BARRIER},
    {"__kmpc_critical*", OMP_CRITICAL_WAIT},
    {"__kmpc_atomic_end", OMP_OVERHEAD},
    {"__kmpc_atomic_*", OMP_ATOMIC_WAIT},
    {"__kmpc_ordered", OMP_ORDERED_WAIT},
    {"__kmpc_dispatch_fini_*", OMP_ORDERED_WAIT},
    {"__kmpc_doacross_wait", OMP_ORDERED_WAIT},
    {"__kmpc_set*_lock", OMP_LOCK_WAIT},
    {"__kmpc_*reduc*", OMP_REDUCTION},
    {"__kmpc_*", OMP_OVERHEAD},
    {"omp_set*_lock*", OMP_LOCK_WAIT},
    {"omp_*", OMP_OVERHEAD},
};

static enum openmp_state state_of_entry(const char *name)
{
    g_autofree char *bare = name ? g_strndup(name, strcspn(name, "@")) : NULL;
    for (size_t i = 0; bare && i < G_N_ELEMENTS(entry_points); i++)
        if (g_pattern_match_simple(entry_points[i].pattern, bare))
            return entry_points[i].state;
    return OMP_UNKNOWN;
}

static const char *name_at(const struct site *site)
{
    return site->object ? load_object_function(site->object, site->address)->name : NULL;
}

enum openmp_state openmp_state_in(const struct site *site)
{
    return state_of_entry(name_at(site));
}

char *outlined_from(const char *name)
{
    const char *mark = name ? strstr(name, "._omp_") : NULL;
    return mark ? g_strndup(name, (size_t)(mark - name)) : NULL;
}

bool is_outlined_name(const char *name)
{
    return name && (strstr(name, "._omp_") || strstr(name, ".omp_"));
}

/* Of a runtime that was linked statically. */
static bool is_runtime_name(const char *name)
{
    return g_str_has_prefix(name, "__kmp") || g_str_has_prefix(name, "GOMP_") ||
           g_str_has_prefix(name, "gomp_");
}

enum code_kind code_kind_of(const struct site *site)
{
    if (!site->object)
        return CODE_PROGRAM;
    const char *file = site->object->name;
    if (is_openmp_library(file))
        return CODE_RUNTIME;
    if (g_str_has_prefix(file, "libc.so") || g_str_has_prefix(file, "libc-") ||
        g_str_has_prefix(file, "libpthread"))
        return CODE_C_LIBRARY;
    const struct symbol *symbol = load_object_function(site->object, site->address);
    if (!symbol->name || symbol->is_stub)
        return CODE_PROGRAM;
    return is_runtime_name(symbol->name)             ? CODE_RUNTIME
           : strstr(symbol->name, ".omp.reduction.") ? CODE_COMBINER
           : is_outlined_name(symbol->name)          ? CODE_OUTLINED
                                                     : CODE_PROGRAM;
}

/* NULL if the instruction leads through a pointer, or to nameless code. */
static const char *callee_name(struct load_object *object, const struct instruction *instruction)
{
    if (instruction->target)
        return load_object_function(object, instruction->target)->name;
    return instruction->reference
               ? symbol_table_import(load_object_symbols(object), instruction->reference)
               : NULL;
}

/* Compilers end a static loop or a single construct with the call that they make for a barrier
 * directive. Only the source tells them apart. */
static bool is_barrier_directive(struct load_object *object, uint64_t address)
{
    struct debug_info *info = load_object_debug_info(object);
    return !info || may_be_barrier(object, debug_info_place(info, address));
}

static struct openmp_call read_entry(struct load_object *object, const struct instruction *call)
{
    const char *name = callee_name(object, call);
    enum openmp_state state = state_of_entry(name);
    if (state == OMP_EXPLICIT_BARRIER && !is_barrier_directive(object, call->address))
        state = OMP_IMPLICIT_BARRIER;
    return (struct openmp_call){.is_read = true,
                                .is_by_pointer = !name && !call->target,
                                .is_gomp = name && g_str_has_prefix(name, "GOMP_"),
                                .begins_region = name && (g_str_has_prefix(name, "GOMP_parallel") ||
                                                          g_str_has_prefix(name, "__kmpc_fork_")),
                                .state = state};
}

/* Of several tail calls into the runtime, one that may wait is the likeliest to be sampled. If
 * several may, the line is unknown, and so is the state unless they agree. */
static struct openmp_call find_tail_call(struct sites *sites, struct load_object *object,
                                         uint64_t address)
{
    const struct function_code *code = function_code_at(object, address);
    struct openmp_call found = {.is_read = code};
    for (size_t i = 0; code && i < code->count; i++) {
        const struct instruction *jump = &code->instructions[i];
        if (jump->control == CONTROL_NEXT || jump->control == CONTROL_CALL)
            continue;
        const struct openmp_call call = read_entry(object, jump);
        if (!call.state || (found.state && call.state == OMP_OVERHEAD))
            continue;
        if (found.state > OMP_OVERHEAD && found.state != call.state)
            return (struct openmp_call){.is_read = true};
        const bool is_ambiguous = found.state > OMP_OVERHEAD;
        found = call;
        found.tail_call =
            sites_intern(sites, object,
                         is_ambiguous ? code->instructions[0].address : jump->address, ROLE_CALLER);
    }
    return found;
}

struct openmp_call openmp_call_of(struct sites *sites, const struct site *site)
{
    return site->object ? find_tail_call(sites, site->object, site->address)
                        : (struct openmp_call){0};
}

/* The function that a call leads to, perhaps through a stub, if it is in the same object. */
static const struct symbol *local_callee(struct load_object *object, const struct instruction *call)
{
    const struct symbol *target = call->target ? load_object_function(object, call->target) : NULL;
    const char *name = callee_name(object, call);
    if (!name || (target && !target->is_stub))
        return target;
    g_autofree char *bare = g_strndup(name, strcspn(name, "@"));
    return symbol_table_named(load_object_symbols(object), bare, 0);
}

struct openmp_call openmp_call_at(struct sites *sites, const struct site *site)
{
    struct load_object *object = site->object;
    const struct function_code *code = object ? function_code_at(object, site->address) : NULL;
    const struct instruction *instruction = function_code_instruction(code, site->address);
    if (!instruction)
        return (struct openmp_call){0};
    if (instruction->control != CONTROL_CALL) /* a signal handler has interrupted it */
        return (struct openmp_call){.is_read = true};
    const struct openmp_call call = read_entry(object, instruction);
    const struct symbol *callee =
        call.state || code_kind_of(site) == CODE_RUNTIME ? NULL : local_callee(object, instruction);
    return callee ? find_tail_call(sites, object, callee->start) : call;
}
