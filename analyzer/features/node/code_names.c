#include "analyzer/features/node/code_names.h"

#include "common/base/chars.h"
#include "common/host/text.h"

static const char *const function_tags[] = {
    "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:", NULL};

/* Cuts the separator and a number off the end of `text`. False if it ends otherwise. */
static bool cut_number(char *text, char separator, uint32_t *number)
{
    char *last = strrchr(text, separator);
    gint64 value;
    if (!last || !g_ascii_string_to_signed(last + 1, 10, INT32_MIN, INT32_MAX, &value, NULL))
        return false;
    *last = '\0';
    *number = (uint32_t)MAX(value, 0);
    return true;
}

static bool cut_suffix(char *text, const char *suffix)
{
    const bool has_suffix = g_str_has_suffix(text, suffix);
    if (has_suffix)
        text[strlen(text) - strlen(suffix)] = '\0';
    return has_suffix;
}

/* "fib-3-turbofan" is the function of that name and index. */
static bool parse_webassembly(const char *text, struct code_name *parsed)
{
    g_autofree char *name = g_strdup(text);
    const bool is_optimised = cut_suffix(name, "-turbofan");
    uint32_t index;
    if (!(is_optimised || cut_suffix(name, "-liftoff")) || !cut_number(name, '-', &index))
        return false;
    *parsed = (struct code_name){
        SORT_WEBASSEMBLY, *name ? g_strdup(name) : g_strdup_printf("wasm-function[%u]", index),
        .tier = is_optimised ? "optimised" : TIER_BASELINE};
    return true;
}

/* An 'o' marks code that replaces a running frame, and a quote code that is made for one closure.
 */
static const char *take_tier(const char **text)
{
    const char *mark = *text + (**text == 'o');
    const char *tier = *mark == '~'   ? TIER_INTERPRETED
                       : *mark == '^' ? TIER_BASELINE
                       : *mark == '+' ? "mid-tier"
                       : *mark == '*' ? "optimised"
                                      : NULL;
    if (tier)
        *text = mark + 1 + (*mark != '~' && *mark != '^' && mark[1] == '\'');
    return tier ? tier : TIER_INTERPRETED; /* a function that cannot be optimised has no mark */
}

/* The space between the function's name and the script's, though both may have spaces; or NULL. */
static char *find_divide(char *text, const char *script)
{
    if (script) {
        g_autofree char *end = g_strconcat(" ", script, NULL);
        if (g_str_has_suffix(text, end))
            return text + strlen(text) - strlen(end);
    }
    static const char *const starts[] = {" /", " file://", " node:", " data:", NULL};
    char *space = strchr(text, ' ');
    while (space && !text_has_any_prefix(space, starts))
        space = strchr(space + 1, ' ');
    return space ? space : strrchr(text, ' ');
}

static struct code_name parse_function(const char *text, const char *script, bool is_whole_script)
{
    struct code_name parsed = {SORT_FUNCTION, .tier = take_tier(&text)};
    g_autofree char *rest = g_strdup(text), *end = g_strconcat(" ", script, NULL);
    /* Before V8 11 there is no column, and a script's own name may end in a number. */
    if (cut_number(rest, ':', &parsed.line) && !(script && g_str_has_suffix(rest, end))) {
        const uint32_t last = parsed.line;
        parsed.column = cut_number(rest, ':', &parsed.line) ? last : 0;
    }
    char *divide = find_divide(rest, script);
    parsed.script = g_strdup(script ? script : divide ? divide + 1 : "");
    if (divide)
        *divide = '\0';
    /* node makes a function of each CommonJS module, which starts with the file. */
    const bool is_module = is_whole_script || (parsed.line == 1 && parsed.column == 1);
    parsed.name = g_strdup(*rest ? rest : is_module ? "<module>" : "<anonymous>");
    return parsed;
}

/* Newer versions have "RegExp.< src: 'a+' flags: 'g'", where the third character varies. */
static char *regexp_name(const char *text)
{
    const char *source = text[0] == '.' ? strstr(text, " src: '") : NULL;
    const char *flags = source ? g_strrstr(source, "' flags: '") : NULL;
    source = source ? source + strlen(" src: '") : text + (*text != '\0');
    return g_strdup_printf("RegExp: %.*s",
                           (int)(flags && flags >= source ? flags - source : (long)strlen(source)),
                           source);
}

struct code_name code_name_parse(const char *text, const char *script)
{
    const char *colon = strchr(text, ':'), *rest = colon ? colon + 1 : text;
    struct code_name parsed;
    if (g_str_has_prefix(text, "Builtin:") || g_str_has_prefix(text, "BytecodeHandler:"))
        return (struct code_name){SORT_BUILTIN, .name = g_strconcat("Builtins_", rest, NULL)};
    if (g_str_has_prefix(text, "RegExp"))
        return (struct code_name){SORT_REGEXP, .name = regexp_name(text + strlen("RegExp"))};
    if (!text_has_any_prefix(text, function_tags))
        return (struct code_name){SORT_STUB, .name = g_strdup(text)};
    if (parse_webassembly(rest, &parsed))
        return parsed;
    return strchr(rest, ' ')
               ? parse_function(rest, script,
                                chars_after(text, "Script:") || chars_after(text, "Eval:"))
               : (struct code_name){SORT_STUB, .name = g_strdup(rest)};
}

void code_name_clear(struct code_name *name)
{
    g_free(name->name);
    g_free(name->script);
}

bool code_name_is_v8s(const char *text)
{
    static const char *const starts[] = {
        "Builtin:InterpreterEntryTrampoline", "JS:~", "JS:^", "JS:+", "JS:*", "LazyCompile:", NULL};
    return text_has_any_prefix(text, starts);
}
