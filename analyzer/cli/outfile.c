#include "analyzer/cli/outfile.h"

#include "analyzer/cli/session.h"

static const char *command_name(bool appends)
{
    return appends ? "-appendfile" : "-outfile";
}

static void begin(struct session *session, struct outfile outfile)
{
    session->outfile = outfile;
    session->analysis->printer->out = outfile.file ? outfile.file->out : stdout;
}

/* The printer's document stays open. */
static bool close_file(struct session *session, bool saves, GError **error)
{
    const struct outfile outfile = session->outfile;
    g_autoptr(destination) file = outfile.file;
    fflush(session->analysis->printer->out);
    begin(session, (struct outfile){0});
    if (!file || !saves || (file->target && !outfile.has_report))
        return true;
    return (!file->target || outfile.is_ours ||
            protection_check_fully(analysis_inputs(session->analysis), command_name(file->appends),
                                   file->path, error)) &&
           destination_save(file, error);
}

bool outfile_end(struct session *session, bool saves, GError **error)
{
    printer_finish(session->analysis->printer);
    return close_file(session, saves, error);
}

bool outfile_settle(struct session *session, bool saves, GError **error)
{
    const struct outfile former = session->outfile;
    fflush(session->analysis->printer->out);
    if (!former.file || !former.file->target || (saves && !former.has_report))
        return true;
    g_autofree char *path = g_strdup(former.file->path);
    const bool appends = saves || former.file->appends;
    if (!close_file(session, saves, error))
        return false;
    begin(session, (struct outfile){destination_open(path, appends, error),
                                    .is_ours = saves || former.is_ours});
    return session->outfile.file;
}

static bool redirect(struct session *session, const char *path, bool appends, GError **error)
{
    struct analysis *analysis = session->analysis;
    if (strcmp(path, "--") == 0) {
        if (!outfile_end(session, true, error))
            return false;
        analysis->printer->out = stderr;
        return true;
    }
    if (!protection_check(analysis_inputs(analysis), command_name(appends), path, error))
        return false;
    g_autoptr(destination) file = destination_open(path, appends, error);
    if (!file || !outfile_end(session, true, error))
        return false;
    begin(session, (struct outfile){.file = g_steal_pointer(&file)});
    return true;
}

bool set_outfile(struct session *session, const char *argument, GError **error)
{
    return redirect(session, argument, false, error);
}

bool set_appendfile(struct session *session, const char *argument, GError **error)
{
    return redirect(session, argument, true, error);
}
