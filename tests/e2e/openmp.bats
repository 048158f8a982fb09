#!/usr/bin/env bats
# OpenMP programs, on gcc's libgomp and LLVM's libomp.
# shellcheck disable=SC2016 # the variables in single quotes are jq's
load helpers
load recording
load wall

# build COMPILER FILE [FLAG...]: a program of tests/programs/openmp.
build() {
    local compiler=$1 file=$2
    require_tool "$compiler"
    if [[ $compiler == clang* ]]; then
        "$compiler" -fopenmp -x c - -o probe <<<$'#include <omp.h>\nint main(){}' 2>/dev/null ||
            skip "libomp is not installed"
    fi
    CC=$compiler CXX=$compiler FC=$compiler compile "openmp/$file" -fopenmp "${@:3}"
}

# line_of FILE NAME: the line that a comment gives that name.
line_of() {
    grep -nE "(/\* $2 \*/|! $2)\$" "$PROGRAMS/openmp/$1" | cut -d: -f1
}

# assert_path PATH [OPTION...]: the last function of PATH was sampled, and at least 99% of its time
# has exactly those frames before it.
assert_path() {
    analyzer "${@:2}" -folded run.er >stacks
    awk -v path=";$1;" -v last=";${1##*;};" '
        { weight = $NF; sub(/ [0-9]+$/, ";"); $0 = ";" $0 }
        index($0, last) { all += weight; if (index($0, path)) right += weight }
        END { exit !(all > 0 && right >= 0.99 * all) }' stacks && return
    echo "not under $1:" >&2
    cat stacks >&2
    return 1
}

# assert_wait FILE LINE_NAME FUNCTION STATE: FUNCTION waits in that state, and at that line. The
# programs wait for 40 ms or more, and the margin covers a 10 ms tick at either end.
assert_wait() {
    analyzer -folded run.er >stacks
    awk -v end=";$3;<OMP-$4> " 'index($0, end) { sum += $NF } END { exit sum < 15000 }' stacks ||
        { cat stacks && false; }
    assert_json '[.lines[] | select(.function == $name and .line == $line)
        | .inclusive."omp-wait"] | add >= 0.015' report.json \
        --arg name "$3" --argjson line "$(line_of "$1" "$2")"
}

# <Total> is the same in every view and folding; in each, the exclusive metrics add up to it, a function's
# callers to its inclusive metric, and its callees to that less its exclusive one.
assert_sums() {
    local mode folding
    for mode in user expert machine user:hide expert:api machine:hide; do
        [[ $mode == *:* ]] && folding=${mode#*:} || folding=show
        analyzer -viewmode "${mode%:*}" "-object_$folding" all -json -functions -lines -callers-callees \
            -regions run.er >"$mode.json"
        assert_json '. as $all | $user[0].functions[0].inclusive as $total
            | (.functions[0].inclusive == $total),
              ($total | keys[] as $metric
                | ($all.functions, $all.lines, $all.regions
                    | [.[1:][].exclusive[$metric]] | add | near($total[$metric]; 1e-6)),
                  ($all."callers-callees"[] | . as $row
                    | (select(.name != "<Total>") | [.callers[].attributed[$metric]] | add
                        | near($row.inclusive[$metric]; 1e-6)),
                      (select(.name != "<Total>")
                        | [.callees[].attributed[$metric], .exclusive[$metric]] | add
                        | near($row.inclusive[$metric]; 1e-6)))),
              ([.functions[] | select(.name == "<Unsampled>" or .name == "<Profiler-overhead>")
                | .exclusive.cpu] + [$total."omp-work", $total."omp-wait"] | add
                | near($total.cpu; 1e-6))' "$mode.json" --slurpfile user user.json
    done
}

check_shapes() {
    record ./shapes
    local path
    for path in 'loop;in_loop' 'combined;in_dynamic' 'combined;in_section' 'inlined;in_inlined' \
        'nested;in_nested' 'nested;inner;in_deeper' 'serial;in_serial' 'tasks;spawn;in_task' \
        'tasks;spawn;in_subtask' 'tasks;in_task_region' 'tail;in_tail'; do
        assert_path "main;driver;$path"
    done
    local body=' -- OMP parallel region from line' outer inner
    outer="nested$body $(line_of shapes.c outer)" inner="inner$body $(line_of shapes.c inner)"
    assert_path "main;driver;nested;$outer;inner;$inner;in_deeper" -viewmode expert
    assert_path "driver;tasks;spawn -- OMP task from line $(line_of shapes.c task);in_task" -viewmode expert
    assert_sums
    assert_json '(.functions[] | (.object // "" | test("^libg?omp") | not), (.name | test("[._]omp_") | not)),
        any(.lines[]; .function == "loop" and .line == $call and .inclusive.cpu > 0.03),
        (.regions | named("loop") | .line == $loop and .file == "shapes.c" and .threads == 3)' \
        user.json --argjson call "$(line_of shapes.c loop_call)" --argjson loop "$(line_of shapes.c loop)"
    assert_json 'any(.functions[]; .object // "" | test("^libg?omp"))' machine.json
}

check_waits() {
    (($(nproc) > 1)) || skip "threads do not spin on one processor"
    OMP_WAIT_POLICY=active KMP_USE_YIELD=0 record ./waits
    analyzer -json -lines -callers-callees run.er >report.json
    assert_wait waits.c unbalanced unbalanced implicit_barrier
    assert_wait waits.c worksharing worksharing implicit_barrier
    assert_wait waits.c explicit explicit explicit_barrier
    assert_wait waits.c critical critical critical_section_wait
    assert_wait waits.c acquire acquire lock_wait
    assert_wait waits.c ordered ordered ordered_section_wait
    assert_wait waits.c atomic atomic atomic_wait
    assert_json '."callers-callees" | named("<OMP-idle>")
        | .exclusive."omp-wait" >= 0.015 and [.callers[].name] == ["<Total>"]' report.json
    assert_sums
}

# assert_same_output COMMAND...: with and without collect.
assert_same_output() {
    "$@" >bare
    record "$@" >profiled
    diff bare profiled
}

check_constructs() {
    OMP_CANCELLATION=true assert_same_output ./constructs
    assert_path 'from_thread();void shapes::each<void (*)()>(int, void (*)());shapes::in_template()'
    analyzer -json -regions -functions run.er >report.json
    assert_json '(.regions | named("in_child()").exclusive."omp-work" > 0.015),
        ([.functions[] | select(.name | startswith("schedules"))] | length <= 1)' report.json
}

# One thread works for 3 parts and the other for 1, so the mean falls a third short. A 10 ms tick at
# either end of both moves that by at most 9 points.
check_imbalance() {
    OMP_WAIT_POLICY=passive record ./uneven
    analyzer -json -regions run.er >report.json
    assert_json '.regions | named("main") | .threads == 2, (.exclusive."omp-work" | near(0.4; 0.1)),
        .exclusive."omp-wait" < 0.05,
        (if .exclusive.samples >= 100 then .imbalance_percent | near(33; 10) else true end)' report.json
}

@test "gcc: loops, sections, nested regions and tasks show under their true callers" {
    build gcc shapes.c
    check_shapes
}

@test "clang: loops, sections, nested regions and tasks show under their true callers" {
    build clang shapes.c
    check_shapes
}

@test "gcc's code on libomp shows under its true callers" {
    build clang tiny.c
    build gcc shapes.c
    export ASAN_OPTIONS=verify_asan_link_order=0 # the preloading reaches a sanitized analyzer too
    LD_PRELOAD=$(ldd tiny | awk '/libomp/ { print $3 }') check_shapes
}

@test "gcc: each kind of wait shows at its line" {
    build gcc waits.c
    check_waits
}

@test "clang: each kind of wait shows at its line" {
    build clang waits.c
    check_waits
}

@test "gfortran: a loop shows under its callers, and waits at their lines" {
    (($(nproc) > 1)) || skip "threads do not spin on one processor"
    build gfortran loop.f90 -fno-inline
    OMP_WAIT_POLICY=active record ./loop
    analyzer -json -lines run.er >report.json
    assert_path 'main;MAIN__;__kernels_MOD_sweep;__kernels_MOD_in_loop'
    assert_wait loop.f90 sweep __kernels_MOD_sweep implicit_barrier
    assert_wait loop.f90 critical MAIN__ critical_section_wait
    assert_wait loop.f90 lock MAIN__ lock_wait
}

@test "g++: schedules, task reductions, cancellation, teams, threads and fork work as without collect" {
    build g++ constructs.cc
    check_constructs
}

@test "clang++: schedules, task reductions, cancellation, teams, threads and fork work as without collect" {
    build clang++ constructs.cc
    check_constructs
}

@test "gcc: -regions finds an imbalance while the waiting thread sleeps" {
    build gcc uneven.c
    check_imbalance
}

@test "clang: -regions finds an imbalance while the waiting thread sleeps" {
    build clang uneven.c
    check_imbalance
}

@test "regions that end under a sample leave no broken or misplaced stack" {
    local compiler
    for compiler in gcc clang; do
        build "$compiler" tiny.c
        OMP_WAIT_POLICY=passive record -p hi ./tiny 10000
        assert_path 'main;tiny'
        report
        assert_json '.overview | .proven_stacks >= 0.99 * .samples' report.json
    done
}

@test "a program without OpenMP finds none, and each plugin keeps its own libgomp" {
    compile openmp/host.c -ldl
    build gcc plugin.c -shared -fPIC -o first.so
    # A bundled copy, under another name of the same length.
    sed 's/libgomp\.so\.1/libgomp-x.so/g' "$(gcc -print-file-name=libgomp.so.1)" >libgomp-x.so
    sed 's/libgomp\.so\.1/libgomp-x.so/g' first.so >second.so
    export LD_LIBRARY_PATH=$PWD
    assert_same_output ./host first.so second.so
    assert_path 'main;count_iterations;spin'
    assert_contains "$(<profiled)" $'weak 0 dlsym 0\nfirst.so 4\nsecond.so 4'
    assert_same_output ./host second.so +first.so
    assert_same_output ./host +first.so second.so
}

@test "libomp is followed when a plugin brings it" {
    compile openmp/host.c -ldl
    build clang plugin.c -shared -fPIC -o plugin.so
    assert_same_output ./host ./plugin.so
    assert_path 'main;count_iterations;spin'
}

@test "another OMPT tool keeps its place, and -regions says why it is empty" {
    compile openmp/tool.c -shared -fPIC -o tool.so
    build clang tiny.c
    assert_contains "$(OMP_TOOL_LIBRARIES=$PWD/tool.so record ./tiny 1)" 'the tool has started'
    assert_contains "$(LD_PRELOAD=$PWD/tool.so record ./tiny 1)" 'the tool has started'
    build clang tiny.c "$PROGRAMS/openmp/tool.c"
    assert_contains "$(record ./tiny 1)" 'the tool has started'
    run -0 analyzer -regions run.er
    assert_contains "$output" 'another OMPT tool'
}

@test "-data keeps a sample's work and wait in the row of its CPU time" {
    build gcc uneven.c
    record ./uneven
    run -0 --separate-stderr analyzer -json -data run.er
    assert_json '.data[] | select(.name == "<No address>") | .exclusive |
        .cpu > 0 and (.["omp-work"] + .["omp-wait"] - .cpu | fabs) < 1e-6'
}

@test "work and wait divide CPU time alone, also beside blocked time" {
    cat >blocks.c <<'END'
#include "spin.h"
#include <unistd.h>
int main(void)
{
#pragma omp parallel num_threads(2)
    {
        spin(50);
        usleep(500000);
    }
}
END
    gcc -O2 -g -fopenmp -I"$PROGRAMS/openmp" blocks.c -o blocks
    record -s on -i on ./blocks
    run -0 --separate-stderr analyzer -json -overview run.er
    assert_json '.overview.totals | ."io-wait" > 0.9, ."omp-work" > 0, ."omp-work" + ."omp-wait" <= .cpu + 1e-6'
}

# The starter waits 0.4 s at the directive, and 0.6 to 0.8 s at the region's end. The workers then
# rest for 0.4 s each. The margins allow for a look every 50 ms, and for as long a wait for a CPU.
assert_blocked_states() {
    require_schedstat
    build "$1" blocked.c
    OMP_WAIT_POLICY=passive KMP_BLOCKTIME=0 record ./blocked
    report_waits -thread_select 1
    assert_waits '(under("<OMP-explicit_barrier>") | sum(.asleep) | near(0.4; 0.15)),
        (under("<OMP-implicit_barrier>") | sum(.asleep) | near(0.7; 0.25)), (under("<OMP-overhead>") | sum(.asleep) < 0.15)'
    report_waits
    assert_waits '(under("<OMP-idle>") | sum(.asleep) > 0.5, sum(.blocked) < 0.05),
        (under("<OMP-critical_section_wait>") | all(.frames[0] != "<Idle>"))'
}

@test "blocked threads have their states, with libgomp" {
    assert_blocked_states gcc
}

@test "blocked threads have their states, with libomp" {
    assert_blocked_states clang
}
