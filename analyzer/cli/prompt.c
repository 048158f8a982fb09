#include "analyzer/cli/prompt.h"

#include "common/host/late_library.h"
#include "common/host/text.h"

#include <editline/readline.h>
#include <locale.h>
#include <setjmp.h>
#include <signal.h>

enum { HISTORY_LINES = 1000 };

/* The editor's callbacks take no context. */
static struct {
    void *editor;
    struct session *session;
    GPtrArray *choices;
    sigjmp_buf new_line;
} prompt;

#define EDITOR(name) LATE(prompt.editor, name)

/* A function is the rest of its line, though the editor completes only the last word of that. */
static void offer(const char *choice, const char *typed, size_t before_word)
{
    g_autofree char *printable = text_printable(choice);
    if (g_str_has_prefix(choice, typed) && strcmp(printable, choice) == 0)
        g_ptr_array_add(prompt.choices, g_strdup(choice + before_word));
}

/* False for a file's name, which the editor completes by itself. */
static bool offer_arguments(const struct command *command, const char *typed, size_t before_word)
{
    struct analysis *analysis = prompt.session->analysis;
    const char *kind = command && command->argument ? command->argument : "";
    if (strcmp(kind, "FUNCTION") == 0 || strcmp(kind, "REGEX") == 0) {
        const GPtrArray *functions = analysis_view(analysis, false)->functions;
        for (guint i = SPECIAL_SITES; i < functions->len; i++)
            offer(((const struct function *)functions->pdata[i])->name, typed, before_word);
    }
    for (guint i = 0; strcmp(kind, "METRIC") == 0 && i < analysis->metrics->len; i++)
        offer(g_array_index(analysis->metrics, struct metric, i).name, typed, before_word);
    for (guint i = 0; strcmp(kind, "OBJECT") == 0 && i < analysis->catalog->objects->len; i++)
        offer(((const struct load_object *)analysis->catalog->objects->pdata[i])->name, typed,
              before_word);
    g_auto(GStrv) words = g_strsplit_set(kind, "| ", 0);
    for (char **word = words; *word; word++)
        if (g_ascii_islower(**word))
            offer(*word, typed, before_word);
    return prompt.choices->len || !(strstr(kind, "FILE") || strstr(kind, "OLD"));
}

static char *next_choice(const char *word, int index)
{
    (void)word;
    return (guint)index < prompt.choices->len ? strdup(prompt.choices->pdata[index]) : NULL;
}

static char **complete(const char *word, int start, int end)
{
    g_autofree char *line = g_strchug(g_strndup(*EDITOR(rl_line_buffer), (size_t)end));
    g_autofree char *name = g_strndup(line, strcspn(line, " "));
    prompt.choices = g_ptr_array_new_with_free_func(g_free);
    const char *typed = line + strlen(name) + strspn(line + strlen(name), " ");
    bool is_settled = true;
    if (line[strlen(name)])
        is_settled = offer_arguments(command_find(name, NULL), typed,
                                     strlen(typed) - MIN(strlen(typed), (size_t)(end - start)));
    else
        for (const struct command *command = commands; command->name; command++)
            if (command->help)
                offer(command->name, word, 0);
    *EDITOR(rl_attempted_completion_over) = is_settled;
    char **matches = EDITOR(rl_completion_matches)(word, next_choice);
    g_ptr_array_unref(prompt.choices);
    return matches;
}

static void abandon_line(int number)
{
    (void)number;
    siglongjmp(prompt.new_line, 1);
}

/* Ctrl-C drops what has been typed. While a command runs, it ends the analyzer as usual. */
static char *read_command(void)
{
    if (sigsetjmp(prompt.new_line, true))
        putchar('\n');
    signal(SIGINT, abandon_line);
    char *line = EDITOR(readline)("(analyzer) ");
    signal(SIGINT, SIG_DFL);
    return line;
}

/* So that the file can be read between two commands. */
static void settle_output(struct session *session, bool has_succeeded)
{
    g_autoptr(GError) problem = NULL;
    if (!analysis_prints_text(session->analysis))
        printer_finish(session->analysis->printer);
    if (!outfile_settle(session, has_succeeded, &problem))
        say("%s; reports go to standard output again", problem->message);
}

bool prompt_run(struct session *session, GError **error)
{
    prompt.editor = late_library_open(EDIT_SONAME, "the prompt", error);
    if (!prompt.editor)
        return false;
    prompt.session = session;
    session->has_acted = true;
    setlocale(LC_CTYPE, "");
    g_autofree char *folder = g_build_filename(g_get_user_data_dir(), PACKAGE_TARNAME, NULL);
    g_autofree char *history = g_build_filename(folder, "history", NULL);
    g_mkdir_with_parents(folder, 0700);
    *EDITOR(rl_attempted_completion_function) = complete;
    *EDITOR(rl_basic_word_break_characters) = " ";
    EDITOR(using_history)();
    EDITOR(stifle_history)(HISTORY_LINES);
    EDITOR(read_history)(history);
    puts("Type a command without its dash, such as 'functions'; 'help' lists them, and Tab "
         "completes.");
    settle_output(session, true);
    for (char *line; !session->has_quit && (line = read_command()); free(line)) {
        g_autoptr(GError) problem = NULL;
        if (*g_strstrip(line)) {
            EDITOR(add_history)(line);
            EDITOR(write_history)(history);
        }
        if (!session_run_line(session, line, &problem))
            say("%s", problem->message);
        settle_output(session, !problem);
    }
    session->unused = NULL;
    return true;
}
