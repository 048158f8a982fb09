#include "collector/plan/pmus.h"

#include "common/host/files.h"

enum { WORD_BITS = 64, LARGEST_LISTED = 1 << 16 };

struct encoding {
    const char *folder, *pmu;
    struct perf_event_attr *attr;
};

char *pmu_file(const char *folder, const char *pmu, const char *name)
{
    char *text = file_text("%s/%s/%s", folder, pmu, name);
    return text ? g_strchomp(text) : NULL;
}

GPtrArray *pmu_names(const char *folder, const char *pmu, const char *name)
{
    g_autofree char *path = g_build_filename(folder, pmu, name, NULL);
    GPtrArray *names = list_folder(path, "");
    for (guint i = names->len; i--;) /* such as NAME.unit, which describes NAME */
        if (strchr(names->pdata[i], '.'))
            g_ptr_array_remove_index(names, i);
    return names;
}

static char *entry_of(const char *folder, const char *pmu, const char *kind, const char *name)
{
    g_autofree char *path = g_build_filename(kind, name, NULL);
    return strpbrk(name, "./") ? NULL : pmu_file(folder, pmu, path);
}

bool pmu_has_event(const char *folder, const char *pmu, const char *event)
{
    g_autofree char *terms = entry_of(folder, pmu, "events", event);
    return terms;
}

GArray *numbers_in_list(const char *list)
{
    GArray *all = g_array_new(false, false, sizeof(int));
    for (char *at = (char *)list; g_ascii_isdigit(*at); at += *at == ',') {
        const int64_t first = g_ascii_strtoll(at, &at, 10);
        const int64_t last = *at == '-' ? g_ascii_strtoll(at + 1, &at, 10) : first;
        for (int64_t number = first; number <= last && number <= LARGEST_LISTED; number++)
            g_array_append_vals(all, &(int){(int)number}, 1);
    }
    return all;
}

static __u64 *word_named(struct perf_event_attr *attr, const char *name)
{
    return strcmp(name, "config") == 0    ? &attr->config
           : strcmp(name, "config1") == 0 ? &attr->config1
           : strcmp(name, "config2") == 0 ? &attr->config2
                                          : NULL;
}

static bool refuse_term(const struct encoding *encoding, const char *name, GError **error)
{
    g_autoptr(GPtrArray) fields = pmu_names(encoding->folder, encoding->pmu, "format");
    g_ptr_array_add(fields, NULL);
    g_autofree char *list = g_strjoinv(", ", (char **)fields->pdata);
    return fail(error, FAILURE_USAGE, "%s has no field or event '%s'; its fields are %s",
                encoding->pmu, name, *list ? list : "config, config1 and config2");
}

/* A field's format is like "config:0-7,32-35", with the low bits of the value first. */
static bool set_field(const struct encoding *encoding, const char *name, uint64_t value,
                      GError **error)
{
    g_autofree char *format = word_named(encoding->attr, name)
                                  ? g_strconcat(name, ":0-63", NULL)
                                  : entry_of(encoding->folder, encoding->pmu, "format", name);
    g_auto(GStrv) parts = g_strsplit(format ? format : "", ":", 2);
    __u64 *word = g_strv_length(parts) == 2 ? word_named(encoding->attr, parts[0]) : NULL;
    if (!word)
        return refuse_term(encoding, name, error);
    g_autoptr(GArray) bits = numbers_in_list(parts[1]);
    for (guint i = 0; i < bits->len; i++, value >>= 1) {
        const int bit = g_array_index(bits, int, i) % WORD_BITS;
        *word = (*word & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
    }
    return !value || fail(error, FAILURE_USAGE, "the field %s holds only %u bits", name, bits->len);
}

static bool set_term(const struct encoding *encoding, const char *term, GError **error)
{
    g_auto(GStrv) sides = g_strsplit(term, "=", 2);
    const char *name = g_strstrip(sides[0]), *text = sides[1] ? g_strstrip(sides[1]) : "1";
    const bool is_hex = g_str_has_prefix(text, "0x");
    guint64 value = 0;
    if (!g_ascii_string_to_unsigned(text + (is_hex ? 2 : 0), is_hex ? 16 : 10, 0, UINT64_MAX,
                                    &value, NULL))
        return fail(error, FAILURE_USAGE, "%s needs a number, such as 32 or 0x20, and not '%s'",
                    name, text);
    return set_field(encoding, name, value, error);
}

// NOLINTNEXTLINE(misc-no-recursion): an event's own terms name no further events
static bool set_terms(const struct encoding *encoding, const char *terms, bool allows_events,
                      GError **error)
{
    g_auto(GStrv) list = g_strsplit(terms, ",", -1);
    for (char **term = list; *term; term++) {
        if (!*g_strstrip(*term))
            continue;
        g_autofree char *meaning =
            allows_events ? entry_of(encoding->folder, encoding->pmu, "events", *term) : NULL;
        if (!(meaning ? set_terms(encoding, meaning, false, error)
                      : set_term(encoding, *term, error)))
            return false;
    }
    return true;
}

bool pmu_encode(const char *folder, const char *pmu, const char *terms,
                struct perf_event_attr *attr, GError **error)
{
    g_autofree char *type = pmu_file(folder, pmu, "type");
    if (!type)
        return fail(error, FAILURE_INPUT, "this machine has no PMU named %s", pmu);
    *attr = (struct perf_event_attr){.type = (uint32_t)g_ascii_strtoull(type, NULL, 10)};
    return set_terms(&(struct encoding){folder, pmu, attr}, terms, true, error);
}
