#!/usr/bin/env bats
# Awkward programs, each of which must run undisturbed and show the right stack. A program's first
# comments say how to build and judge it:
#
#   flags: ...     compiler flags
#   plugin: ...    also build the file, with these flags, as ./plugin.so
#   stack: a > b   frames from root to leaf, gaps allowed, in the samples of the last one
#   exit: N        its status, if not 0
#
# It prints "ok", and spends about 0.3 s in that last function.
load helpers
load recording

header() {
    sed -n "s|^// $1: *||p" "$2"
}

build_case() {
    local compiler=gcc flags
    [[ $1 == *.c ]] || compiler=g++
    read -ra flags < <(header flags "$1")
    "$compiler" "$1" -o case "${flags[@]}"
    if read -ra flags < <(header plugin "$1"); then
        "$compiler" "$1" -o plugin.so "${flags[@]}"
    fi
}

# check_stack 'a > b' LEAST_MICROSECONDS
check_stack() {
    analyzer -sort cpu -folded run.er | awk -v wanted="$1" -v least="$2" '
        BEGIN { last = split(wanted, names, " > ") }
        {
            weight = $NF
            sub(/ [0-9]+$/, "")
            count = split($0, frames, ";")
            next_name = 1
            is_hot = 0
            for (i = 1; i <= count; i++) {
                sub(/\(.*/, "", frames[i])
                is_hot = is_hot || frames[i] == names[last]
                if (next_name <= last && frames[i] == names[next_name]) next_name++
            }
            hot += is_hot * weight
            right += (next_name > last) * weight
        }
        END {
            print hot + 0, "microseconds in the function,", right + 0, "under the right callers"
            exit hot < least || right < 0.98 * hot
        }'
}

# check_corpus [LAUNCHER]: with any further options in the array `options`.
check_corpus() {
    local file expected least failures=()
    ulimit -c 0
    for file in "$PROGRAMS"/runtime/corpus/*; do
        [[ $file != *_x86.c || $(uname -m) == x86_64 ]] || continue
        build_case "$file"
        expected=$(header exit "$file")
        # The timer cannot see threads that are shorter than a tick.
        least=100000
        [[ $# == 0 || $file != */short_threads.c ]] || least=0
        run --separate-stderr timeout -k 5 120 "$@" collect -q -a off -p hi "${options[@]}" -O run.er ./case
        echo "${file##*/}: status $status, output $output"
        [[ $status == "${expected:-0}" && $output == ok ]] &&
            check_stack "$(header stack "$file")" "$least" || failures+=("${file##*/}")
    done
    echo "failed: ${failures[*]}"
    ((${#failures[@]} == 0))
}

@test "awkward programs run undisturbed and show the right stacks" {
    require_perf_events
    check_corpus
}

@test "they do so with every wrapper on" {
    require_perf_events
    local options=(-s on -i on -H on)
    check_corpus
}

@test "they do so on the timer alone" {
    require_seccomp
    check_corpus ./deny_perf
}

@test "on the timer alone, the time of short threads still reaches the total" {
    require_seccomp
    build_case "$PROGRAMS/runtime/corpus/short_threads.c"
    ./deny_perf collect -q -o run.er ./case
    report
    assert_json '.overview.totals.cpu >= 0.29' report.json
}
