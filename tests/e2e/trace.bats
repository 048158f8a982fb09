#!/usr/bin/env bats
# collect --trace and analyzer -trace.
# shellcheck disable=SC2016 # dollars in single quotes are jq's and awk's

load helpers

setup_file() {
    require_tool valgrind
    cd "$BATS_FILE_TMPDIR" || return
    compile trace/replay.c
    compile trace/busy.c
    collect -q -a off -o busy.er --trace ./busy
}

setup() {
    enter_test_folder
    BUSY=$BATS_FILE_TMPDIR/busy
}

# assemble NAME: builds that program at fixed addresses.
assemble() {
    require_architecture x86_64
    gcc -g -nostdlib -static -Wl,-Ttext=0x401000,-Tdata=0x402000 "$PROGRAMS/trace/$1.s" -o "$1"
}

expected_in() {
    sed -n 's/^#> //p' "$PROGRAMS/trace/$1.s"
}

replay() {
    analyzer -trace_show kernel -trace "$1" | "$BATS_FILE_TMPDIR/replay"
}

# The lines of the first process's instructions and accesses, without what differs between runs.
steps_of() {
    analyzer -process_select 1 "${@:2}" -trace "$1" |
        awk '/^\[I/ { print } /^\[M/ { print $5, $9, $11 }'
}

# functions_in EXPERIMENT [SETTING...]: those of busy that the trace enters, in order.
functions_in() {
    analyzer -process_select 1 -thread_select 1 "${@:2}" -json -trace "$1" |
        jq -r '[.trace[] | select(.kind == "instruction") | .function]
            | [foreach .[] as $name ([]; [.[1], $name]; select(.[0] != .[1])[1])] | join(" ")'
}

@test "the trace of a program in assembly is the expected text, line for line" {
    assemble known
    collect -q --trace ./known one two
    analyzer -trace | sed "s|$(pwd -P)|.|" | diff - "$PROGRAMS/trace/known.txt"
}

@test "atomic, repeated, vector, masked, gathered and x87 accesses are the machine's" {
    assemble accesses
    grep -qw avx2 /proc/cpuinfo || skip "needs AVX2"
    collect -q --trace ./accesses
    analyzer -trace | awk '/^\[I/ { name = $3 ~ /^(lock|rep)/ ? $4 : $3 }
        /^\[M/ { print name, $11, substr($7, 11), $13 }' | diff - <(expected_in accesses)
}

@test "a fault cuts its block short, and changed code is shown as it ran" {
    assemble faults
    run -132 collect -q --trace ./faults
    analyzer -trace_show kernel -trace >trace
    sed -n 's/ $//; /: mov /d; s/^\[I\] [0-9a-f]*: //p; s/^\[S\].*SIGNAL:/signal/p' trace |
        diff - <(expected_in faults)
    run -1 grep 'START_ADDRESS: 0000000000402000 LENGTH: 1 ' trace
}

@test "on a real program, the writes predict the reads, and lackey counts the same instructions" {
    require_tool gzip
    head -c 20000 "$SOURCE/configure" >text
    local lackey valgrind
    valgrind=$(command -v valgrind.bin || command -v valgrind) # the other is Debian's script
    lackey=$("$valgrind" --tool=lackey --vex-guest-chase=no gzip -9 -c text 2>&1 >/dev/null |
        sed -n 's/,//g; s/.*guest instrs: *//p')
    # Under lackey, the loader also loads a library of Valgrind's.
    LD_PRELOAD=$("$valgrind" -q --tool=none printenv LD_PRELOAD) \
        collect -q -a off --trace gzip -9 -c text >text.gz
    gzip -dc text.gz | cmp - text
    run -0 replay test.1.er
    assert_json ".wrong == 0, .misplaced == 0, .predicted > 1000000,
        (.instructions | near($lackey; $lackey / 1000))"
    (($(cat test.1.er/streams/* | wc -c) < 4 * lackey))
}

@test "the replay holds across threads, signals, children and what the kernel writes" {
    run -0 replay "$BUSY.er"
    assert_json '.wrong == 0, .misplaced == 0, .predicted > 10000'
    analyzer -trace "$BUSY.er" | "$BATS_FILE_TMPDIR/replay" >blind.json 2>/dev/null
    assert_json '.wrong > 0' blind.json
}

@test "the whole of a signal's frame is the kernel's, and TMPDIR need not be usable" {
    compile trace/signal_frame.c
    TMPDIR=$PWD/missing collect -q -a off -o run.er --trace ./signal_frame
    run -0 replay run.er
    assert_json '.wrong == 0, .predicted > 10000'
}

@test "threads and processes can be selected, and the trace limited" {
    run -0 --separate-stderr analyzer -json -trace_select data:total -trace -thread_select 1:3 -trace \
        -thread_select all -process_select 2 -trace -limit 2 -trace "$BUSY.er"
    assert_json 'map([.[] | select(.kind == "write") | [.process, .thread]] | group_by(.)
            | map(.[0] + [length]))
        == [[[1, 1, 2], [1, 2, 100], [1, 3, 200], [2, 1, 7]], [[1, 3, 200]], [[2, 1, 7]], [[2, 1, $last]]],
        ([.trace[] | select(.kind == "write")][-1] | .data == "3501000000000000" and .variable == "total"),
        ([.trace[] | select(.kind == "thread_create") | [.process, .thread]]
            == [[1, 1], [1, 2], [1, 3], [2, 1]])' \
        <(echo "$output") --argjson last "$([[ $(uname -m) == x86_64 ]] && echo 2 || echo 1)"
}

@test "WHERE selects the same when recording as afterwards" {
    local where
    [[ $(functions_in "$BUSY.er" -trace_select outer,afterwards) == 'outer afterwards' ]]
    [[ $(functions_in "$BUSY.er" -trace_select afterwards+) == 'afterwards leaf'*' afterwards' ]]
    run -0 functions_in "$BUSY.er" -trace_select outer+
    [[ $output == 'outer leaf '*getppid*' outer leap '*longjmp* && $output != *main* ]]
    for where in outer+ object:busy,data:sink; do
        collect -q -a off -O part.er --trace="$where" "$BUSY"
        diff <(steps_of part.er -thread_select 1) <(steps_of "$BUSY.er" -thread_select 1 -trace_select "$where")
    done
}

@test "a range selects the instructions in it, and the accesses to it" {
    assemble known
    local where=0x401005-0x401005,0x40102e-0x401031,0x402011-0x402011
    collect -q -o part.er --trace=$where ./known
    collect -q -o whole.er --trace ./known
    steps_of part.er | diff - <(steps_of whole.er -trace_select $where)
    [[ $(steps_of part.er | awk '{ printf "%s ", /^\[I/ ? substr($2, 13) : $3 }') == \
        '1005: 1022: W 1026: R 102e: 1031: ' ]]
}

@test "text can name symbols, lines and branches, and CSV and JSON always do" {
    assemble known
    collect -q --trace ./known
    run -0 analyzer -trace_show all -trace
    assert_contains "$output" '401011: jne 0x40100a ; _start+0x11 (known) known.s:10 jcc'$'\n'
    assert_contains "$output" '401011: jne 0x40100a ; _start+0x11 (known) known.s:10 jcc/not_taken/'
    assert_contains "$output" 'MODE: W DATA: a82d220000000000 ; counter+0x0'
    analyzer -json -trace >trace.json
    assert_json '.trace[5] | del(.file) == {kind: "instruction", process: 1, thread: 1, exec_id: 1,
        pc: "0x401040", object: "known", address: "0x401040", function: "bump", line: 28,
        code: "488304250020400011", instruction: "add qword ptr [0x402000], 0x11", branch: null}' trace.json
    require_tool python3
    analyzer -trace_select leaf,handler -json -outfile busy.json -trace \
        -printmode csv -outfile busy.csv -trace "$BUSY.er"
    python3 - <<'END'
import csv, json
rows = list(csv.DictReader(open("busy.csv")))
assert {"signal", "kernel_write", "thread_create", "read"} <= {row["kind"] for row in rows}
assert all(None not in row and None not in row.values() for row in rows)
assert [{key: value for key, value in row.items() if value} for row in rows] == [
    {key: str(value) for key, value in row.items() if value is not None}
    for row in json.load(open("busy.json"))["trace"]]
END
}

@test "-export sqlite adds TracerGrind's tables to the profile's" {
    require_tool sqlite3
    assemble known
    collect -q --trace ./known one two
    run -0 analyzer -export sqlite shared.db
    assert_contains "$output" 'shared.db holds the values that the traced code read and wrote'
    [[ $(sqlite3 shared.db .dump) != *'one two'* ]]
    analyzer -arguments on -export sqlite known.db
    diff <(grep '^\[[IM]' "$PROGRAMS/trace/known.txt") <(sqlite3 known.db "
        SELECT line FROM (
            SELECT rowid AS id, 0 AS turn, printf('[I] %s: %s', substr(ip, 3), dis) AS line FROM ins
            UNION ALL
            SELECT ins_id, mem.rowid, printf('[M] EXEC_ID: %d INS_ADDRESS: %s START_ADDRESS: %s '
                || 'LENGTH: %d MODE: %s DATA: %s', bbl_id - 1, substr(ins.ip, 3), substr(addr, 3), size,
                type, data) FROM mem JOIN ins ON ins.rowid = ins_id)
        ORDER BY id, turn")
    run -0 sqlite3 known.db "SELECT * FROM bbl WHERE rowid = 2; SELECT * FROM mem WHERE rowid = 3;
        SELECT op FROM ins WHERE rowid = 2; SELECT * FROM thread; SELECT base, end FROM lib;
        SELECT value FROM info WHERE key IN ('ARGS', 'TRACERGRIND_VERSION') ORDER BY key;
        SELECT exclusive_instructions FROM totals WHERE name = 'bump'"
    diff - <(echo "$output") <<'END'
0x0000000000401040|0x0000000000401049|10|1
4|0x0000000000401040|W|0x0000000000402000|0x0000000000402007|8|a82d220000000000|0x0000000000222da8
bb02000000
1|0|8
0x0000000000401000|0x000000000040104a
one two
1.4
4
END
}

@test "at its size limit the trace stops with a warning, and the program goes on" {
    run -0 --separate-stderr collect -q -a off --trace --trace-limit=1M "$BUSY" 300000
    [[ $output == 'done' ]]
    # shellcheck disable=SC2154 # bats sets it
    assert_contains "$stderr" 'the trace is full at 1.0'
    (($(cat test.1.er/streams/* | wc -c) < 2000000))
    run -0 --separate-stderr analyzer -trace_select 0x1-0x1 -trace
    assert_contains "$output" '[!] TRUNCATED'
    assert_contains "$stderr" '--trace-limit'
    run -0 analyzer -json -overview
    assert_json '.overview | (.warnings | any(contains("--trace-limit"))), .totals["bytes-written"] > 2400000'
    run -125 collect --trace --trace-limit=lots true
    run -125 collect --trace-limit=1M true
}

@test "a damaged or cut trace yields the rest" {
    collect -q -a off --trace=main "$BUSY" 500000
    local stream=(test.1.er/streams/*)
    analyzer -trace | grep -o 'W DATA.*' >whole
    printf 'damage' | dd of="${stream[0]}" bs=1 seek=2000000 conv=notrunc status=none
    analyzer -trace 2>warnings | grep -oE 'W DATA.*|GAP' >damaged
    grep -q 'damaged or missing' warnings
    local gap
    gap=$(grep -n GAP damaged | cut -d: -f1)
    ((gap > 50000 && $(wc -l <damaged) > gap + 50000))
    cmp <(head -n $((gap - 1)) damaged) <(head -n $((gap - 1)) whole)
    cmp <(tail -n 50000 damaged) <(tail -n 50000 whole)
    truncate -s 1500000 "${stream[0]}"
    analyzer -trace 2>warnings | grep -o 'W DATA.*' >short
    grep -q incomplete warnings
    (($(wc -l <short) > 50000))
    cmp short <(head -n "$(wc -l <short)" whole)
}

@test "what cannot be done is explained" {
    collect -q -o sampled.er true
    run -2 analyzer -trace sampled.er
    assert_contains "$output" 'collect --trace'
    run -2 analyzer -focus main -trace "$BUSY.er"
    assert_contains "$output" '-trace_select'
    run -2 analyzer -trace_select data: -trace "$BUSY.er"
    assert_contains "$output" 'a name is missing'
    run -2 analyzer -trace_show colour -trace "$BUSY.er"
    assert_contains "$output" 'symbols, lines'
    run -0 analyzer -trace_select leaf,laef -trace "$BUSY.er"
    assert_contains "$output" "matches -trace_select 'laef';"
    analyzer -merge merged.er "$BUSY.er"
    run ! analyzer -trace merged.er
    assert_contains "$output" merged
}
