#!/usr/bin/env bats
# Walks that start from the stack pointer and the PC alone, against walks with all registers.
load helpers

setup_file() {
    make -s -C "$BUILD" obj/tests/e2e/{two_registers,layout_survey}
}

# compare ARGUMENT...: fails if a stack is called proven and is not the true one.
compare() {
    run --separate-stderr "$BUILD/obj/tests/e2e/two_registers" "$@"
    ((status != 77)) || skip "ptrace is denied here"
    # shellcheck disable=SC2154 # run sets it
    printf '%s\n' "$*" "$output" "$stderr"
    ((status == 0))
}

# step_through COMPILER: shapes.c has code without tables, and frames of variable size.
step_through() {
    require_architecture x86_64
    local hardened='-O2 -fno-omit-frame-pointer -fstack-clash-protection -fcf-protection' flags
    for variant in -O0 -O2 "$hardened" '-O0 -static'; do
        read -ra flags <<<"$variant"
        "$1" "${flags[@]}" "$PROGRAMS"/unwind/{stepped.c,shapes.c,handwritten.S} -o shapes
        compare step ./shapes
        assert_json '.moments > 3000 and .failed == 0 and .proven > 0.85 * .moments'
    done
    "$1" -O2 -fno-omit-frame-pointer "$PROGRAMS"/unwind/{stepped.c,thrown.cc} -lstdc++ -o thrown
    compare step ./thrown
    assert_json '.failed == 0 and .proven > 0.85 * .moments'
}

@test "no instruction of gcc's code gives a false whole stack from two registers" {
    require_tool g++
    step_through gcc
}

@test "no instruction of clang's code gives a false whole stack from two registers" {
    require_tool clang
    step_through clang
}

@test "frames that earlier calls left are refuted, or make the stack a guess" {
    require_architecture x86_64
    for level in -O0 -O2; do
        gcc "$level" -Wl,-z,now "$PROGRAMS/unwind/stale.c" -o stale
        for case in detour one-path; do
            compare stop 1 ./stale "$case"
            assert_json '.proven == 1'
        done
        for case in recursion pointer; do
            compare stop 1 ./stale "$case"
            assert_json '.guessed_right + .guessed_wrong == 1'
        done
    done
}

@test "Go's blocked threads are walked from two registers, also across a call of C" {
    require_architecture x86_64
    require_tool go
    HOME=$PWD GOCACHE=$PWD/cache CGO_ENABLED=1 go build -o blocked "$PROGRAMS/unwind/blocked.go"
    compare stop 3 ./blocked
    assert_json '.moments >= 12 and .proven == .moments'
}

@test "Rust's blocked threads are walked from two registers" {
    require_architecture x86_64
    require_tool rustc
    rustc --version >/dev/null 2>&1 || skip 'rustc has no toolchain for this user'
    rustc -Awarnings -O -Cforce-frame-pointers=yes "$PROGRAMS/unwind/blocked.rs" -o blocked
    compare stop 1 ./blocked
    assert_json '.moments == 4 and .proven == .moments'
}

@test "the distances at the calls of libc and libstdc++ agree with their tables" {
    for library in libc.so.6 libstdc++.so.6; do
        run -0 --separate-stderr "$BUILD/obj/tests/e2e/layout_survey" "$(gcc -print-file-name="$library")"
        echo "$stderr"
        assert_json '.by_sp | .calls > 5000 and .fixed > 0.99 * .calls'
        assert_json '.by_sp.wrong + .by_other.wrong == 0'
    done
}
