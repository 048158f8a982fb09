#include "collector/plan/events.h"
#include "collector/selfcheck/checks.h"
#include "collector/selfcheck/loops/loops.h"

#include <stdlib.h>

#define NEARLY_ALL 0.9
#define LEAST_SHARE 0.2 /* setting a loop up causes events too */

enum { FEWEST_SAMPLES = 10 };

static const char *text_at(const json_t *json, const char *path)
{
    const char *text = json_string_value(member_at(json, path));
    return text ? text : "";
}

/* NULL, once that is reported, if the event is lacking or the run fails. */
static json_t *run_with(struct checker *checker, const char *title, const char *name,
                        const char *loop, const char *reports)
{
    g_autofree char *obstacle = plan_obstacle(checker->machine, name),
                    *flags = g_strconcat("--strict -h ", name, NULL);
    return checker_run_unless(checker, obstacle,
                              (struct run_request){title, flags, loop, .reports = reports});
}

/* The function has one instruction that causes the event. A sample may be marked as in doubt, but
 * one that is not must be there. */
static void judge_instruction(struct checker *checker, const char *title, const json_t *result,
                              const char *function)
{
    static const char *const claims[] = {"exact", "corrected", "validated", NULL};
    const json_t *rows = member_at(result, "pcs");
    double all = 0, claimed = 0, right = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const double samples = strcmp(text_at(row, "function"), function) == 0
                                   ? number_at(row, "exclusive samples")
                                   : 0;
        all += samples;
        if (!g_strv_contains(claims, text_at(row, "attribution")))
            continue;
        claimed += samples;
        right += strcmp(text_at(row, "address"), text_at(result, "known instruction")) == 0
                     ? samples
                     : 0;
    }
    const bool is_prominent =
        all >= FEWEST_SAMPLES && all >= LEAST_SHARE * number_at(result, "overview samples");
    checker_judge(checker, is_prominent && right >= NEARLY_ALL * claimed, title,
                  "%.0f samples in the function: %.0f on the instruction, %.0f on others, %.0f "
                  "marked as in doubt",
                  all, right, claimed - right, all - claimed);
}

static void check_instruction(struct checker *checker, const char *title, const char *name,
                              const char *loop, const char *function)
{
    g_autoptr(json_t) result = run_with(checker, title, name, loop, "-pcs");
    if (result)
        judge_instruction(checker, title, result, function);
}

static void check_addresses(struct checker *checker)
{
    const char *title = LOADS_EVENT ", on the load";
    g_autoptr(json_t) result =
        run_with(checker, title, LOADS_EVENT, "chase", "-pcs -focus chase -data");
    if (!result)
        return;
    judge_instruction(checker, title, result, "chase");
    const json_t *array = row_named(result, "data", "chain");
    const double inside = number_at(array, "exclusive samples"),
                 all = function_amount(result, "chase", "exclusive", "samples"),
                 latency = number_at(array, "latency");
    checker_judge(
        checker, inside > 0 && inside >= NEARLY_ALL * all && latency > 0, "  their addresses",
        "%.0f of %.0f in the array, with a mean latency of %.0f cycles", inside, all, latency);
}

/* Plans the way that collect would. The caller clears `made`. */
static bool plans(const struct machine *machine, const char *option, struct plan *made,
                  GError **error)
{
    char *arguments[] = {"collect", (char *)option, "-h", "cycles", "loops", NULL};
    g_auto(options) asked = {0};
    return options_parse(G_N_ELEMENTS(arguments) - 1, arguments, &asked, error) &&
           plan_make(&asked, machine, NULL, made, error);
}

static void check_branch_records(struct checker *checker)
{
    const char *title = "branch records";
    g_auto(plan) made = {0};
    g_autoptr(GError) error = NULL;
    if (!plans(checker->machine, "-b", &made, &error)) {
        checker_say("lacks", title, "%s", error->message);
        return;
    }
    g_autoptr(json_t) result = checker_run(
        checker, (struct run_request){title, "-b -h cycles", "guesses", .reports = "-branches"});
    const json_t *rows = member_at(result, "branches");
    double right = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (strcmp(text_at(row, "from"), text_at(result, "known instruction")) == 0)
            right += number_at(row, "mispredicted");
    }
    const double all = number_at(result, "branch_totals mispredicted");
    if (result)
        checker_judge(checker, right > 0 && right >= all / 2, title,
                      "%.0f of %.0f mispredictions at the random branch, in %.0f records", right,
                      all, number_at(result, "branch_totals count"));
}

/* collect does without a precision that turns out mute, so only this would tell of it. */
static bool check_precision(struct checker *checker)
{
    const char *title = "precise cycles";
    g_auto(plan) made = {0};
    if (!plans(checker->machine, "--strict", &made, NULL))
        return false;
    struct source_settings precise = made.sources[0];
    precise.attr.precise_ip = 1;
    if (checker->machine->vendor == VENDOR_INTEL && !made.sources[0].attr.precise_ip &&
        checker->machine->try_source(&precise) == 0)
        checker_judge(checker, false, title, "the kernel offers them, but they write no record");
    else if (!made.sources[0].attr.precise_ip)
        checker_say("lacks", title, "their samples fall some instructions late");
    return made.sources[0].attr.precise_ip;
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static void measure_delay(struct checker *checker, bool is_precise)
{
    const char *title = "from record to signal";
    g_autoptr(json_t) result = run_with(checker, title, "cycles", "sled", "-samples");
    const json_t *rows = member_at(result, "samples");
    g_autoptr(GArray) delays = g_array_new(false, false, sizeof(int64_t));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const int64_t delay = (strtoll(text_at(row, "interrupted_address"), NULL, 16) -
                               strtoll(text_at(row, "address"), NULL, 16)) /
                              NOP_SIZE;
        if (strcmp(text_at(row, "function"), "sled") == 0 && delay >= 0)
            g_array_append_val(delays, delay);
    }
    g_array_sort(delays, compare_numbers);
    if (delays->len)
        checker_say("note", title,
                    "%" G_GINT64_FORMAT " instructions, and up to %" G_GINT64_FORMAT
                    " in 95%% of samples",
                    g_array_index(delays, int64_t, delays->len / 2),
                    g_array_index(delays, int64_t, delays->len * 95 / 100));
    if (result && is_precise)
        checker_judge(checker,
                      number_at(result, "overview attribution exact") +
                              number_at(result, "overview attribution corrected") >=
                          NEARLY_ALL * number_at(result, "overview samples"),
                      "precise cycles", "%.0f of %.0f samples are exact",
                      number_at(result, "overview attribution exact"),
                      number_at(result, "overview samples"));
}

static void check_tiny_calls(struct checker *checker, const char *title, const char *flags)
{
    g_autoptr(json_t) result =
        checker_run(checker, (struct run_request){title, flags, .loop = "calls"});
    const double samples = number_at(result, "overview samples"),
                 proven = number_at(result, "overview proven_stacks"),
                 leaf = function_amount(result, "tiny_leaf", "inclusive", "samples"),
                 middle = function_amount(result, "tiny_middle", "inclusive", "samples") -
                          function_amount(result, "tiny_middle", "exclusive", "samples");
    if (result)
        checker_judge(checker,
                      samples > 0 && proven >= LEAST_PROVEN * samples &&
                          middle >= LEAST_PROVEN * leaf,
                      title, "%.0f of %.0f stacks proven; %.0f of the leaf's %.0f under its caller",
                      proven, samples, middle, leaf);
}

void check_attribution(struct checker *checker)
{
    measure_delay(checker, check_precision(checker));
    check_tiny_calls(checker, "tiny calls", "--strict -h cycles");
    check_tiny_calls(checker, "tiny calls from outside", "--outside --strict -h cycles");
    check_instruction(checker, "cache-misses, on the load", "cache-misses", "chase", "chase");
    check_addresses(checker);
    check_instruction(checker, "branch-misses, on the branch", "branch-misses", "guesses", "guess");
    check_branch_records(checker);
}
