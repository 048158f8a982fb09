#!/usr/bin/env bats
# Ranks under real launchers on this host, and under Slurm's variables alone.
# shellcheck disable=SC2016,SC2154 # dollars in single quotes are jq's; `run` sets stderr

load helpers
load ../programs/cluster/launchers

# uneven.c reads its own CPU clock, so the planted times hold on a loaded machine. The margins allow
# for the timer alone, whose ticks may be 10 ms apart and late: rank 2 has 500 ms, the others 100.
assert_planted_imbalance() {
    run -0 --separate-stderr analyzer -json -overview -ranks -processes -sort i.cpu -imbalance "$1"
    assert_json '(.overview | .ranks == 4 and .complete),
        ([.ranks[].rank | values] | sort == [0, 1, 2, 3]),
        ([.processes[] | select(.name == "uneven") | .rank] | sort == [0, 1, 2, 3]),
        (.imbalance | named("uneven") | .maximum_rank == 2 and (.maximum | near(0.5; 0.15))
            and (.mean | near(0.2; 0.07)) and .minimum < 0.16 and (.imbalance_percent | near(60; 15))),
        (.imbalance | named("even") | .mean | near(0.1; 0.05))'
}

# real_launch LAUNCHER COMPILER
real_launch() {
    CC=$2 compile cluster/uneven.c -DWITH_MPI
    run -0 --separate-stderr "$1" 4 collect -o run.er ./uneven 100
    [[ $output == 'the ranks add up to 6' ]]
    [[ $(grep -c 'view it with' <<<"$stderr") == 1 ]]
    assert_contains "$stderr" "run.er has $(analyzer -json -overview run.er | jq .overview.samples) samples from 4 ranks"
    rm uneven
    assert_planted_imbalance run.er
    [[ $(find run.er/streams -name '*.stream' | wc -l) == 4 ]]

    # Even if a place in it is free, a second launch stays out.
    rm run.er/.launch/rank-*
    run ! "$1" 4 collect -o run.er true
    assert_contains "$output" 'already exists'
    [[ $(find run.er/streams -name '*.stream' | wc -l) == 4 ]]
}

@test "four ranks of Open MPI give one experiment that shows a planted imbalance" {
    require_tool mpirun.openmpi mpicc.openmpi
    real_launch open_mpi mpicc.openmpi
}

@test "four ranks of MPICH give one experiment that shows a planted imbalance" {
    require_tool mpirun.mpich mpicc.mpich
    real_launch mpich mpicc.mpich
}

@test "under collect mpirun, the ranks are told from the launcher's own processes" {
    require_tool mpirun.mpich
    compile cluster/uneven.c
    collect -q -a off -o run.er mpirun.mpich -launcher fork -iface lo -np 4 \
        sh -c 'exec ./uneven 100 $PMI_RANK' </dev/null
    assert_planted_imbalance run.er
    assert_json '[.processes[] | select(.name == "hydra_pmi_proxy") | .rank] == [null]'
}

@test "figures across ranks are those of each rank selected alone, in every format" {
    compile cluster/uneven.c
    step 0 4 collect -q -a off -o run.er ./uneven 30 {}
    for rank in 0 1 2 3; do
        analyzer -json -process_select "rank:$rank" -functions run.er
    done >alone.json
    for flavour in exclusive inclusive; do
        run -0 --separate-stderr analyzer -json -sort "${flavour:0:1}.cpu" -imbalance -ranks -functions run.er
        assert_json '(.imbalance | length) == (.functions | length),
            (.imbalance[] | . as $row
                | [$alone[] | [.functions[] | select([.name, .object] == [$row.name, $row.object]) | .[$flavour].cpu] | add // 0] as $each
                | (.minimum | near($each | min; 1e-9)), (.maximum | near($each | max; 1e-9)),
                  (.mean | near($each | add / 4; 1e-9)), $each[.maximum_rank] == ($each | max)),
            (.ranks[1:][] | .exclusive.cpu == $alone[.rank].functions[0].exclusive.cpu)' \
            <(echo "$output") --slurpfile alone alone.json --arg flavour "$flavour"
    done
    run -0 analyzer -overview -imbalance -processes run.er
    assert_contains "$output" '4; -imbalance compares them'
    assert_contains "$output" 'process 3 (rank 2, pid'
    grep -E '^ *Minimum +Mean +Maximum +Imbalance' <<<"$output"
    grep -E '^( +[0-9.]+){5} +2  uneven$' <<<"$output"
    analyzer -printmode csv -imbalance run.er | grep -E '^uneven,uneven,cpu,exclusive,([0-9.]+,){5}2,'
    run -0 --separate-stderr analyzer -json -process_select rank:0,2-3 -overview -ranks run.er
    assert_json '.overview.ranks == 3, ([.ranks[1:][].rank] | sort == [0, 2, 3])'
    run -0 --separate-stderr analyzer -json -focus '^even' -imbalance -functions run.er
    assert_json '.imbalance[0].exclusive == .functions[0].exclusive, all(.imbalance[]; .name != "uneven")'
    run -2 analyzer -process_select rank:4-9 run.er
    assert_contains "$output" "no process 'rank:4-9'"
}

# assert_launches COUNT EXPERIMENT...: each holds that many ranks, all of one launch.
assert_launches() {
    local experiment
    for experiment in "${@:2}"; do
        cat "$experiment"/runs/*.rank | jq -s . >ranks.json
        assert_json "(map(.rank) | sort == [range($1)]), (map(.launch) | unique | length == 1)" ranks.json
    done
    [[ $(find . -maxdepth 1 -name '.?*') == '' ]]
}

@test "launches at the same time each agree on a test.N.er of their own" {
    mkdir test.1.er
    local pid pids=()
    for number in 0 1 2; do
        step "$number" 8 collect -a off true 2>>messages &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do wait "$pid"; done
    [[ $(echo test.*) == 'test.1.er test.2.er test.3.er test.4.er' ]]
    rmdir test.1.er
    assert_launches 8 test.*
    [[ $(grep -c 'from 8 ranks' messages) == 3 ]]
}

@test "-O replaces an experiment once, and nothing else; -o replaces nothing" {
    collect -q -a off -o run.er true
    for number in 0 1 2 2; do
        step "$number" 8 collect -q -a off -C "step $number" -O run.er true
        assert_launches 8 run.er
        assert_json ".details.comments == [\"step $number\"]" run.er/manifest.json
    done
    cp -r run.er before
    run -125 step 2 8 collect -o run.er true
    run -125 step 3 8 collect -o run.er true
    diff -r before run.er
    mkdir mine.er
    run -125 step 4 2 collect -O mine.er true
    assert_contains "$output" 'not an experiment'
    rmdir mine.er
}

@test "a batch script or an interactive shell of Slurm's is no rank" {
    export SLURM_JOB_ID=77 SLURM_PROCID=0 SLURM_NTASKS=4
    collect -q -a off true
    SLURM_STEP_ID=4294967290 SLURM_STEP_NUM_TASKS=4 collect -q -a off true
    SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=4 SLURM_PTY_PORT=1 collect -q -a off true
    SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=1 collect -q -a off true
    run -0 --separate-stderr analyzer -json -overview test.{1,2,3,4}.er
    assert_json '.overview | .ranks == 0 and .complete'
    run -2 analyzer -imbalance
    assert_contains "$output" 'no process here is a rank'
}

@test "ranks that are absent, late or killed are said to be" {
    run -0 task 0 0 3 collect -a off -o run.er true
    assert_contains "$output" 'from 1 of the 3 ranks'
    run -0 --separate-stderr analyzer -json -overview run.er
    assert_json '.overview | (.complete | not) and any(.warnings[]; test("2 of the 3 ranks, such as rank 1"))'
    run -137 task 0 2 3 collect -a off -o run.er sh -c 'kill -KILL $$'
    run -0 task 0 1 3 collect -a off -o run.er true
    assert_contains "$output" 'from 3 ranks'
    run -0 --separate-stderr analyzer -json -overview -ranks run.er
    assert_json '(.overview | .fatal_signal == 9 and all(.warnings[]; test("ranks") | not)),
        [.ranks[] | select(.complete == false) | .rank] == [2]'
}

@test "ranks with other settings get an experiment of their own" {
    compile cluster/uneven.c
    run -0 step 0 2 collect -a off -p '1{}00u' -o run.er ./uneven 10
    assert_contains "$output" 'other events or settings'
    for experiment in run.er run.*.er; do
        assert_json '.metrics[0].period == 1000000 + 100000 * $own[0].rank' \
            "$experiment/manifest.json" --slurpfile own "$experiment"/runs/*.rank
    done
    run -0 --separate-stderr analyzer -json -overview run.er run.*.er
    assert_json '.overview | .ranks == 2 and .complete'
}

@test "a binary is archived by one rank alone" {
    compile cluster/uneven.c
    local copy first
    copy=run.er/archive/objects/$(readelf -n uneven | sed -n 's/.*Build ID: //p')
    task 0 0 2 collect -q -o run.er ./uneven 30
    ln "$copy" held # so that a second copy cannot get the same number
    first=$(stat -c %i "$copy")
    task 0 1 2 collect -q -o run.er ./uneven 30
    [[ $(stat -c %i "$copy") == "$first" ]]
    cmp uneven "$copy"
}
