#!/usr/bin/env bats
# Programs that keep a beat: samples must not keep it too.
# shellcheck disable=SC2016 # dollars in single quotes are jq's

load helpers
load recording

setup() {
    enter_test_folder
    compile runtime/beat.c
}

# assert_fair METRIC: first() has the share in the file `own`, within six standard errors of as many
# independent samples.
assert_fair() {
    report
    assert_json '[.functions | named("first", "second").inclusive] | (map(.samples) | add) as $count
        | $count > 100, (.[0][$metric] / (map(.[$metric]) | add) | near($own; 6 * ($own * (1 - $own) / $count | sqrt)))' \
        report.json --arg metric "$1" --argjson own "$(<own)"
}

# The kernel's tick, in microseconds.
tick() {
    python3 -c 'import time; print(round(time.clock_getres(6) * 1e6))'
}

@test "a loop with the beat of the sampling period, or a simple ratio to it, has its true shares" {
    require_perf_events
    local beat
    for beat in 250 1000 2000; do
        record ./beat spin "$beat" 1 >own
        assert_fair cpu
        assert_json 'all(.overview.warnings[]; contains("in step") | not)' report.json
    done
}

@test "so it has from outside, in a thread that inherits its events" {
    require_perf_events
    local beat
    for beat in 500 1000; do
        record --outside ./beat thread "$beat" 1 >own
        assert_fair cpu
    done
}

@test "a counter does not keep step with a loop whose length divides its period" {
    require_perf_events
    record -p off -h page-faults,100 ./beat faults 10 0.5 >own
    assert_fair page-faults
    record -p off -h page-faults,4 ./beat faults 2 0.05 >own
    assert_fair page-faults
    record --outside -p off -h page-faults,100 ./beat faults 10 0.5 >own
    assert_fair page-faults
}

# One of the two events nearly always has the loop's length, and alone would see one function.
@test "from outside, a counter sees all of a loop that has the length of its period" {
    require_perf_events
    local round
    for round in 1 2 3; do
        record --outside -p off -h page-faults,5 ./beat faults 5 $((round / 3 + 2)) >own
        report
        assert_json '.functions | named("first", "second").inclusive.samples > 0' report.json
    done
}

@test "system time that the tick keeps missing is not another function's, and gets a warning" {
    require_perf_events
    record ./beat half "$(tick)" 2 >own
    report
    assert_json '(.functions | named("second").inclusive.cpu < 0.8 * .[0].inclusive.cpu),
        (.functions | named("first").inclusive.cpu > 0.2 * .[0].inclusive.cpu) or any(.overview.warnings[]; contains("in step"))' report.json
}

@test "a tick weighs the same after a gap, for the timer alone and for system time" {
    require_seccomp
    local beat=$(($(tick) * 108 / 100))
    ./deny_perf collect -q -O run.er ./beat sleep "$beat" 3 >own
    assert_fair cpu
    record ./beat kernel "$beat" 3 >own
    assert_fair system
}

@test "a program that sleeps in step with the tick gets a warning, and one that does not gets none" {
    require_seccomp
    ./deny_perf collect -q -O run.er ./beat sleep "$((2 * $(tick)))" 1.5
    assert_contains "$(analyzer -overview run.er)" 'in step with the program'
    ./deny_perf collect -q -O run.er ./beat wander "$(tick)" 1.5
    [[ $(analyzer -overview run.er) != *'are in step'* ]]
}

@test "one that watches the clock gets a warning where the period is fixed" {
    require_seccomp
    ./deny_perf collect -q -O run.er ./beat spin 1000 0.5
    assert_contains "$(analyzer -overview run.er)" 'may be in step with the program'
}

@test "what the runtime spends on starting and ending processes is shown as its own" {
    record sh -c 'for i in $(seq 100); do /bin/true; done'
    report
    # Each start opens files, maps them and creates a timer: tens of system calls, at the least.
    assert_json '.functions | named("<Profiler-overhead>").exclusive.cpu
        | . > 100 * 20e-6, . < $total' report.json --argjson total "$(jq .overview.totals.cpu report.json)"
}
