#!/usr/bin/env bats
# Precise samples that are made by single-stepping sqlite3, so that the truth of each is known.
load helpers
load simulated_pmu

SQLITE=(sqlite3 :memory: '.read busy.sql')

setup() {
    enter_test_folder
    require_architecture x86_64
    require_tool sqlite3 python3
    require_stand_in
    for _ in {1..500}; do cat "$PROGRAMS/pmu/busy.sql"; done >busy.sql
}

step() {
    run timeout 200 stepper "$@"
    ((status != 77)) || skip "$output"
    ((status == 0))
}

# step_in_runtime COUNT EVENT [STEPPER_OPTION...]
step_in_runtime() {
    step --via runtime "${@:3}" "$1" collect -q -O stepped.er -h "$2" "${SQLITE[@]}"
}

judge() {
    judge.py "$@" >verdicts.json 2>/dev/null
}

# Of each delay's samples, in each recording.
assert_true_stacks() {
    assert_json '([.[].delay] | unique == [1, 4, 16, 64]),
        (.[] | .samples > 100 and .wrong == 0 and .unknown == 0 and .at_event + .later >= 0.97 * .samples)' verdicts.json
}

assert_no_false_claim() {
    assert_json '.[] | .wrong == 0 and .misaddressed == 0 and
        (.elsewhere | has("exact") or has("corrected") or has("validated") | not)' verdicts.json
}

@test "cycles are under true callers in the runtime, however late the signal" {
    step_in_runtime 1200 cycles
    judge stepped.er
    assert_true_stacks
    assert_no_false_claim
    assert_json '.[0] | .on_event.exact > 0.9 * .samples' verdicts.json
}

@test "cycles are under true callers from outside, precise or not" {
    for event in cycles cycles:pp; do
        COLLECT_OPTIONS="-q -h $event" step --via outside --way late 800 "${SQLITE[@]}"
        judge stepped.er
        assert_true_stacks
        assert_no_false_claim
    done
}

@test "cycles are under true callers in perf.data, however late the registers" {
    step --way signal,late 400 "${SQLITE[@]}"
    judge {signal,late}-*.data
    assert_true_stacks
    assert_no_false_claim
}

# assert_shares RECORDING:LEAST...: each has that share of true stacks. A recording has one wrong
# stack at times, so more than five are beyond chance.
assert_shares() {
    local pair
    for pair; do
        judge "${pair%:*}.data"
        assert_json ".[] | .wrong <= 5 and .at_event + .later >= ${pair#*:} * .samples" verdicts.json
    done
}

# The bounds are four standard errors below the lowest figure in docs/guide/counters.md. At a delay of 64
# the share hangs on the estimate of the delay, so only a collapse is caught. At 16, that estimate is
# far too high in the odd recording, so the median of three is judged.
@test "without the interrupt's PC or its registers, a stack is the event's own or is marked" {
    for _ in 1 2 3; do
        step --way after,dwarf,dwarf-after 1000 "${SQLITE[@]}"
        judge {after,dwarf,dwarf-after}-16.data
        cat verdicts.json >>at-16.json
    done
    assert_shares after-{1,4}:0.96 dwarf-1:0.94 dwarf-4:0.76 dwarf-after-{1,4}:0.94 \
        {after,dwarf,dwarf-after}-64:0.2
    jq -s 'add | group_by(.recording)' at-16.json >verdicts.json
    assert_json 'length == 3, (.[] | all(.wrong <= 5),
        (map((.at_event + .later) / .samples) | sort | .[1]) >= if .[0].recording == "dwarf-16.data" then 0.44 else 0.73 end)' verdicts.json
}

@test "in a recursion through pointers, frames of different moments are not put together" {
    compile pmu/trees.c
    step --way late,after,dwarf 1000 ./trees
    judge late-*.data
    assert_true_stacks
    assert_shares after-1:0.97 after-{4,16,64}:0 dwarf-1:0.85 dwarf-{4,16,64}:0
    step --via runtime 1200 collect -q -O stepped.er -h cycles ./trees
    judge stepped.er
    assert_true_stacks
}

@test "the next instruction is corrected to the true one, or marked" {
    for events in '' --loads; do
        step $events --way next 1000 "${SQLITE[@]}"
        judge next.data
        assert_no_false_claim
        assert_json '.[] | .on_event.corrected > 0.6 * .samples and .elsewhere["branch-target"] > 0' verdicts.json
    done
    step_in_runtime 600 L1-dcache-loads:p --loads
    judge stepped.er
    assert_no_false_claim
    assert_json '.[] | .on_event.corrected > 0.6 * .samples and .addressed == .on_event.corrected' verdicts.json
}

@test "an imprecise load is charged to the true one or marked, at any skid up to 16" {
    step --loads --way skid 500 "${SQLITE[@]}"
    judge skid.data
    assert_json 'length == 16, (.[1:][] | .elsewhere.ambiguous > 0)' verdicts.json
    assert_no_false_claim
}

@test "a record that names a bystander is not called exact" {
    step --loads --way bystander 200 "${SQLITE[@]}"
    judge bystander.data
    assert_no_false_claim
    assert_json '.[] | .addressed == 0' verdicts.json
    for event in cache-misses cache-misses:pp; do
        step_in_runtime 200 "$event" --loads
        judge stepped.er
        assert_json '.[] | .addressed == 0 and (.on_event + .elsewhere | has("exact") | not)' verdicts.json
    done
}

@test "loads keep their instruction, address and latency, and a doubtful caller is announced" {
    step_in_runtime 600 r01cd --loads --family sapphirerapids
    judge stepped.er
    assert_no_false_claim
    assert_json '.[] | .on_event.exact == .samples and .addressed == .samples and .later == 0' verdicts.json
    run -0 --separate-stderr analyzer -json -overview -data stepped.er
    assert_json '(.data | named("<Heap>").latency | near(120; 20)), (.overview | .uncertain_callers > 0 and
        .proven_stacks == .samples - .uncertain_callers and any(.warnings[]; test("Uncertain-caller")))'
}

@test "AMD's samples of all operations are sorted into loads and stores" {
    for event in mem-loads mem-stores; do
        step_in_runtime 200 "$event" --loads --stores --family zen4
        run -0 --separate-stderr analyzer -json -overview stepped.er
        assert_json '.overview | (.samples | near(100; 25)) and .attribution.exact == .samples'
    done
}

@test "a record from kernel mode goes to the code that entered the kernel" {
    step_in_runtime 600 cycles --kernel --family zen3
    judge stepped.er
    assert_true_stacks
    step --kernel --way signal 120 "${SQLITE[@]}"
    judge signal-*.data
    assert_true_stacks
}
