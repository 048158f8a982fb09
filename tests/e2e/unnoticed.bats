#!/usr/bin/env bats
# What a program may count on: its descriptors, its stacks, its sandbox and its number of threads.
load helpers
load recording

setup() {
    enter_test_folder
    compile runtime/unnoticed.c -Wl,-z,now
}

@test "open gives the lowest descriptor while other threads start" {
    record ./unnoticed lowest
    assert_burnt work
}

@test "a handler with SA_ONSTACK and no signal stack has room" {
    record ./unnoticed on-stack
    assert_burnt work
}

@test "a small signal stack stays the program's: in suspended handlers, in a sandbox and at a thread's end" {
    compile runtime/small_signal_stacks.c -Wl,-z,now
    [[ $(record ./small_signal_stacks suspended) == '0 1' ]]
    [[ $(record ./small_signal_stacks ending) == own ]]
    require_seccomp
    [[ $(record ./small_signal_stacks confined) == own ]]
}

@test "a clone with one page of stack can exec" {
    compile runtime/burn.c
    record ./unnoticed small-stack ./burn
    assert_burnt work
}

@test "a program may forbid the cycle counter" {
    require_architecture x86_64
    record ./unnoticed no-tsc
    assert_burnt work
}

@test "recording ends for a filter against any call that this runtime makes, and for no other" {
    require_seccomp
    run -0 record ./unnoticed forbid socketpair
    assert_contains "$output" seccomp
    run -0 record -i on ./unnoticed forbid getpeername
    assert_contains "$output" seccomp
    for call in getpeername sysinfo; do
        record ./unnoticed forbid "$call"
        assert_burnt work
    done
}

@test "20,000 threads live at once, and the last is sampled" {
    ./unnoticed threads 20000 >/dev/null 2>&1 || skip 'this machine does not allow 20,000 threads'
    for options in '' '-s on -i on -H on'; do
        # shellcheck disable=SC2086 # several words
        record $options ./unnoticed threads 20000
        assert_burnt work
    done
}
