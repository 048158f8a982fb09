#!/usr/bin/env bats
# Frames with rare tables or none: the stack is the true one, or ends early, in every mode.
load helpers
load recording

OUTER='_start;[^;]*;[^;]*;main;host'

setup_file() {
    make -s -C "$BUILD" obj/tests/e2e/against_libunwind
}

build_unusual() {
    require_architecture x86_64
    compile unwind/unusual.c -fomit-frame-pointer "$@"
}

# assert_leaf_stacks PATTERN [SETTING...]: there are stacks that end in leaf, and all match.
assert_leaf_stacks() {
    analyzer "${@:2}" -folded run.er | sed -n 's/;leaf [0-9]*$//p' | sort -u | tee stacks
    [[ -s stacks ]]
    run ! grep -Ev "^$1\$" stacks
}

# assert_proven SHAPE [OPTION]
assert_proven() {
    record "${@:2}" ./unusual "$1"
    assert_leaf_stacks "$OUTER;$1"
    report
    assert_json '.overview.proven_stacks >= (.functions | named("leaf").exclusive.samples)' report.json
}

check_generated_code() {
    record "$@" ./unusual with_frame
    assert_leaf_stacks "$OUTER;<Generated-code>"
    report
    assert_json '.overview | .proven_stacks < 0.5 * .samples, any(.warnings[]; test("partly guessed"))' report.json
    record "$@" ./unusual without_frame
    assert_leaf_stacks '<Guessed-caller>;<Generated-code>'
    assert_leaf_stacks '_start;.*;main;.*<Guessed-caller>;<Generated-code>' -viewmode expert
    # A report owes nothing to the view of the one before it.
    diff <(for mode in user expert user; do analyzer -viewmode $mode -folded run.er; done | grep .) \
        <(analyzer -folded -viewmode expert -folded -viewmode user -folded run.er | grep .)
}

# compare_with_libunwind COMMAND...
compare_with_libunwind() {
    run --separate-stderr "$BUILD/obj/tests/e2e/against_libunwind" 100 "$@"
    ((status != 77)) || skip "ptrace is denied here"
    # shellcheck disable=SC2154 # run sets it
    echo "$stderr"
    assert_json '.differing == 0, .equal > 0.5 * .moments'
}

@test "tables may use any register, any depth of remembered states and the signal mark" {
    build_unusual
    for shape in in_r12 in_r15 by_expression nested_states marked_as_signal; do
        assert_proven "$shape"
    done
}

@test "so they may from outside, where libunwind reads what we cannot" {
    require_perf_events
    build_unusual
    for shape in in_r12 in_r15 by_expression nested_states marked_as_signal for_libunwind; do
        assert_proven "$shape" --outside
    done
    build_unusual -static
    assert_proven for_libunwind
}

@test "tables that cannot be read end the stack" {
    build_unusual
    record ./unusual for_libunwind
    assert_leaf_stacks '<Guessed-caller>;for_libunwind'
}

# About 20 of each run's 3,000 samples fall while libgcc overwrites its saved registers.
@test "an exception keeps its callers while it lands" {
    require_architecture x86_64
    require_perf_events
    for flag in -fomit-frame-pointer -fno-omit-frame-pointer; do
        compile runtime/corpus/cxx_throw.cc "$flag"
        for way in -q --outside; do
            record "$way" -p 0.1 ./cxx_throw
            analyzer -folded run.er | grep -E 'throw_from|_Unwind_' >stacks
            run ! grep -v ';start_thread;[^;]*;worker;hot_cxx_throw;' stacks
        done
    done
}

@test "generated code keeps its native callers, and what a scan finds is not shown as one" {
    build_unusual
    check_generated_code
    mv run.er single.er
    analyzer -merge run.er single.er
    assert_leaf_stacks '<Guessed-caller>;<Generated-code>'
}

@test "so it does from outside" {
    require_perf_events
    build_unusual
    check_generated_code --outside
}

@test "proven stacks are libunwind's, in glibc's vector maths and in real programs" {
    require_tool python3 sqlite3
    cat >maths.c <<'END'
#include <math.h>
double x[4096];
int main(void) { for (;;) for (int i = 0; i < 4096; i++) x[i] = sin(1e22 + x[i] * 1e12) + i; }
END
    compile maths.c -O3 -ffast-math -march=native -lm
    compare_with_libunwind ./maths
    compare_with_libunwind /usr/bin/python3 -c 'import json
while True: json.loads(json.dumps([{"a": str(i)} for i in range(999)]))'
    compare_with_libunwind sqlite3 :memory: 'with recursive n(i) as (select 1 union all select i + 1 from n)
        select count(distinct hex(i % 999)) from n'
}
