#!/usr/bin/env bats
# -s and -i, with -locks and -files. The programs time their own waits, so a wait is checked against
# what was planted from below, and against the program's own clock from above.
load helpers
load recording

teardown() {
    [[ -z ${collector-} ]] || kill -KILL "$collector" 2>/dev/null || :
}

# measure [OPTION...] PROGRAM...: its own times go in own.json, and the reports in report.json.
measure() {
    record -a off -s on -i on "$@" >own.json
    analyzer -json -overview -functions -locks -files run.er >report.json
}

# assert_waits SECONDS: each function that the program timed has at least so much of the metric that
# starts its name, and no more than the program saw.
assert_waits() {
    # shellcheck disable=SC2016 # these variables are jq's
    jq -r --slurpfile own own.json --argjson least "$1" '.functions as $all | $own[] | . as $case |
        ([$all[] | select(.name | sub("\\(.*"; "") == $case.name) |
          .inclusive[$case.name | sub("_.*"; "-wait")]] | add // 0) as $seen |
        select($seen < $least or $seen > $case.seconds) | "\(.name): \($seen) of \(.seconds)"' \
        report.json | tee wrong
    [[ -s own.json && ! -s wrong ]]
}

assert_deadlock() {
    analyzer -json -overview -functions -locks run.er >report.json
    assert_json '.overview.deadlocked_threads == 2 and
        ([.locks_unfinished[] | select(.deadlock) | [.function, .name, .thread, .holder]] | sort ==
         [["backward", "first", "1:2", "1:3"], ["forward", "second", "1:3", "1:2"]]) and
        (.functions | named("forward"), named("backward") |
         .inclusive | ."sync-wait" > 0.02 and ."sync-wait" < 100 and ."sync-count" == 1)' report.json
}

start_deadlock() {
    rm -f stuck
    collect -q -a off -s on -O run.er ./deadlock hang 3>&- &
    collector=$!
    until [[ -e stuck ]]; do
        kill -0 "$collector"
        sleep 0.02
    done
}

@test "planted waits show at their stacks, with the lock, its releaser and the pipe" {
    compile waits/planted.c
    measure ./planted
    # shellcheck disable=SC2016
    assert_json '.functions as $all | [$own, [0.3, 0.2, 0.1], ["sync-wait", "io-wait", "io-wait"]] |
        transpose[] | . as [$case, $planted, $metric] | $all | named($case.name).inclusive[$metric] |
        . > 0.95 * $planted and . <= $case.seconds' report.json --slurpfile own own.json
    assert_json '.locks | named("account+8") | .kind == "mutex" and .place == "global" and
        .exclusive."sync-count" == 1 and .exclusive."sync-blame" > 0.285' report.json
    assert_json '[.locks_stacks[] | select(.name == "account+8") | [.role, .function, .threads]] ==
        [["awaited", "on_mutex", "1:1"], ["released", "hold_account", "1:2"]]' report.json
    assert_json '[.files[] | select(.kind == "pipe").exclusive | ."io-read", ."io-written",
        ."io-wait" > 0.19] == [5, 5, true]' report.json
    assert_json '.overview | .unfinished_waits == 0 and .proven_stacks == .samples' report.json
    run analyzer -locks run.er
    assert_contains "$output" 'mutex account+8 (<planted>)'
    assert_contains "$output" '  released by thread 1:2 (planted) in '
    assert_contains "$output" ' < hold_account (planted.c:'
    run analyzer -printmode csv -files run.er
    assert_contains "$output" '<Sleep>,'
}

@test "every kind of call is measured, also fortified and with large files" {
    for flags in -U_FORTIFY_SOURCE '-D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64'; do
        # shellcheck disable=SC2086
        compile waits/kinds.c $flags
        measure ./kinds
        assert_waits 0.009
    done
    assert_json '[.locks[1:][].kind] | unique ==
        ["barrier", "condition", "futex", "join", "mutex", "rwlock", "semaphore"]' report.json
    assert_json '.overview.unfinished_waits == 0' report.json
}

@test "C++'s mutexes, conditions, futures and streams are measured" {
    require_tool g++
    compile waits/standard.cc -std=c++17
    measure ./standard
    assert_waits 0.018
    assert_json '.locks | named("shop::till").kind == "mutex"' report.json
    assert_json '.files[] | select(.name | endswith("/streamed")).exclusive |
        ."io-read" == 12345 and ."io-written" == 12345' report.json
}

@test "calls keep their results, errno and cancellation" {
    compile waits/manners.c -ldl
    ./manners >bare
    for options in '-s all -i all' '-s on' '-i on'; do
        # shellcheck disable=SC2086
        record -a off $options ./manners >profiled
        diff bare profiled
    done
}

# A wait of 10 microseconds counts 20 when it is chosen, so 5,000 of them have a deviation of 310,
# and 15,000 of 530. A loaded machine adds time outside the calls, so only the upper bound is tight.
@test "short waits are sampled, and keep their sum and their shares" {
    compile waits/brief.c
    measure -p off -s 200 -i 200 ./brief 20000
    # shellcheck disable=SC2016
    assert_json '.functions as $all | $own[] | . as $case | "\(.name)-wait" as $metric |
        $all | named("<Total>").inclusive[$metric] as $total |
        $total < $case.seconds + 0.002 and $total > 0.5 * ($case.seconds - $case.cpu)' \
        report.json --slurpfile own own.json
    assert_json '.functions | (named("sync_rare").inclusive."sync-count" | near(5000; 2000)) and
        (named("sync_frequent").inclusive."sync-count" | near(15000; 3500))' report.json
    # shellcheck disable=SC2016
    assert_json '.overview.samples < 200 + 5000 * ([$own[].seconds] | add)' report.json \
        --slurpfile own own.json
}

@test "bytes are exact for each file, across close, dup, reuse, fork and exit" {
    compile waits/bytes.c
    measure ./bytes
    # shellcheck disable=SC2016
    assert_json '[.files[1:][] | {key: (.name | sub("^/.*/"; "")), value: [.exclusive | ."io-read", ."io-written"]} |
        select(.value != [0, 0])] | from_entries == {first: [0, 101], second: [150, 214],
            third: [0, 300], fourth: [0, 400], copied: [0, 150], pooled: [2000007, 2000007],
            zero: [524288000, 0], "own.json": [0, ($port[0] | tostring | length + 1)],
            "tcp to 127.0.0.1:\($port[0])": [0, 150], "tcp clients of 127.0.0.1:\($port[0])": [150, 0]}' \
        report.json --slurpfile port own.json
    # Pools of at most 0.6% of the 2,000,000 bytes give this tenth a deviation under 30,000.
    assert_json '.functions | named("put_small").inclusive."io-written" | near(200000; 150000)' report.json
    assert_json '.overview.samples < 10000' report.json
    assert_json '.files | named("/dev/zero").exclusive."io-wait" < 0.005' report.json
}

@test "a deadlock shows both stacks and holders, however the program ends" {
    compile waits/deadlock.c
    ulimit -c 0
    for ending in exit handler crash kill; do
        run record -a off -s on -i on ./deadlock "$ending"
        assert_deadlock
    done
    run analyzer run.er
    assert_contains "$output" '2 threads wait for each other; -locks shows the stacks'
    run analyzer -locks run.er
    assert_contains "$output" \
        'DEADLOCK: thread 1:2 (deadlock) waits for mutex first (<deadlock>), held by thread 1:3'
    assert_contains "$output" '    backward (deadlock.c:'
}

@test "a deadlock shows while it is recorded, and when collect is ended or killed" {
    compile waits/deadlock.c
    for signal in TERM KILL; do
        start_deadlock
        assert_deadlock
        assert_json '.overview | .thread_time.elapsed >= .totals."sync-wait"' report.json
        kill -"$signal" "$collector"
        wait "$collector" || :
        assert_deadlock
    done
}

@test "a killed child's wait ends with it, and one that began before -t is cut to fit" {
    compile waits/deadlock.c
    record -a off -s on -i on sh -c './deadlock kill; sleep 0.3' 2>/dev/null
    analyzer -json -overview -locks run.er >report.json
    # shellcheck disable=SC2016
    assert_json '.overview.elapsed as $all | .locks_unfinished[] |
        .exclusive."sync-wait" > 0.19 and .since + .exclusive."sync-wait" < $all - 0.29' report.json
    record -a off -i on -t 0.3-0.7 sleep 0.7
    report
    assert_json '.overview.totals."io-wait" | . > 0 and . <= 0.4' report.json
}

@test "filters, comparisons, merging and exports work on the wait metrics" {
    compile waits/deadlock.c
    record -s on -i on ./deadlock exit
    analyzer -json -overview -thread_select 3 -locks -thread_select all -focus backward -locks \
        -focus '' -time 0-0.1 -overview -time 0.1- -overview run.er >report.json
    assert_json '[.locks, ."locks#2" | .[1:][].name] == ["second", "first"]' report.json
    assert_json '.overview.totals."sync-wait" - ."overview#2".totals."sync-wait" -
        ."overview#3".totals."sync-wait" | near(0; 1e-8)' report.json
    assert_json '."overview#2".totals."sync-wait" <= 0.2' report.json

    analyzer -merge merged.er run.er
    analyzer -json -overview merged.er >merged.json
    # A measured wait's part of wall is rounded to a nanosecond, before or after they are added up.
    # shellcheck disable=SC2016
    assert_json '$whole[0].overview.totals as $totals | .overview | .unfinished_waits == 2, (.totals |
        del(.wall, .["wall-blocked"]) == ($totals | del(.wall, .["wall-blocked"])),
        (.wall | near($totals.wall; 1e-7)), (.["wall-blocked"] | near($totals["wall-blocked"]; 1e-7)))' \
        merged.json --slurpfile whole report.json
    run -2 analyzer -locks merged.er
    assert_contains "$output" '-merge did not keep'

    run analyzer -json -compare on -locks run.er run.er
    assert_json '.locks | named("first") | .exclusive == .compared[0].exclusive'

    analyzer -sort sync-wait -folded run.er | grep -E ';forward;[_a-zA-Z]*pthread_mutex_lock.* [0-9]{6}'
    for format in html svg pprof callgrind firefox sqlite dot; do
        analyzer -sort sync-wait -export "$format" "out.$format" run.er
    done
    for format in svg pprof dot; do
        zcat -f "out.$format" | grep -a sync-wait >/dev/null
    done
    # shellcheck disable=SC2016
    assert_json '.overview.totals."sync-wait" * 1e9 | near($exported; 1)' report.json --argjson exported \
        "$(awk '/^events:/ { for (i = 2; i <= NF; i++) if ($i ~ /^sync.wait/) at = i }
                /^(summary|totals):/ { print $at; exit }' out.callgrind)"
}

@test "a comparison marks a wait that has grown, though it is one sample" {
    collect -q -a off -i on -o short.er sleep 0.02
    collect -q -a off -i on -o long.er sleep 1
    run -3 analyzer -sort io-wait -fail_on_regression 50 short.er long.er
    assert_contains "$output" 'the io-wait of <Total> is up'
}

@test "a comparison pairs pipes, and marks nothing that one side did not record" {
    for name in first second; do
        collect -q -a off -i on -o $name.er sh -c 'sleep 0.1 | cat' 2>/dev/null
    done
    run -0 --separate-stderr analyzer -json -compare on -files first.er second.er
    assert_json '[.files[] | select(.kind == "pipe")] | length == 1, .[0].exclusive."io-wait" > 0,
        .[0].compared[0].exclusive."io-wait" > 0'
    collect -q -a off -o plain.er sleep 0.01 2>/dev/null
    run -1 analyzer -sort io-wait -fail_on_regression 5 -functions plain.er first.er
    assert_contains "$output" 'plain.er did not record io-wait, io-read, io-written'
    assert_contains "$output" 'cannot compare: not every experiment recorded the metric io-wait'
    [[ $output != *[0-9]'!'* ]]
}

@test "a library that defines only the names for large files keeps their calls" {
    compile waits/large_only.c -shared -fPIC -o large_only.so -w
    compile waits/large_only.c -DCALLER -U_FORTIFY_SOURCE "$PWD/large_only.so" -lrt -w
    ./large_only
    record -a off -s on -i on -H on ./large_only 2>/dev/null
}

@test "a lock in shared memory is one lock, wherever each process has mapped it" {
    compile waits/workers.c
    local kind
    for kind in 'anonymous anonymous:' 'sysv sysv:' 'memfd memfd:board' 'posix /dev/shm/workers'; do
        measure ./workers "${kind% *}"
        # shellcheck disable=SC2016 # these variables are jq's
        assert_json '[.locks_stacks[] | select(.function == "on_common")] as $uses | ($uses | length == 1),
            (.locks[] | select(.id == $uses[0].id) | .place == "shared", .exclusive."sync-count" == 5,
             (.name | startswith($start) and endswith("+0x10040"))),
            ([.locks[] | select(.place == "shared")] | length == 6)' report.json --arg start "${kind#* }"
    done
}

@test "text gives the equal waits of many workers one row, unless it has no limit" {
    compile waits/workers.c
    measure ./workers anonymous
    analyzer -locks -files run.er >text
    grep -A1 ' 5 semaphores in shared memory$' text | grep -q 'by 5 processes (pool: \.\.\.) in .*on_own'
    grep -A1 ' 5 pipes$' text | grep -q 'by 5 processes .*on_pipe'
    analyzer run.er >text # these workers are idle
    grep -q -- '-locks shows more, with the idle' text
    run -1 grep 'semaphores in shared memory$' text
    (($(analyzer -limit 0 -locks run.er | grep -c 'by thread .:1 (pool: .) in .*on_own') == 5))
    measure ./workers anonymous killed
    analyzer -locks run.er | grep -q ' 5  *0.000  5 processes (pool: \.\.\.) wait for 5 semaphores in shared memory$'
    assert_json '.locks_unfinished | length == 5' report.json
}

@test "the reports say what to record" {
    record -a off -s on true 2>/dev/null
    run -2 analyzer -files run.er
    assert_contains "$output" 'run collect -i on'
    run analyzer -json -locks run.er
    assert_json '[.locks[].name] == ["<Total>"] and .locks_stacks == [] and .locks_unfinished == []'
}
