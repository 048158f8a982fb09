# Shared by the tests of the metric wall: `load wall`, after `load recording`.
# shellcheck disable=SC2016 # these variables are jq's

require_schedstat() {
    [[ $(cut -d' ' -f3 /proc/self/schedstat) -gt 0 ]] || skip "this kernel has no schedstat"
}

# Writes waits.json: the overview, the threads, and `stacks`, each with its `frames` and `seconds`.
report_waits() {
    analyzer -json "$@" -overview -threads -findings -blocked -sort wall -folded run.er 2>/dev/null |
        jq '.stacks = [.folded[] | {frames: (.stack | split(";")), seconds: .exclusive.wall,
            blocked: .exclusive["wall-blocked"], asleep: (.exclusive.wall - (.exclusive.cpu // 0))}] |
            del(.folded)' >waits.json
}

# assert_waits FILTER [JQ_OPTION...]: on waits.json. The filter may use `under(FUNCTION)`, which gives
# the stacks that have it, and `sum(FIELD)` of those.
assert_waits() {
    assert_json 'def under($name): [.stacks[] | select(any(.frames[]; . == $name or endswith("." + $name)))];
        def sum(field): map(field) | add // 0; '"$1" waits.json "${@:2}"
}

# Each thread's wall equals its life within 2%, or within the two samples of CPU time that it may
# have too many; the longest tick is 10 ms.
assert_wall_is_life() {
    assert_waits '.threads[] | select(.elapsed) | .elapsed as $life |
        .exclusive.wall | near($life; [0.02 * $life, 0.02] | max)'
}
