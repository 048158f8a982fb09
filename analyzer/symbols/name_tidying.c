#include "analyzer/symbols/name_tidying.h"

#include "analyzer/symbols/name_tokens.h"

#include <stdlib.h>

enum { MOST_DEFAULTED = 5 }; /* the arguments of std::unordered_map */

/* Part of the text that is being written. */
struct piece {
    const char *at;
    size_t length;
};

static bool take(struct piece *piece, const char *prefix)
{
    const size_t length = strlen(prefix);
    if (piece->length < length || memcmp(piece->at, prefix, length) != 0)
        return false;
    *piece = (struct piece){piece->at + length, piece->length - length};
    return true;
}

static bool is_one_of(struct piece piece, const char *const words[])
{
    for (; *words; words++)
        if (**words == *piece.at && strlen(*words) == piece.length &&
            memcmp(piece.at, *words, piece.length) == 0)
            return true;
    return false;
}

/* Where the function's own part of [at, end) starts. Only a template has a return type. */
static uint32_t end_of_return_type(const struct name_tokens *name, uint32_t at, uint32_t end)
{
    uint32_t start = at, found = at, previous = at;
    bool is_in_operator = false; /* whose name may hold spaces */
    for (const uint32_t first = at; at < end; previous = at, at = name->ends[at]) {
        if (name_opens(name, at, '(')) {
            found = name_opens(name, previous, '<') && at > first ? start : first;
            is_in_operator = false;
        } else if (name_has_at(name, at, "operator")) {
            is_in_operator |= !is_word_character(name->text[at + strlen("operator")]);
        } else if (name->text[at] == ' ' && !is_in_operator &&
                   name_skip_qualifiers(name, at) == at) {
            start = at + 1;
        }
    }
    return found;
}

/* A returned pointer to a function surrounds the name: "void (*f<int>(int))(long)". */
static void find_function(const struct name_tokens *name, uint32_t *start, uint32_t *end)
{
    const uint32_t pointer = name_find(name, 0, name->length, " (*") + 1;
    if (pointer < name->length && name->is_group[pointer] &&
        name_opens(name, name->ends[pointer], '(') &&
        name_find(name, pointer + 2, name->ends[pointer], "(") < name->ends[pointer]) {
        *start = pointer + 2;
        *end = name->ends[pointer] - 1;
    } else {
        *start = end_of_return_type(name, 0, name->length);
        *end = name->length;
    }
}

char *name_without_return_type(const char *text)
{
    g_auto(name_tokens) name = name_tokens_of(text);
    uint32_t start, end;
    find_function(&name, &start, &end);
    return g_strndup(text + start, end - start);
}

static bool has_defaults(struct piece template)
{
    static const char *const containers[] = {"vector",
                                             "deque",
                                             "list",
                                             "forward_list",
                                             "set",
                                             "multiset",
                                             "map",
                                             "multimap",
                                             "stack",
                                             "queue",
                                             "unique_ptr",
                                             "match_results",
                                             "_Vector_base",
                                             "_Deque_base",
                                             "_List_base",
                                             "_Rb_tree",
                                             "istreambuf_iterator",
                                             "ostreambuf_iterator",
                                             NULL};
    return take(&template, "std::") &&
           (take(&template, "basic_") || take(&template, "unordered_") ||
            is_one_of(template, containers));
}

static bool is_default(struct piece template, struct piece first, struct piece argument)
{
    static const char *const of_rust[] = {"alloc::alloc::Global", "std::hash::random::RandomState",
                                          NULL};
    static const char *const of_first[] = {
        "std::char_traits<",    "std::less<",         "std::hash<", "std::equal_to<",
        "std::default_delete<", "std::regex_traits<", "std::deque<"};
    take(&argument, " ");
    if (is_one_of(argument, of_rust))
        return true;
    if (!has_defaults(template))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(of_first); i++)
        if (take(&argument, of_first[i]))
            return argument.length == first.length + 1 &&
                   memcmp(argument.at, first.at, first.length) == 0;
    return take(&argument, "std::allocator<");
}

/* Those that are std::basic_NAME<char>. */
static const char *const character_types[] = {
    "string",   "string_view",  "regex",         "ios",           "istream",   "ostream",
    "iostream", "stringstream", "istringstream", "ostringstream", "stringbuf", "streambuf",
    "filebuf",  "fstream",      "ifstream",      "ofstream",      NULL};

/* The template starts at `path`, and its arguments at `bracket`. */
static void use_typedef(GString *out, size_t path, size_t bracket)
{
    struct piece kind = {out->str + path, bracket - path};
    const bool is_wide = strcmp(out->str + bracket, "<wchar_t>") == 0;
    if (!(is_wide || strcmp(out->str + bracket, "<char>") == 0) || !take(&kind, "std::basic_") ||
        !is_one_of(kind, character_types))
        return;
    g_string_truncate(out, bracket);
    g_string_erase(out, (gssize)(path + strlen("std::")), strlen("basic_"));
    g_string_insert(out, (gssize)(path + strlen("std::")), is_wide ? "w" : "");
}

/* The constructors and the destructor of such a type take its short name too. */
static bool append_constructor(GString *out, size_t path, struct piece word)
{
    struct piece scope = {out->str + path, out->len - path};
    if (!take(&word, "basic_") || !take(&scope, "std::") || !is_one_of(word, character_types))
        return false;
    const bool is_wide = take(&scope, "w");
    if (scope.length <= word.length || scope.length > word.length + strlen("::~") ||
        memcmp(scope.at, word.at, word.length) != 0)
        return false;
    g_string_append_len(g_string_append(out, is_wide ? "w" : ""), word.at, (gssize)word.length);
    return true;
}

/* A lambda has just the one function, so its name stands for that. */
static uint32_t skip_call_operator(const struct name_tokens *name, uint32_t at)
{
    if (!name_has_at(name, at, "::operator()"))
        return at;
    at += (uint32_t)strlen("::operator()");
    while (name_opens(name, at, '[') || name_opens(name, at, '<'))
        at = name->ends[at];
    return name_opens(name, at, '(') ? name_skip_qualifiers(name, name->ends[at]) : at;
}

/* These append a token, and return where to go on. The name that it is part of starts at `path`. */
static uint32_t append_word(GString *out, size_t path, const struct name_tokens *name, uint32_t at)
{
    static const char *const inline_namespaces[] = {"__cxx11", "__1",  "__ndk1",
                                                    "_V2",     "__fs", NULL};
    const uint32_t end = name->ends[at];
    const struct piece word = {name->text + at, end - at};
    const bool is_scope = name_has_at(name, end, "::");
    if (is_scope && is_one_of(word, inline_namespaces) &&
        take(&(struct piece){out->str + path, out->len - path}, "std::"))
        return end + 2;
    /* clang numbers a unit's lambdas from 0. */
    if (name_has_at(name, at, "$_") && word.length > 2 &&
        strspn(word.at + 2, "0123456789") == word.length - 2 &&
        (!is_scope || name_has_at(name, end, "::operator()"))) {
        g_string_append_printf(out, "{lambda#%lu}", strtoul(word.at + 2, NULL, 10) + 1);
        return skip_call_operator(name, end);
    }
    if (!append_constructor(out, path, word))
        name_copy(out, name, at, end);
    return end;
}

static void append_range(GString *out, const struct name_tokens *name, uint32_t at, uint32_t end);

// NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST_GROUP
static void append_arguments(GString *out, size_t path, const struct name_tokens *name, uint32_t at)
{
    const size_t bracket = out->len;
    uint32_t end = name->ends[at] - 1;
    end -= name_has_at(name, end - 1, " >") && name->text[end - 2] == '>' &&
           name->ends[end - 2] == end - 1;
    size_t starts[MOST_DEFAULTED], count = 0;
    for (uint32_t comma; at < end || !count; at = comma) {
        comma = name_find(name, at + 1, end, ",");
        g_string_append_c(out, name->text[at]);
        starts[count++ % MOST_DEFAULTED] = out->len;
        append_range(out, name, at + 1, comma);
    }
    while (count > 1 && count <= MOST_DEFAULTED &&
           is_default((struct piece){out->str + path, bracket - path},
                      (struct piece){out->str + starts[0], starts[1] - 1 - starts[0]},
                      (struct piece){out->str + starts[count - 1], out->len - starts[count - 1]}))
        g_string_truncate(out, starts[--count] - 1);
    use_typedef(g_string_append_c(out, '>'), path, bracket);
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST_GROUP
static uint32_t append_group(GString *out, size_t path, const struct name_tokens *name, uint32_t at)
{
    const uint32_t end = name->ends[at], after = name_skip_qualifiers(name, end);
    if (name_has_at(name, at, "[abi:"))
        return end;
    /* The parameters of the function that holds a lambda or a class. */
    if (name->text[at] == '(' && name_has_arguments_at(name, at) && name_has_at(name, after, "::"))
        return after;
    if (name_has_at(name, at, "{lambda") || name_has_at(name, at, "<lambda(")) {
        g_string_append(out, "{lambda");
        name_copy(out, name, name_find(name, at + 1, end - 1, "#"), end - 1);
        g_string_append_c(out, '}');
        return skip_call_operator(name, end);
    }
    if (name_has_at(name, at, "{{closure}}")) {
        g_string_append(out, "{closure}");
    } else if (out->len == path && name->text[at] == '<' && is_word_character(name->text[at + 1]) &&
               name_has_at(name, end, "::") && name_find(name, at + 1, end, " ") == end) {
        append_range(out, name, at + 1, end - 1); /* Rust's "<Type>::method" */
    } else if (name->text[at] == '<') {
        append_arguments(out, path, name, at);
    } else {
        append_range(g_string_append_c(out, name->text[at]), name, at + 1, end - 1);
        g_string_append_c(out, name->text[end - 1]);
    }
    return end;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST_GROUP
static void append_range(GString *out, const struct name_tokens *name, uint32_t at, uint32_t end)
{
    for (size_t path = out->len; at < end;) {
        const char first = name->text[at];
        if (name->is_group[at]) {
            at = append_group(out, path, name, at);
        } else if (is_word_character(first)) {
            at = append_word(out, path, name, at);
        } else {
            name_copy(out, name, at, name->ends[at]);
            at = name->ends[at];
            path = first == ':' || first == '~' ? path : out->len;
        }
    }
}

char *name_tidied(const char *text)
{
    g_auto(name_tokens) name = name_tokens_of(text);
    uint32_t start, end;
    find_function(&name, &start, &end);
    GString *out = g_string_sized_new(name.length);
    append_range(out, &name, start, end);
    return g_string_free(out->len ? out : g_string_assign(out, text), false);
}
