#include "analyzer/symbols/system_calls.h"

#include "analyzer/symbols/function_code.h"

#include <seccomp.h>

enum { MOST_STEPS = 4096 }; /* back from an instruction, on all ways together */

static bool is_system_call(struct load_object *object, uint64_t address)
{
    const struct architecture *architecture = load_object_architecture(object);
    const struct span text = load_object_bytes(object, address);
    struct cursor bytes = cursor_at(&text, address);
    if (cursor_fixed(&bytes, architecture->system_call_length) != architecture->system_call)
        return false;
    const struct instruction *instruction =
        function_code_instruction(function_code_at(object, address), address);
    return !instruction || instruction->address == address; /* else they are part of another */
}

uint64_t system_call_at(struct load_object *object, uint64_t address)
{
    const struct architecture *architecture = load_object_architecture(object);
    if (!architecture)
        return 0;
    const uint64_t before = address - architecture->system_call_length;
    return is_system_call(object, before) ? before : is_system_call(object, address) ? address : 0;
}

/* The value of `reg` just before that instruction is wanted. */
struct question {
    uint32_t index, reg;
};

struct inquiry {
    const struct architecture *architecture;
    struct span text;
    const struct function_code *code;
    GArray *questions;
    struct register_value answer;
    bool has_answer;
};

static void answer(struct inquiry *inquiry, struct register_value value)
{
    const struct register_value known = inquiry->answer;
    const bool differs =
        inquiry->has_answer && (known.kind != value.kind || known.constant != value.constant ||
                                known.passed_in != value.passed_in);
    inquiry->answer = differs ? (struct register_value){VALUE_UNKNOWN, 0, 0} : value;
    inquiry->has_answer = true;
}

static void ask(struct inquiry *inquiry, struct question question)
{
    for (guint i = 0; i < inquiry->questions->len; i++)
        if (memcmp(&g_array_index(inquiry->questions, struct question, i), &question,
                   sizeof question) == 0)
            return;
    g_array_append_val(inquiry->questions, question);
}

static void look_through(struct inquiry *inquiry, uint32_t index, uint32_t reg)
{
    const struct architecture *architecture = inquiry->architecture;
    const struct instruction *instruction = &inquiry->code->instructions[index];
    const struct register_use use = architecture->registers(&inquiry->text, instruction->address);
    const bool is_lost = instruction->control == CONTROL_CALL &&
                         !(reg & (architecture->preserved | architecture->frame_pointer));
    if (!is_lost && !(use.writes & reg))
        ask(inquiry, (struct question){index, reg});
    else if (!is_lost && use.form == USE_COPY)
        ask(inquiry, (struct question){index, use.reads});
    else
        answer(inquiry, !is_lost && use.form == USE_CONSTANT
                            ? (struct register_value){VALUE_CONSTANT, use.constant, 0}
                            : (struct register_value){VALUE_UNKNOWN, 0, 0});
}

static void look_behind(struct inquiry *inquiry, struct question question)
{
    const struct function_code *code = inquiry->code;
    const uint32_t index = question.index;
    if (!index)
        answer(inquiry, (struct register_value){VALUE_FROM_CALLER, 0, question.reg});
    if (code->has_hidden_source[index] || (code->has_unknown_targets && code->is_target[index]))
        answer(inquiry, (struct register_value){VALUE_UNKNOWN, 0, 0});
    if (function_code_falls_into(code, index))
        look_through(inquiry, index - 1, question.reg);
    for (uint32_t source = code->first_source[index]; source;
         source = code->next_source[source - 1])
        look_through(inquiry, source - 1, question.reg);
}

struct register_value register_before(struct load_object *object, uint64_t address, uint32_t reg)
{
    const struct register_value unknown = {VALUE_UNKNOWN, 0, 0};
    const struct function_code *code = function_code_at(object, address);
    const size_t index = code ? function_code_find(code, address) : 0;
    if (!code || index == code->count)
        return unknown;
    g_autoptr(GArray) questions = g_array_new(false, false, sizeof(struct question));
    struct inquiry inquiry = {load_object_architecture(object),
                              load_object_bytes(object, address),
                              code,
                              questions,
                              unknown,
                              false};
    ask(&inquiry, (struct question){(uint32_t)index, reg});
    for (guint i = 0; i < questions->len; i++) {
        if (i == MOST_STEPS || (inquiry.has_answer && inquiry.answer.kind == VALUE_UNKNOWN))
            return unknown;
        look_behind(&inquiry, g_array_index(questions, struct question, i));
    }
    return inquiry.answer;
}

static uint32_t table_of(struct load_object *object)
{
    return load_object_architecture(object) == &architecture_aarch64 ? SCMP_ARCH_AARCH64
                                                                     : SCMP_ARCH_X86_64;
}

const char *system_call_numbered(struct load_object *object, int64_t number)
{
    if (number < 0 || number > UINT16_MAX)
        return NULL;
    char *name = seccomp_syscall_resolve_num_arch(table_of(object), (int)number);
    g_autofree char *digits = g_strdup_printf("%d", (int)number); /* newer than the library */
    const char *interned = g_intern_string(name ? name : digits);
    free(name);
    return interned;
}

const char *system_call_wrapped_by(struct load_object *object, const char *function)
{
    static const char *const prefixes[] = {"syscall.", "golang.org/x/sys/unix.", "__GI_", "__libc_",
                                           "__"};
    /* These make another call than their names say; in Go, only where there is none of that name.
     */
    static const char *const renamed[][2] = {
        {"open", "openat"},     {"open64", "openat"},
        {"openat64", "openat"}, {"nanosleep", "clock_nanosleep"},
        {"select", "pselect6"}, {"fstatat", "newfstatat"},
        {"pread", "pread64"},   {"pwrite", "pwrite64"},
        {"send", "sendto"},     {"recv", "recvfrom"}};
    const bool is_go = strchr(function, '.');
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        function += g_str_has_prefix(function, prefixes[i]) ? strlen(prefixes[i]) : 0;
    g_autofree char *lower = g_ascii_strdown(function, -1);
    const char *name = lower;
    for (size_t i = 0; i < G_N_ELEMENTS(renamed); i++)
        if (strcmp(lower, renamed[i][0]) == 0 &&
            (!is_go || seccomp_syscall_resolve_name_arch(table_of(object), lower) < 0))
            name = renamed[i][1];
    return system_call_numbered(object, seccomp_syscall_resolve_name_arch(table_of(object), name));
}
