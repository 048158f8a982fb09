#include "analyzer/view/implicit.h"

#include "analyzer/symbols/source_text.h"

static bool is_special_member(const char *name)
{
    const char *last = g_strrstr(name, "::");
    if (!last)
        return false;
    const char *member = last + strlen("::");
    const size_t length = strlen(member);
    return *member == '~' || strcmp(member, "operator=") == 0 ||
           ((size_t)(last - name) >= length && strncmp(last - length, member, length) == 0);
}

static bool is_trait_method(const struct function *function)
{
    return g_str_has_suffix(function->declared.file->name, ".rs") && *function->name == '<' &&
           strstr(function->name, " as ") && !strchr(function->name, '{');
}

/* NULL unless it is the text that was compiled. */
static const char *first_line_of(const struct function *function, GHashTable *texts)
{
    const struct source_place place = function->declared;
    if (!g_hash_table_contains(texts, place.file))
        g_hash_table_insert(texts, (void *)place.file,
                            source_text_read(function->object, place.file));
    const struct source_text *text = g_hash_table_lookup(texts, place.file);
    return text && !text->has_changed && place.line <= text->lines->len
               ? text->lines->pdata[place.line - 1]
               : NULL;
}

void disown_implicit_functions(struct view *view)
{
    g_autofree bool *has_body = g_new0(bool, view->functions->len);
    for (guint i = 0; i < view->frames->len; i++) {
        const struct frame *frame = view_frame(view, i);
        has_body[frame->function->number] |= frame->place.line &&
                                             frame->place.file == frame->function->declared.file &&
                                             frame->place.line != frame->function->declared.line;
    }
    g_autoptr(GHashTable) texts =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)source_text_free);
    for (guint i = 0; i < view->functions->len; i++) {
        struct function *function = view->functions->pdata[i];
        if (function->origin != ORIGIN_OWN || !function->declared.file || !function->declared.line)
            continue;
        const bool is_rust = is_trait_method(function);
        const char *line = is_rust || (!has_body[i] && is_special_member(function->brief_name))
                               ? first_line_of(function, texts)
                               : NULL;
        if (line &&
            (is_rust ? !strstr(line, "fn ") : !strchr(line, '(') || strstr(line, "= default")))
            function->origin = ORIGIN_DEPENDENCY;
    }
}
