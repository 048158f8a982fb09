#!/usr/bin/env bats
# The Python frames of blocked threads, and which of their waits are idle.
# shellcheck disable=SC2016,SC2154,SC2317 # jq's variables, and on_each_python's variables and calls
load helpers
load python
load wall

BLOCKED=$PYTHON_PROGRAMS/blocked.py

setup() {
    enter_test_folder
    [[ -x $SYSTEM_PYTHON ]] || skip "python3 is not installed"
    require_schedstat
    python=$SYSTEM_PYTHON
}

teardown() {
    [[ -z ${target-} ]] || kill "$target"
}

# report REPORT EXPERIMENT [SETTING...]: in report.json.
report() {
    analyzer "${@:3}" -metrics i.wall:i.wall-blocked:i.cpu -json -limit 0 -overview "$1" "$2" >report.json
}

# assert_sleeps FUNCTION...: each has one row in report.json, with its sleep of 0.3 s. A watcher that
# is starved can move a wait's ends, so this asks only that it is nearer to once than to twice or never.
assert_sleeps() {
    assert_json '.functions as $rows | ($names | split(" ")[]) as $name |
        $rows | map(select(.name == $name).inclusive["wall-blocked"]) |
        length == 1, (first | near(0.3; 0.15))' report.json --arg names "$*"
}

# record_planted [OPTION...]: with a list of each function's name, line and blocked time in $truth.
record_planted() {
    local name seconds
    collect -q -O run.er "$@" "$python" "$BLOCKED" planted >truth
    truth=$(while read -r name seconds; do
        echo "{\"name\": \"$name\", \"line\": $(line_of blocked.py "$name"), \"seconds\": $seconds}"
    done <truth | jq -sc .)
    report -lines run.er
}

# On a crowded machine, too few looks meet waits that last microseconds, and the ends of long
# ones are seen late. Those must then only be nearer to once than to twice or never.
CROWDED='(.overview.thread_time | .waiting_for_cpu > 0.5 * .running) as $is_crowded |
    (if $is_crowded then 0.5 else 0.05 end) as $margin |'

# soon COMMAND...: it succeeds in one of a few tries. The watcher's error has no bound while it is
# kept from a CPU, but a wrong frame or a bias fails each time.
soon() {
    "$@" || "$@" || "$@" || "$@" || "$@"
}

# A long wait's ends are each known to a look, which is 1% of it. Short waits are sampled, and then
# scaled to the kernel's sum, so only their division between two functions is left to chance. On a
# file system in memory they take no time, which the last 5 ms allow for.
@test "planted waits show within 5% at their lines" {
    try() {
        record_planted
        assert_json "$CROWDED"'.lines as $rows | $truth | length == 5,
            (.[] | select($is_crowded and (.name | test("sync|fault")) | not) as $wait |
            $rows | map(select(.function == $wait.name and .line == $wait.line).inclusive["wall-blocked"]) |
            add // 0 | near($wait.seconds; [$margin * $wait.seconds, 0.005] | max))' \
            report.json --argjson truth "$truth"
    }
    check() { soon try; }
    on_each_python check
}

@test "with -s and -i no wait is counted twice" {
    try() {
        record_planted -s on -i on
        assert_json "$CROWDED"'($truth | map(.seconds) | add) as $sum |
            (if $is_crowded then $truth[:3] | map(.seconds) | add else $sum end) as $least |
            .lines | map(select(.function // "" | startswith("on_")).inclusive["wall-blocked"]) |
            add | . > (1 - $margin) * $least, . < (1 + $margin) * $sum' report.json --argjson truth "$truth"
    }
    check() { soon try; }
    on_each_python check
}

# The others can wait for the GIL as they start, which is not idle.
@test "locks are blocked, and queues, events, joins and spare workers idle, in every view" {
    try() {
        collect -q -O run.er "$python" "$BLOCKED" purposes
        report -functions run.er
        assert_json 'def blocked_share($name): named($name).inclusive | .["wall-blocked"] / .wall;
            .functions |
            (blocked_share("in_lock", "in_acquire", "in_semaphore", "on_sleep") > 0.8),
            (blocked_share("in_event", "in_queue", "in_simple_queue", "in_future", "in_join", "in_sleep",
                "_worker", "worker", "Pool._handle_tasks", "Pool._handle_results") < 0.2)' report.json
    }
    check() {
        local mode idle
        soon try
        idle=$(jq '.functions[] | select(.name == "<Idle>").inclusive.wall' report.json)
        for mode in expert machine; do
            report -functions run.er -viewmode "$mode"
            assert_json '.functions | named("<Idle>").inclusive.wall == $idle' report.json --argjson idle "$idle"
        done
    }
    on_each_python check
}

@test "waiting for the GIL is never idle" {
    try() {
        record_mixed rivals
        report -functions mixed.er
        assert_json '.functions | named("<Waiting-for-GIL>").inclusive |
            .["wall-blocked"] > 0, (.wall - .cpu - .["wall-blocked"] | near(0; 1e-6))' report.json
    }
    check() { ! has_gil || soon try; }
    on_each_python check
}

@test "a deep stack is whole, through a call from C" {
    check() {
        collect -q -O run.er "$python" "$BLOCKED" deep
        report -functions run.er
        assert_sleeps deep nested 'nested.<locals>.<lambda>' on_sleep
    }
    on_each_python check
}

@test "each of many threads has its own frames, also where an ended one had its stack" {
    check() {
        collect -q -O run.er "$python" "$BLOCKED" generations
        report -functions run.er
        assert_json '.functions | (named("first_generation", "second_generation").inclusive.wall |
            near(40 * 0.3; 40 * 0.15)), all(.name != "<Unknown-Python-frames>" or .inclusive.wall < 0.3)' report.json
    }
    on_each_python check
}

@test "names hold across a failed exec, a merge and the loss of the source" {
    cp "$BLOCKED" job.py
    touch -d yesterday job.py
    collect -q -O run.er "$python" job.py failed_exec
    rm job.py
    analyzer -merge merged.er run.er
    for experiment in run.er merged.er; do
        report -functions "$experiment"
        assert_sleeps before_exec after_exec
        assert_contains "$(analyzer -source after_exec "$experiment")" 'def after_exec'
    done
}

@test "--python off leaves blocked stacks native" {
    collect -q -O run.er --python off "$python" "$BLOCKED" deep
    report -functions run.er
    assert_json '.functions | all(.name != "on_sleep"),
        named("_PyEval_EvalFrameDefault").inclusive["wall-blocked"] > 0.15' report.json
}

@test "from outside, blocked stacks have Python's frames and CPU samples keep the interpreter's" {
    require_perf_events
    check() {
        cp "$BLOCKED" job.py
        collect -q -O run.er --outside "$python" job.py deep
        rm job.py
        report -functions run.er
        assert_sleeps deep on_sleep
        assert_json '.functions | named("_PyEval_EvalFrameDefault").inclusive.cpu > 0,
            all(.name != "<Python-System>" or .inclusive.cpu == 0)' report.json
        run -0 analyzer -source on_sleep run.er
        [[ $output == *'def on_sleep'* && $output != *py-interpreter* ]]
    }
    on_each_python check
}

@test "-P finds the frames of a thread that was blocked already" {
    require_perf_events
    mkfifo ready
    "$python" "$BLOCKED" forever >ready 3>&- &
    target=$!
    read -r <ready
    collect -q -O run.er -P "$target" -t 1
    report -functions run.er
    assert_json '.functions | named("in_sleep").inclusive.wall / named("<Total>").inclusive.wall > 0.5' report.json
}
