#!/usr/bin/env bats
# The awkward programs of corpus.bash, with this system's C library.
load helpers
load recording
load corpus
load simulated_pmu

@test "awkward programs run undisturbed and show the right stacks" {
    require_perf_events
    check_corpus
}

@test "they do so with every wrapper on" {
    require_perf_events
    # shellcheck disable=SC2034 # check_corpus reads it
    local options=(-s on -i on -H on)
    check_corpus
}

@test "they do so beside a hardware counter, whose runtime wraps more" {
    require_stand_in
    # shellcheck disable=SC2034 # check_corpus reads it
    local options=(-h cycles)
    check_corpus stand_in icelake
}

@test "they do so on the timer alone" {
    require_seccomp
    check_corpus ./deny_perf
}

@test "on the timer alone, the time of short threads still reaches the total" {
    require_seccomp
    build_case "$PROGRAMS/runtime/corpus/short_threads.c"
    ./deny_perf collect -q -o run.er ./case
    report
    assert_json '.overview.totals.cpu >= 0.29' report.json
}
