#include "analyzer/analysis/suggestions.h"

#include "analyzer/analysis/lookup.h"
#include "analyzer/symbols/function_code.h"
#include "analyzer/symbols/source_text.h"
#include "common/host/files.h"
#include "common/host/text.h"

#include <errno.h>
#include <sys/utsname.h>
#include <unistd.h>

static void append_word(GString *command, const char *word)
{
    g_autofree char *quoted = text_shell_word(word);
    g_string_append_printf(command, command->len ? " %s" : "%s", quoted);
}

static bool are_one_file(const char *a, const char *b)
{
    struct stat x, y;
    return a && b && stat(a, &x) == 0 && stat(b, &y) == 0 && is_same_file(&x, &y);
}

/* One of our two programs. An export is read elsewhere, so it has only the name. */
static void append_program(GString *command, const struct analysis *analysis, const char *name)
{
    g_autofree char *folder = g_path_get_dirname(program_invocation_name),
                    *beside = g_build_filename(folder, name, NULL),
                    *in_path = g_find_program_in_path(name);
    const bool needs_folder = !analysis->disclosure.quoted_files &&
                              strchr(program_invocation_name, '/') && access(beside, X_OK) == 0 &&
                              !are_one_file(beside, in_path);
    append_word(command, needs_folder ? beside : name);
}

static void append_setting(GString *command, const char *name, const char *argument)
{
    if (!argument)
        return;
    g_string_append_printf(command, " -%s", name);
    append_word(command, argument);
}

static void append_settings(GString *command, const struct analysis *analysis)
{
    static const char *const modes[] = {[VIEW_EXPERT] = "expert", [VIEW_MACHINE] = "machine"};
    static const char *const skids[] = {"off", "on", NULL};
    static const char *const comparisons[] = {NULL, "on", "delta", "ratio"};
    const struct catalog *catalog = analysis->catalog;
    for (guint i = 0; i < catalog->path_map->len; i += 2) {
        append_setting(command, "pathmap", catalog->path_map->pdata[i]);
        append_word(command, catalog->path_map->pdata[i + 1]);
    }
    append_setting(command, "viewmode", modes[analysis->view_mode]);
    append_setting(command, "kernel", analysis->shows_kernel ? "on" : NULL);
    for (guint i = 0; i < catalog->objects->len; i++) {
        const struct load_object *object = catalog->objects->pdata[i];
        append_setting(command, object->folding == FOLDING_TO_NAME ? "object_hide" : "object_api",
                       object->folding && object->was_sampled ? object->name : NULL);
    }
    append_setting(command, "skid", skids[analysis->policy.time]);
    append_setting(command, "own", analysis->own);
    for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++)
        append_setting(command, filter_names[kind], analysis->filters[kind]);
    if (!catalog->sides.runs[0])
        append_setting(command, "compare", comparisons[analysis->order.comparison]);
}

/* Text spells out a control character, and the command would then name something else. */
static char *if_printable(const GString *command)
{
    g_autofree char *printable = text_printable(command->str);
    return strcmp(printable, command->str) == 0 ? g_steal_pointer(&printable) : NULL;
}

static char *suggest(const struct analysis *analysis, const char *const words[], const char *last)
{
    const struct catalog *catalog = analysis->catalog;
    g_autoptr(GString) command = g_string_new(NULL);
    append_program(command, analysis, "analyzer");
    append_settings(command, analysis);
    for (; *words; words++)
        append_word(command, *words);
    if (last)
        append_word(command, last);
    for (guint i = 0; i < catalog->experiments->len; i++) {
        const char *path = ((const struct experiment *)catalog->experiments->pdata[i])->path;
        if (!g_file_test(path, G_FILE_TEST_IS_DIR | G_FILE_TEST_IS_REGULAR) ||
            g_str_has_prefix(path, "/dev/"))
            return NULL;
        g_autofree char *no_option = g_strconcat(*path == '-' ? "./" : "", path, NULL);
        if (i && i == catalog->sides.runs[0])
            append_word(command, "-vs");
        append_word(command, no_option);
    }
    return if_printable(command);
}

char *suggest_report(const struct analysis *analysis, const char *const words[])
{
    return suggest(analysis, words, NULL);
}

char *suggest_report_on(const struct analysis *analysis, const struct function *function,
                        const char *const words[])
{
    g_autofree char *name = function_argument(analysis_whole_view(analysis, false), function);
    return suggest(analysis, words, name);
}

bool has_source_to_show(const struct frame *frame)
{
    const struct source_file *file =
        frame->place.file ? frame->place.file : frame->function->declared.file;
    g_autoptr(source_text) text =
        file && !frame_is_own(frame) ? source_text_read(frame_file_owner(frame), file) : NULL;
    return text || (file && frame_is_own(frame));
}

char *suggest_listing(const struct analysis *analysis, const struct frame *frame)
{
    const struct site *site = frame->site;
    if (has_source_to_show(frame)) {
        const char *const words[] = {"-viewmode", "own", "-source", NULL};
        const bool folds_calls = analysis->view_mode == VIEW_USER && frame_is_own(frame);
        return suggest_report_on(analysis, frame->function, words + (folds_calls ? 0 : 2));
    }
    const bool has_own_code = site->object && !site->object->folding && site->role != ROLE_CALLER &&
                              function_code_at(site->object, site->address);
    return suggest_report_on(analysis, frame->function,
                             (const char *[]){has_own_code ? "-disasm" : "-csingle", NULL});
}

char *suggest_recording(const struct analysis *analysis, const char *options)
{
    const GPtrArray *experiments = analysis->catalog->experiments;
    const struct experiment *experiment = experiments->pdata[0];
    const struct manifest *manifest = &experiment->manifest;
    const struct run *run = experiment->runs->len == 1 ? experiment->runs->pdata[0] : NULL;
    const char *folder = manifest_text(manifest, "directory");
    g_auto(GStrv) words = disclosed_words(analysis, manifest->command);
    struct utsname host;
    if (experiments->len > 1 || !run || run->rank.count || manifest->merged || !words[0] ||
        manifest_is_perfs(manifest) || manifest_text(manifest, "outside") || uname(&host) ||
        g_strcmp0(manifest_text(manifest, "host"), host.nodename) != 0 ||
        !are_one_file(folder, ".") ||
        !g_strv_equal((const char *const *)words, (const char *const *)manifest->command))
        return NULL;
    g_autofree char *program = g_find_program_in_path(words[0]);
    if (!program)
        return NULL;
    g_autoptr(GString) command = g_string_new(NULL);
    append_program(command, analysis, "collect");
    g_string_append_printf(command, " %s", options);
    for (char **word = words; *word; word++)
        append_word(command, *word);
    return if_printable(command);
}
