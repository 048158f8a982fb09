#include "collector/plan/comm_options.h"

#include "common/base/where.h"

static bool check_tasks(const char *list, GError **error)
{
    if (!*list)
        return fail(error, FAILURE_USAGE,
                    "--comm-tasks needs functions, as in --comm-tasks=decode,filter; --comm=tasks "
                    "chooses some by itself");
    for (struct where_item item; where_next(&list, &item);)
        if (item.kind == WHERE_DATA)
            return fail(error, FAILURE_USAGE,
                        "bad item '%.*s' for --comm-tasks: a task is a call, so name functions",
                        (int)item.text_length, item.text);
    return true;
}

bool comm_options_settle(struct options *parsed, GError **error)
{
    if (parsed->tasks && (!parsed->communication || !*parsed->communication))
        parsed->communication = "tasks";
    if (parsed->tasks && strcmp(parsed->communication, "tasks") != 0)
        return fail(error, FAILURE_USAGE,
                    "--comm-tasks cannot go with --comm=%s; give --comm=tasks, or leave one out",
                    parsed->communication);
    if (parsed->counts_stack && !parsed->communication)
        return fail(error, FAILURE_USAGE, "--comm-stack only refines --comm; give that too");
    return !parsed->tasks || check_tasks(parsed->tasks, error);
}
