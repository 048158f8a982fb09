#!/usr/bin/env bats
# The default report names the mistake that is planted in each program of tests/programs/planted/,
# finds nothing in its mended version, and suggests only commands that work.
# shellcheck disable=SC2016 # dollars in single quotes are jq's

load helpers
load suggestions

# stated FILE FIELD: what the program's first comment gives after "FIELD: ".
stated() {
    sed -n "s|^// $2: ||p" "$1"
}

# build FILE FLAGS_FIELD: sets `program` to the command that runs it.
build() {
    local name flags
    name=$(basename "${1%.*}")
    read -ra flags <<<"$(stated "$1" "$2")"
    program=("./$name")
    case $1 in
    *.c) compile "$1" -U_GNU_SOURCE "${flags[@]}" -lm ;;
    *.cc) compile "$1" "${flags[@]}" ;;
    *.rs) rustc -O -g --edition 2021 "$1" ;;
    *.go) HOME=$BATS_FILE_TMPDIR GOCACHE=$BATS_FILE_TMPDIR/go go build -o "$name" "$1" ;;
    *.java) javac -g -d . "$1" && program=(java -Xmx256m "$name") ;;
    esac
}

# report_on EXPERIMENT FILE: leaves its default report in report.json. What a page fault costs
# depends on the machine, so an unplanned finding of those is dropped if the kernel's times bear it out.
report_on() {
    analyzer -json "$1" | jq --slurpfile run <(cat "$1"/runs/*.json) --arg stated "$(stated "$2" Kind)" '
        if $stated != "page-faults" and 3 * $run[0].system_time >= $run[0].user_time
        then del(.findings[] | select(.kind == "page-faults")) else . end' >report.json
}

# assert_named EXPERIMENT FILE: its first hot spot or its first finding is at a guilty line. Where
# `tied_lines` lines cost the same, their order is chance, and any of them may be the guilty one.
assert_named() {
    report_on "$1" "$2"
    assert_json 'any(.hotspots[:$tied][], .findings[0]; .file == $file and IN(.line; $guilty[]))' report.json \
        --argjson tied "${tied_lines-1}" --arg file "${2##*/}" \
        --argjson guilty "$(grep -n '// guilty$' "$2" | cut -d: -f1 | jq -s .)"
}

# try FILE [KIND...]: those kinds must be found. Beyond them, only the one that it states may be.
try() {
    local file=$PROGRAMS/planted/$1 program
    case $1 in
    *.cc) require_tool g++ ;;
    *.rs) require_tool rustc ;;
    *.go) require_tool go && require_perf_events ;;
    *.java) require_tool java javac ;;
    esac
    build "$file" Flags
    collect -q -o slow.er "${program[@]}" >output
    run_suggestions slow.er
    assert_named slow.er "$file"
    assert_json '($kinds / " ") as $kinds | [.findings[].kind] | ($kinds - .) == [], (. - $kinds - [$stated]) == []' \
        report.json --arg stated "$(stated "$file" Kind)" --arg kinds "${*:2}"
    [[ ! $(stated "$file" 'Mended flags') ]] || build "$file" 'Mended flags'
    collect -q -o mended.er "${program[@]}" mended >output
    run_suggestions mended.er
    report_on mended.er "$file"
    assert_json '.findings == []' report.json
}

@test "every planted program is tried" {
    local file
    for file in "$PROGRAMS"/planted/*; do
        grep -qE "^ +(tied_lines=2 )?try ${file##*/}( |$)" "$BATS_TEST_FILENAME"
    done
}

@test "C: built without optimisation" {
    try built_without_optimisation.c unoptimised
}

@test "C: a table walked by columns" {
    require_architecture x86_64
    require_perf_events
    try column_major_walk.c memory-stall
}

@test "C: a fresh buffer for each frame" {
    try fresh_buffer_per_frame.c
}

@test "C: a file opened again in a loop" {
    tied_lines=2 try reopen_in_loop.c # to open the file, and to read it
}

@test "C: spinning on a flag" {
    require_architecture x86_64
    try spin_on_flag.c spinning
}

@test "C: strlen in a loop's condition" {
    try strlen_in_condition.c
}

@test "C: too many threads, which yield" {
    try too_many_yielding_threads.c spinning
}

@test "C++: endl after every line" {
    try endl_every_line.cc small-io
}

@test "C++: erasing from a vector's front" {
    try erase_from_front.cc
}

@test "C++: a long serial phase" {
    (($(nproc) > 1)) || skip "needs two processors"
    try long_serial_phase.cc serial
}

@test "C++: a map passed by value" {
    try map_by_value.cc allocation
}

@test "C++: one mutex for all threads" {
    tied_lines=2 try one_mutex_for_all.cc # to lock and to unlock, if the threads share a processor
}

@test "C++: a regex compiled in a loop" {
    try regex_in_loop.cc
}

@test "C++: an exception for each missing key" {
    try throw_on_missing_key.cc exceptions
}

@test "Rust: a file without a BufWriter" {
    try file_without_bufwriter.rs small-io
}

@test "Rust: a needless clone" {
    try needless_clone.rs allocation
}

@test "Rust: polling with sleep" {
    try poll_with_sleep.rs blocked
}

@test "Rust: sorting at every insertion" {
    try sort_on_every_insert.rs
}

@test "Go: a linear search in a loop" {
    try linear_search_in_loop.go
}

@test "Go: reading byte by byte" {
    try read_byte_by_byte.go
}

@test "Go: Sprintf for a map's key" {
    try sprintf_for_map_key.go
}

@test "Java: joining strings in a loop" {
    try concat_in_loop.java
}

@test "Java: a linked list read by index" {
    try linked_list_by_index.java
}

@test "Java: parsing by exception" {
    try parse_by_exception.java exceptions
}
