#!/usr/bin/env bats
# A merged experiment reports what its inputs do together, however they were grouped.
# shellcheck disable=SC2016 # dollars in single quotes are jq's

load helpers
load ../programs/cluster/launchers

reports() {
    analyzer -json -overview -functions -pcs -folded -threads -processes -phases -ranks -imbalance \
        -source uneven -process_select rank:1-2 -functions -process_select all \
        -skid on -viewmode machine -focus even -lines "$@" 2>/dev/null |
        jq --sort-keys 'del(.overview.experiments, .overview.merged) | .overview.warnings |= sort'
}

@test "every grouping gives the reports of the sum, with the inputs and the programs gone" {
    cp "$PROGRAMS/cluster/uneven.c" .
    compile ./uneven.c
    compile cluster/phased.c -Wl,--build-id=none
    compile analyzer/generated.c -fno-omit-frame-pointer
    step 0 4 collect -q -a off -o a.er ./uneven 15 {}
    local faults=()
    ! can_open_event clock || faults=(-h 'page-faults,1')
    collect -q -a off -p hi "${faults[@]}" -o b.er sh -c './phased 60; true'
    rm "$(collect -q -o c.er ./generated)"
    run -137 collect -q -a off -F off -t 0.01-9 -o d.er sh -c './uneven 10; kill -KILL $$'
    printf XYZ | dd of="$(find a.er/streams -name '*.stream' | head -1)" bs=1 seek=30 conv=notrunc status=none
    reports {a,b,c,d}.er >sum.json
    assert_json '.overview | .damaged_blocks == 1 and .ranks == 4' sum.json

    analyzer -merge ab.er a.er b.er
    analyzer -merge left.er ab.er c.er d.er
    analyzer -process_select rank:0-1 -merge low.er a.er
    analyzer -process_select rank:2-3 -merge rest.er a.er
    analyzer -merge bcd.er rest.er b.er c.er d.er
    analyzer -merge right.er low.er bcd.er
    rm -r {a,b,c,d,ab,low,rest,bcd}.er uneven uneven.c phased generated
    reports left.er | diff sum.json -
    reports right.er | diff sum.json -
    diff <(analyzer -overview left.er) <(analyzer -overview right.er)
}

@test "samples of an OpenMP program keep what its views need" {
    cat >team.c <<'END'
int main(void) {
#pragma omp parallel num_threads(2)
    for (volatile int i = 0; i < 30000000; i++) continue;
}
END
    compile ./team.c -fopenmp
    collect -q -a off -o run.er ./team
    analyzer -merge all.er run.er
    for mode in user expert machine; do
        analyzer -json -viewmode "$mode" -folded run.er >expected.json
        analyzer -json -viewmode "$mode" -folded all.er | diff expected.json -
    done
}

@test "ranks share one tree, whose size follows their distinct stacks" {
    compile cluster/uneven.c
    step 0 4 collect -q -a off -p 50u -o run.er ./uneven 40 {}
    analyzer -merge all.er run.er
    # Each rank had its libraries elsewhere. The analyzer's own tree also tells leaves from callers.
    local records nodes
    records=$(od -An -tu4 -j16 -N4 all.er/tree)
    nodes=$(analyzer -json -treestats run.er | jq .treestats.nodes)
    ((records < 12 * nodes))
    # Two blocks each, however many samples there were.
    [[ $(stat -c %s all.er/streams/* | uniq) == 8192 ]]
}

@test "what a merge has lost is said by whatever needs it" {
    require_tool sqlite3
    compile cluster/uneven.c
    collect -q -a off -o run.er ./uneven 10
    analyzer -merge all.er run.er
    assert_json '.version == 1' run.er/manifest.json
    assert_json '.version == 2' all.er/manifest.json
    assert_contains "$(analyzer -overview all.er)" "without the samples' times"
    for command in -samples -data '-time 0-1'; do
        read -ra words <<<"$command"
        run -2 analyzer "${words[@]}" run.er all.er
        assert_contains "$output" "${words[0]} needs"
        assert_contains "$output" 'did not keep in all.er'
    done

    run -2 analyzer -export firefox all.json all.er
    assert_contains "$output" 'did not keep in all.er'
    analyzer -export sqlite all.db all.er
    [[ $(sqlite3 all.db 'select sum(samples), count(time) from samples') == "$(analyzer -json -overview run.er | jq .overview.samples)|0" ]]

    for damage in 'truncate -s 0 tree' 'truncate -s 4096 streams/1.1.stream'; do
        cp -r all.er damaged.er
        (cd damaged.er && $damage)
        run -0 --separate-stderr analyzer -json -overview damaged.er
        assert_json '.overview.complete == false'
        rm -r damaged.er
    done
    rm all.er/tree
    run -1 analyzer all.er
    assert_contains "$output" 'all.er/tree'
}

@test "-merge replaces nothing, and leaves nothing when it fails" {
    collect -q -a off -o run.er sh -c '/bin/true; /bin/true'
    cp -r run.er copy.er
    mkdir empty.er
    for name in run.er empty.er/; do
        run -2 analyzer -merge "$name" copy.er
        assert_contains "$output" 'already exists'
    done
    run -2 analyzer -merge out run.er
    run -1 analyzer -merge absent/out.er run.er
    run -2 analyzer -time 0-1 -merge out.er run.er
    run -2 analyzer -process_select 2 -merge out.er run.er
    assert_contains "$output" 'whole runs'
    run -1 bash -c "trap '' XFSZ; ulimit -f 2; analyzer -merge out.er run.er"
    assert_contains "$output" 'File too large'
    assert_contains "$output" 'out.er was not written'
    diff -r run.er copy.er
    [[ $(find . -mindepth 1 -maxdepth 1 | sort | xargs) == './copy.er ./empty.er ./run.er' ]]
}

@test "the manual's recipe reduces in stages under the launcher" {
    require_tool mpirun.mpich
    compile cluster/uneven.c
    mpich 4 collect -q -a off -o run.er sh -c 'exec ./uneven 15 $PMI_RANK'
    # shellcheck disable=SC2317 # the recipe calls it
    mpirun() { mpich "${@:2}"; }
    # Of the manual's 4,000 ranks in 40 slices, and those in 4 groups: 4 in 4, and those in 2.
    eval "$(sed -n '/^    mpirun -np 40 /,/^$/p' "$SOURCE/docs/guide/clusters.md" |
        sed 's/-np 4 /-np 2 /; s/-np 40/-np 4/; s/100/1/g; s/99/0/; s/10/2/g; s/+ 9/+ 1/')"
    [[ $(echo group.*.er) == 'group.0.er group.1.er' ]]
    reports run.er >sum.json
    reports all.er | diff sum.json -
}

@test "an experiment of format version 2 opens whole" {
    tar -xf "$SOURCE/tests/formats/version-2.tar.gz"
    run -0 --separate-stderr analyzer -json -overview -ranks -lines version-2.er
    assert_json '.overview.complete, ([., $recorded[0]] | map([.overview.totals, [.ranks[] | [.rank, .exclusive]],
            [.lines[] | select(.object == "uneven") | [.function, .line, .inclusive.cpu]]])
        | .[0] == .[1] and (.[0][2] | length > 3))' <(echo "$output") --slurpfile recorded version-2.json
}

@test "a merged experiment keeps wall, and what of it is blocked or idle" {
    compile page/states.c
    collect -q -a off -o watched.er ./states 6
    collect -q -a off -s on -i on -o measured.er ./states 6
    analyzer -merge both.er watched.er measured.er
    # A measured wait's share is rounded to nanoseconds, once for each sum.
    walls() {
        analyzer -json -functions "$@" |
            jq -c '.functions[] | select(.inclusive.wall > 0.001) | [.name, .inclusive.wall, .inclusive."wall-blocked"]' |
            jq -s 'sort_by(.[0], .[1])'
    }
    walls watched.er measured.er >sum.json
    walls both.er >merged.json
    assert_json 'any(.[0] == "<Idle>"), any(.[0] == "rest" and .[2] > 1), map(.[0]) == ($sum[0] | map(.[0])),
        ([flatten, ($sum | flatten)] | map(map(numbers)) | transpose | all(.[0] - .[1] | fabs < 1e-5))' \
        merged.json --slurpfile sum sum.json
}
