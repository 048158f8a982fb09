#include "common/perf/lost_languages.h"

#include "common/base/chars.h"

enum language language_of_file(const char *path)
{
    const char *name = chars_base_name(path);
    const char *version = chars_after(name + (g_str_has_prefix(name, "lib") ? 3 : 0), "python");
    if (version && (!*version || g_ascii_isdigit(*version)))
        return LANGUAGE_PYTHON;
    if (strcmp(name, "node") == 0 || strcmp(name, "nodejs") == 0 ||
        g_str_has_prefix(name, "libnode.so"))
        return LANGUAGE_NODE;
    return strcmp(name, "libjvm.so") == 0 ? LANGUAGE_JAVA : LANGUAGE_NONE;
}

static void note_if_ran(struct task_process *process, enum language language, enum note note)
{
    if (process->sampled_languages >> language & 1)
        stream_builder_add(&process->stream,
                           (struct process_fields){RECORD_NOTE, 2, .numbers = {note, 0}});
}

/* Python and node can name all their functions in a jitdump. A JVM names only those that it
 * compiles. Whether a perf map is this process's is not known here, so the notes allow for one. */
void note_lost_languages(struct task_process *process)
{
    note_if_ran(process, LANGUAGE_JAVA, NOTE_OUTSIDE_LACKS_JAVA);
    if (process->jit_dumps)
        return;
    note_if_ran(process, LANGUAGE_PYTHON, NOTE_OUTSIDE_LACKS_PYTHON);
    note_if_ran(process, LANGUAGE_NODE, NOTE_OUTSIDE_LACKS_JAVASCRIPT);
}
