#!/usr/bin/env bats
# Generated code that a jitdump names, from a program that spends known times under each name.
# shellcheck disable=SC2016 # dollars in single quotes are jq's

load helpers

setup() {
    enter_test_folder
    require_architecture x86_64
    compile javascript/dumper.c
    seq -f 'text of line %g' 30 >made_up.src
}

# assert_seconds EXPERIMENT NAME=SECONDS...: the program counts its own CPU time, so only the
# samples at the two ends of a stretch are in doubt, and those that a busy machine delays.
assert_seconds() {
    local pair
    analyzer -json -limit 0 -functions "$1" >functions.json 2>warnings
    for pair in "${@:2}"; do
        assert_json '[.functions[] | select(.name == $name).exclusive.cpu] | add // 0 | near($seconds; 0.01 + $seconds / 4)' \
            functions.json --arg name "${pair%=*}" --argjson seconds "${pair#*=}"
    done
}

@test "an address that is reused or moved to has the name of its time, also when merged or moved" {
    collect -q -o run.er ./dumper
    assert_seconds run.er first=0.3 second=0.1 moved=0.1 '<Generated-code>=0'
    mkdir elsewhere
    mv run.er elsewhere
    rm jit-*.dump made_up.src
    analyzer -merge both.er elsewhere/run.er elsewhere/run.er
    assert_seconds both.er first=0.6 second=0.2 moved=0.2

    run -0 analyzer -json -lines elsewhere/run.er
    assert_json '[.lines[] | select(.function == "first")] | (map(.line) | sort == [10, 20]), all(.exclusive.cpu | near(0.15; 0.05))'
    run -0 analyzer -disasm first elsewhere/run.er
    [[ $output == *'made_up.src:10  text of line 10'*'dec rdi'*'made_up.src:20  text of line 20'*'dec rdi'* ]]
    analyzer -export html page.html elsewhere/run.er
}

@test "a forked child keeps the names from before the fork" {
    collect -q -o run.er ./dumper fork
    assert_seconds run.er moved=0.2 later=0
}

@test "a dump names code that is sampled from outside" {
    require_perf_events
    collect -q --outside -o run.er ./dumper fork
    rm jit-*.dump
    assert_seconds run.er first=0.3 second=0.1 moved=0.2 later=0
}

@test "a dump beside perf.data names its code, if both are on one clock" {
    require_tool perf
    require_perf_events
    local record=(perf record -q --no-bpf-event --no-buildid-cache -e task-clock:u -c 1000000)
    "${record[@]}" -k mono -o mono.data ./dumper
    mkdir elsewhere
    mv mono.data jit-*.dump elsewhere
    assert_seconds elsewhere/mono.data first=0.3 second=0.1 moved=0.1
    analyzer -merge kept.er elsewhere/mono.data
    rm -r elsewhere
    assert_seconds kept.er first=0.3 second=0.1 moved=0.1

    "${record[@]}" -o other.data ./dumper
    assert_seconds other.data second=0 moved=0 '<Generated-code>=0.5'
    assert_contains "$(<warnings)" '-k mono'
}

@test "a dump that is cut short, replaced or gone gives no wrong name, and a warning" {
    collect -q -a off -o run.er ./dumper cut
    assert_seconds run.er first=0.3 second=0 moved=0 '<Generated-code>=0.2'
    assert_contains "$(<warnings)" 'is cut short or damaged'

    local dump=(jit-*.dump)
    ./dumper
    rm "${dump[0]}"
    mv jit-*.dump "${dump[0]}"
    assert_seconds run.er first=0 '<Generated-code>=0.5'
    assert_contains "$(<warnings)" 'has been written over'

    head -c 4096 /dev/zero >"${dump[0]}"
    assert_seconds run.er '<Generated-code>=0.5'
    assert_contains "$(<warnings)" 'is no jitdump'
}

@test "a file that is no jitdump is not archived in its place" {
    collect -q -a off -o run.er ./dumper
    head -c 4096 /dev/zero >private
    ln -sf private jit-*.dump
    analyzer -archive run.er
    [[ ! -e run.er/archive/dumps ]]
}

@test "unnamed code comes with its runtime's switch" {
    collect -q -a off -o run.er ./dumper
    run -0 analyzer -functions run.er
    [[ $output != *Unnamed* ]]
    sed 's/jit-%d.dump/other-%d/' "$PROGRAMS/javascript/dumper.c" >quiet.c
    compile quiet.c -o beam.smp
    collect -q -a off -o erlang.er ./beam.smp
    assert_contains "$(analyzer -functions erlang.er)" 'for its names, give Erlang +JPperf true'
}
