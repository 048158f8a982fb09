#!/usr/bin/env bats
# Events are charged to the instruction and the data that caused them.
# shellcheck disable=SC2016 # dollars in single quotes are jq's

load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile analyzer/chase.c
    collect -q -p hi -o chase.er ./chase
    nm chase | jq -R -n '[inputs | split(" ") | {(.[2]): ("0x" + (.[0] | sub("^0+"; "")))}] | add' >labels.json
}

# assert_moved FUNCTION LABEL OUTCOME [SETTING...]: the samples that the clock took just after the
# function's load are all at LABEL with that outcome.
assert_moved() {
    cd "$BATS_FILE_TMPDIR" || return
    run -0 --separate-stderr analyzer -json -skid off -pcs "${@:4}" -pcs chase.er
    assert_json '$labels[0] as $at | (.pcs[] | select(.address == $at[$name + "_next"]).exclusive.samples) as $taken
        | .["pcs#2"][] | select(.address == $at[$place] and .attribution == $outcome)
        | .function == $name and $taken > 0 and .exclusive.samples >= $taken' \
        <(echo "$output") --slurpfile labels labels.json --arg name "$1" --arg place "$2" --arg outcome "$3"
}

@test "-skid moves a pointer chase's samples onto the load" {
    assert_moved straight straight_load validated -skid on
}

@test "with a branch target in between, they stay there as <branch target>" {
    assert_moved joined joined_next branch-target -skid on -trust_skid on
    run -0 analyzer -skid on -disasm joined chase.er
    assert_contains "$output" '<branch target>'
}

@test "behind an unresolved jump they are unvalidated, and move only if trusted" {
    assert_moved computed computed_next unvalidated -skid on
    assert_moved computed computed_load unvalidated -skid on -trust_skid on
}

@test "the overview counts every sample under one outcome" {
    run -0 --separate-stderr analyzer -json -skid off -overview -skid on -overview "$BATS_FILE_TMPDIR/chase.er"
    assert_json '(.overview | .attribution.sampled == .samples),
        (.["overview#2"] | ([.attribution[]] | add) == .samples and .attribution.validated > 0)'
}

@test "by default time is corrected on x86-64, with or without lines, but not in the machine view" {
    require_architecture x86_64
    assert_moved straight straight_load validated -skid auto
    run -0 --separate-stderr analyzer -json -viewmode machine -overview -pcs chase.er
    assert_json '.overview | .attribution.sampled == .samples'
    strip --strip-debug chase -o "$BATS_TEST_TMPDIR/lineless"
    cd "$BATS_TEST_TMPDIR"
    collect -q -o run.er ./lineless
    printf 'json\nfunctions\npcs\nfunctions\n' >script
    run -0 --separate-stderr analyzer -script script run.er
    assert_json '.functions == .["functions#2"], (.pcs[1] | .attribution == "validated" or .attribution == "branch-target" or .attribution == "unvalidated")'
}

# A misplaced sample is one that falls on the loop's other instructions, which take up to 3%. The
# bound is six standard errors below that, for the 120 ticks that the faults get.
@test "in loops whose costly line is known, the default report charges that line" {
    require_architecture x86_64
    compile analyzer/known_costs.c
    collect -q -o run.er ./known_costs
    analyzer -json -lines run.er >lines.json
    local loop
    for loop in chase search seek columns divide atomic fill fault; do
        assert_json '[.lines[] | select(.function == $loop)]
            | (.[] | select(.line == $line).inclusive.cpu) > 0.87 * (map(.inclusive.cpu) | add)' lines.json \
            --arg loop $loop --argjson line "$(grep -n "/\* $loop \*/" "$PROGRAMS/analyzer/known_costs.c" | cut -d: -f1)"
    done
}

@test "page faults never move, and -data names what they touched" {
    require_perf_events
    compile analyzer/arrays.c
    collect -q -h page-faults,1 -o run.er ./arrays
    run -0 --separate-stderr analyzer -json -skid on -overview -pcs -data run.er
    assert_json '(.overview | .attribution.exact == .samples),
        (.pcs | map(select(.function == "touch" and .line == $line)) | length == 1 and .[0].exclusive["page-faults"] == 117)' \
        <(echo "$output") --argjson line "$(grep -n 'the store' "$PROGRAMS/analyzer/arrays.c" | cut -d: -f1)"
    assert_json '.data | map({(.name | sub(".*/"; "")): .exclusive["page-faults"]}) | add
        | .apples == 50, .pears == 30, .["mapped.dat"] == 10, .["<Heap>"] >= 20, .["<Stack>"] >= 7'
    assert_json '(.data_pages, .data_lines) | map(select(.name == "apples")) | length == 50'
}

# addresses_of LIST PROGRAM: those of the labels in the file LIST, as JSON.
addresses_of() {
    nm --special-syms "$2" | awk 'NR == FNR {used[$1]; next} $3 in used {sub("^0+", "", $1); print "0x" $1}' "$1" - |
        jq -R . | jq -s unique
}

# The labels that the compiler itself jumps to or lists in a table.
compilers_targets() {
    sed -n '/^dispatch:/,/^main:/p' switches.s |
        sed -nE 's/^\t(j[a-z]+|b[.a-z]*|[ct]bn?z|\.long|\.quad|\.byte|\.word)\t[^.]*(\.L(BB[0-9]+_)?[0-9]+)\b.*/\2/p' >used
    addresses_of used switches
}

@test "branch targets include the cases of a jump table" {
    require_tool clang
    for variant in 'gcc -O2 -pie' 'gcc -O2 -no-pie -fno-pie' 'gcc -O0' 'clang -O2 -fno-addrsig -fno-integrated-as'; do
        read -ra flags <<<"$variant"
        "${flags[@]}" -w -S "$PROGRAMS/analyzer/switches.c"
        "${flags[@]}" -w -Wa,-L -Wl,--discard-none switches.s -o switches
        collect -q -O run.er ./switches
        run -0 analyzer -viewmode machine -disasm dispatch run.er
        [[ $output != *'not all of its branch targets'* ]]
        run -0 --separate-stderr analyzer -viewmode machine -json -disasm dispatch run.er
        assert_json '[.disasm[] | select(.address | IN($wanted[]))] | length >= 6 and all(.branch_target)' \
            <(echo "$output") --argjson wanted "$(compilers_targets)"
        assert_json '[.disasm[] | select(.branch_target)] | length <= ($wanted | length) + 2' \
            <(echo "$output") --argjson wanted "$(compilers_targets)"
    done
}

@test "branch targets include landing pads" {
    require_tool g++
    g++ -O2 -fno-reorder-blocks-and-partition -S "$PROGRAMS/analyzer/templates.cc"
    g++ -Wa,-L -Wl,--discard-none templates.s -o templates
    collect -q -o run.er ./templates >/dev/null
    sed -n '/^main:/,/\.size\tmain,/s/^\t\.uleb128 \(\.L[0-9]*\)-\.LFB.*/\1/p' templates.s >used
    run -0 --separate-stderr analyzer -viewmode machine -json -disasm main run.er
    assert_json '[.disasm[] | select(.address | IN($pads[]))] | length > 0 and all(.branch_target)' \
        <(echo "$output") --argjson pads "$(addresses_of used templates)"
}
