#!/usr/bin/env bats
# Findings and the causes of system time: what must be found, and what only looks like it.
# shellcheck disable=SC2016 # dollars in single quotes are jq's

load helpers
load suggestions

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile analyzer/causes.c
}

# record WAY [COLLECT_OPTION...]: leaves its default report and its stacks in report.json.
record() {
    collect -q "${@:2}" -O run.er "$BATS_FILE_TMPDIR/causes" "$1"
    { analyzer -json run.er && analyzer -json -folded run.er; } | jq -s add >report.json
}

line_of() {
    grep -n "/\* $1 \*/" "$PROGRAMS/analyzer/causes.c" | cut -d: -f1
}

# assert_cause FRAME CALLER: the frame has most of the system time that was sampled under CALLER.
assert_cause() {
    assert_json '[.folded[] | select(.stack | contains($caller))] | (map(.exclusive.system) | add) as $all
        | $all > 0.05, (map(select(.stack | endswith(";" + $frame)).exclusive.system) | add) > 0.6 * $all' \
        report.json --arg frame "$1" --arg caller "$2"
}

@test "system time goes to its call, and no sample of it to anything else" {
    record small_reads
    assert_cause '<syscall:read>' small_reads
    assert_json '[.functions[1:][] | select(.exclusive.system > 0).name]
        | all(test("^<(syscall:[a-z_0-9]+|Faults-and-interrupts|Unsampled|Profiler-overhead)>$"))' report.json
    assert_json 'all(.functions[]; (.name | test("^<(syscall|Faults)") | not) or .exclusive.user == 0)' report.json
    run -0 --separate-stderr analyzer -json -functions -viewmode machine -functions run.er
    assert_json '.functions[0] == .["functions#2"][0], all(.["functions#2"][]; .name | startswith("<syscall") | not)'
    run -0 --separate-stderr analyzer -json -focus '<syscall:read>' -samples run.er
    assert_json '.samples | length > 5, all(.object != null and (.stack | endswith("<syscall:read>")))'
}

@test "the delivery of a signal is no fault" {
    record signals
    assert_cause '<Signal-delivery>' ';ignore'
    assert_json '.findings == []' report.json
}

@test "programs that merely run side by side have no serial phase" {
    compile analyzer/shares.c
    collect -q -o run.er sh -c './shares 40 & ./shares 200; wait'
    run -0 --separate-stderr analyzer -json -findings run.er
    assert_json '.findings == []'
}

@test "a program that sleeps is blocked from outside too" {
    require_perf_events
    collect -q --outside -o run.er sleep 1
    run -0 --separate-stderr analyzer -json -findings run.er
    assert_json '.findings[0] | .kind == "blocked" and .percent > 90'
}

@test "a call's number is followed into the caller, but not through a tail call" {
    record raw_calls
    assert_cause '<syscall:getppid>' raw_calls
    record tail_calls
    assert_cause '<syscall:unknown>' tail_calls
}

@test "Go's calls, whose numbers go through memory, are named by their wrappers" {
    require_tool go
    ((EUID == 0)) || skip "sampling system time from outside needs privilege"
    HOME=$PWD GOCACHE=$PWD/cache go build -o bytes "$PROGRAMS/planted/read_byte_by_byte.go"
    collect -q -o run.er ./bytes >output
    analyzer -json -folded -findings run.er >report.json
    assert_cause '<syscall:read>' 'syscall.read;'
    assert_json '.findings[0].kind == "small-io"' report.json
}

@test "an experiment of the first release gets its causes too" {
    tar -xf "$SOURCE/tests/formats/version-1-kinds.tar.gz"
    run -0 --separate-stderr analyzer -json -functions bytes.er
    # Its archive lacks libc, so this takes a machine that has the same one.
    # shellcheck disable=SC2154 # run sets it
    [[ $stderr != *'libc.so.6 is not in the archive'* ]] || skip "the recorded libc is not here"
    assert_json '.functions | named("<syscall:write>").exclusive.system > 0'
}

@test "page faults are named, with their line, the kernel's count and a column" {
    record faults
    assert_cause '<Faults-and-interrupts>' ';faults'
    local faults
    faults=$(jq '.minor_faults + .major_faults' run.er/runs/*.json)
    assert_json '.findings | length == 1, (.[0] | .kind == "page-faults" and .function == "faults"
        and .line == $line and (.text | contains(" \($faults) page faults")))' \
        report.json --argjson line "$(line_of faults)" --arg faults "$faults"
    # It has all the faults at the store, and no more than there are anywhere.
    assert_json '(.findings[0].percent / 100 * .overview.totals.cpu) as $found
        | $found > .hotspots[0].calls[0].attributed.cpu - 1e-6,
          $found < (.functions | named("<Faults-and-interrupts>").exclusive.cpu) + 1e-6' report.json
    run -0 analyzer -functions run.er
    assert_contains "$output" 'Incl. system'
    record in_memory
    run -0 analyzer -functions run.er
    [[ $output != *system* ]]
}

@test "small reads are a finding, with their true size, and large ones are none" {
    [[ -r /proc/self/io ]] || skip "the kernel does not count reads"
    record small_reads
    assert_json '.findings | length == 1, (.[0] | .kind == "small-io" and .line == $line
        and (.text | test("made [0-9]{5,}, of 7 bytes")))' report.json --argjson line "$(line_of small_reads)"
    assert_json '.findings[0].caller | startswith("main, causes.c:")' report.json
    run -0 --separate-stderr analyzer -json -time 0.1- -findings run.er
    assert_json '.findings == []' # the kernel's counts are of the whole run
    record large_reads
    assert_cause '<syscall:read>' large_reads
    assert_json '.findings == []' report.json
    record mixed_reads
    assert_json '.hotspots[0].line == $line, all(.findings[]; .line != $line and .percent < 50)' report.json \
        --argjson line "$(line_of mixed_reads)"
}

@test "a lock that nobody else wants is no finding, and one that is held for long is" {
    record free_lock
    assert_json '.findings == [], (.hotspots[0].calls[0].name | test("pthread_mutex"))' report.json
    record held_lock -s on
    assert_json '.findings[] | select(.kind != "blocked") | .kind == "lock-contention" and .line == $line' \
        report.json --argjson line "$(line_of held_lock)"
    run_suggestions run.er
}

@test "a deadlock is no contention" {
    compile waits/deadlock.c
    collect -q -s on -o run.er ./deadlock exit
    run -0 --separate-stderr analyzer -json -overview -findings run.er
    assert_json '.overview.deadlocked_threads == 2, all(.findings[]; .kind != "lock-contention")'
}

@test "loads that hit the caches, and a variable in memory, are no findings" {
    local way
    for way in table_lookups in_order in_memory short_list unknown_step backward_sum sparse_ring small_columns atomic_counts; do
        record $way
        assert_json '.findings == [], .hotspots[0].function == $way' report.json --arg way $way
    done
}

@test "a walk down the columns of a large table is a stall" {
    require_architecture x86_64
    require_perf_events
    record large_columns -p hi
    assert_json '[.findings[] | select(.kind == "memory-stall").line] == [$line]' report.json \
        --argjson line "$(line_of large_columns)"
}

@test "a stall is found without debug information too" {
    require_architecture x86_64
    require_perf_events
    compile analyzer/known_costs.c -g0
    collect -q -p hi -o run.er ./known_costs chase
    run -0 --separate-stderr analyzer -json -findings run.er
    assert_json '.findings[] | select(.kind == "memory-stall") | .function == "chase" and .line == null'
    run_suggestions run.er
    assert_contains "$(<report.txt)" 'build known_costs with -g'
}

@test "far more threads than processors are a finding" {
    [[ -r /proc/self/schedstat ]] || skip "the kernel does not tell the time waited for a CPU"
    record crowd
    assert_json '[.findings[].kind] == ["oversubscribed"]' report.json
}

# assert_unoptimised true|false COMPILER FLAG...
assert_unoptimised() {
    "${@:2}" -o program
    collect -q -O run.er ./program >output
    analyzer -json -findings run.er >report.json
    assert_json 'any(.findings[]; .kind == "unoptimised") == $wanted' report.json --argjson wanted "$1"
}

@test "code that is not optimised is known by its shape where the compiler does not say" {
    require_architecture x86_64
    require_tool clang
    local stars=$PROGRAMS/planted/built_without_optimisation.c
    assert_unoptimised true clang -g "$stars"
    assert_unoptimised false clang -g -O1 -fno-inline -fno-omit-frame-pointer "$stars"
    clang -g -O2 -fno-omit-frame-pointer -pthread -w "$PROGRAMS/analyzer/causes.c" -o volatile
    collect -q -O run.er ./volatile in_memory
    run -0 --separate-stderr analyzer -json -findings run.er
    assert_json '.findings == []'
    { echo '#pragma GCC optimize("O2")' && cat "$stars"; } >pragma.c
    assert_unoptimised false gcc -g pragma.c
}

@test "Rust's debug build is found, and its advice is Rust's" {
    require_architecture x86_64
    require_tool rustc
    assert_unoptimised true rustc --edition 2021 "$PROGRAMS/planted/poll_with_sleep.rs"
    run -0 analyzer run.er
    assert_contains "$output" "cargo's --release"
    assert_contains "$output" 'debug = true'
}

@test "a few samples prove nothing, and a comparison has no findings" {
    collect -q -p 100 -o few.er "$BATS_FILE_TMPDIR/causes" faults
    run -0 --separate-stderr analyzer -json -findings few.er
    assert_json '.findings == []'
    run -2 analyzer -compare on -findings few.er few.er
    assert_contains "$output" 'compare with -hotspots'
}
