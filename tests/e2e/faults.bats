#!/usr/bin/env bats
# Being killed, and running out of room.
load helpers
load recording

setup() {
    enter_test_folder
    compile runtime/lifecycle.c
}

@test "SIGKILL of the program and of collect leaves a readable experiment, which -archive finishes" {
    run setsid -w collect -q -o run.er ./lifecycle kill-group
    [[ -z $(find run.er/runs -name '*.json') ]]
    analyzer -archive run.er
    rm lifecycle
    assert_burnt work
    assert_json '.overview.complete == false' report.json
}

# assert_survived OUTPUT: after a run of `lifecycle much` that ran out of room.
assert_survived() {
    assert_contains "$1" $'ok\n'
    assert_contains "$1" 'recording stopped'
    report
    assert_json '.overview | .samples > 0 and .warnings != []' report.json
}

@test "a file size limit stops recording, and the program runs on" {
    run -0 bash -c 'ulimit -f 100; exec collect -p hi -o run.er ./lifecycle much'
    assert_survived "$output"
    assert_json '.overview.lost_samples > 0' report.json
}

@test "a file size limit that leaves no room at all is reported before the program runs" {
    run -125 bash -c 'ulimit -f 1; exec collect -o run.er touch ran'
    [[ ! -e ran && ! -e run.er ]]
}

@test "a full disk stops recording, and the program runs on" {
    mkdir disk
    unshare -rm mount -t tmpfs none disk || skip "cannot mount a small file system here"
    run -0 unshare -rm sh -c 'mount -t tmpfs -o size=400k none disk &&
        collect -a off -p hi -o disk/run.er ./lifecycle much && cp -R disk/run.er .'
    assert_survived "$output"
}

@test "a program that uses up its descriptors is still recorded" {
    [[ $(record ./lifecycle exhaust) == ok ]]
    assert_burnt work
    assert_json '.overview.lost_samples == 0' report.json
}

@test "removing the experiment does not disturb the program" {
    run -0 collect -o run.er sh -c 'rm -rf run.er; ./lifecycle much'
    assert_contains "$output" $'ok\n'
    assert_contains "${lines[-1]}" 'run.er was removed while the program ran'
}

@test "collect outlasts a reader of its messages" {
    mkfifo messages
    true <messages &
    collect -o run.er ./lifecycle exit 2>messages
    assert_burnt work
}
