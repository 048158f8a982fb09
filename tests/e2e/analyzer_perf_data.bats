#!/usr/bin/env bats
# perf.data files, against what perf itself finds in them.
load helpers

RECORDINGS=${PERF_RECORDINGS:-$SOURCE/../shared/perfdata}

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile analyzer/shares.c -no-pie -fno-omit-frame-pointer -fno-optimize-sibling-calls
}

setup() {
    enter_test_folder
    export HOME=$PWD # perf keeps its settings and its cache there
    cp "$BATS_FILE_TMPDIR/shares" .
}

record() {
    require_tool perf
    require_perf_events
    local modes=()
    # Newer kernels refuse an ordinary user's chains unless perf leaves out the kernel's part.
    ((EUID == 0)) || modes=(--user-callchains)
    perf record -q --no-bpf-event "${modes[@]}" "$@"
}

made_up() {
    require_tool python3 objdump
    python3 "$PROGRAMS/perfdata/made_up.py" "$1" shares >"$1.data"
}

# Aliases have other names in perf, so in a library or the kernel only the counts are compared.
# perf takes the PLT for a part of _init.
counts_equal_perfs() {
    perf report -i "$1" --stdio --no-children -g none -F sample,dso,sym |
        awk '/^ *[0-9]/ && $4 !~ /@plt|^0|^_init$/ { print $2, $2 == "shares" ? $4 : "", $1 }' | sort >theirs
    analyzer -json -viewmode machine -functions "$1" | jq -r '.functions[]
        | select(.object and .exclusive.samples > 0 and (.name | test("@plt|^<|^_init$") | not))
        | "\(.object) \(if .object == "shares" then .name else "" end) \(.exclusive.samples)"' | sort >ours
    [[ -s theirs ]]
    diff theirs ours
}

@test "public recordings from real hardware give perf's figures" {
    [[ -d $RECORDINGS ]] || skip "the public recordings are not at hand"
    local data
    for data in "$RECORDINGS"/*.data; do
        echo "$data"
        analyzer -json -overview -objects "$data" >report.json
        # Where every kernel mapping starts at 0, perf takes the last module for the kernel.
        sed 's/pata_acpi.ko/[kernel.kallsyms]/; /^\(exact_ip\|with_address\)\t0$/d' "${data%.data}.expected" >expected
        jq -r '.overview.events as $events | ($events[] | ["event", .name, .samples, .period_sum]),
            (["branches", ([$events[].branches] | add), ([$events[].mispredicted] | add)],
             ["exact_ip", (.overview.attribution.exact)], ["with_address", ([$events[].with_address] | add)]
             | select(.[1] > 0)) | @tsv' report.json | diff <(grep -v ^object expected) -
        # shellcheck disable=SC2016 # jq's variable
        assert_json '.overview | .complete, .samples == ([.events[].samples] | add),
            (.totals as $totals | .events | map(select(.metric)) | group_by(.metric)[]
             | $totals[.[0].metric] == (map(.period_sum) | add))' report.json
        analyzer -json -samples "$data" 2>/dev/null | jq -r --slurpfile report report.json '
            $report[0].overview.events[0] as $first | .samples | map(select(.exclusive[$first.metric // ""] > 0))
            | map(.object // "[unknown]") | group_by(.) | sort_by(-length, .[0])[:5][]
            | ["object", $first.name, .[0], length] | @tsv' | diff <(grep ^object expected) -
    done
    run -0 analyzer -json -overview "$RECORDINGS/lbr-lost-simpleperf.data"
    assert_json '.overview.lost_samples == 461'
    run -0 analyzer -json -overview "$RECORDINGS/piped-throttled.data"
    assert_json '.overview.throttles > 0'
}

@test "counts by function equal perf report's, in every kind of file" {
    local work=(sh -c './shares 10 & ./shares 10; wait') options
    for options in '' -g '--call-graph dwarf' '-z -g' --threads '-d -e page-faults -c 1'; do
        echo "$options"
        rm -rf perf.data
        # shellcheck disable=SC2086 # several options
        record $options "${work[@]}" >/dev/null
        counts_equal_perfs perf.data
    done
    record -g -o - sh -c './shares 10 >/dev/null' >piped.data
    counts_equal_perfs piped.data
    diff <(analyzer -json -folded piped.data) <(analyzer -json -folded <(cat piped.data))
}

@test "stack copies are walked to the start, and call chains are not called whole" {
    compile analyzer/shares.c -fomit-frame-pointer -o bare
    record -e cpu-clock:u -c 1000000 --call-graph dwarf,16384 ./bare 40
    run -0 analyzer -json -overview -functions
    assert_json '.overview | .whole_stacks >= 0.9 * .samples, .exit_status == null'
    assert_json '.functions | named("_start").inclusive.samples >= named("five").inclusive.samples,
        named("five").inclusive.samples >= named("bounce").inclusive.samples, named("bounce").inclusive.samples > 0'
    record -e cpu-clock:u -c 1000000 --call-graph dwarf,64 ./bare 20
    run -0 analyzer -json -overview
    assert_json '.overview | .truncated_stacks > 0.5 * .samples, any(.warnings[]; test("dwarf,65528"))'

    record -e cpu-clock:u -c 1000000 -g ./shares 20
    run -0 analyzer -json -overview -functions
    assert_json '.overview | .whole_stacks == 0, any(.warnings[]; test("frame pointers"))'
    assert_json ".functions | named(\"main\").inclusive.samples == $(perf script -F ip,sym | grep -c ' main$')"
}

@test "page faults keep their data addresses" {
    compile analyzer/arrays.c
    record -d -e page-faults:u -c 1 ./arrays || :
    collect -q -h page-faults,1 ./arrays || :
    local named='[.data[] | select(.object == "arrays" and .exclusive["page-faults"] > 10) | [.name, .exclusive["page-faults"]]]'
    analyzer -json -data test.1.er | jq "$named" >ours
    assert_json 'length > 0' ours
    analyzer -json -data perf.data | jq "$named" | diff ours -
}

@test "-merge converts it whole, and the result outlives the binary" {
    record --no-buildid-cache --call-graph dwarf -c 1000000 ./shares 20
    local reports=(-json -functions -lines -samples -threads -source five)
    analyzer "${reports[@]}" perf.data >before.json
    run -2 analyzer -archive perf.data
    assert_contains "$output" -merge
    analyzer -merge converted.er perf.data
    analyzer -merge twice.er perf.data perf.data
    local samples
    samples=$(analyzer -json -overview perf.data | jq .overview.samples)
    rm shares perf.data
    analyzer "${reports[@]}" converted.er | diff before.json -
    run -0 analyzer -json -overview -functions twice.er
    assert_json ".overview.samples == 2 * $samples, (.functions | named(\"five\").inclusive.cpu > 0)"
}

@test "a later copy of a file without build IDs does not vouch for a rebuilt binary" {
    record -z -o first.data ./shares 10
    rm shares && compile analyzer/shares.c -O1
    touch -d '+1 minute' first.data
    run -0 --separate-stderr analyzer -json -overview first.data
    assert_json 'any(.overview.warnings[]; test("build ID"))'
}

@test "a group's member is not exact, and a clock without system time or a file without times says so" {
    record -e '{cpu-clock:u,page-faults:u}:S' -o group.data ./shares 10
    run -0 --separate-stderr analyzer -json -overview group.data
    assert_json '.overview | .totals."page-faults" > 0, .attribution.exact == 0,
        any(.warnings[]; test("system time is missing"))'
    record --per-thread --no-timestamp -o timeless.data ./shares 10
    run -0 --separate-stderr analyzer -json -overview timeless.data
    assert_json 'any(.overview.warnings[]; test("no times"))'
}

@test "a binary that is gone or rebuilt is not used, unless perf's cache or -pathmap has it" {
    record -o cached.data ./shares 10
    HOME=$PWD/empty record --no-buildid-cache -o identified.data ./shares 10
    record -z --call-graph dwarf -o unidentified.data ./shares 10
    mkdir moved && cp shares moved
    compile analyzer/shares.c -O1
    touch -d '+1 minute' shares
    local has_five='any(.functions[]; .name == "five")' data
    run -0 --separate-stderr analyzer -json -functions cached.data
    assert_json "$has_five"
    rm -r .debug
    for data in identified.data unidentified.data; do
        run -0 --separate-stderr analyzer -json -overview -functions "$data"
        assert_json "($has_five | not), (.functions | named(\"<Unknown> (<shares>)\").exclusive.samples > 0),
            any(.overview.warnings[]; test(\"shares .*-pathmap\"))"
        run -0 --separate-stderr analyzer -json -pathmap "$PWD" "$PWD/moved" -functions "$data"
        assert_json "$has_five"
        run -0 --separate-stderr analyzer -json -script - "$data" <<<"pathmap $PWD $PWD/moved"$'\nfunctions'
        assert_json "$has_five"
    done
    run -0 analyzer -json -pathmap "$PWD" "$PWD/moved" -overview unidentified.data
    assert_json '.overview | .whole_stacks - .guessed_stacks > 0.5 * .samples, any(.warnings[]; test("nothing shows"))'
}

@test "a truncated file yields what it holds, with a warning" {
    # On one processor, so that the mappings come before the samples in the file too.
    taskset -pc "$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)" "$BASHPID"
    record -c 250000 ./shares 30
    local size whole previous=0 samples
    size=$(perf report --header-only | awk '/data offset/ { start = $NF } /data size/ { print start + $NF }')
    whole=$(perf script -F ip | wc -l)
    for cut in $((size / 2)) $((size * 3 / 4 + 1)) "$size"; do
        head -c "$cut" perf.data >cut.data
        run -0 analyzer -json -overview -functions cut.data
        assert_json '(.overview | .complete == false, any(.warnings[]; test("truncated"))), any(.functions[]; .name == "five")'
        samples=$(jq .overview.samples <<<"$output")
        ((samples > previous))
        previous=$samples
    done
    ((samples == whole))
    analyzer -merge cut.er cut.data
    run -0 analyzer -json -overview cut.er
    assert_json '.overview.complete == false'

    # A killed perf leaves the size of the data at 0.
    printf '\0\0\0\0\0\0\0\0' | dd of=cut.data bs=1 seek=48 conv=notrunc status=none
    run -0 analyzer -json -overview cut.data
    assert_json ".overview | .samples == $whole, any(.warnings[]; test(\"killed\"))"
}

@test "files that cannot be read are named for what they are" {
    made_up hybrid
    head -c 120 hybrid.data >short.data
    printf 2ELIFREP >swapped.data
    : >empty.data
    run -1 analyzer short.data
    assert_contains "$output" 'short.data is truncated'
    run -1 analyzer swapped.data
    assert_contains "$output" big-endian
    run -1 analyzer empty.data
    assert_contains "$output" 'nor a perf.data file'
    run -1 analyzer <(cat hybrid.data)
    assert_contains "$output" 'save it as a file'
}

@test "the format before Linux 3.4 differs only in its first bytes" {
    made_up hybrid
    { printf PERFFILE && tail -c +9 hybrid.data; } >old.data
    run -0 analyzer -json -overview old.data
    assert_json '.overview.totals.cycles == 3000'
}

@test "a precise PC is corrected only where the kernel has not done so" {
    made_up precise
    local code
    code=$(objdump -d --no-show-raw-insn shares)
    instruction() { grep -A"$2" "^[0-9a-f]* <$1>:" <<<"$code" | awk -F '[ :]+' 'END { print "0x" $2 }'; }
    run -0 --separate-stderr analyzer -json -viewmode machine -pcs precise.data
    assert_json "[.pcs[] | select(.attribution) | [.function, .address, .attribution]] | sort == [
        [\"main\", \"$(awk -F '[ :]+' '/<main>:/, /^$/ { if (/<five>$/) print "0x" $2 }' <<<"$code")\", \"corrected\"],
        [\"one\", \"$(instruction one 3)\", \"exact\"], [\"two\", \"$(instruction two 2)\", \"corrected\"]]"
}

@test "the CPU's record of calls is a stack, as in perf" {
    made_up calls
    run -0 --separate-stderr analyzer -viewmode machine -folded calls.data
    [[ $output == 'main;five;bounce;five 1000' ]]
    require_tool perf
    [[ $(perf script -i calls.data -F ip,sym | awk 'NF { print $2 }' | tac | paste -sd ';') == main\;five\;bounce\;five* ]]
}

@test "two kinds of core share a metric, and a group's members weigh what they gained" {
    for kind in hybrid hybrid-by-code; do
        made_up "$kind"
        run -0 analyzer -json -overview -functions "$kind.data"
        assert_json '.overview.totals == {cycles: 3000, samples: 3}, (.functions | named("one").inclusive.cycles == 2000)'
    done
    made_up group
    run -0 --separate-stderr analyzer -json -viewmode machine -functions group.data
    assert_json '[.functions | named("one", "two", "five").exclusive | [.cycles, .instructions]] == [[100, 30], [200, 0], [300, 50]]'
}

@test "records are put in order of time across rings, forks and execs" {
    made_up rings
    run -0 analyzer -json -overview -objects rings.data
    assert_json '[.objects | named("shares", "second", "third", "<Unknown>").exclusive.samples] == [1, 2, 1, 2]'
}

@test "what is not supported is named, and the rest is read" {
    made_up trace
    run -0 analyzer -json -overview trace.data
    assert_json '.overview | .samples == 2, any(.warnings[]; test("Intel PT"))'
    made_up foreign
    run -0 analyzer -json -overview -functions foreign.data
    assert_json '(.overview | .whole_stacks == 0, any(.warnings[]; test("copies from riscv64"))), (.functions | named("one").inclusive.samples == 1)'
    made_up many
    run -0 analyzer -json -overview many.data
    assert_json '.overview | .samples == 16, .complete == false, any(.warnings[]; test("r14.* left out"))'
}

@test "records may span compressed records of either form" {
    require_tool zstd
    made_up compressed
    run -0 analyzer -json -overview -functions compressed.data
    assert_json '.overview.complete, (.functions | named("one").inclusive.samples == 300)'
}
