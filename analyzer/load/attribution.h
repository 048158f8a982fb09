/* Decides which instruction an event is charged to. analyzer(1) states the rules. */
#pragma once

#include "analyzer/symbols/function_code.h"
#include "common/store/manifest.h"

enum outcome {
    OUTCOME_SAMPLED,
    OUTCOME_EXACT,
    OUTCOME_CORRECTED,
    OUTCOME_VALIDATED,
    OUTCOME_BRANCH_TARGET,
    OUTCOME_UNVALIDATED,
    OUTCOME_AMBIGUOUS,
    OUTCOMES
};

extern const char *const outcome_names[OUTCOMES];

struct skid_policy {
    enum time_correction {
        CORRECTS_NO_TIME,
        CORRECTS_TIME,
        CORRECTS_WHERE_MEASURED
    } time; /* -skid */
    /* Under the last of those. A correction stays within a function, so without lines it shows only
     * in reports by instruction, and decoding would take most of any other report's time. */
    bool spares_lineless_code;
    bool trusts_unproven; /* -trust_skid */
};

struct event {
    uint64_t pc; /* as reported */
    enum cause cause;
    enum precision precision;
    bool is_mid_instruction;
    bool is_in_kernel;      /* so the PC is where the thread came back, which has not skidded */
    bool is_where_measured; /* see is_skid_measured */
    /* What a recorded last branch says about the way to the PC. */
    enum { ARRIVAL_UNKNOWN, ARRIVAL_FELL_THROUGH, ARRIVAL_BY_BRANCH } arrival;
};

struct charge {
    uint64_t address;
    enum outcome outcome;
    bool is_at_branch_source; /* then the address is that branch's, wherever it is */
};

/* Whether correcting time is known to come nearer the truth in that object's code. */
bool is_skid_measured(struct load_object *object);

/* Whether `attribute` can do without the function's code. */
bool event_is_plain(const struct event *event, struct skid_policy policy);

/* A pure function. `code` is that of the function at the event's PC, or NULL if it is unknown. */
struct charge attribute(const struct event *event, const struct function_code *code,
                        struct skid_policy policy);

static inline bool outcome_keeps_data_address(enum outcome outcome)
{
    return outcome == OUTCOME_EXACT || outcome == OUTCOME_CORRECTED || outcome == OUTCOME_VALIDATED;
}
