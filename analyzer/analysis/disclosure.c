#include "analyzer/analysis/disclosure.h"

#include "analyzer/analysis/cache.h"
#include "common/host/text.h"

#define TITLE_SEPARATORS " \t\n:="

static bool withholds_arguments(const struct analysis *analysis)
{
    return analysis->disclosure.quoted_files && !analysis->disclosure.allows_arguments;
}

/* A path may have the same separators as a title. So may the start of a program's name, which the
 * kernel gives to its threads. */
static bool names_file(const struct catalog *catalog, const char *word)
{
    const char *rest = word;
    while (g_str_has_prefix(rest, "./") || g_str_has_prefix(rest, "../"))
        rest = strchr(rest, '/') + 1;
    g_autofree char *rooted = g_build_filename("/", rest, NULL);
    for (guint i = 0; i < catalog->objects->len; i++) {
        const struct load_object *object = catalog->objects->pdata[i];
        /* A manifest is JSON, so its copy of the path has been made valid. */
        g_autofree char *valid = g_utf8_make_valid(object->identity->path, -1);
        g_autofree char *name = g_path_get_basename(object->identity->path);
        if (g_str_has_suffix(object->identity->path, rooted) || g_str_has_suffix(valid, rooted) ||
            g_str_has_prefix(name, word))
            return true;
    }
    return g_file_test(word, G_FILE_TEST_EXISTS);
}

static char *program_in(const struct catalog *catalog, const char *title)
{
    const size_t length = strcspn(title, TITLE_SEPARATORS);
    return !title[length] || names_file(catalog, title) ? g_strdup(title)
                                                        : g_strndup(title, length);
}

GStrv disclosed_words(const struct analysis *analysis, char *const words[])
{
    if (!withholds_arguments(analysis) || !words[0])
        return g_strdupv((char **)words);
    GStrv alone = g_new0(char *, 2);
    alone[0] = program_in(analysis->catalog, words[0]);
    return alone;
}

char *disclosed_command(const struct analysis *analysis, char *const words[])
{
    g_auto(GStrv) shown = disclosed_words(analysis, words);
    return text_command((const char *const *)shown);
}

const char *disclosed_title(const struct analysis *analysis, const struct process *process)
{
    return withholds_arguments(analysis) ? NULL : process_last_stream(process)->title;
}

/* A title names the main thread, and the threads that it starts inherit that name. Others, such as
 * "GC Thread#0", have names of their own. */
static bool may_bear_title(const struct profile *profile, const struct thread_totals *thread)
{
    const struct stream_index *stream = process_last_stream(thread->process);
    const struct thread_totals *main = thread_set_find(profile->threads, thread->process, 0);
    return thread->tid == stream->pid || (main && strcmp(main->name, thread->name) == 0) ||
           (stream->command[0] && g_str_has_prefix(stream->command[0], thread->name)) ||
           (stream->title && g_str_has_prefix(stream->title, thread->name)) ||
           strstr(thread->name, " -") || strchr(thread->name, '=');
}

char *disclosed_thread_name(const struct analysis *analysis, const struct thread_totals *thread)
{
    return withholds_arguments(analysis) && may_bear_title(analysis_profile(analysis), thread)
               ? program_in(analysis->catalog, thread->name)
               : g_strdup(thread->name);
}
