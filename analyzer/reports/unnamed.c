#include "analyzer/reports/unnamed.h"

#include "common/host/files.h"

#define NOTABLE_SHARE 0.05
#define PACKAGE_LISTS "/var/lib/dpkg/info"
#define NODE_ADVICE \
    "start node under collect, or give it --perf-basic-prof --interpreted-frames-native-stack"

static int likeness(const char *list, const char *name)
{
    int length = 0;
    while (list[length] && list[length] == g_ascii_tolower(name[length]))
        length++;
    return length;
}

static int likeliest_first(const void *a, const void *b, void *name)
{
    return likeness(*(char *const *)b, name) - likeness(*(char *const *)a, name);
}

/* Asking dpkg would take twenty times as long as the report. Its lists may lack the "/usr". */
static char *package_of(const struct load_object *object)
{
    const char *path = object->identity->path;
    if (!g_str_has_prefix(path, "/usr/") || g_str_has_prefix(path, "/usr/local/"))
        return NULL;
    g_autofree char *line = g_strconcat(path + strlen("/usr"), "\n", NULL);
    g_autoptr(GPtrArray) lists = list_folder(PACKAGE_LISTS, ".list");
    g_ptr_array_sort_with_data(lists, likeliest_first, object->name);
    for (guint i = 0; i < lists->len; i++) {
        char *name = lists->pdata[i];
        g_autofree char *list = g_build_filename(PACKAGE_LISTS, name, NULL), *text = NULL;
        if (g_file_get_contents(list, &text, NULL, NULL) && strstr(text, line))
            return g_strndup(name, MIN(strcspn(name, ":"), strlen(name) - strlen(".list")));
    }
    return NULL;
}

static void advise(struct report_facts *facts, const struct load_object *object, double share)
{
    const char *id = object->identity->build_id;
    g_autofree char *package = package_of(object);
    g_autofree char *file = strlen(id) > 2 ? companions_path_by_build_id(id) : NULL;
    if (elf_file_worth(object->file) >= ELF_WITH_SYMBOLS) {
        facts_say(facts, "Unnamed",
                  "%.0f%% is in functions of %s that its symbols leave out; build it with -g",
                  100 * share, object->name);
        return;
    }
    facts_say(facts, "Unnamed", "%.0f%% is in functions of %s, which is stripped", 100 * share,
              object->name);
    if (package)
        facts_say(facts, "", "for their names, install the package %s-dbgsym or %s-dbg", package,
                  package);
    if (file)
        facts_say(facts, "", "%s DEBUGINFOD_URLS, or provide %s",
                  package ? "or set" : "for their names, set", file);
    else
        facts_say(facts, "", "for their names, record a build that is not stripped");
}

/* What makes each runtime name the code that it generates, by a pattern for one of its files. */
static const struct {
    const char *file, *advice;
} switches[] = {
    {"libcoreclr.so", "set DOTNET_PerfMapEnabled=1 for .NET"},
    {"libjulia*", "set ENABLE_JITPROFILING=1 for Julia"},
    {"*wasmtime*", "give wasmtime --profile=jitdump, or set its profiler to that"},
    {"opcache.so", "give PHP -d opcache.jit_debug=32"},
    {"*ruby*", "give Ruby 3.3 or later --yjit-perf"},
    {"beam.*", "give Erlang +JPperf true"},
    {"mono*", "give Mono --jitdump"},
    {"*luajit*", "build LuaJIT with -DLUAJIT_USE_PERFTOOLS"},
    {"deno", "give Deno --v8-flags=--perf-prof,--interpreted-frames-native-stack"},
    {"libjvm.so", "start Java under collect, with -j on and without --outside"},
    {"libnode.so*", NODE_ADVICE},
    {"node", NODE_ADVICE},
};

/* NULL if the image names its code already, or runs no known runtime. */
static const char *switch_for(const struct image *image)
{
    for (guint i = 0; i < image->stream->mappings->len && !image->generated; i++)
        for (size_t j = 0; j < G_N_ELEMENTS(switches); j++)
            if (g_pattern_match_simple(switches[j].file, image->objects[i]->name))
                return switches[j].advice;
    return NULL;
}

static void advise_on_generated(struct report_facts *facts, const struct catalog *catalog,
                                double share)
{
    facts_say(facts, "Unnamed", "%.0f%% is in code that was generated at run time", 100 * share);
    g_autoptr(GHashTable) given = g_hash_table_new(g_str_hash, g_str_equal);
    bool has_any_names = false;
    for (guint i = 0; i < catalog->images->len; i++) {
        const struct image *image = catalog->images->pdata[i];
        const char *advice = switch_for(image);
        has_any_names |= image->generated != NULL;
        if (advice && g_hash_table_add(given, (char *)advice))
            facts_say(facts, "", "for its names, %s", advice);
    }
    if (!g_hash_table_size(given) && !has_any_names)
        facts_say(
            facts, "",
            "for its names, turn on its compiler's support for perf: a jitdump or a perf map");
}

struct report_facts *unnamed_code_advice(const struct analysis *analysis,
                                         const struct report_table *functions)
{
    const struct metric *metric = analysis->order.metric;
    const GPtrArray *objects = analysis->catalog->objects;
    struct report_facts *facts = facts_new("unnamed");
    g_autofree uint64_t *amounts = g_new0(uint64_t, objects->len + 1);
    uint64_t generated = 0;
    for (guint i = 0; i < functions->rows->len; i++) {
        const struct row *row = &g_array_index(functions->rows, struct row, i);
        const struct function *function = row->subject;
        if (!function->symbol || function->symbol->name)
            continue;
        if (function->object->file && !function->object->debug_file)
            amounts[function->object->index] += metric_amount(metric, row->values[EXCLUSIVE]);
        if (function->object->identity->kind == MAPPING_ANONYMOUS)
            generated += metric_amount(metric, row->values[EXCLUSIVE]);
    }
    const double total = (double)metric_amount(metric, analysis_profile(analysis)->total.value);
    for (guint i = 0; i < objects->len; i++) {
        const struct load_object *object = objects->pdata[i];
        if ((double)amounts[i] > NOTABLE_SHARE * total && object->identity->kind == MAPPING_ELF)
            advise(facts, object, (double)amounts[i] / total);
    }
    if ((double)generated > NOTABLE_SHARE * total)
        advise_on_generated(facts, analysis->catalog, (double)generated / total);
    return facts;
}
