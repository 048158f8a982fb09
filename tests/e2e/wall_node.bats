#!/usr/bin/env bats
# The JavaScript frames of blocked threads, on the node that is on PATH and on each that NODES lists.
# shellcheck disable=SC2016 # these variables are jq's
load helpers
load recording
load wall

setup() {
    enter_test_folder
    require_schedstat
    stolen=0
    require_tool node
    read -ra nodes <<<"node ${NODES-}"
    unset NODE_OPTIONS
}

feed() {
    local tries
    for ((tries = 0; tries < 1200; tries++)); do
        [[ ! -e ready ]] || break
        sleep 0.05
    done
    sleep 1
    echo
}

record_blocked() {
    rm -f ready
    record_planted "$@" "$PROGRAMS/javascript/blocked.js" < <(feed 3>&-)
    report_waits
    jq -Rn '[inputs | split(" ") | {(.[0]): (.[1] | tonumber)}] | add' truth >truth.json
}

@test "blocked stacks have their interpreted and compiled functions, and node's workers are idle" {
    local node
    for node in "${nodes[@]}"; do
        record_blocked "$node"
        assert_waits '. as $all | ("onAtomics", "onPipe", "onChild") as $name | $truth[0][$name] as $planted |
            $all | under($name) | sum(.asleep) | near($planted; 0.05 * $planted + $stolen)' \
            --slurpfile truth truth.json --argjson stolen "$stolen"
        assert_waits '[.stacks[] | select(.asleep > 0.02) | .frames | map(sub(" .*"; "")) | join(";") | select(test(";on[A-Z]"))] |
            length >= 3, all(test(";measure;(<anonymous>;(onAtomics;v8::|onPipe;readSync;|onSync;(fsync|write)Sync;)|onChild;execFileSync;spawnSync;)"))'
        assert_waits '.stacks | map(select(any(.frames[]; startswith("uv_cond_wait")) and .frames[0] == "<Idle>")) | sum(.asleep) > 8'
        assert_waits '.threads[] | select(.process == 1 and .thread > 1) | .exclusive["wall-blocked"] < 0.1 * .elapsed + 0.1'
    done
}

@test "--javascript off leaves blocked stacks without JavaScript" {
    record_blocked --javascript off node
    assert_waits '(under("measure") | length == 0), (under("<syscall:read>") | sum(.blocked) > 0.9)'
}
