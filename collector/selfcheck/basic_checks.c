#include "collector/selfcheck/checks.h"
#include "collector/selfcheck/loops/loops.h"

static void check_faults(struct checker *checker)
{
    const char *title = "page faults";
    g_autofree char *obstacle = plan_obstacle(checker->machine, "page-faults");
    g_autoptr(json_t) result = checker_run_unless(
        checker, obstacle,
        (struct run_request){title, "-h page-faults,1", "faults", .reports = "-data"});
    if (!result)
        return;
    const double in_code = function_amount(result, "touch_pages", "exclusive", "page-faults"),
                 in_data = number_at(row_named(result, "data", "pages"), "exclusive page-faults");
    /* The function's own code may take a fault too. */
    checker_judge(checker, in_data == TOUCHED_PAGES && in_code >= in_data && in_code <= in_data + 2,
                  title, "%.0f in the function and %.0f in the array, for %d", in_code, in_data,
                  TOUCHED_PAGES);
}

static void check_watchpoints(struct checker *checker)
{
    const char *title = "watchpoints";
    g_autofree char *obstacle = plan_watch_obstacle(checker->machine);
    g_autoptr(json_t) result = checker_run_unless(
        checker, obstacle,
        (struct run_request){title, "--strict -h watch:watched", .loop = "writes"});
    if (!result)
        return;
    const double writes = function_amount(result, "write_watched", "exclusive", "watch:watched");
    checker_judge(checker, writes == WRITES, title, "%.0f writes in the function, for %d", writes,
                  WRITES);
}

/* libunwind's last frame is the caller of `spin`, and it names only the loop's own functions. */
static bool is_as_libunwind_says(char *const ours[], const json_t *theirs)
{
    bool is_same = g_strv_length((char **)ours) == json_array_size(theirs) + 1;
    for (size_t i = 0; is_same && i < json_array_size(theirs); i++) {
        const char *name = json_string_value(json_array_get(theirs, i));
        is_same = !*name || strcmp(name, ours[i]) == 0;
    }
    return is_same;
}

static void check_walker(struct checker *checker)
{
    const char *title = "stacks, against libunwind";
    g_autoptr(json_t) result =
        checker_run(checker, (struct run_request){title, "-p on", "frames", .reports = "-samples"});
    const json_t *theirs = member_at(result, "known frames"),
                 *samples = member_at(result, "samples");
    if (result && !json_array_size(theirs))
        checker_say("lacks", title, LIBUNWIND_SONAME " is not installed");
    if (!json_array_size(theirs))
        return;
    unsigned walked = 0, same = 0;
    for (size_t i = 0; i < json_array_size(samples); i++) {
        const char *stack = json_string_value(member_at(json_array_get(samples, i), "stack"));
        if (!stack || !g_str_has_suffix(stack, ";spin"))
            continue;
        g_auto(GStrv) ours = g_strsplit(stack, ";", -1);
        walked++;
        same += is_as_libunwind_says(ours, theirs);
    }
    checker_judge(checker, walked && same == walked, title,
                  "%u of %u have its %zu frames, through alloca, libc and a signal", same, walked,
                  json_array_size(theirs));
}

void check_basics(struct checker *checker)
{
    g_autofree char *denial = machine_obstacle(checker->machine, machine_clock_event(INTERVAL_ON));
    check_split(checker, "CPU time, 3:1", "-p on", "cpu");
    if (denial)
        checker_say("lacks", "CPU time from outside", "%s", denial);
    else
        check_split(checker, "CPU time from outside, 3:1", "--outside", "cpu");
    check_walker(checker);
    check_faults(checker);
    check_watchpoints(checker);
}
