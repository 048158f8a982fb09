#!/usr/bin/env bats
# Filters, folded libraries, and the reports that show single samples and paths.
# shellcheck disable=SC2016 # dollars in single quotes are jq's

load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile analyzer/parts.c -fno-optimize-sibling-calls -ldl
    collect -q -p hi -o run.er ./parts
    analyzer -json -overview -samples -functions -threads -processes -phases run.er >all.json
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

# agrees_with_samples JQ_CONDITION FILTER...: the filter keeps exactly the samples that meet it.
agrees_with_samples() {
    run -0 --separate-stderr analyzer "${@:2}" -json -overview -functions -threads run.er
    echo "$output" >"$BATS_TEST_TMPDIR/filtered.json"
    assert_json "(\$all[0].samples | map(select($1)) | length) as \$count | \$count > 0,
        \$count < \$all[0].overview.samples, .overview.samples == \$count,
        (.functions, .threads | .[0].exclusive.samples == \$count, ([.[1:][].exclusive.samples] | add) == \$count),
        any(.overview.warnings[]; test(\"^filtered by\"))" "$BATS_TEST_TMPDIR/filtered.json" --slurpfile all all.json
}

@test "-samples lists every sample in order of time, and they add up to the other reports" {
    assert_json '(.samples | length) == .overview.samples, (.samples | map(.time) | . == sort),
        (.samples | map(select(.stack | test(";early(;|$)"))) | length) == (.functions | named("early").inclusive.samples),
        (.samples | map(select(.phase == "second")) | length) == (.phases | named("second").exclusive.samples),
        (.samples | map(select(.stack | test(";in_thread"))) | all(.process == 1 and .thread == 2)),
        (.samples | map(select(.stack | test(";in_child"))) | all(.process == 2)),
        .samples[-1].time <= .overview.elapsed' all.json
}

@test "each filter keeps exactly its samples" {
    local tid
    tid=$(jq '.threads[] | select(.name == "worker").tid' all.json)
    agrees_with_samples '.thread == 2' -thread_select 2
    agrees_with_samples '.thread == 2' -thread_select worker
    agrees_with_samples '.thread == 2' -thread_select "tid:$tid"
    agrees_with_samples '.process == 2 or .thread == 2' -thread_select '2:1, 1:2-9'
    agrees_with_samples '.process == 2' -process_select 2
    agrees_with_samples '.phase == "second"' -phase_select second
    agrees_with_samples '.phase == null' -phase_select '<No-phase>'
    agrees_with_samples '.time >= 0.05 and .time < 0.35' -time 50ms-0.35
    agrees_with_samples '.time >= 0.3' -time 0.3-
    agrees_with_samples '.stack | test(";(in_thread|in_child)(;|$)")' -focus '^in_(thread|child)$'
    agrees_with_samples '.stack | test(";sorting(;|$)") | not' -ignore '^sorting$'
    agrees_with_samples '(.stack | test(";sorting(;|$)") and (test(";compare(;|$)") | not))' -focus '^sorting$' -ignore '^compare$'
}

@test "a filter can be lifted, and threads keep their numbers under one" {
    run -0 --separate-stderr analyzer -json -thread_select 2 -focus in_ -threads -thread_select all -focus '' -functions run.er
    assert_json '(.threads | length) == 2, .threads[1].thread == 2'
    diff <(jq .functions <<<"$output") <(jq .functions all.json)
}

@test "a filter that cannot be meant gets one line and status 2" {
    local case
    for case in 'thread_select|9|no thread' 'process_select|1,x|no process' 'time|3-1|later end' 'time|1,5-2|later end' \
        'phase_select|third|no sample' 'focus|a(|regular expression' 'object_hide|libnone|no load object'; do
        IFS='|' read -r command argument message <<<"$case"
        run -2 analyzer "-$command" "$argument" -functions run.er
        ((${#lines[@]} == 1))
        assert_contains "$output" "$message"
    done
}

@test "a hidden library is one frame, and its callbacks stay" {
    run -0 analyzer -object_hide libc -folded run.er
    assert_contains "$output" '_start;<libc.so.6>;main;sorting;<libc.so.6>;compare;<libc.so.6> '
    [[ $output != *'<libc.so.6>;<libc.so.6>'* ]]
    run -0 analyzer -object_api libc.so.6 -folded run.er
    assert_contains "$output" '_start;__libc_start_main;main;sorting;snprintf '
    [[ $output != *'snprintf;'* ]]
    diff <(analyzer -object_hide all -object_show all -folded run.er) <(analyzer -folded run.er)
}

@test "in every view and under every folding, the total is the same and the sums hold" {
    local view libc program
    for view in user expert machine; do
        for libc in show api hide; do
            for program in show api hide; do
                analyzer -viewmode "$view" "-object_$libc" libc "-object_$program" parts -json \
                    -functions -lines -objects -callers-callees -calltree -bottomup run.er
            done
        done
    done | jq -s . >"$BATS_TEST_TMPDIR/views.json"
    assert_json 'length == 27, (.[] | $all[0].overview.totals as $total
        | (.functions, .lines, .objects | .[0].inclusive == $total, ([.[1:][].exclusive.samples] | add) == $total.samples),
          ([.calltree[].exclusive.samples] | add) == $total.samples,
          ([.bottomup[] | select(.depth == 1 and .exclusive.cpu > 0) | [.name, .object, .exclusive.samples]] | sort)
            == ([.functions[1:][] | select(.exclusive.cpu > 0) | [.name, .object, .exclusive.samples]] | sort),
          (.["callers-callees"][1:][] | .inclusive.samples == ([.callers[].attributed.samples] | add),
            .inclusive.samples == ([.callees[].attributed.samples, .exclusive.samples] | add)))' \
        "$BATS_TEST_TMPDIR/views.json" --slurpfile all all.json
}

@test "-bottomup leads from a function to its callers, and -hotpath follows the heaviest" {
    run -0 --separate-stderr analyzer -json -focus '^early$' -bottomup -focus '' -thread_select 1:1 -hotpath run.er
    assert_json '.bottomup[1:3] | map(.name) == ["early", "main"] and .[0].exclusive == .[1].exclusive'
    assert_json '.hotpath | (map(.name) | index(["main", "sorting"]) != null), map(.depth) == [range(length)]'
}
