#!/usr/bin/env bats
# -compare, on two builds whose times are set by their own CPU clocks.
# shellcheck disable=SC2016 # dollars in single quotes are jq's

load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    mkdir -p runtime old new
    cp "$PROGRAMS/runtime/burn.h" runtime
    cp "$PROGRAMS/analyzer/versions.c" old
    # The new build has another name, and its functions are elsewhere in the file and in memory.
    sed '2i __attribute__((used)) static int padding(int x)\n{\n    return x * x;\n}' old/versions.c >new/versions.c
    compile old/versions.c -DCHANGING_MS=300 -o old/program
    compile new/versions.c -DCHANGING_MS=750 -o new/renamed
    collect -q -p hi -o before.er old/program
    collect -q -p hi -o after.er new/renamed
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

@test "each side has the numbers of its own experiment, matched by name" {
    analyzer -json -functions before.er >before.json
    analyzer -json -functions after.er >after.json
    analyzer -compare on -json -functions before.er after.er >both.json
    assert_json '("<Total>", "main", "changing", "steady", "spend") as $name | .functions
        | (map(select(.name == $name)) | length == 1), (named($name)
        | .inclusive == ($before[0].functions | named($name).inclusive),
          .compared[0].inclusive == ($after[0].functions | named($name).inclusive))' \
        both.json --slurpfile before before.json --slurpfile after after.json
}

@test "the change is marked in functions, lines, callers and the tree, and nothing else is" {
    run -0 --separate-stderr analyzer -compare delta -json -functions -lines -csingle spend -calltree before.er after.er
    assert_json 'def marked: [.[] | select(.compared[0].significant | .inclusive or .attributed) | .name // .function];
        (.functions, .lines, .csingle[0].callers, .calltree | marked | index("changing") != null and index("steady") == null),
        (.lines | map(select(.function == "steady" and .inclusive.cpu + .compared[0].inclusive.cpu > 0.1)) | length == 1)'
}

@test "text shows differences or ratios, and CSV and folded stacks show both sides" {
    local text
    text=$(analyzer -compare delta -sort i.cpu -functions before.er after.er)
    assert_contains "$text" '#1 is before.er; #2 is after.er'
    grep -E ' \+0\.[345][0-9]{2}! +changing$' <<<"$text"
    grep -E '[0-9] +steady$' <<<"$text"
    analyzer -compare ratio -functions before.er after.er | grep -E ' x [23]\.[0-9]{3}! +changing$'
    analyzer -compare on -folded before.er after.er | grep -E ';changing;spend [0-9]+ [0-9]+$'
    analyzer -compare on -printmode csv -functions before.er after.er | python3 -c 'import csv, sys
row, = (row for row in csv.DictReader(sys.stdin) if row["name"] == "changing")
assert float(row["inclusive.cpu#2"]) > 2 * float(row["inclusive.cpu"]) and row["inclusive.significant#2"] == "true"'
}

@test "-fail_on_regression exits with 3 for a significant rise beyond its percentage, and only then" {
    run -3 analyzer -viewmode machine -fail_on_regression 50 before.er after.er
    assert_contains "$output" 'regression in after.er: the cpu of changing is up'
    # Only the two functions' own times are set; the share of their clock readings is not.
    run -0 analyzer -viewmode machine -ignore clock_gettime -fail_on_regression 400% before.er after.er
    run -0 analyzer -fail_on_regression 0 after.er before.er
    run -0 analyzer -fail_on_regression 0 before.er before.er
    run -2 analyzer -fail_on_regression 5 before.er
    run -2 analyzer -fail_on_regression 2,5 before.er after.er
}

@test "comparing can be turned off again, and too many experiments are refused" {
    diff <(analyzer -compare on -outfile /dev/null -functions -outfile - -compare off -functions before.er after.er) \
        <(analyzer -functions before.er after.er)
    run -2 analyzer -compare on before.er{,,,,,,,,,,}
    assert_contains "$output" 'at most 10 experiments'
}
