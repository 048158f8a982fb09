/* Each rule of the attribution table, on one small function. */
#include "analyzer/load/attribution.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Addresses. Each instruction is ten bytes long. */
enum {
    ENTRY = 0,
    LOAD = 10,
    ADD = 20,
    STORE = 30,
    LOOP_HEAD = 40,
    AFTER_HEAD = 50,
    BRANCH = 60,
    REPEAT = 70,
    CALL = 80,
    RETURN_SITE = 90,
    SECOND_STORE = 100,
    SECOND_REPEAT = 110,
    FAR_FROM_ALL = 390,
    LONE_LOAD = 400,
    COUNT = 45,
};

static struct instruction instructions[COUNT];
static bool is_target[COUNT], has_hidden_source[COUNT];
static uint32_t no_sources[COUNT];
#define FUNCTION instructions, is_target, has_hidden_source, no_sources, no_sources, COUNT
static const struct function_code known = {FUNCTION, false, false},
                                  unresolved = {FUNCTION, false, true},
                                  switching = {FUNCTION, true, false};
static const struct skid_policy plain, correcting = {.time = CORRECTS_TIME},
                                       trusting = {.trusts_unproven = true};

static int make_function(void **state)
{
    (void)state;
    for (uint64_t i = 0; i < COUNT; i++)
        instructions[i] = (struct instruction){.address = 10 * i, .length = 10};
    instructions[LOAD / 10].loads = instructions[LONE_LOAD / 10].loads = true;
    has_hidden_source[LOOP_HEAD / 10] = true;
    instructions[STORE / 10].stores = instructions[SECOND_STORE / 10].stores = true;
    instructions[REPEAT / 10].stores = instructions[REPEAT / 10].is_repeated = true;
    instructions[SECOND_REPEAT / 10].stores = instructions[SECOND_REPEAT / 10].is_repeated = true;
    instructions[BRANCH / 10].control = CONTROL_BRANCH;
    instructions[CALL / 10].control = CONTROL_CALL;
    instructions[CALL / 10].loads = true;
    is_target[ENTRY / 10] = is_target[LOOP_HEAD / 10] = is_target[RETURN_SITE / 10] = true;
    return 0;
}

#define EVENT(at, kind, how, ...) \
    (&(struct event){.pc = (at), .cause = (kind), .precision = (how), __VA_ARGS__})
#define EXPECT(event, code, policy, place, result)                   \
    do {                                                             \
        const struct charge charge = attribute(event, code, policy); \
        assert_string_equal(outcome_names[charge.outcome], result);  \
        assert_int_equal(charge.address, place);                     \
        assert_false(charge.is_at_branch_source);                    \
    } while (0)

static void exact_events_never_move(void **state)
{
    (void)state;
    EXPECT(EVENT(ADD, CAUSE_MEMORY, PRECISION_EXACT), &known, correcting, ADD, "exact");
    EXPECT(EVENT(LOOP_HEAD, CAUSE_TIME, PRECISION_EXACT), NULL, correcting, LOOP_HEAD, "exact");
}

static void a_next_pc_steps_back(void **state)
{
    (void)state;
    EXPECT(EVENT(ADD, CAUSE_MEMORY, PRECISION_NEXT), &known, plain, LOAD, "corrected");
    EXPECT(EVENT(STORE, CAUSE_TIME, PRECISION_NEXT), &known, plain, ADD, "corrected");
}

static void an_unfinished_repeat_keeps_its_event(void **state)
{
    (void)state;
    EXPECT(EVENT(REPEAT, CAUSE_STORE, PRECISION_NEXT), &known, plain, REPEAT, "corrected");
    EXPECT(EVENT(CALL, CAUSE_STORE, PRECISION_NEXT), &known, plain, REPEAT, "corrected");
    EXPECT(EVENT(SECOND_REPEAT, CAUSE_STORE, PRECISION_NEXT), &known, plain, SECOND_STORE,
           "corrected");
    EXPECT(EVENT(SECOND_REPEAT, CAUSE_STORE, PRECISION_NEXT, .is_mid_instruction = true), &known,
           plain, SECOND_REPEAT, "corrected");
}

static void a_next_pc_at_a_target_needs_a_matching_access(void **state)
{
    (void)state;
    EXPECT(EVENT(LOOP_HEAD, CAUSE_STORE, PRECISION_NEXT), &known, plain, STORE, "corrected");
    EXPECT(EVENT(LOOP_HEAD, CAUSE_MEMORY, PRECISION_NEXT), &known, plain, STORE, "corrected");
    EXPECT(EVENT(LOOP_HEAD, CAUSE_MEMORY, PRECISION_NEXT), &switching, plain, LOOP_HEAD,
           "branch-target");
    EXPECT(EVENT(LOOP_HEAD, CAUSE_TIME, PRECISION_NEXT), &known, plain, LOOP_HEAD, "branch-target");
    EXPECT(EVENT(RETURN_SITE, CAUSE_MEMORY, PRECISION_NEXT), &known, plain, RETURN_SITE,
           "branch-target");
    EXPECT(EVENT(ENTRY, CAUSE_MEMORY, PRECISION_NEXT), &known, trusting, ENTRY, "branch-target");
    EXPECT(EVENT(STORE, CAUSE_TIME, PRECISION_NEXT), &unresolved, plain, STORE, "unvalidated");
    EXPECT(EVENT(STORE, CAUSE_TIME, PRECISION_NEXT), &unresolved, trusting, ADD, "unvalidated");
}

static void a_last_branch_settles_a_next_pc(void **state)
{
    (void)state;
    EXPECT(EVENT(LOOP_HEAD, CAUSE_TIME, PRECISION_NEXT, .arrival = ARRIVAL_FELL_THROUGH), &known,
           plain, STORE, "corrected");
    const struct charge charge = attribute(
        EVENT(LOOP_HEAD, CAUSE_STORE, PRECISION_NEXT, .arrival = ARRIVAL_BY_BRANCH), &known, plain);
    assert_true(charge.is_at_branch_source);
    assert_int_equal(charge.outcome, OUTCOME_CORRECTED);
}

static void a_candidate_is_validated_only_without_a_rival(void **state)
{
    (void)state;
    EXPECT(EVENT(STORE, CAUSE_MEMORY, PRECISION_SKID), &known, plain, LOAD, "ambiguous");
    EXPECT(EVENT(LONE_LOAD + 30, CAUSE_MEMORY, PRECISION_SKID), &known, plain, LONE_LOAD,
           "validated");
    EXPECT(EVENT(CALL, CAUSE_BRANCH, PRECISION_SKID), &known, plain, BRANCH, "ambiguous");
    EXPECT(EVENT(AFTER_HEAD, CAUSE_TIME, PRECISION_SKID), &known, correcting, LOOP_HEAD,
           "validated");
}

static void a_target_after_the_candidate_takes_the_event(void **state)
{
    (void)state;
    EXPECT(EVENT(BRANCH, CAUSE_MEMORY, PRECISION_SKID), &known, trusting, LOOP_HEAD,
           "branch-target");
    EXPECT(EVENT(LOOP_HEAD, CAUSE_TIME, PRECISION_SKID), &known, correcting, LOOP_HEAD,
           "branch-target");
    EXPECT(EVENT(ENTRY, CAUSE_TIME, PRECISION_SKID), &known, correcting, ENTRY, "branch-target");
}

static void unknown_targets_leave_it_unvalidated(void **state)
{
    (void)state;
    EXPECT(EVENT(STORE, CAUSE_MEMORY, PRECISION_SKID), &unresolved, plain, STORE, "unvalidated");
    EXPECT(EVENT(STORE, CAUSE_MEMORY, PRECISION_SKID), &unresolved, trusting, LOAD, "unvalidated");
    EXPECT(EVENT(STORE, CAUSE_MEMORY, PRECISION_SKID), NULL, trusting, STORE, "unvalidated");
    EXPECT(EVENT(STORE + 1, CAUSE_MEMORY, PRECISION_NEXT), &known, plain, STORE + 1, "unvalidated");
}

static void without_a_candidate_it_stays_as_sampled(void **state)
{
    (void)state;
    EXPECT(EVENT(ADD, CAUSE_TIME, PRECISION_SKID), &known, plain, ADD, "sampled");
    EXPECT(EVENT(ADD, CAUSE_OTHER, PRECISION_SKID), &known, correcting, ADD, "sampled");
    EXPECT(EVENT(STORE, CAUSE_STORE, PRECISION_SKID), &known, plain, STORE, "sampled");
    EXPECT(EVENT(FAR_FROM_ALL, CAUSE_MEMORY, PRECISION_SKID), &known, plain, FAR_FROM_ALL,
           "sampled");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exact_events_never_move),
        cmocka_unit_test(a_next_pc_steps_back),
        cmocka_unit_test(an_unfinished_repeat_keeps_its_event),
        cmocka_unit_test(a_next_pc_at_a_target_needs_a_matching_access),
        cmocka_unit_test(a_last_branch_settles_a_next_pc),
        cmocka_unit_test(a_candidate_is_validated_only_without_a_rival),
        cmocka_unit_test(a_target_after_the_candidate_takes_the_event),
        cmocka_unit_test(unknown_targets_leave_it_unvalidated),
        cmocka_unit_test(without_a_candidate_it_stays_as_sampled)};
    return cmocka_run_group_tests(tests, make_function, NULL);
}
