#!/usr/bin/env bats
# A program's alternate signal stacks are used as they are without the profiler, and by it alone.
load helpers
load recording

setup() {
    enter_test_folder
    compile runtime/signal_stacks.c -D_FORTIFY_SOURCE=2 -Wl,-z,now -ldl -lrt
}

# assert_as_bare CASE...
assert_as_bare() {
    local name
    for name; do
        ./signal_stacks "$name" >bare
        record -p hi ./signal_stacks "$name" >profiled
        diff bare profiled
    done
}

@test "a handler may fill its stack, and is still sampled with its callers" {
    assert_as_bare full
    analyzer -folded run.er | grep -q 'main;.*;fill;spin '
}

@test "the loader may bind functions on a small stack with SS_AUTODISARM" {
    compile runtime/signal_stacks.c -Wl,-z,lazy -ldl -lrt
    LD_BIND_NOT=1 assert_as_bare binding
}

@test "suspended handlers keep their variables" {
    assert_as_bare suspended
}

@test "a handler runs at the same address of a stack that only just holds it" {
    assert_as_bare small
}

@test "a sample leaves an idle stack untouched" {
    assert_as_bare idle
}

@test "handlers nest, chain and disarm their stack as they do bare" {
    assert_as_bare nested together chained rearmed
}

@test "a handler for stack overflow may leave by a fortified siglongjmp" {
    assert_as_bare overflow
}

@test "handlers stay on their stack in a storm of signals" {
    assert_as_bare storm
}

@test "a library in Go recovers from a fault in a thread with a signal stack" {
    command -v go >/dev/null || skip "needs Go"
    GOCACHE=$PWD/cache go build -buildmode=c-shared -o library.so "$PROGRAMS/runtime/recovers.go"
    assert_as_bare go
    # Only one library can ask to be initialised first, so this one makes Go start before the runtime.
    gcc -shared -xc /dev/null -Wl,-z,initfirst -o first.so
    compile runtime/signal_stacks.c -ldl -lrt -Wl,--no-as-needed ./library.so ./first.so
    assert_as_bare go
}
