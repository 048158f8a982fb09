#include "analyzer/cli/session.h"

#include "analyzer/cli/prompt.h"
#include "common/host/text.h"

#include <errno.h>
#include <unistd.h>

enum { DEEPEST_SCRIPT = 16, LONGEST_LINE = 1 << 16 };

bool session_run(struct session *session, const struct step *step, GError **error)
{
    const struct command *command = step->command;
    session->unused = command->kind == COMMAND_SETTING   ? command
                      : command->kind == COMMAND_CONTROL ? session->unused
                                                         : NULL;
    session->has_acted |= command->kind == COMMAND_REPORT || command->kind == COMMAND_ACTION;
    session->outfile.has_report |= command->kind == COMMAND_REPORT;
    return command->steer ? command->steer(session, step->arguments[0], error)
                          : command_run(command, session->analysis, step->arguments, error);
}

/* A name may hold spaces, quotes and a #, so only a wholly quoted argument is read as a shell
 * would. */
static GStrv split_arguments(const char *text, unsigned wanted)
{
    GStrv words = NULL;
    if ((wanted > 1 || *text == '"' || *text == '\'') &&
        g_shell_parse_argv(text, NULL, &words, NULL))
        return words;
    words = g_regex_split_simple("(^|\\s+)#.*", text, G_REGEX_RAW, 0);
    const bool is_empty = !words[0] || !*words[0];
    for (char **rest = words + !is_empty; *rest; rest++)
        g_clear_pointer(rest, g_free);
    return words;
}

bool session_run_line(struct session *session, const char *line, GError **error)
{
    g_autofree char *text = g_strstrip(g_strdup(line));
    if (*text == '#' && analysis_prints_text(session->analysis) && session->script_depth) {
        g_autofree char *comment =
            text_printable(text); /* gprofng's scripts use them as headings */
        fprintf(session->analysis->printer->out, "%s\n", comment);
    }
    if (!*text || *text == '#')
        return true;
    const char *start = text + MIN(strspn(text, "-"), 2), *rest = start + strcspn(start, " \t");
    g_autofree char *name = g_strndup(start, (size_t)(rest - start));
    struct step step = {command_find(name, error), {NULL}};
    if (!step.command)
        return false;
    const unsigned wanted = command_argument_count(step.command);
    g_auto(GStrv) words = split_arguments(rest + strspn(rest, " \t"), wanted);
    if (g_strv_length(words) != wanted)
        return fail(error, FAILURE_USAGE, "%s takes %s%s", step.command->name,
                    wanted ? step.command->argument : "no argument",
                    wanted > 1 ? "; quote a word that has spaces" : "");
    memcpy(step.arguments, words, wanted * sizeof *words);
    return session_run(session, &step, error);
}

/* Without its end, which may be LF, CR LF or CR. False if there was nothing more. */
static bool read_line(FILE *file, GString *line)
{
    int byte = EOF;
    for (g_string_truncate(line, 0);
         line->len <= LONGEST_LINE && (byte = getc(file)) != EOF && byte != '\n' && byte != '\r';)
        g_string_append_c(line, (char)byte);
    if (byte == '\r' && (byte = getc(file)) != '\n')
        ungetc(byte, file);
    return line->len || !feof(file);
}

static bool run_lines(struct session *session, FILE *file, const char *path, GError **error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    g_autoptr(GString) line = g_string_new(NULL);
    for (unsigned number = 1; !session->has_quit && read_line(file, line); number++) {
        if (ferror(file))
            return fail(error, FAILURE_USAGE, "cannot read the script %s: %s", path,
                        g_strerror(errno));
        if (line->len > LONGEST_LINE)
            return fail(error, FAILURE_USAGE,
                        "%s, line %u: it is over %d bytes long; is this a script?", path, number,
                        LONGEST_LINE);
        if (strlen(line->str) < line->len)
            return fail(error, FAILURE_USAGE, "%s is UTF-16 or no text at all; save it as UTF-8",
                        path);
        if (!session_run_line(session,
                              line->str + (g_str_has_prefix(line->str, byte_order_mark)
                                               ? strlen(byte_order_mark)
                                               : 0),
                              error)) {
            if (session->script_depth < DEEPEST_SCRIPT && !strstr((*error)->message, ", line "))
                g_prefix_error(error, "%s, line %u: ", path, number);
            return false;
        }
    }
    return true;
}

void session_protect_script(struct session *session, const char *path)
{
    struct stat status;
    if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status)) == 0)
        g_array_append_val(session->analysis->scripts, status);
}

bool run_script(struct session *session, const char *path, GError **error)
{
    const bool is_input = strcmp(path, "-") == 0;
    if (session->script_depth == DEEPEST_SCRIPT)
        return fail(error, FAILURE_USAGE, "scripts are nested over %d deep; does %s run itself?",
                    DEEPEST_SCRIPT, path);
    if (is_input && isatty(STDIN_FILENO))
        return prompt_run(session, error);
    FILE *file = is_input ? stdin : fopen(path, "re");
    if (!file)
        return fail(error, FAILURE_USAGE, "cannot read the script %s: %s", path, g_strerror(errno));
    session_protect_script(session, path);
    session->script_depth++;
    const bool is_done = run_lines(session, file, is_input ? "standard input" : path, error);
    session->script_depth--;
    if (!is_input)
        fclose(file);
    return is_done;
}

bool run_help(struct session *session, const char *argument, GError **error)
{
    (void)argument, (void)error;
    session->has_acted = true;
    commands_print_help(stdout);
    return true;
}

bool run_quit(struct session *session, const char *argument, GError **error)
{
    (void)argument, (void)error;
    return session->has_quit = true;
}

bool set_regression_limit(struct session *session, const char *argument, GError **error)
{
    char *end;
    const double percent = g_ascii_strtod(argument, &end);
    if (end == argument || !(percent >= 0) || (*end && strcmp(end, "%") != 0))
        return fail(error, FAILURE_USAGE,
                    "-fail_on_regression takes a percentage, such as 5 or 2.5; not '%s'", argument);
    session->checks_regression = true;
    session->allowed_regression = percent;
    return session->analysis->order.comparison ||
           analysis_set_comparison(session->analysis, COMPARE_DELTA, error);
}
