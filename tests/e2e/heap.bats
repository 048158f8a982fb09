#!/usr/bin/env bats
# -H: the heap's metrics and reports, against planted allocations and against heaptrack.
load helpers
load recording

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile heap/planted.c -fno-builtin -fno-optimize-sibling-calls -w
    compile heap/operators.cc -std=c++17
}

setup() {
    enter_test_folder
    cp "$BATS_FILE_TMPDIR"/{planted,operators} .
}

record_heap() {
    record -a off -H "$@"
}

# As in recording.bash, but without reading libc's debug information.
report() {
    analyzer -viewmode machine -json -overview -functions "${1:-run.er}" >report.json
}

# assert_heap FUNCTION COUNT BYTES LEAKED AT_PEAK: inclusive, in the last report. A _ is anything.
assert_heap() {
    local name=$1 metric filter=true
    for metric in alloc-count alloc-bytes leak-bytes peak-bytes; do
        shift
        [[ $1 == _ ]] || filter+=", .[\"$metric\"] == $1"
    done
    assert_json ".functions | named(\"$name\").inclusive | $filter" report.json
}

assert_planted() {
    report "$@"
    assert_heap churn 1000 100000 0 0
    assert_heap leak 7 21000 21000 21000
    assert_heap spike 5 52428800 0 52428800
    assert_heap empty 5 0 0 0
    assert_heap aligned 4 4321 0 0
    assert_heap grow 3 3210 3000 0
    assert_heap fail 1 1 0 0
    assert_heap produce 1000 48000 48 0
    assert_heap map 3 $((11 * 65536)) $((4 * 65536)) 0
}

# library NAME: prints the path of an allocator, or fails.
library() {
    PATH=$PATH:/sbin ldconfig -p | awk -v name="$1" '$1 == name { print $NF; found = 1; exit } END { exit !found }'
}

check_operators() {
    record_heap 1 "$@"
    report
    assert_heap forms 12 768 0 _
    assert_heap container 2 5024 5024 _
    # 7,900 points, whose standard error is at most 1.2%.
    record_heap 16k "$@" many
    report
    assert_json '.functions | named("many").inclusive |
        (.["alloc-bytes"] / 129536000 | near(1; 0.08)) and .["leak-bytes"] == 0' report.json
}

check_allocator() {
    local path
    path=$(library "$1") || skip "$1 is not installed"
    LD_PRELOAD=$path record_heap 1 ./planted exact
    assert_planted
    # shellcheck disable=SC2016 # this variable is jq's
    assert_json '.functions[1:] | max_by(.exclusive["alloc-bytes"]).object | startswith($name)' report.json --arg name "$1"
    compile heap/operators.cc -std=c++17 -Wl,--no-as-needed "$path"
    check_operators ./operators
}

@test "-H 1 gives exact counts, bytes, leaks and peak, also once merged" {
    record_heap 1 ./planted exact
    assert_planted
    assert_json '.overview | .complete and .failed_stacks == 0' report.json
    analyzer -merge merged.er run.er
    assert_planted merged.er
}

@test "-H on is exact for the first allocations, and after them every report says that it estimates" {
    compile heap/small_leak.c -fno-builtin
    record_heap on ./small_leak 50
    report
    assert_heap leaky 50 2000 2000 _
    assert_json '.overview.heap_is_exact, (has("estimated") | not)' report.json
    record_heap on ./small_leak 200
    report
    assert_json '(.overview.heap_is_exact | not), .estimated["leak-bytes"],
        (.functions | named("leaky").inclusive["leak-bytes"] >= 100 * 40)' report.json
    local command
    for command in -leaks -allocs -lines '-printmode csv -functions' '-export callgrind -' '-export svg -'; do
        # shellcheck disable=SC2086 # the words of a command
        assert_contains "$(analyzer $command run.er 2>&1)" estimate
    done
}

@test "stacks are whole through frame pointers, and on the least of stacks" {
    compile heap/planted.c -O0 -fno-builtin -w
    record_heap 1 ./planted exact
    assert_planted
    assert_json '.functions | named("exact").inclusive["alloc-count"] >= 1028' report.json
    record_heap 1 ./planted cramped
    report
    assert_heap descend 1000 100000 0 _
}

@test "SIGKILL loses nothing, and CPU time need not be sampled" {
    run -137 record_heap 1 -p off ./planted killed
    assert_planted
}

@test "-allocs and -leaks name each stack by its site, and follow filters and -limit" {
    record_heap 1 ./planted exact
    local line
    line=$(grep -n 'the leak' "$PROGRAMS/heap/planted.c" | cut -d: -f1)
    run -0 analyzer -json -leaks run.er
    assert_json ".leaks | (named(\"leak\") | .line == $line and .file == \"planted.c\" and
        .allocator == \"calloc\" and .exclusive[\"leak-bytes\"] == 21000 and
        (.stack | test(\";main .*;leak .planted.c:$line.;calloc\$\"))) and
        all(.name != \"churn\") and (.[0].exclusive[\"leak-bytes\"] ==
        (.[1:] | map(.exclusive[\"leak-bytes\"]) | add))"
    run -0 --separate-stderr analyzer -json -sort alloc-count -focus '^(churn|spike)$' -allocs run.er
    assert_json '.allocs | map(.name) == ["<Total>", "churn", "spike"]'
    run -0 analyzer -limit 2 -allocs run.er
    assert_contains "$output" 'spike, line'
    assert_contains "$output" '  from main, line'
    [[ $output != *churn* && $output == *'more; -limit 0'* ]]
    run -0 analyzer -printmode csv -leaks run.er
    assert_contains "$output" "leak,planted,planted.c,$line,calloc"

    record -a off ./planted leak
    run -2 analyzer -leaks run.er
    assert_contains "$output" 'run collect with -H on'
}

@test "the first screen shows the sites, and fits with every option on" {
    record_heap on -s on -i on ./planted exact
    run -0 analyzer run.er
    assert_contains "$output" 'spike, line'
    assert_contains "$output" 'Incl. alloc-bytes'
    awk '/ Name$/ && length > 104 { exit 1 }' <<<"$output"
    [[ $output != *'do not fit'* ]]
}

@test "each process has its own heap, across fork and exec" {
    record_heap 1 ./planted family
    report
    assert_heap produce 1000 48000 48000 48000
    assert_heap spike 5 52428800 0 52428800
    assert_heap leak 7 21000 21000 0
}

@test "busy threads and children keep their counts, order and names" {
    run -0 collect -a off -o run.er -H 1 ./planted busy
    report
    assert_heap small 240000 $((240000 * 240)) 0 0
    assert_heap leak 28 84000 84000 42000
    assert_heap spike 5 52428800 0 52428800
    assert_contains "$output" "has $(jq .overview.samples report.json) samples"
    run -0 analyzer -json -threads run.er
    assert_json '[.threads[] | select(.tid and .exclusive["alloc-count"] >= 60007) | .name] | sort
        == ["child", "first", "parent", "second"]'
}

@test "a block that is freed during a pause is no leak" {
    record_heap 1 ./planted paused
    report
    assert_heap main 1000 48000 48 48000
}

@test "a thread's last destructors are recorded" {
    record_heap 1 ./planted late
    report
    assert_heap set_key 1 777 0 _
    assert_heap leak 7 21000 21000 _
    assert_json '.overview.threads == 2' report.json
}

@test "signal handlers may interrupt a record, record, and jump out of it" {
    run -0 record_heap 1 ./planted interrupted
    report
    assert_heap on_alarm "$output" $((output * 65536)) 0 _
    assert_heap churn 1000 100000 0 _
    assert_json '.overview.damaged_blocks == 0' report.json
}

@test "-H on is within 10% for each site above 5% of 2 GB" {
    record_heap on ./planted shares
    report
    # The least has 1,758 points: 10% is 4.3 standard errors, so a miss gets a second run.
    # shellcheck disable=SC2016 # these variables are jq's
    local filter='.functions | def off($name; $bytes; $count): named($name).inclusive |
        (.["alloc-bytes"] / $bytes, .["alloc-count"] / $count) | near(1; 0.1);
        off("small"; 115200000; 480000), off("medium"; 115200000; 30000),
        off("large"; 1735680000; 30000), off("huge"; 150000000; 750)'
    assert_json "$filter" report.json || { record_heap on ./planted shares && report; }
    assert_json "$filter" report.json
    assert_heap huge 750 150000000 0 _
    assert_json '.overview.samples < 100000 + 40000' report.json
}

@test "each form of new counts once, and failures pass through" {
    check_operators ./operators
    run -0 analyzer -json -allocs run.er
    assert_json '.allocs[1].name == "many"'
}

@test "a library that is loaded later keeps its own operators" {
    compile heap/host.c -ldl
    compile heap/operators.cc -std=c++17 -shared -fPIC -DOWN_OPERATORS -o plugin.so
    run -0 record_heap 1 ./host ./plugin.so
    [[ $output == 2 && $(./host ./plugin.so) == 2 ]]
    report
    assert_heap container 2 5024 5024 _
}

@test "it works over jemalloc" {
    check_allocator libjemalloc.so.2
}

@test "it works over tcmalloc" {
    check_allocator libtcmalloc_minimal.so.4
}

@test "an allocator inside the executable is reported" {
    compile runtime/allocator.c
    record_heap on ./allocator
    report
    assert_json '.overview.warnings | any(contains("malloc of its own"))' report.json
    record_heap on ./planted leak
    report
    assert_json '.overview.warnings | all(contains("malloc of its own") | not)' report.json
}

@test "-data names an address by the block that held it at the time" {
    require_perf_events
    record_heap on -h page-faults,1 ./planted touch
    run -0 --separate-stderr analyzer -json -data run.er
    # shellcheck disable=SC2016 # this variable is jq's
    assert_json 'def faults($name): first(.data[] | select(.kind == "allocation" and
        (.name | startswith($name + ", line")))).exclusive["page-faults"];
        faults("first_owner") == 100, faults("second_owner") == 300'
}

@test "-compare marks any real change in exact counts, and no other" {
    collect -q -a off -H 1 -o a.er ./planted leak 10
    collect -q -a off -H 1 -o b.er ./planted leak 11
    run -3 analyzer -sort leak-bytes -fail_on_regression 5 -leaks a.er b.er
    [[ $output =~ \+21000!\ +leak: ]]
    run -0 analyzer -sort leak-bytes -fail_on_regression 5 -leaks a.er a.er
}

@test "-compare knows that one sample of small blocks stands for many" {
    local run alarms=0
    for run in {0..11}; do
        collect -q -a off -p off -H 16k -o "$run.er" ./planted uneven
    done
    # Under 1 in 20 may be false, so four of six come once in 10,000 runs.
    for run in {0..10..2}; do
        analyzer -viewmode machine -sort alloc-count -compare on -functions "$run.er" \
            "$((run + 1)).er" >compared
        grep -q '[0-9]! ' compared && alarms=$((alarms + 1))
    done
    ((alarms < 4))
}

@test "a damaged block of frees is reported" {
    record_heap 1 ./planted exact
    perl -0777pi -e 's/(STKB\x03\0\0\0.{16})./$1\x7f/s' run.er/streams/*.stream
    report
    assert_json '.overview | .damaged_blocks == 1 and (.complete | not)' report.json
}

@test "only -H interposes malloc, and too many metrics are refused" {
    run -0 nm -D --defined-only "$BUILD/lib/stacktally/libstacktally.so"
    [[ $output == *pthread_create* && $output != *malloc* ]]
    run -0 record cat /proc/self/maps
    assert_contains "$output" libstacktally.so
    require_watchpoints
    echo 'int a, b, c; int main(void) { return a + b + c; }' >three.c
    compile three.c
    run -125 record -p on -s on -i on -H on -h page-faults -h minor-faults -h major-faults \
        -h watch:a -h watch:b -h watch:c ./three
    assert_contains "$output" 'in another run'
}

# heaptrack_totals COMMAND...: prints the allocations, their bytes and the bytes leaked.
heaptrack_totals() {
    rm -f peer.*
    heaptrack -o peer "$@" </dev/null >/dev/null 2>&1
    heaptrack_print -f peer.* --disable-builtin-suppressions -H sizes -F stacks \
        --flamegraph-cost-type leaked >/dev/null
    awk 'FILENAME == "sizes" { count += $2; bytes += $1 * $2 } FILENAME == "stacks" { leaked += $NF }
        END { print count + 0, bytes + 0, leaked + 0 }' sizes stacks
}

@test "-H 1 agrees with heaptrack on sqlite3" {
    require_tool heaptrack heaptrack_print sqlite3
    local idle busy query="create table t(a, b); \
        with recursive n(i) as (select 1 union all select i + 1 from n where i < 5000) \
        insert into t select i, printf('%d-%d', i * 7919 % 1000, i) from n; \
        create index by_b on t(b); select count(*), max(b) from t;"
    # heaptrack brings libstdc++ along, which allocates even in a program that does not.
    read -ra idle < <(heaptrack_totals ./planted)
    read -ra busy < <(heaptrack_totals sqlite3 :memory: "$query")
    record_heap 1 sqlite3 :memory: "$query" </dev/null
    report
    assert_heap '<Total>' $((busy[0] - idle[0])) $((busy[1] - idle[1])) \
        $((busy[2] - idle[2])) _
    ((busy[0] > 10000))
}
