#!/usr/bin/env bats
# The Python frames of blocked threads, and which of their waits are idle.
# shellcheck disable=SC2016,SC2154,SC2317 # jq's variables, and on_each_python's variables and calls
load helpers
load python
load recording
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
    rm -rf "${public_folder-}"
}

# report REPORT EXPERIMENT [SETTING...]: in report.json.
report() {
    analyzer "${@:3}" -metrics i.wall:i.wall-blocked:i.cpu -json -limit 0 -overview "$1" "$2" >report.json
}

# assert_sleeps FUNCTION...: each has one row in report.json, with its sleep of 0.3 s.
assert_sleeps() {
    assert_json '.functions as $rows | ($names | split(" ")[]) as $name |
        $rows | map(select(.name == $name).inclusive["wall-blocked"]) |
        length == 1, (first | near(0.3; 0.03))' report.json --arg names "$*"
}

# The margins are those of wall.bats.
assert_planted_lines() {
    local name seconds
    while read -r name seconds; do
        echo "{\"name\": \"$name\", \"line\": $(line_of blocked.py "$name"), \"seconds\": $seconds}"
    done <truth >truth.json
    analyzer -metrics i.wall:i.wall-blocked -json -limit 0 -overview -functions -lines run.er >report.json
    assert_json '(.overview.thread_time | .waiting_for_cpu > 0.5 * .running) as $is_crowded | .lines as $rows |
        (.overview.thread_time | .waiting_for_cpu > 0.05 * .running) as $has_company |
        ([.functions[] | select(.name == "<Stack-unwind-failed>").inclusive["wall-blocked"],
          select(.name == "<Blocked-unseen>").inclusive.wall] | add // 0) as $lost |
        $truth | length == 5, (.[] | . as $wait | (.name | test("sync|fault")) as $is_brief |
        select($is_brief and ($is_crowded or .seconds < 0.5) | not) |
        (if $is_brief then $lost else 0 end) as $unread | (0.05 * .seconds + $stolen) as $margin |
        $rows | map(select(.function == $wait.name and .line == $wait.line).inclusive["wall-blocked"]) | add // 0 |
        $unread < (if $has_company then 0.5 else 0.1 end) * $wait.seconds,
        . < $wait.seconds + $margin, . + $unread > $wait.seconds - $margin)' \
        report.json --slurpfile truth truth.json --argjson stolen "$stolen"
}

@test "planted waits show within 5% at their lines" {
    check() {
        record_planted "$python" "$BLOCKED" planted
        assert_planted_lines
    }
    on_each_python check
}

@test "with -s and -i no wait is counted twice" {
    check() {
        record_planted -s on -i on "$python" "$BLOCKED" planted
        assert_planted_lines
    }
    on_each_python check
}

# The others can wait for the GIL as they start, which is not idle.
@test "locks are blocked, and queues, events, joins and spare workers idle, in every view" {
    check() {
        local mode idle
        collect -q -O run.er "$python" "$BLOCKED" purposes
        report -functions run.er
        assert_json 'def blocked_share($name): named($name).inclusive | .["wall-blocked"] / .wall;
            .functions |
            (blocked_share("in_lock", "in_acquire", "in_semaphore", "on_sleep") > 0.8),
            (blocked_share("in_event", "in_queue", "in_simple_queue", "in_future", "in_join", "in_sleep",
                "_worker", "worker", "Pool._handle_tasks", "Pool._handle_results") < 0.2)' report.json
        idle=$(jq '.functions[] | select(.name == "<Idle>").inclusive.wall' report.json)
        for mode in expert machine; do
            report -functions run.er -viewmode "$mode"
            assert_json '.functions | named("<Idle>").inclusive.wall == $idle' report.json --argjson idle "$idle"
        done
    }
    on_each_python check
}

@test "waiting for the GIL is never idle" {
    check() {
        has_gil || return 0
        record_mixed rivals
        report -functions mixed.er
        assert_json '.functions | named("<Waiting-for-GIL>").inclusive |
            .["wall-blocked"] > 0, (.wall - .cpu - .["wall-blocked"] | near(0; 1e-6))' report.json
    }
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
            near(40 * 0.3; 40 * 0.03)), all(.name != "<Unknown-Python-frames>" or .inclusive.wall < 0.3)' report.json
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
        named("_PyEval_EvalFrameDefault").inclusive["wall-blocked"] > 0.27' report.json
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

# record_naming COMMAND...: under that command, Python sleeps in code that claims to be from each file.
record_naming() {
    ((EUID == 0)) || skip "needs root"
    require_perf_events
    enter_public_folder
    chmod 755 .
    mkdir -m 700 closed
    local name
    for name in public.py own.py secret.py group.py closed/inside.py; do echo "text of $name" >"$name"; done
    chmod 644 public.py closed/inside.py
    chmod 600 own.py secret.py
    chmod 604 group.py
    chown 65534 own.py
    chgrp 65534 group.py
    ln -s closed/inside.py link.py
    run -0 collect -q -O run.er --outside "$@" "$python" -c 'import sys, time
for name in sys.argv[1:]: exec(compile("time.sleep(0.2)", name, "exec"))' "$PWD"/{*.py,closed/inside.py}
}

archived_texts() {
    grep -rh '^text of ' run.er/archive | cut -d' ' -f3 | sort -u | xargs
}

@test "from outside, the archive takes no source that the process could not read" {
    record_naming setpriv --reuid=65534 --regid=65534 --clear-groups
    [[ $(archived_texts) == 'own.py public.py' ]]
    assert_contains "$output" 'some sources were not archived'
    analyzer -archive run.er
    [[ $(archived_texts) == 'own.py public.py' ]]
    rm -r run.er/archive/readers
    analyzer -archive run.er
    [[ $(archived_texts) == 'closed/inside.py group.py own.py public.py secret.py' ]]
}

@test "nor does a later -archive take one that a native program's debug information names" {
    ((EUID == 0)) || skip "needs root"
    require_perf_events
    enter_public_folder
    chmod 755 .
    echo 'int main(void) { for (volatile int i = 0; i < 200000000; i++); }' >secret.c
    cc -g -o spin secret.c
    chmod 600 secret.c
    collect -q -a off -w off -O run.er --outside setpriv --reuid=65534 --regid=65534 --clear-groups ./spin
    analyzer -archive run.er
    run -1 grep -rl 'volatile int i' run.er/archive
    rm -r run.er/archive/readers
    analyzer -archive run.er
    grep -rl 'volatile int i' run.er/archive
}

@test "nor any source for a process with other mounts, and -O replaces such an experiment" {
    unshare --mount true 2>/dev/null || skip 'namespaces are not allowed here'
    record_naming unshare --mount
    [[ -z $(archived_texts) ]]
    assert_contains "$output" 'some sources were not archived'
    collect -q -O run.er true
    [[ ! -e run.er/archive/readers ]]
}
