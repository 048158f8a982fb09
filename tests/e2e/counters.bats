#!/usr/bin/env bats
# Counters, watchpoints and the fallbacks from them.
load helpers
load recording

# watch EVENT: records ./stores, and reports its functions and instructions.
watch() {
    require_architecture x86_64
    require_watchpoints
    [[ -x stores ]] || compile runtime/stores.c -fPIC
    record -h "$1" ./stores
    analyzer -json -overview -functions -pcs run.er >report.json
}

# assert_charged LABEL METRIC COUNT: the instruction that nm knows by that label has that count.
assert_charged() {
    local address
    address=$(printf '0x%x' "0x$(nm stores | awk -v label="$1" '$3 == label { print $1 }')")
    assert_json "[.pcs[] | select(.object == \"stores\" and .address == \"$address\").exclusive[\"$2\"]] | add == $3" report.json
}

@test "page faults are counted exactly, at the line that touches the pages" {
    require_perf_events
    compile runtime/pages.c
    local line
    line=$(record -h page-faults,1 ./pages 3000)
    analyzer -json -pcs run.er >report.json
    assert_json "[.pcs[] | select(.function == \"touch\" and .exclusive[\"page-faults\"] > 0)] |
        length == 1 and (.[0] | .line == $line and .attribution == \"exact\" and .exclusive[\"page-faults\"] == 3000)" report.json
}

# A fixed period misses less than one period; an automatic one leaves its tail under <Unsampled>.
@test "longer and automatic periods keep the total, beside the clock too" {
    require_perf_events
    compile runtime/pages.c
    for event in page-faults,100 page-faults; do
        record -p on -h "$event" ./pages 20000
        report
        assert_json '.overview | (.totals["page-faults"] | . >= 19800 and . < 21000) and .samples < 10000 and .totals.cpu > 0' report.json
    done
}

@test "cycles is counted, or else replaced by CPU time, loudly" {
    compile runtime/burn.c
    run -0 record -h cycles ./burn
    report
    if can_open_event cycles; then
        assert_json '.functions | named("work").exclusive.cycles > 1e6' report.json
    else
        assert_contains "$output" 'CPU time is sampled instead'
        assert_json '.overview | (.totals | has("cycles") | not) and any(.warnings[]; test("cycles"))' report.json
        assert_burnt work
        run -125 collect --strict -h cycles touch ran
        [[ ! -e ran && ! -e test.1.er ]]
    fi
}

@test "where perf events are denied the timer gives a profile, and the message says what gives more" {
    require_seccomp
    compile runtime/burn.c
    run -0 ./deny_perf collect -o run.er ./burn
    assert_contains "$output" 'sampled by a timer'
    assert_contains "$output" 'PERFMON'
    assert_burnt work
    run -125 ./deny_perf collect -h page-faults ./burn
}

@test "time in the kernel is charged to the call that spent it" {
    record dd if=/dev/zero of=/dev/null bs=1M count=20000 status=none
    report
    grep -q 'Linux 5.10' run.er/manifest.json && skip "this kernel's timers cannot sample system time"
    assert_json '([.functions[] | select(.name | test("read")).exclusive.system] | add) > .overview.totals.cpu / 2' report.json
}

@test "watched writes land on their stores, whatever their length" {
    watch watch:counter,1
    for label in store_{2,3,4,7,8,11,before_loop,last}; do
        assert_charged "$label" watch:counter 500
    done
    assert_json '.overview.totals["watch:counter"] == 4000, (.pcs[] | select(.address and .exclusive["watch:counter"] > 0).attribution == "corrected")' report.json
}

# How many rounds share one trap is up to the CPU.
@test "a repeated store keeps its events" {
    watch watch:filled
    assert_json '.overview.totals["watch:filled"] >= 500' report.json
    assert_charged repeated_store watch:filled "$(jq '.overview.totals["watch:filled"]' report.json)"
}

@test "writes and reads are watched in every thread" {
    watch watch:shared
    assert_json '.functions | named("share").exclusive["watch:shared"] == 1500' report.json
    watch WATCH:shared:rw
    assert_json '.functions | named("share").exclusive["watch:shared:rw"] == 3000' report.json
}

@test "a wide variable is watched whole, and one wide store counts once" {
    watch watch:block
    assert_json '.overview.totals["watch:block"] == 1500' report.json
    watch watch:pair
    assert_json '.overview.totals["watch:pair"] == 500' report.json
    run -0 record -h watch:large ./stores
    assert_contains "$output" 'first 32 of'
}

@test "a library's variable can be watched" {
    watch watch:opterr
    assert_json '.functions | named("write_others").exclusive["watch:opterr"] == 500' report.json
}

@test "what cannot be watched is refused" {
    watch watch:counter
    refused() { run -125 collect -h "$1" ./stores && assert_contains "$output" "$2"; }
    refused watch:countr 'did you mean counter'
    refused watch:main function
    refused watch:per_thread thread-local
    refused watch:counter:x 'bad event'
    refused watch:large,watch:counter 'are taken'
}

@test "the runtime's own libraries appear in no report" {
    require_perf_events
    collect -q -h page-faults,1 -o run.er true
    run -0 --separate-stderr analyzer -json -objects run.er
    assert_json '[.objects[].name | select(test("lzma|unwind|Zydis|stacktally"))] == []'
}

# Watched throughout, it would take minutes. A rest's length is known to some 50 us in 1000, and
# the samples of `tenth` borrow the scale of those of `counter`.
@test "a variable that is written all the time is watched in turns, and its count is estimated" {
    require_watchpoints
    compile runtime/hot_variable.c
    run -0 timeout 120 collect -q -o run.er -h watch:counter,10000 -h watch:tenth,1000 -h watch:seldom ./hot_variable
    assert_contains "${lines[0]}" 'watching in turns from now on'
    report
    assert_json '.functions | named("count_up").exclusive | (.["watch:counter"] / 6e8, .["watch:tenth"] / 6e7 | near(1; 0.25)), .["watch:seldom"] == 3000' report.json
}

@test "a rare variable is counted in full while a busy one rests" {
    require_watchpoints
    compile runtime/rare_variable.c
    for _ in 1 2 3 4; do
        record -h watch:often,watch:rarely ./rare_variable 3000000
        report
        assert_json '.overview.totals["watch:rarely"] == 60' report.json
    done
}

# A rest hides a 16th of the count so far, and a lost alarm doubles that. Whatever a trap costs, some
# of these runs end in their first few milliseconds of rest.
@test "a program that ends soon after its watchpoint starts to rest gets its count" {
    require_watchpoints
    compile runtime/rare_variable.c
    for writes in 700000 2000000 6000000; do
        record -h watch:often ./rare_variable "$writes"
        report
        assert_json ".overview.totals[\"watch:often\"] / $writes | near(1; 0.15)" report.json
    done
}

# The rest in which `fast` ends hides the start of `slow`: up to 2 ms of its 20 or more. Its own last
# rest adds a 16th at most. One rest at the pace of `fast` would add several times its count.
@test "a slow loop that follows a fast one gets its own count" {
    require_watchpoints
    compile runtime/two_loops.c
    for way in directly through-a-call; do
        record -h watch:counter ./two_loops "$way"
        report
        assert_json '.functions | named("fast").inclusive["watch:counter"] / 2e7, named("slow").inclusive["watch:counter"] / 2e5 | near(1; 0.15)' report.json
    done
}

# One turn of the fast loop is over twice all of the slow one.
@test "a loop that runs unseen in another's pause does not add to that one" {
    require_watchpoints
    compile runtime/two_loops.c
    record -h watch:counter ./two_loops in-rounds
    report
    assert_json '.functions | named("slow").inclusive["watch:counter"] / 8e5 | near(1; 0.5)' report.json
    # A rest that ends in the other loop measures neither. The total is 0.92 of the truth, with a
    # standard deviation of 0.06.
    assert_json '.functions | (.[0].inclusive["watch:counter"] / 8e7 | near(0.92; 0.3)),
        named("<Unsampled>").inclusive["watch:counter"] > 1e6' report.json
}

# Nearly every pause ends in the slow loop, and one of full length hides half of that loop's count. It
# may get the shorter ones that pass before the bias shows.
@test "loops that alternate quickly get no more than their own counts, and the total is whole" {
    require_watchpoints
    compile runtime/two_loops.c
    local way fast slow rounds
    for way in '100000 2000 400' '20000 500 1600'; do
        read -r fast slow rounds <<<"$way"
        record -h watch:counter ./two_loops "$fast" "$slow" "$rounds"
        report
        assert_json ".functions | (named(\"slow\").inclusive[\"watch:counter\"] / $((slow * rounds)) | . > 0 and . < 1.5),
            (.[0].inclusive[\"watch:counter\"] / $(((fast + slow) * rounds)) | near(1; 0.15))" report.json
    done
}

@test "a loop that runs unseen adds nothing to a variable that it does not write" {
    require_watchpoints
    compile runtime/two_loops.c
    record -h watch:counter,watch:slow_turns ./two_loops in-rounds
    report
    assert_json '.overview.totals["watch:slow_turns"] / 8e5 | near(1; 0.3)' report.json
}

# Two fifths of the fast loop run unseen. The margin is five of its turns; a run seldom loses one.
@test "a loop that runs unseen adds to both of the variables that it writes" {
    require_watchpoints
    compile runtime/two_loops.c
    record -h watch:counter,watch:fast_turns ./two_loops pair-in-rounds
    report
    assert_json '.overview.totals | .["watch:fast_turns"] / (.["watch:counter"] - 8e5) | near(1; 0.1)' report.json
}

# Each thread's count is exact to a period, and those errors are independent.
@test "brief threads that write a variable all the time are counted, and the slowdown is announced" {
    require_watchpoints
    compile runtime/hot_variable.c
    threads=$(record -h watch:counter,100 ./hot_variable in-threads 2>messages)
    assert_contains "$(<messages)" 'too brief to be watched in turns'
    report
    assert_json ".overview.totals[\"watch:counter\"] / $threads / 1e4 | near(1; 0.02)" report.json
}
