#include "analyzer/exports/html_sources.h"

#include "analyzer/exports/description.h"
#include "analyzer/symbols/source_text.h"

enum { CONTEXT_LINES = 25, LONGEST_LINE = 400, MOST_BYTES = 16 << 20, TAB_WIDTH = 8 };

struct sampled_file {
    const struct source_file *file;
    const struct load_object *object; /* NULL if only derived frames name it */
    GArray *lines;
    double weight;
    uint32_t number;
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
static json_t *excerpt(const struct source_text *text, const GArray *sampled, int64_t *room)
{
    const uint64_t length = text->lines->len;
    g_autofree bool *is_wanted = g_new0(bool, length + 1);
    for (guint i = 0; i < sampled->len; i++) {
        const uint64_t line = g_array_index(sampled, uint32_t, i);
        for (uint64_t near = MAX(line, CONTEXT_LINES) - CONTEXT_LINES;
             near <= MIN(line + CONTEXT_LINES, length); near++)
            is_wanted[near] = true;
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
        : text->has_changed ? "This file has changed since the build, so its lines may not match."
                            : NULL;
    return json_pack("{s:o, s:s?, s:o}", "path", printable_json(sampled->file->path), "caution",
                     caution, "lines", lines);
}

json_t *page_sources(const struct grouping *places, const struct order *order,
                     const struct disclosure *disclosure, GArray *file_numbers)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(free_file);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < places->first_frames->len; i++) {
        const struct frame *frame = places->first_frames->pdata[i];
        const uint64_t *inclusive = places->values + (2 * (size_t)i + 1) * places->width;
        if (!frame->place.file || !frame->place.line || are_all_zero(inclusive, places->width))
            continue;
        struct sampled_file *file = g_hash_table_lookup(known, frame->place.file);
        if (!file) {
            file = g_new(struct sampled_file, 1);
            *file = (struct sampled_file){.file = frame->place.file,
                                          .object = frame_file_owner(frame),
                                          .lines = g_array_new(false, false, sizeof(uint32_t))};
            g_ptr_array_add(files, file);
            g_hash_table_insert(known, (void *)frame->place.file, file);
        }
        file->weight += order_value(order, inclusive);
        g_array_append_val(file->lines, frame->place.line);
    }

    json_t *list = json_array();
    int64_t room = MOST_BYTES;
    g_ptr_array_sort(files, heaviest_first);
    for (guint i = 0; i < files->len; i++) {
        ((struct sampled_file *)files->pdata[i])->number = i;
        json_array_append_new(list, describe_file(files->pdata[i], disclosure, &room));
    }
    for (guint i = 0; i < places->first_frames->len; i++) {
        const struct frame *frame = places->first_frames->pdata[i];
        const struct sampled_file *file = g_hash_table_lookup(known, frame->place.file);
        const uint32_t number = file && frame->place.line ? file->number : UINT32_MAX;
        g_array_append_val(file_numbers, number);
    }
    return list;
}
