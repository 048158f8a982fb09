#!/usr/bin/env bats
# The commands of docs/guide/tutorial.md, as they stand there, and those that docs/guide/migrating.md names.
load helpers

@test "the tutorial's commands find the slow line, and confirm the fix" {
    require_tool cc
    cp "$SOURCE/examples/wordfreq.c" .
    sed -n 's/^    \$ //p' "$SOURCE/docs/guide/tutorial.md" >commands
    run -0 bash -e commands
    local shown=$output line
    grep -E '^## .* 6[01]\. ' <<<"$shown"
    grep -E ' -[0-9.]+! .* find_entry$' <<<"$shown"
    while IFS= read -r line; do
        assert_contains "$shown" "$line"
    done < <(grep -oE ' [0-9]+\.     .*' "$SOURCE/docs/guide/tutorial.md")
    [[ $(grep -E '^ +[0-9]+ [a-z]+$' <<<"$shown" | sort | uniq -c | awk '{print $1}' | xargs) == '2 2 2' ]]
    [[ -s before.html ]]
    run -3 analyzer -fail_on_regression 10 after.er before.er
}

# options_under HEADING: those in the last column of the tables that have that heading there.
options_under() {
    awk -F'|' -v heading="$1" 'NF < 3 { is_ours = 0; next }
        is_ours { print $(NF - 1) }
        $(NF - 1) == " `" heading "` " { is_ours = 1 }' "$SOURCE/docs/guide/migrating.md" |
        grep -oE '`-[A-Za-z_-]+' | tr -d '`' | sort -u
}

@test "the options that the migration tables recommend exist" {
    local command option options
    for command in collect analyzer; do
        options=$(options_under $command)
        [[ -n $options ]]
        run -0 $command --help
        for option in $options; do
            assert_contains "$output" $'\n'"  $option "
        done
    done
}
