#include "analyzer/exports/html_sources.h"

#include "analyzer/exports/description.h"
#include "analyzer/symbols/source_text.h"

enum { CONTEXT_LINES = 25, LONGEST_LINE = 400, MOST_BYTES = 16 << 20, TAB_WIDTH = 8 };

struct sampled_file {
    const struct source_file *file;
    const struct load_object *object; /* NULL if only derived frames name it */
    GArray *lines;                    /* struct line_span */
    double weight;
    uint32_t number;
};

struct line_span {
    uint64_t first, last;
};

struct page_sources {
    GPtrArray *files;
    GHashTable *known; /* by struct source_file */
};

static void free_file(void *element)
{
    g_array_unref(((struct sampled_file *)element)->lines);
    g_free(element);
}

static int heaviest_first(const void *a, const void *b)
{
    const double x = (*(const struct sampled_file *const *)a)->weight,
                 y = (*(const struct sampled_file *const *)b)->weight;
    return (x < y) - (x > y);
}

static json_t *line_json(const char *text)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (; *text && line->len < LONGEST_LINE; text++)
        if (*text == '\t')
            g_string_append_printf(line, "%*s", (int)(TAB_WIDTH - line->len % TAB_WIDTH), "");
        else
            g_string_append_c(line, *text);
    return printable_json(g_string_append(line, *text ? "…" : "")->str);
}

/* An object from line numbers to their text. Takes its size off *room. */
static json_t *excerpt(const struct source_text *text, const GArray *spans, int64_t *room)
{
    const uint64_t length = text->lines->len;
    g_autofree bool *is_wanted = g_new0(bool, length + 1);
    for (guint i = 0; i < spans->len; i++) {
        const struct line_span span = g_array_index(spans, struct line_span, i);
        for (uint64_t line = span.first; line <= MIN(span.last, length); line++)
            is_wanted[line] = true;
    }
    json_t *lines = json_object();
    for (uint32_t line = 1; line <= length && *room > 0; line++) {
        if (!is_wanted[line])
            continue;
        g_autofree char *key = g_strdup_printf("%u", line);
        json_t *words = line_json(text->lines->pdata[line - 1]);
        *room -= (int64_t)(strlen(key) + json_string_length(words));
        json_object_set_new(lines, key, words);
    }
    return lines;
}

static json_t *describe_file(const struct sampled_file *sampled,
                             const struct disclosure *disclosure, int64_t *room)
{
    g_autoptr(source_text) text = disclosure->allows_sources && *room > 0 && sampled->object
                                      ? source_text_read(sampled->object, sampled->file)
                                      : NULL;
    json_t *lines = text ? excerpt(text, sampled->lines, room) : json_object();
    *disclosure->quoted_files += json_object_size(lines) > 0;
    const char *caution =
        !disclosure->allows_sources ? "This page was written with -sources off, so it has no text."
        : *room <= 0 ? "Text is left out to keep the page small; analyzer -source shows it."
        : !text ? "This file is neither in the archive nor at that path; -pathmap says where it is."
        : text->has_changed ? "This file has changed since the build or the start of the run, so "
                              "its lines may not match."
                            : NULL;
    return json_pack("{s:o, s:s?, s:o}", "path", printable_json(sampled->file->path), "caution",
                     caution, "lines", lines);
}

static struct sampled_file *add_lines(struct page_sources *sources,
                                      const struct load_object *object, struct source_place place,
                                      uint64_t context)
{
    struct sampled_file *file = g_hash_table_lookup(sources->known, place.file);
    if (!file) {
        file = g_new(struct sampled_file, 1);
        *file = (struct sampled_file){.file = place.file,
                                      .object = object,
                                      .lines = g_array_new(false, false, sizeof(struct line_span)),
                                      .number = sources->files->len};
        g_ptr_array_add(sources->files, file);
        g_hash_table_insert(sources->known, (void *)place.file, file);
    }
    g_array_append_val(file->lines,
                       ((struct line_span){excess(place.line, context), place.line + context}));
    return file;
}

struct page_sources *page_sources_new(const struct grouping *places, const struct order *order,
                                      GArray *file_numbers)
{
    struct page_sources *sources = g_new(struct page_sources, 1);
    *sources = (struct page_sources){g_ptr_array_new_with_free_func(free_file),
                                     g_hash_table_new(NULL, NULL)};
    for (guint i = 0; i < places->first_frames->len; i++) {
        const struct frame *frame = places->first_frames->pdata[i];
        const uint64_t *inclusive = measured(places->values, places->width, i, INCLUSIVE);
        uint32_t number = NO_FILE;
        if (frame->place.file && frame->place.line && !are_all_zero(inclusive, places->width)) {
            struct sampled_file *file =
                add_lines(sources, frame_file_owner(frame), frame->place, CONTEXT_LINES);
            file->weight += order_value(order, inclusive);
            number = file->number;
        }
        g_array_append_val(file_numbers, number);
    }
    return sources;
}

void page_sources_free(struct page_sources *sources)
{
    g_ptr_array_unref(sources->files);
    g_hash_table_unref(sources->known);
    g_free(sources);
}

uint32_t page_sources_quote(struct page_sources *sources, const struct load_object *object,
                            struct source_place place)
{
    return place.file && place.line ? add_lines(sources, object, place, 0)->number : NO_FILE;
}

json_t *page_sources_describe(const struct page_sources *sources,
                              const struct disclosure *disclosure)
{
    json_t *list = json_array();
    g_autoptr(GPtrArray) ranked = g_ptr_array_new();
    for (guint i = 0; i < sources->files->len; i++) {
        json_array_append_new(list, json_null());
        g_ptr_array_add(ranked, sources->files->pdata[i]);
    }
    g_ptr_array_sort(ranked, heaviest_first);
    int64_t room = MOST_BYTES;
    for (guint i = 0; i < ranked->len; i++) {
        const struct sampled_file *file = ranked->pdata[i];
        json_array_set_new(list, file->number, describe_file(file, disclosure, &room));
    }
    return list;
}
