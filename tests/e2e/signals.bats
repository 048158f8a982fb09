#!/usr/bin/env bats
# Signals to collect, and programs that use the signal with which the runtime samples.
load helpers
load recording

# The bare run shows that the expectations are the kernel's own.
supervise() {
    compile runtime/supervisor.c
    [[ -w /dev/ptmx ]] || skip "there are no pseudo-terminals here"
    ./supervisor "$1"
    ./supervisor "$1" collect -q -a off -O run.er
}

@test "a signal to collect or to its group reaches the program once" {
    supervise send
}

@test "Ctrl-C reaches the program once" {
    supervise interrupt
}

@test "a job stops and continues as it does bare" {
    supervise stop
}

@test "killing collect kills the program" {
    supervise kill
}

@test "a fatal signal passes through, after the experiment is finished" {
    compile runtime/burn.c
    ulimit -c 0
    # shellcheck disable=SC2016 # for the inner shell
    run -139 collect -o run.er sh -c './burn; kill -SEGV $$'
    assert_contains "$output" 'run.er has'
    assert_burnt work
}

@test "a program sees only its own SIGURG, however it takes it" {
    compile runtime/own_signals.c
    for way in handler blocked sigwait signalfd after-signalfd pending both reset in-handler; do
        echo "$way"
        ./own_signals "$way"
        record -a off -p hi ./own_signals "$way"
        assert_burnt work
    done
}
