#!/usr/bin/env bats
# The reports and settings, on a program whose shares of work are known.
# shellcheck disable=SC2016 # dollars in single quotes are jq's

load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile analyzer/shares.c
    collect -q -p hi -o run.er -C 'first try' ./shares 400
    analyzer -viewmode machine -json -overview -functions -callers-callees -calltree -lines -pcs \
        -objects -threads -processes run.er >machine.json
    analyzer -json -functions -callers-callees -lines -pcs run.er >user.json
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

line_of() {
    grep -n "$1" "$PROGRAMS/analyzer/shares.c" | cut -d: -f1
}

@test "work in the ratio 1:2:5 shows as that" {
    # With n samples a share's standard deviation is at most 0.5 / sqrt(n); this allows five.
    assert_json '(2.5 / (.overview.samples | sqrt) + 0.01) as $margin | .overview.totals.cpu as $total
        | .functions | (named("one").exclusive.cpu / $total | near(1 / 8; $margin)),
          (named("two").exclusive.cpu / $total | near(2 / 8; $margin)),
          (named("five").exclusive.cpu / $total | near(5 / 8; $margin))' machine.json
}

@test "recursion counts once in inclusive metrics" {
    assert_json '.functions | (named("two") | .inclusive == .exclusive),
        (named("five").inclusive.samples - named("bounce").inclusive.samples | near(0; 10)),
        named("main").inclusive.cpu <= named("<Total>").inclusive.cpu' machine.json
}

@test "callers add up to inclusive, and so do callees with exclusive" {
    for view in machine user; do
        assert_json '.["callers-callees"][1:][] | . as $function | ("samples", "cpu", "system") as $metric
            | ([.callers[].attributed[$metric]] | add), ([.callees[].attributed[$metric], .exclusive[$metric]] | add)
            | near($function.inclusive[$metric]; 1e-9)' "$view.json"
    done
}

@test "a recursive function is attributed by its innermost call" {
    assert_json '.["callers-callees"] | (named("two") | .callers[0].name == "two"
            and (.callees | named("two").attributed.samples == 0)),
        (named("five") | .callers[0].name == "bounce" and .callers[0].attributed.cpu > 0.99 * .inclusive.cpu)' machine.json
}

@test "every list divides the same total" {
    assert_json '.overview.totals as $total | (.functions, .lines, .pcs, .objects, .threads, .processes)
        | .[0].exclusive == $total, ([.[1:][].exclusive.cpu] | add | near($total.cpu; 1e-6)),
          ([.[1:][].exclusive.samples] | add) == $total.samples' machine.json
    assert_json '.overview.totals as $total | .calltree[0].inclusive == $total,
        ([.calltree[].exclusive.samples] | add) == $total.samples' machine.json
    assert_json '.functions[0] == $machine[0].functions[0]' user.json --slurpfile machine machine.json
}

@test "the user view shows an inlined call as a frame, at the line of the call" {
    assert_json '.functions | named("spin").exclusive.cpu > 0.9 * .[0].exclusive.cpu' user.json
    assert_json '.lines | map(select(.function == "one")) | max_by(.inclusive.cpu) | .line == $line and .file == "shares.c"' \
        user.json --argjson line "$(line_of 'the call in one')"
    assert_json '[.functions[].name] | index("spin") == null' machine.json
}

@test "a caller's row has the address that objdump gives the call" {
    local address
    address=$(objdump -d --disassemble=main shares | awk '/(call|bl)\t? .*<five>|\tbl\t.*<five>/ {sub(":", "", $1); print "0x" $1}')
    assert_json '.pcs[] | select(.address == $address and .inclusive.samples > 10)
        | .function == "main" and .attribution == null and .line == $line' \
        machine.json --arg address "$address" --argjson line "$(line_of 'the call in main')"
}

@test "folded stacks are in microseconds, without the root" {
    run -0 --separate-stderr analyzer -folded run.er
    assert_contains "$output" ';main;five;bounce;five;bounce;five;spin '
    [[ $output != *'<Total>'* ]]
    assert_json '.overview.totals.cpu * 1e6 | near($sum; 100)' machine.json --argjson sum "$(awk '{sum += $NF} END {print sum}' <<<"$output")"
}

@test "the default report fits a screen, and its hints work" {
    run -0 analyzer run.er
    ((${#lines[@]} <= 30))
    assert_contains "$output" 'first try'
    local hints=0 hint
    while read -r hint; do
        eval "$hint" >/dev/null
        hints=$((hints + 1))
    done < <(grep -o 'analyzer -.*run.er' <<<"$output")
    ((hints == 3))
}

@test "annotated source marks the hot lines" {
    run -0 analyzer -source spin run.er
    grep -q '^## .*\(the loop\|value \* value\)' <<<"$output"
    run -0 analyzer -json -source shares.c run.er
    assert_json '(.source | length) == $count, (.source[] | .changed == false)' <(echo "$output") \
        --argjson count "$(wc -l <"$PROGRAMS/analyzer/shares.c")"
}

@test "annotated machine code has objdump's instructions, and names calls" {
    run -0 analyzer -json -disasm five run.er
    diff <(jq -r '.disasm[].address' <<<"$output") \
        <(objdump -d --no-show-raw-insn --disassemble=five shares | awk '/^ +[0-9a-f]+:/ {sub(":", "", $1); print "0x" $1}')
    assert_json 'any(.disasm[]; .operand == "bounce")'
}

@test "cold stretches are elided unless the limit is 0" {
    run -0 analyzer -disasm __libc_start_main run.er
    assert_contains "$output" 'without samples; -limit 0 shows all'
    run -0 analyzer -limit 0 -disasm __libc_start_main run.er
    [[ $output != *'without samples'* ]]
}

@test "settings hold for the reports after them" {
    run -0 analyzer -json -limit 2 -functions -sort i.totalcpu -limit 0 -func -sort NAME --functions run.er
    assert_json '(.functions | length) == 2, (.["functions#2"] | map(.inclusive.cpu) | . == (sort | reverse)),
        (.["functions#3"][1:] | map(.name) | . == sort)'
    run -0 analyzer -limit 2 -metrics 'i%user:e.samples:name' -functions run.er
    assert_contains "$output" 'Incl. user  Excl. samples  Name'
    assert_contains "$output" 'more; -limit 0 shows all'
    run -0 analyzer -functions -limit 3 run.er
    assert_contains "$output" '-limit had no effect'
}

@test "CSV has the numbers that JSON has" {
    require_tool sqlite3
    analyzer -printmode csv -functions run.er >functions.csv 2>/dev/null
    run -0 sqlite3 :memory: '.import --csv functions.csv f' "select \"exclusive.cpu\" from f where name = 'spin'"
    assert_json '.functions | named("spin").exclusive.cpu == $value' user.json --argjson value "$output"
}

@test "several experiments are summed in one tree" {
    run -0 --separate-stderr analyzer -json -functions -treestats run.er run.er
    assert_json '.functions | named("spin").exclusive.samples == 2 * ($once[0].functions | named("spin").exclusive.samples)' \
        <(echo "$output") --slurpfile once user.json
    diff <(jq .treestats <<<"$output") <(analyzer -json -treestats run.er | jq .treestats)
}

@test "without an experiment it takes the newest" {
    enter_test_folder
    collect -q -o test.2.er true older
    sleep 0.05
    collect -q -o test.1.er true newer
    run -0 --separate-stderr analyzer -json
    assert_json '.overview.command == ["true", "newer"], (.functions | length > 0)'
}

@test "bad usage gets one line and status 2" {
    local case words
    for case in '-fsingle nowhere|no function' '-csingle bounse|did you mean' '-fsingle o|could mean' '-sort cycles|no metric' \
        '-metrics e.cpu:x|no metric' '-limit -1|whole number' '-viewmode odd|one of' '-funtcions|did you mean' '-c|ambiguous'; do
        read -ra words <<<"${case%|*}"
        run -2 analyzer "${words[@]}" run.er
        ((${#lines[@]} == 1))
        assert_contains "$output" "${case#*|}"
    done
    run -2 analyzer run.er -limit
}

@test "what cannot be read gets one line and status 1" {
    enter_test_folder
    mkdir plain
    cp -r "$BATS_FILE_TMPDIR/run.er" newer.er
    cp -r newer.er broken.er
    sed -i 's/"version": 1,/"version": 99,/' newer.er/manifest.json
    truncate -s 40 broken.er/manifest.json
    local case
    for case in 'absent.er|No such file' 'plain|not an experiment' 'newer.er|format version 99' 'broken.er|damaged'; do
        run -1 analyzer "${case%|*}"
        ((${#lines[@]} == 1))
        assert_contains "$output" "${case#*|}"
    done
    run -1 analyzer
    assert_contains "$output" 'no test.N.er'
    run -1 bash -c 'analyzer "$0" >/dev/full' "$BATS_FILE_TMPDIR/run.er"
}
