#!/usr/bin/env bats
# The format is as its manual says, and experiments of every released version stay readable.
# shellcheck disable=SC2016 # dollars in single quotes are jq's

load helpers

@test "a reader written from the manual finds what the analyzer finds" {
    require_tool python3
    compile analyzer/shares.c
    collect -q -p hi -o run.er sh -c './shares 150; ./shares 20'
    python3 "$BATS_TEST_DIRNAME/read_experiment.py" run.er >leaves.json
    run -0 --separate-stderr analyzer -viewmode machine -json -overview -pcs run.er
    assert_json '([$leaves[0][].samples] | add) == .overview.samples,
        (.pcs[] | select(.attribution and .inclusive.cpu > 0) | $leaves[0][.object + " " + .address] as $theirs
            | .exclusive.samples == $theirs.samples and (.exclusive.user | near($theirs.user // 0; 1e-9)))' \
        <(echo "$output") --slurpfile leaves leaves.json
}

# Each holds a recording of shares.c, with only that program in its archive, and its reports.
@test "an experiment of format version 1 opens whole" {
    tar -xf "$SOURCE/tests/formats/version-1.tar.gz"
    run -0 --separate-stderr analyzer -json -skid off -overview -lines -source spin version-1.er
    assert_json '(.overview | .complete and .samples == $recorded[0].overview.samples and .totals.cpu == $recorded[0].overview.totals.cpu),
        ([., $recorded[0]] | map([.lines[] | select(.object == "shares") | [.function, .line, .inclusive.cpu, .inclusive["page-faults"]]])
            | .[0] == .[1] and (.[0] | length > 5)),
        any(.source[]; .text | contains("the loop"))' <(echo "$output") --slurpfile recorded version-1.json
}

# Recordings of the test programs of those names, with only those in their archives.
@test "waits, the heap, a trace and communication in format version 1 open whole" {
    tar -xf "$SOURCE/tests/formats/version-1-kinds.tar.gz"
    local name report rows
    while read -r name report rows; do
        analyzer -json -overview "-$report" "$name.er" 2>/dev/null >report.json
        assert_json "[., \$recorded[0]] | map([.overview.totals, ([.${report}[] | $rows] | sort)])
            | .[0] == .[1] and (.[0][1] | length > 1)" report.json --slurpfile recorded "$name.json"
    done <<'END'
deadlock locks [.name, .exclusive."sync-wait"]
bytes files [.name, .exclusive."io-read", .exclusive."io-written"]
planted leaks select(.object == "planted") | [.name, .exclusive."leak-bytes"]
known trace [.exec_id, .kind, .pc, .data]
pipeline comm select(.producer | test("^(produce|raw|transform)$")) | [.producer, .bytes]
END
}

@test "-data and -regions count a wait that never ended in the row of its time" {
    tar -xf "$SOURCE/tests/formats/version-1-kinds.tar.gz"
    run -0 --separate-stderr analyzer -json -data -regions deadlock.er
    assert_json '(.data, .regions) | map(select(.exclusive."sync-wait" > 0) | .exclusive."sync-count") == [2, 2]'
}
