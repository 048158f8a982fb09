#!/usr/bin/env bats
# The real collect and runtime under each CPU family's rules. There, cycles and instructions are
# nanoseconds, and misses are page faults, so the program can tell the true totals.
load helpers
load simulated_pmu

USUAL=cycles,instructions,cache-misses
# Too many for Skylake's counters, and for those of Golden Cove that can count them.
CROWD=L1-dcache-load-misses,dTLB-load-misses,iTLB-load-misses,L1-icache-load-misses,LLC-load-misses

setup() {
    enter_test_folder
    require_stand_in
    compile pmu/counted.c
}

# count FAMILY OPTION... ./counted ...: leaves the reports in report.json, with the program's own
# totals as `known`, and collect's words in the file `messages`.
count() {
    STAND_IN_LOG=events.log stand_in "$1" collect -q -a off -O run.er "${@:2}" >known.json 2>messages
    analyzer -json -overview -functions run.er | jq --slurpfile known known.json '.known = $known[0]' >report.json
}

# assert_totals EVENTS [TOLERANCE]
assert_totals() {
    local event truth
    for event in ${1//,/ }; do
        [[ $event =~ ^(cycles|instructions|r00..)$ ]] && truth='time' || truth='faults'
        assert_json ".overview.totals[\"$event\"] / .known.$truth | near(1; ${2:-0.03})" report.json
    done
}

# With 150 samples or more, that is at least four standard errors.
assert_split() {
    assert_json ".functions | [named(\"heavy\", \"light\").inclusive[\"$1\"]] | .[0] / add | near(0.75; 0.14)" report.json
}

assert_quiet() {
    assert_json '.overview | .warnings == [] and .multiplexed == []' report.json
    [[ ! -s messages ]]
}

# check_family FAMILY [WHY_NO_BRANCHES]: the README's commands that use hardware counters.
check_family() {
    count "$1" -h cycles ./counted split 100
    assert_totals cycles
    assert_quiet
    count "$1" -h "$USUAL" ./counted split
    assert_totals "$USUAL"
    assert_split cycles
    assert_split cache-misses
    assert_json '.overview.totals.ipc | near(1; 0.03)' report.json
    assert_quiet
    count "$1" --outside -h "$USUAL" ./counted split
    assert_totals "$USUAL"
    assert_quiet
    if (($# > 1)); then
        run -125 stand_in "$1" collect -b -h cycles ./counted split
        assert_contains "$output" "$2"
    else
        count "$1" -b -h cycles ./counted split 100
        assert_totals cycles
    fi
    (
        ulimit -n 1024
        # Only root may lock the 9.6 MB that 200 threads need on two types of core.
        [[ $1 == alderlake && $EUID != 0 ]] && threads=150 || threads=200
        count "$1" -h "$USUAL" ./counted threads "$threads"
    )
    assert_totals "$USUAL"
}

@test "Skylake: events without PEBS are sampled without it" {
    check_family skylake
}

@test "Ice Lake" {
    check_family icelake
}

@test "Sapphire Rapids: the set is not crowded onto one counter" {
    check_family sapphirerapids
}

@test "Alder Lake: both types of core add up" {
    check_family alderlake
}

@test "Zen 3" {
    check_family zen3 '-h r00c4'
}

@test "Zen 4" {
    check_family zen4
}

@test "Neoverse" {
    check_family neoverse 'no branch stack'
    grep -q 'precise_ip 0' run.er/manifest.json
}

@test "a dead virtual PMU gives CPU time for cycles, and a true reason" {
    count dead -h cycles ./counted split 100
    assert_contains "$(<messages)" 'CPU time is sampled instead, as the metric cpu: it opens but counts nothing'
    assert_json '.overview.totals.cpu > 0.2' report.json
    assert_split cpu
    run -125 stand_in dead collect -h "$USUAL" touch ran
    assert_contains "$output" 'cannot sample instructions: it opens but counts nothing'
    run -125 stand_in dead collect -b -h cycles touch ran
    assert_contains "$output" 'it opens but counts nothing'
    [[ ! -e ran && ! -e test.1.er ]]
}

@test "a counter that never interrupts, or is never had, is named before the program starts" {
    run -125 stand_in --fault mute icelake collect -h cache-misses touch ran
    assert_contains "$output" 'cannot sample cache-misses: it counts but never interrupts'
    run -125 stand_in --fault taken zen4 collect -h instructions touch ran
    assert_contains "$output" 'cannot sample instructions: it opens but never gets a counter'
    run -0 stand_in --fault mute icelake collect -h
    assert_contains "$output" 'Not available: it counts but never interrupts'
    [[ ! -e ran ]]
}

@test "a metric that gets no sample is named, at once and in reports" {
    count dead -p on -h iTLB-load-misses ./counted split 20
    assert_contains "$(<messages)" 'iTLB-load-misses has no samples'
    assert_json 'any(.overview.warnings[]; test("^iTLB-load-misses has no samples"))' report.json
}

# An event that has half of 200 stays gets about half of their time, to within 2%.
@test "multiplexing is scaled and reported, on a hybrid CPU and from outside too" {
    for family in skylake alderlake; do
        for way in -q --outside; do
            count "$family" "$way" -h "$CROWD" ./counted split
            assert_totals "$CROWD" 0.1
            assert_contains "$(<messages)" 'take turns'
            assert_json '.overview | (.multiplexed | length == 1) and any(.warnings[]; test("was multiplexed: [45].%"))' report.json
            assert_split "$(jq -r '.overview.multiplexed[0]' report.json)"
        done
    done
}

@test "threads that are still there at the exit keep their last counts" {
    count icelake -h "$USUAL" ./counted pool 20
    assert_totals "$USUAL"
    ulimit -n 1024
    count icelake -h "$USUAL" ./counted pool 200 100
    assert_totals cache-misses 0.05
    assert_quiet
}

# A thread's error is under half a period, which over 200 threads is 1% of the total.
@test "brief threads without a descriptor keep their counts at a fixed period" {
    ulimit -n 1024
    count skylake -h cache-misses,503,dTLB-load-misses,1009 ./counted threads 200
    assert_totals cache-misses 0.06
    assert_totals dTLB-load-misses 0.12
}

# The program leaves out up to three faults with which each thread starts.
@test "threads that end before their first period keep their counts" {
    ulimit -n 1024
    for events in "$USUAL" cache-misses,307; do
        count skylake -h "$events" ./counted threads 200 100
        assert_totals cache-misses 0.05
    done
}

@test "from outside, periods that the kernel steers add up in brief threads" {
    for event in cache-misses page-faults; do
        count skylake --outside -h "$event" ./counted relay 200 300
        assert_totals "$event"
    done
}

# Of 24 stays, the first has a counter and the last has none, so the ratio is 13% low at the samples.
@test "long waits for a counter are made up for at the thread's end" {
    count skylake -h "$CROWD" ./counted stays 24
    assert_totals "$CROWD"
}

@test "a thread without memory for both types of core is not taken for multiplexed" {
    ulimit -l 64
    local unprivileged=()
    ((EUID)) || unprivileged=(setpriv --bounding-set -ipc_lock)
    "${unprivileged[@]}" stand_in alderlake collect -q -O run.er -h "$USUAL" ./counted threads 300 100 2>messages
    grep -q 'ulimit -l' messages || skip 'perf_event_mlock_kb gives this many processors enough memory'
    run -0 --separate-stderr analyzer -json -overview run.er
    assert_json '.overview.multiplexed == []'
}

@test "events are taken as perf spells them" {
    for events in cpu/cycles/ 'cycles, instructions' inst_retired.any; do
        count skylake -h "$events" ./counted split 20
        assert_json '.overview.samples > 0' report.json
    done
    count alderlake -h cpu_core/cycles/ ./counted split 20
    run -125 stand_in skylake collect -h cycles/period=100000/ true
    assert_contains "$output" 'a period follows a comma'
    run -125 stand_in skylake collect -h '{cycles,instructions}' true
    assert_contains "$output" 'no groups'
}

@test "a rare event is sampled where the kernel takes no period below 128" {
    count sapphirerapids -h branch-misses ./counted split
    grep -q 'code=0xc5 precision=3' events.log
    assert_split branch-misses
    assert_json '.overview.samples > 150' report.json
}

@test "raw cycles has the pace of cycles" {
    count skylake -h r003c ./counted split 50
    assert_totals r003c
    assert_json '.metrics[0].cause == "time"' run.er/manifest.json
    (($(grep -om1 'period=[0-9]*' events.log | cut -d= -f2) > 100000))
}

# The program makes 10,000 faults at the bottom, and each of our 1,000 samples one or two more.
@test "the handler's own events are not charged to the program" {
    count zen4 -h cache-misses,11 ./counted deep 1000
    assert_totals cache-misses
    assert_json '.functions | (named("at_the_bottom").inclusive["cache-misses"] | near(10000; 200)),
        named("<Profiler-overhead>").inclusive["cache-misses"] > 500' report.json
}

@test "load latency gets the event that it needs beside it" {
    for way in -q --outside; do
        count alderlake "$way" -h mem-loads ./counted split 50
        assert_totals mem-loads 0.05
        assert_quiet
        grep -q 'code=0x1cd .* grouped=1 error=0' events.log
        grep -q 'code=0x5d0 .* grouped=0 error=0' events.log
    done
}

@test "Zen 3's branches are sampled from outside at a fixed period" {
    count zen3 --outside -b -h r00c4 ./counted split 10
    grep -q 'code=0xc4 precision=0 freq=0 .* error=0' events.log
}

@test "where libpfm4 does not know the CPU, the message says so and a code works" {
    run -125 stand_in alderlake collect -h MEM_LOAD_RETIRED.L3_MISS ./counted
    assert_contains "$output" 'libpfm4 has no table for this CPU'
    assert_contains "$output" 'as in cpu_atom/event='
    run -0 stand_in alderlake collect -h
    assert_contains "$output" 'cpu_atom/FIELD=NUMBER'
    assert_contains "$output" 'libpfm4 has no table'
    count icelake -h cpu/event=0xd1,umask=0x20/pp,211 ./counted split 50
    run -0 analyzer -metrics 'e.%cpu/event=0xd1,umask=0x20/' -functions run.er
    assert_contains "$output" heavy
}

@test "an overflow in the kernel cuts no call short, and the program's own signals still do" {
    require_stand_in --skid
    compile pmu/sleepless.c
    for options in -q '-s on -i on' '-H on'; do
        # shellcheck disable=SC2086 # several words
        run -0 timeout 100 stand_in --skid zen4 collect -q -O run.er $options -h cycles,100003 ./sleepless
        run -0 --separate-stderr analyzer -json -functions -objects run.er
        assert_json '[.functions[], .objects[] | select(.name | test("Unknown|stacktally|restart"))] == []'
    done
}

@test "nor does it cut short libc's own calls, or those that go around libc" {
    require_stand_in --skid
    for level in -O0 -O2 -Os; do
        compile pmu/unwrapped.c "$level"
        run -0 timeout 100 stand_in --skid zen4 collect -q -O run.er -h cycles,100003 ./unwrapped 2000
    done
}
