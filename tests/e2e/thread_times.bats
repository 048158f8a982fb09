#!/usr/bin/env bats
# Each thread's life as running, waiting for a CPU and blocked; and the overview's hint.
# shellcheck disable=SC2016 # these variables are jq's and the inner shell's
load helpers
load recording

setup_file() {
    cd "$BATS_FILE_TMPDIR" && compile runtime/lifetimes.c
}

setup() {
    enter_test_folder
    PATH=$BATS_FILE_TMPDIR:$PATH
    [[ $(cut -d' ' -f3 /proc/self/schedstat) -gt 0 ]] || skip "this kernel has no schedstat"
}

report_times() {
    analyzer -json "$@" -overview -threads run.er >report.json 2>/dev/null
}

# The second thread of `lifetimes linger`. A killed one's last 25 ms of running come from samples.
assert_lingerer() {
    report_times
    assert_json '[.threads[] | select(.name == "lifetimes" and .thread == 2)] | length == 1, (.[0] |
        .timing == $timing, (.running | near(0.1; 0.04)), .blocked > 0.2,
        .elapsed < $overview[0].overview.elapsed + 0.01)' report.json \
        --arg timing "$1" --slurpfile overview report.json
}

@test "each thread's parts are what it measured of itself, and sum to its lifetime within 3%" {
    record lifetimes parts >truth.json
    report_times
    assert_json '$truth | length == 3' report.json --slurpfile truth truth.json
    assert_json '$truth[] as $own | .threads | named($own.name) |
        (.running + .waiting_for_cpu + .blocked) as $sum | (0.03 * $own.inner) as $margin |
        ($own.outer - $own.inner) as $unseen |
        $sum > $own.inner - $margin, $sum < $own.outer + $margin, (.elapsed | near($sum; 1e-6)),
        (.running | near($own.cpu; $margin)),
        .blocked > $own.sleep - $margin,
        .blocked < $own.in_sleep + $unseen + $own.stolen + $margin,
        .unexplained == .blocked, .blocked_in_sync == null, .timing == "measured"' \
        report.json --slurpfile truth truth.json
    # Two of them began by working on the one CPU.
    assert_json '[.threads[].waiting_for_cpu] | add > 0.03' report.json
    assert_json '.overview.thread_time.blocked - ([.threads[].blocked] | add) | near(0; 1e-6)' report.json

    analyzer -merge merged.er run.er
    run -0 --separate-stderr analyzer -json -threads merged.er
    assert_json '[.threads[].blocked] == [$before[0].threads[].blocked]' <(echo "$output") --slurpfile before report.json
    run -0 analyzer -thread_select 4 -threads run.er
    [[ ${output#*Elapsed time by thread} == *'Waiting for CPU'*'(sleeper, '* && $output != *'(worker, '* ]]
}

@test "a thread that is still alive is timed up to an exit or an exec" {
    record lifetimes linger
    assert_lingerer measured
    record lifetimes linger sleep 0.3
    assert_lingerer measured
    assert_json '.threads[] | select(.thread == 1) | .blocked > 0.58, .timing == "measured"' report.json
}

@test "a killed program that had no clock has no running time" {
    require_perf_events
    run -137 record -p off -h page-faults lifetimes linger 9
    report_times
    assert_json '.overview | .hints == [], (.thread_time | .elapsed > 0.7, .running == null)' report.json
}

@test "a killed program's threads are timed up to its death, which collect or its parent saw" {
    run -137 record lifetimes linger 9
    assert_lingerer estimated
    record bash -c 'lifetimes linger 15; true'
    assert_lingerer estimated
    # Nobody sees this one end.
    mkfifo ready never
    record bash -c '{ echo >ready; read -rt 60 <>never; } & read -r <ready; echo $! >pid'
    report_times
    kill "$(<pid)"
    assert_json '[.threads[].timing | values] | any(. == "partial")' report.json
}

@test "a forked child's life starts at the fork" {
    record bash -c 'mkfifo never; read -rt 0.3 <>never; (read -rt 0.1 <>never; true); true'
    report_times
    assert_json '[.threads[] | select(.process)] | sort_by(.process) |
        .[-1].blocked > 0.09, .[0].elapsed - .[-1].elapsed > 0.29' report.json
}

@test "the overview of a mostly blocked program names the options to try, if it has no wall" {
    record -w off sleep 1
    report_times
    assert_json '.overview.hints | length == 1, (.[0] | test("program was blocked .*-s on -i on"))' report.json
    run -0 analyzer run.er
    [[ $output == *'Thread time'*'Finding  blocked'*'-s on -i on'* && $output != *'more work'* ]]
    run -0 analyzer -overview run.er
    [[ $output == *'Thread time'*'Hint'*'-s on -i on'* ]]
    report_times -time 0-0.5
    assert_json '.overview.hints == []' report.json
    record -w off lifetimes convoy
    report_times
    assert_json '.overview.hints[0] | test("threads that did the work .*-s on -i on")' report.json
}

@test "recorded waits explain their share of the blocked time, and the rest is shown as such" {
    record -s on lifetimes linger
    report_times
    assert_json '.threads[] | select(.thread == 1) | .blocked_in_sync > 0.05, .blocked_in_io == null,
        (.blocked_in_sync + .unexplained - .blocked | near(0; 1e-6)), .unexplained > 0.1' report.json
    record -w off -s on sleep 1
    report_times
    assert_json '.overview.hints[0] | endswith("also give collect -i on")' report.json
    record -w off -s on -i on sleep 0.3
    report_times
    assert_json '.overview | .hints == [], .thread_time.blocked_in_io > 0.28' report.json
    run -0 analyzer -threads run.er
    assert_contains "$output" '... in I/O  ... unexplained'
    report_times -time 0-0.1
    assert_json '.overview.thread_time | .blocked > 0.28, .unexplained == null' report.json
}

@test "waiting for one's own threads or children is no reason for a hint" {
    local command
    for command in 'lifetimes team' 'bash -c "lifetimes team; true"' '-F off bash -c "lifetimes team; true"'; do
        eval "record $command"
        report_times
        assert_json '.overview | .hints == [], .thread_time.blocked > 0.19' report.json
    done
}

@test "with part of the run recorded or selected, times are of whole lives and say so" {
    record -t 0-0.05 sleep 0.2
    report_times
    assert_json '.overview | .hints == [], .thread_time.blocked > 0.19' report.json
    run -0 analyzer -threads run.er
    assert_contains "$output" 'over whole lives'
}

@test "without schedstat, the time off the CPU is not split" {
    unshare -rm true || skip "mount namespaces are not available here"
    record unshare -rm bash -c 'mount --bind /dev/null /proc/$$/schedstat; exec sleep 0.2'
    report_times
    assert_json '.threads[] | select(.process == 1) |
        .elapsed > 0.2, .running > 0, .blocked == null, .waiting_for_cpu == null' report.json
    run -0 analyzer -threads run.er
    assert_contains "$output" 'schedstat in /proc could not be read'
}
