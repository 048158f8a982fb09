#!/usr/bin/env bats
# Branch records, from the ring to the reports. No PMU is needed: the records are made up, over a
# real library, and binutils says what is at their addresses.
# shellcheck disable=SC2016 # these variables are jq's and awk's
load helpers

MISSED=1 PREDICTED=2 COND=0x100000 RET=0x600000 NOT_TAKEN=0x200000000

# Leaves each instruction's address, direct target or 0, type and function in `code`.
setup_file() {
    require_tool objdump addr2line
    cd "$BATS_FILE_TMPDIR" || return
    compile analyzer/made_up_ring.c -I"$SOURCE" -ldl
    compile analyzer/branchy.c -shared -fPIC -o branchy.so
    objdump -d --no-show-raw-insn branchy.so | sed -E 's/\t(bnd|notrack|repz) /\t/; s/ +(# |\/\/ ).*//' | awk '
        /^[0-9a-f]+ </ { name = substr($2, 2, length($2) - 3) }
        !/^ +[0-9a-f]+:/ { next }
        { type = "unknown" }
        $2 ~ /^(j|loop|b\.|[ct]bn?z)/ { type = "jcc" }
        $2 ~ /^(jmpq?|b|br)$/ { type = "jmp" }
        $2 ~ /^(call|bl$|blr)/ { type = "call" }
        $2 ~ /^ret/ { type = "return" }
        $2 ~ /^(syscall|sysenter|svc)/ { type = "syscall" }
        $2 ~ /^sysret/ { type = "sysret" }
        $2 ~ /^(int|brk)/ { type = "int" }
        $2 ~ /^[ie]ret/ { type = "iret" }
        $2 == "vmlaunch" { type = "vmentry" }
        { print "0x" substr($1, 1, length($1) - 1), ($NF ~ />$/ ? "0x" $(NF - 1) : 0), type, name }' >code
}

setup() {
    enter_test_folder
    cp "$BATS_FILE_TMPDIR"/{made_up_ring,branchy.so,code} .
    read -r JCC JCC_TO < <(awk '$3 == "jcc" && $4 == "caller"' code | cut -d' ' -f1,2)
    CALLEE=$(awk '$4 == "callee" { print $1; exit }' code)
    CALL=$(awk -v to="$CALLEE" '$3 == "call" && $2 == to { print $1 }' code)
    RETURN=$(awk '$3 == "return" && $4 == "callee" { print $1; exit }' code)
}

# Records standard input into run.er, and removes the library, so that only the archive has it.
record_branches() {
    { cat && echo; } | collect -q -o run.er ./made_up_ring ./branchy.so
    mv branchy.so elsewhere.so
    # An inexact sample, or one of time, whose callers cannot be proven would be charged where its signal came.
    jq '.metrics[0] += {cause: "other", precision: "exact"}' run.er/manifest.json >edited && mv edited run.er/manifest.json
}

# branch COUNT FROM TO BITS
branch() {
    local i
    for ((i = 0; i < $1; i++)); do printf '%s %s %x\n' "$2" "$3" $(($4)); done
}

record_planted() {
    {
        branch 1 "$JCC" "$JCC_TO" "$MISSED | $COND | $NOT_TAKEN"
        branch 2 "$JCC" "$JCC_TO" $MISSED
        branch 9 "$JCC" "$JCC_TO" $PREDICTED
        echo
        branch 5 "$CALL" "$CALLEE" 0
        branch 3 "$RETURN" "$JCC" "$PREDICTED | $RET"
        branch 1 "$RETURN" "$CALL" $MISSED
        branch 1 1 "$CALL" $MISSED
        branch 1 "$CALL" 1 $MISSED
        branch 4 0 0 $PREDICTED
    } | record_branches
}

@test "a record without a type gets its instruction's, as objdump reads it, and addr2line's line" {
    awk '{ print $1, $2 == "0" ? to : $2, 2 }' to="$CALLEE" code | record_branches
    analyzer -json -branches run.er >report.json
    diff <(awk '{ print $1, $3 }' code | sort) <(jq -r '.branches[] | "\(.from) \(.type)"' report.json | sort)
    assert_json '["call", "return", "jcc", "jmp", "syscall", "int", "iret"] - [.branches[].type] == []' report.json
    jq -r '.branches[] | select(.from_line and .type != "unknown") |
        "\(.from) \(.from_function) \(.from_file):\(.from_line)"' report.json >ours
    grep -q ' inlined ' ours
    diff <(cut -d' ' -f2- ours) \
        <(cut -d' ' -f1 ours | addr2line -fsp -e elsewhere.so | sed 's/ at / /; s/ (disc.*//')
    assert_json 'any(.branches[]; .to_function | test("rand.*plt"))' report.json
}

@test "an instruction that cannot have made the branch does not give its type" {
    local before
    before=$(awk '$3 == "jcc" && type == "unknown" { print last, $2; exit } { last = $1; type = $3 }' code)
    record_branches <<<"$before 0
        $JCC $CALLEE 0
        $CALL ffffffff81000000 0
        ffffffff81000040 $CALL 0"
    run -0 --separate-stderr analyzer -json -branches run.er
    assert_json '[.branches[] | {key: "\(.from) \(.to)", value: .type}] | from_entries ==
        {"'"$before"'": "jcc", "'"$JCC $CALLEE"'": "unknown", "'"$CALL"' 0xffffffff81000000": "hw int",
         "0xffffffff81000040 '"$CALL"'": "unknown"}'
}

@test "-branches counts by source and target, function and line, without the runtime's own" {
    record_planted
    run -0 --separate-stderr analyzer -json -overview -branches run.er
    assert_json '.branch_totals == {samples: 2, count: 25, mispredicted: 4, not_taken: 1, empty: 4}'
    assert_json '.overview.branch_records == 25'
    assert_json '(.branches, .branch_functions, .branch_lines) |
        (map(.count) | add) == 25, (map(.mispredicted) | add) == 4'
    assert_json '[.branches[] | [.from, .to, .type, .count, .mispredicted, .mispredicted_percent]] ==
        [["'"$JCC"'", "'"$JCC_TO"'", "jcc", 12, 3, 25], ["'"$CALL"'", "'"$CALLEE"'", "call", 5, 0, null],
         ["0x0", "0x0", "unknown", 4, 0, null], ["'"$RETURN"'", "'"$JCC"'", "return", 3, 0, 0],
         ["'"$RETURN"'", "'"$CALL"'", "return", 1, 1, 100]]'
    assert_json '.branch_functions[] | select(.from_function == "callee") |
        [.to_function, .to_object, .count, .mispredicted_percent] == ["caller", "branchy.so", 4, 25]'
    run -0 analyzer -limit 1 -branches run.er
    assert_contains "$output" '4 of the 16 with a verdict (25.00%)'
    [[ $output =~ 12\ +48.00\ +3\ +25.00\ +jcc\ +caller\ $JCC\ \(branchy.c:[0-9]+\)\ -\>\ $JCC_TO ]]
    assert_contains "$output" '... and 4 more'
    run -0 analyzer -printmode csv -branches run.er
    assert_contains "$output" "$JCC,$JCC_TO,jcc,caller,branchy.so,branchy.c,"

    run -0 --separate-stderr analyzer -json -focus '^callee$' -branches -focus '' -time 999-1000 -branches run.er
    assert_json '.branch_totals.count == 13, .["branches#2"] == []'
    run -2 analyzer -compare on -branches run.er run.er
    assert_contains "$output" 'one at a time'
    analyzer -merge merged.er run.er
    run ! analyzer -branches merged.er
    assert_contains "$output" 'branch records'
}

@test "-disasm has the same counts, also for a function that only branches were seen in" {
    {
        branch 3 "$JCC" "$JCC_TO" $PREDICTED
        branch 1 "$JCC" "$JCC_TO" $MISSED
        branch 2 "$RETURN" "$CALL" 0
    } | record_branches
    run -0 --separate-stderr analyzer -json -disasm caller -disasm callee run.er
    assert_json '[.[][] | select(.branches) | [.address, .branch_type, .branches, .mispredicted]] ==
        [["'"$JCC"'", "jcc", 4, 1], ["'"$RETURN"'", "return", 2, 0]]'
    run -0 analyzer -disasm caller -disasm callee run.er
    assert_contains "$output" '; 4 taken, 1 mispredicted (25.00%)'
    assert_contains "$output" "return to caller $CALL (branchy.c:"
}

@test "-samples has each branch's flags, the newest first" {
    record_planted
    run -0 --separate-stderr analyzer -json -samples run.er
    assert_json '[.samples[].flags | values] == ["jcc/miss,not_taken/", "call"]'
    assert_json 'first(.samples[].branches | values) | split(";") | length == 12,
        .[1] == "'"$JCC>$JCC_TO"' jcc/miss/", .[3] == "'"$JCC>$JCC_TO"' jcc"'
    run -0 analyzer -samples run.er
    assert_contains "$output" "return/miss/  callee $RETURN"
}

@test "an event reported at a branch's target is charged to the newest branch" {
    { branch 1 "$CALL" "$CALLEE" 0 && branch 1 "$JCC" "$JCC_TO" 0; } | record_branches
    jq '.metrics[0].precision = "next"' run.er/manifest.json >edited && mv edited run.er/manifest.json
    run -0 --separate-stderr analyzer -json -pcs run.er
    assert_json '[.pcs[] | select(.object == "branchy.so") | [.address, .attribution]] ==
        [["'"$CALL"'", "corrected"]]'
}

@test "-b is refused before the program starts, and -branches says what to record" {
    run -125 collect -b -o run.er touch ran
    assert_contains "$output" 'branches'
    if ! can_open_event cycles; then
        run -125 collect -b -h cycles -o run.er touch ran
        assert_contains "$output" '-b needs a hardware counter'
    fi
    [[ ! -e ran && ! -e run.er ]]
    collect -q -o run.er true
    run -0 analyzer -branches run.er
    assert_contains "$output" 'collect -b -h cycles'
}
