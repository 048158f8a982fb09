#!/usr/bin/env bats
# The distribution's own programs, as they come: stripped, optimised, without frame pointers.
# shellcheck disable=SC2016 # dollars in single quotes are jq's

load helpers

# The kernel's figure comes from bash's `times`, inside the run, so it is not one that collect made.
# The experiment also holds bash's last moments, which the margin's 10 ms covers.
check() {
    [[ -x $1 ]] || skip "$1 is not installed"
    collect -q -p hi -o run.er bash -c '"$@" >output && times >kernel' - "$@"
    local kernel
    kernel=$(tr ' ' '\n' <kernel | awk -F '[ms]' '{sum += 60 * $1 + $2} END {print sum}')
    run -0 --separate-stderr analyzer -json -overview -functions run.er
    jq -r --arg kernel "$kernel" '(.functions[] | select(.name == "<Unsampled>").exclusive.cpu) as $rest | .overview
        | "# \(.proven_stacks) of \(.samples) stacks proven; \(.totals.cpu) s, \($rest) s unsampled; kernel \($kernel) s"' <<<"$output" >&3
    assert_json '.overview | .complete, .samples > 100, .proven_stacks >= 0.999 * .samples - 1,
        (.totals.cpu | near($kernel; 0.02 * $kernel + 0.01))' <(echo "$output") --argjson kernel "$kernel"
    # The total would agree even with no samples at all.
    assert_json '.functions | ([.[] | select(.name == "<Unsampled>").exclusive.cpu] | add // 0) < 0.1 * .[0].exclusive.cpu'
}

@test "sqlite3" {
    check /usr/bin/sqlite3 :memory: 'create table t(a integer primary key, b text);
        with recursive n(i) as (select 1 union all select i + 1 from n where i < 300000)
        insert into t select i, hex(randomblob(12)) from n;
        create index tb on t(b); select count(*) from t x join t y on x.b = y.b'
}

@test "zstd with two threads" {
    seq 1500000 >numbers
    check /usr/bin/zstd -T2 -12 -B2M -c numbers
    run -0 --separate-stderr analyzer -json -threads run.er
    assert_json '[.threads[1:][] | select(.name == "zstd" and .exclusive.samples > 10)] | length >= 2'
}

@test "python3" {
    check /usr/bin/python3 -c 'import json, re, zlib
for _ in range(15):
    text = json.dumps([{"a": i, "b": str(i) * 3} for i in range(20000)])
    json.loads(text), re.findall(r"\d+3", text), zlib.compress(text.encode())'
}

@test "gcc's cc1" {
    for i in $(seq 150); do
        echo "int f$i(int *a, int n) { int s = 0; for (int i = 0; i < n; i++) s += a[i] * $i + a[n - i] / 3; return s; }"
    done >many.c
    check "$(gcc -print-prog-name=cc1)" -quiet -nostdinc -O3 many.c -o many.s
}
