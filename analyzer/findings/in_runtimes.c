/* The findings about what a language's runtime does on the program's behalf. */
#include "analyzer/findings/evidence.h"
#include "analyzer/view/source_language.h"

#define COLLECTING_SHARE 0.25

static void find_garbage_collection(struct evidence *evidence)
{
    const uint32_t collecting = ACTIVITY_COLLECTING;
    const struct portion portion =
        portion_where(evidence, &evidence->cost, has_activity, &collecting);
    if (!is_surely_over(evidence, portion, COLLECTING_SHARE))
        return;
    const double percent = percent_of_cost(evidence, portion);
    const bool is_python = portion.frame && language_of_frame(portion.frame) == WRITTEN_IN_PYTHON;
    state_finding(
        evidence,
        (struct finding){
            .kind = "garbage-collection",
            portion.frame,
            percent,
            g_strdup_printf("%.0f%% of %s goes to collecting garbage", percent,
                            evidence->cost_name),
            is_python
                ? "keep fewer objects, or collect less often with gc.freeze or gc.set_threshold"
                : "make fewer objects, keep fewer alive, or give the heap more room",
            .is_of_calls = true});
}

void find_in_runtimes(struct evidence *evidence)
{
    find_garbage_collection(evidence);
}
