#include "analyzer/load/attribution.h"

enum { SKID_WINDOW = 16 }; /* instructions */

const char *const outcome_names[OUTCOMES] = {
    "sampled", "exact", "corrected", "validated", "branch-target", "unvalidated", "ambiguous"};

static struct charge charge(uint64_t address, enum outcome outcome)
{
    return (struct charge){address, outcome, false};
}

static bool makes_access(const struct instruction *instruction, enum cause cause)
{
    return (cause == CAUSE_STORE && instruction->stores) ||
           (cause == CAUSE_MEMORY && (instruction->loads || instruction->stores));
}

static bool could_cause(const struct instruction *instruction, enum cause cause)
{
    return cause == CAUSE_TIME || makes_access(instruction, cause) ||
           (cause == CAUSE_BRANCH && instruction->control != CONTROL_NEXT);
}

/* Only x86-64 processors have been measured. Others need not finish the instruction that they are
 * waiting for before they take an interrupt. */
bool is_skid_measured(struct load_object *object)
{
    return load_object_architecture(object) == &architecture_x86_64;
}

static bool corrects_time(const struct event *event, struct skid_policy policy)
{
    return !event->is_in_kernel &&
           (policy.time == CORRECTS_TIME ||
            (policy.time == CORRECTS_WHERE_MEASURED && event->is_where_measured));
}

bool event_is_plain(const struct event *event, struct skid_policy policy)
{
    return event->precision == PRECISION_EXACT ||
           (event->precision == PRECISION_SKID &&
            (event->cause == CAUSE_OTHER ||
             (event->cause == CAUSE_TIME && !corrects_time(event, policy))));
}

/* The PC is that of the next instruction executed. */
static struct charge step_back(const struct event *event, const struct function_code *code,
                               size_t at, struct skid_policy policy)
{
    const struct instruction *here = &code->instructions[at], *before = at ? here - 1 : NULL;
    const bool before_accesses =
        before && before->control == CONTROL_NEXT && makes_access(before, event->cause);
    if (here->is_repeated &&
        (event->is_mid_instruction || (makes_access(here, event->cause) && !before_accesses)))
        return charge(here->address, OUTCOME_CORRECTED);
    if (!before)
        return charge(here->address, OUTCOME_BRANCH_TARGET);
    /* Any other way here ends in a branch, and only one through memory makes an access. */
    const bool may_be_jump = event->cause == CAUSE_MEMORY && code->jumps_through_memory &&
                             (code->has_hidden_source[at] || code->has_unknown_targets);
    if (event->arrival == ARRIVAL_FELL_THROUGH || (before_accesses && !may_be_jump))
        return charge(before->address, OUTCOME_CORRECTED);
    if (code->is_target[at])
        return charge(here->address, OUTCOME_BRANCH_TARGET);
    if (code->has_unknown_targets)
        return charge(policy.trusts_unproven ? before->address : here->address,
                      OUTCOME_UNVALIDATED);
    return charge(before->address, OUTCOME_CORRECTED);
}

struct rivalry {
    const struct instruction *candidate;
    enum cause cause;
    bool has_rival;
};

static bool seek_rival(const struct instruction *instruction, void *context)
{
    struct rivalry *rivalry = context;
    rivalry->has_rival |=
        instruction->control == CONTROL_CALL ||
        (instruction != rivalry->candidate && could_cause(instruction, rivalry->cause));
    return !rivalry->has_rival;
}

/* Nothing says how far a PC has skidded, so the nearest candidate need not be the one. */
static bool is_only_candidate(const struct event *event, const struct function_code *code,
                              size_t at, size_t candidate)
{
    struct rivalry rivalry = {&code->instructions[candidate], event->cause, false};
    const unsigned ends = function_code_look_back(code, at, SKID_WINDOW, seek_rival, &rivalry);
    return !rivalry.has_rival && !(ends & (LOOK_MEETS_ENTRY | LOOK_MEETS_UNKNOWN));
}

/* The PC is some instructions past the one that caused the event. */
static struct charge search_back(const struct event *event, const struct function_code *code,
                                 size_t at, struct skid_policy policy)
{
    if (event->cause == CAUSE_TIME && code->instructions[at].is_repeated) /* it is under way */
        return charge(event->pc, OUTCOME_SAMPLED);
    if (at == 0)
        return charge(event->pc, OUTCOME_BRANCH_TARGET);
    size_t candidate = at - 1;
    for (; !could_cause(&code->instructions[candidate], event->cause); candidate--)
        if (candidate == 0 || at - candidate == SKID_WINDOW)
            return charge(event->pc, OUTCOME_SAMPLED);
    const uint64_t address = code->instructions[candidate].address;
    if (code->has_unknown_targets)
        return charge(policy.trusts_unproven ? address : event->pc, OUTCOME_UNVALIDATED);
    for (size_t i = at; i > candidate; i--)
        if (code->is_target[i])
            return charge(code->instructions[i].address, OUTCOME_BRANCH_TARGET);
    return charge(address,
                  event->cause == CAUSE_TIME || is_only_candidate(event, code, at, candidate)
                      ? OUTCOME_VALIDATED
                      : OUTCOME_AMBIGUOUS);
}

struct charge attribute(const struct event *event, const struct function_code *code,
                        struct skid_policy policy)
{
    if (event_is_plain(event, policy))
        return charge(event->pc,
                      event->precision == PRECISION_EXACT ? OUTCOME_EXACT : OUTCOME_SAMPLED);
    if (event->precision == PRECISION_NEXT && event->arrival == ARRIVAL_BY_BRANCH)
        return (struct charge){.outcome = OUTCOME_CORRECTED, .is_at_branch_source = true};
    const size_t at = code ? function_code_find(code, event->pc) : 0;
    if (!code || at == code->count || code->instructions[at].address != event->pc)
        return charge(event->pc, OUTCOME_UNVALIDATED);
    return event->precision == PRECISION_NEXT ? step_back(event, code, at, policy)
                                              : search_back(event, code, at, policy);
}
