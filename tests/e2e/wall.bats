#!/usr/bin/env bats
# The metric wall: where threads are blocked, found from outside with no option.
# shellcheck disable=SC2016 # these variables are jq's
load helpers
load recording
load wall

setup_file() {
    cd "$BATS_FILE_TMPDIR" && compile wall/crowd.c && compile wall/brief.c
}

setup() {
    enter_test_folder
    PATH=$BATS_FILE_TMPDIR:$PATH
    require_schedstat
}

teardown() {
    [[ -z ${sleeper-} ]] || kill "$sleeper" 2>/dev/null || :
    rm -rf "${public_folder-}"
}

# The program has printed how long each function was blocked, by the scheduler's clocks. A file in
# memory has no waits for a disk. Those last some microseconds each, so on a crowded machine too few
# looks meet one. Anywhere some end unseen or before their stacks are read, and the report says so.
# That part is small only if the watcher has had a processor to itself.
assert_planted() {
    report_waits
    jq -Rn '[inputs | split(" ") | {(.[0]): (.[1] | tonumber)}] | add' truth >truth.json
    assert_waits '. as $all | $truth[0] as $truth |
        (.overview.thread_time | .waiting_for_cpu > 0.5 * .running) as $is_crowded |
        (.overview.thread_time | .waiting_for_cpu > 0.05 * .running) as $has_company |
        {on_futex: "<syscall:futex>", on_pipe: "<syscall:read>", on_sleep: "nanosleep>",
         on_sync: "<syscall:fsync>", on_fault: "<Faults-and-interrupts>"} | to_entries[] |
        $truth[.key] as $planted | .value as $cause | .key as $name |
        select(if $name | test("sync|fault") then $planted > 0.5 and ($is_crowded | not) else true end) |
        def asleep($frame): $all | under($frame) | map(select(.frames[-1] | endswith($cause))) | sum(.asleep);
        (if $name | test("sync|fault") then $all | under("<Blocked-unseen>") | sum(.seconds) else 0 end) as $unseen |
        (asleep("<Stack-unwind-failed>") + $unseen) as $unread | (0.05 * $planted + $stolen) as $margin |
        $unread < (if $has_company and ($name | test("sync|fault")) then 0.5 else 0.1 end) * $planted,
        (asleep($name) | . < $planted + $margin, . + $unread > $planted - $margin)' \
        --slurpfile truth truth.json --argjson stolen "$stolen"
    assert_json '.on_futex > 0.15, .on_pipe > 0.15, .on_sleep > 0.15' truth.json
    assert_wall_is_life
}

@test "planted waits show within 5% at their stacks, at -O2" {
    compile wall/planted.c
    record_planted ./planted
    assert_planted
    assert_waits '.threads[] | select(.thread == 2).exclusive.wall | near($truth[0].helper; 0.02)' \
        --slurpfile truth truth.json
    run -0 analyzer -limit 0 -blocked run.er
    assert_contains "$output" 'read < on_pipe (planted.c:'
}

@test "the same at -O0, where the kernel does not give the frame pointer" {
    compile wall/planted.c -O0
    record_planted ./planted
    assert_planted
    assert_waits 'under("on_pipe")[] | select(.asleep > 0.1).frames | .[0] == "_start", .[3:6] == ["main", "measure", "on_pipe"]'
}

@test "the same in a static program" {
    require_perf_events
    compile wall/planted.c -static || skip "no static libc"
    record_planted ./planted
    assert_planted
}

@test "the same in Go" {
    require_perf_events
    build_go "$PROGRAMS/wall/planted.go"
    record_planted ./program
    # So does the time in which Go's scheduler has taken the thread from the goroutine.
    report_waits
    stolen=$(jq "[.stacks[] | select(.frames | index(\"runtime.stoplockedm\")).asleep] | add + $stolen" waits.json)
    assert_planted
    assert_waits 'under("mstart") + under("mcall") | sum(.asleep) > 0.5,
        (map(select(.frames[-1] | test("futex|sleep|epoll"))) | sum(.blocked) == 0)'
}

@test "with -s and -i their exact figures are used, and nothing counts twice" {
    compile wall/planted.c
    record_planted -s on -i on ./planted
    assert_planted
    # A measured wait includes the wait for a CPU after it, which wall has elsewhere.
    analyzer -json -functions -threads run.er >report.json
    assert_json '(.threads[] | select(.thread == 1) | .waiting_for_cpu + .running) as $awake |
        .functions | named("on_sleep").inclusive | .["io-wait"] as $exact |
        .["wall-blocked"] | . <= $exact, . >= $exact - $awake, . > 0.19' report.json
    record -s on -i on crowd pool
    assert_idle_apart
}

# Of n looks, a share p finds one wait, with a standard error of sqrt(p(1-p)/n). The correction for
# missed ends rests on the tenth of the looks that see one, which triples that.
assert_brief_shares() {
    report_waits
    jq -Rn '[inputs | split(" ") | {(.[0]): (.[1] | tonumber)}] | add' truth >truth.json
    assert_waits '. as $all | ($truth[0] | add) as $total | $truth[0] | to_entries[] | (.value / $total) as $share |
        .key as $name | $all | (under($name) | sum(.blocked)) / (under("doze") | sum(.blocked)) |
        near($share; 4 * 3 * (0.1 * 0.9 / ($total * 1000 / 0.25) | sqrt))' --slurpfile truth truth.json
    assert_wall_is_life
}

@test "many short waits at one stack pointer are shared out rightly" {
    record -w 0.25 brief 10000 >truth
    assert_brief_shares
}

# The name of each function that waits says whether it is idle or slow.
assert_idle_apart() {
    report_waits
    assert_waits '[.stacks[] | select(.asleep > 0.005) | .frames |
        select(any(.[]; test("^(idle|slow)_"))) | (.[0] == "<Idle>") == any(.[]; startswith("idle_"))] |
        length > 1, all'
    assert_waits '.stacks[] | select(.frames[0] == "<Idle>").blocked == 0'
    assert_wall_is_life
    local screen
    screen=$(analyzer run.er | grep -v '^0\.00[0-4] ') # as above, less than 5 ms may be misjudged
    [[ ${screen%%Hot spots*} != *idle_* ]]
    assert_contains "$screen" slow_sleep
}

@test "a pool's workers and a heartbeat are idle, and the finding names the task" {
    record crowd pool
    assert_idle_apart
    assert_waits '(under("slow_sleep") | sum(.blocked) | near(0.3; 0.03)),
        (under("idle_for_job") | sum(.asleep) > 0.85), (under("idle_heartbeat") | sum(.asleep) > 0.25),
        (.findings[] | select(.kind == "blocked").function | test("^slow_"))'
}

@test "a wait for a lock is slow and a join is idle; equal waits share a row" {
    record crowd contend
    assert_idle_apart
    assert_waits '.blocked[0] | .function == "slow_turn", .threads >= 3, .cause == "<syscall:futex>",
        (.exclusive["wall-blocked"] > 0.5)'
}

@test "a server that polls for clients is idle, and a client that polls for its reply is not" {
    record crowd serve
    assert_idle_apart
    assert_waits '(under("slow_reply") | sum(.blocked) > 0.27), (under("idle_for_request") | sum(.asleep) > 0.27)'
}

@test "the same from outside, and merged" {
    require_perf_events
    record --outside crowd pool
    assert_idle_apart
    mv waits.json before.json
    analyzer -merge merged.er run.er
    rm -r run.er && mv merged.er run.er
    report_waits
    assert_waits '(.stacks | sort) == ($before[0].stacks | sort)' --slurpfile before before.json
}

@test "a thread is awaited if it is brief, outlives main, or is killed while it is joined" {
    record crowd relay
    report_waits
    # How many of the hundred threads are seen depends on what a look costs here.
    assert_waits '(under("sleep_briefly") | sum(.asleep) > 0, sum(.blocked) > 0.9 * sum(.asleep)),
        (under("sleep_briefly") + under("<Blocked-unseen>") | sum(.asleep) > 0.95 * 100 * 0.0025),
        (under("idle_join") | sum(.blocked) == 0)'
    record crowd orphan
    report_waits
    assert_waits 'under("slow_sleep") | sum(.blocked) | near(0.3; 0.03)'
    run -124 record timeout 0.25 crowd hang
    report_waits
    assert_waits 'under("slow_sleep") | sum(.asleep) > 0.1, sum(.blocked) > 0.9 * sum(.asleep)'
    run -124 record timeout 0.4 sleep 5
    report_waits
    assert_waits '.blocked[0] | .cause == "<syscall:clock_nanosleep>", .exclusive["wall-blocked"] > 0.25'
}

@test "beside a thread that works, a killed program's heartbeat is idle and a sleep for a lock is not" {
    run -124 record timeout 0.4 crowd grind
    report_waits
    assert_waits 'under("idle_heartbeat") | sum(.asleep) > 0.1, sum(.blocked) < 0.5 * sum(.asleep)'
    record crowd backoff
    report_waits
    assert_waits 'under("slow_lock") | sum(.blocked) | near(0.3; 0.03)'
}

@test "the reader of a named pipe is idle while its writer sleeps" {
    mkfifo pipe
    record sh -c 'sleep 0.4 >pipe & cat pipe; wait'
    report_waits
    assert_waits 'under("<syscall:read>") | sum(.asleep) > 0.25, sum(.blocked) == 0'
}

@test "a program that is stopped in a call is idle meanwhile, though collect stops with it" {
    collect -q -o run.er sh -c 'echo $$ >pid; exec sleep 3' 3>&- &
    local collector=$!
    until [[ -s pid && $(<"/proc/$(<pid)/wchan") == *sleep* ]]; do sleep 0.01; done
    sleep 1.4 # until the watcher's looks are at their rarest
    kill -STOP "$(<pid)"
    until [[ $(cut -d' ' -f3 "/proc/$collector/stat") == T ]]; do sleep 0.01; done
    sleep 0.5
    kill -CONT "$collector"
    wait "$collector"
    report_waits
    assert_waits 'under("<Stopped>") | sum(.asleep) > 0.47, sum(.blocked) == 0'
    assert_wall_is_life
}

@test "the watcher lets go of the files of programs that have ended" {
    local i
    for i in {1..100}; do cp "$(command -v sleep)" "sleep$i"; done
    run -0 bash -c 'ulimit -n 128; exec collect -q -a off -o run.er sh -c "for each in ./sleep*; do \$each 0.02; done"'
    [[ $output != *warning* ]]
    report_waits
    # The watcher's budget decides how many are seen. Without descriptors, it cannot walk those.
    assert_waits '(under("<syscall:clock_nanosleep>") | sum(.asleep)) as $seen | $seen > 0,
        (under("<Stack-unwind-failed>") | sum(.asleep) < 0.1 * $seen)'
}

@test "a false notice cannot have another process watched" {
    sleep 10 3>&- &
    sleeper=$!
    compile wall/false_notice.c -I"$SOURCE"
    record ./false_notice "$sleeper" "$PWD/run.er/runs"
    run -1 grep -l /sleep run.er/streams/*
}

@test "a thousand idle threads neither hide the slow one nor lose their time" {
    record crowd many 1000
    assert_idle_apart
    assert_waits '(under("slow_sleep") | sum(.blocked) | near(0.3; 0.03)), (.threads | length > 1000),
        (under("<Idle>") | sum(.asleep) > 290)'
}

@test "-P finds a wait that began before it, and leaves it alone" {
    require_perf_events
    sleep 1.5 3>&- &
    sleeper=$!
    until [[ $(</proc/$sleeper/comm) == sleep ]]; do :; done
    record -t 0.4 -P "$sleeper"
    wait "$sleeper"
    report_waits
    assert_waits 'under("<syscall:clock_nanosleep>") | sum(.blocked) | near(0.4; 0.03)'
}

@test "where /proc is closed, the blocked time stays in the total and the reason is given" {
    local as_user=()
    enter_public_folder
    cp "$BATS_FILE_TMPDIR/crowd" .
    ((EUID != 0)) || as_user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
    run -0 "${as_user[@]}" collect -q -o run.er ./crowd closed
    assert_contains "$output" 'could not look into some threads'
    report_waits
    assert_waits '(under("<Blocked-unseen>") | sum(.asleep) > 0.28), (.findings[].text | test("could not see"))'
    assert_wall_is_life
}

@test "threads in another PID namespace are found" {
    unshare --map-root-user --pid --fork true 2>/dev/null || skip 'namespaces are not allowed here'
    record unshare --map-root-user --pid --fork crowd contend
    assert_idle_apart
}

@test "a library that takes another's address keeps its own waits" {
    local name
    for name in one two; do
        echo "int usleep(unsigned); __attribute__((noinline)) int in_$name(void) { return usleep(200000) + 1; }
            int nap(void) { return in_$name() + 1; }" >"$name.c"
        compile "$name.c" -shared -fPIC -o "$name.so"
    done
    run -0 record crowd ./one.so ./two.so ./one.so
    [[ ${lines[0]} == "${lines[1]}" ]] || skip "the loader chose two addresses"
    report_waits
    assert_waits '(under("in_one") | sum(.blocked) | near(0.4; 0.03)), (under("in_two") | sum(.blocked) | near(0.2; 0.03))'
}

@test "the watch goes on after an exec, and after one that has failed" {
    printf '\177ELF, but no program' >broken && chmod +x broken
    record "$BATS_FILE_TMPDIR/crowd" exec ./broken
    report_waits
    assert_waits '(under("slow_sleep") | sum(.blocked) | near(0.4; 0.03)), (under("slow_thought") | sum(.blocked) | near(0.1; 0.03))'
    assert_wall_is_life
}

@test "a pause, -t and -time leave out the waits outside them" {
    record crowd paused
    report_waits
    assert_waits 'under("main") | sum(.asleep) | near(0.2; 0.04)'
    assert_waits '.stacks | map(select(.frames[-1] == "<Blocked-unseen>")) == []'
    record -t 0.3-0.6 sleep 0.9
    report_waits
    assert_waits '.overview.totals["wall-blocked"] | near(0.3; 0.04)'
    record sleep 0.9
    report_waits -time 0.65-0.85
    assert_waits '.overview.totals["wall-blocked"] | near(0.2; 0.002)'
}

@test "a killed program's last wait is kept" {
    run -137 record sh -c '(sleep 0.4; kill -KILL $$) & exec sleep 10'
    report_waits
    assert_waits 'under("<syscall:clock_nanosleep>") | sum(.asleep) | . > 0.75, . < 2 * $report[0].overview.elapsed' \
        --slurpfile report waits.json
}

@test "-w off records no wall, and a bad interval is refused" {
    record -w off sleep 0.2
    run -2 analyzer -blocked run.er
    assert_contains "$output" 'run collect without -w off'
    run -0 analyzer -overview run.er
    assert_contains "$output" 'collect -s on -i on'
    run -125 collect -w soon true
    assert_contains "$output" "bad period 'soon' for -w"
}
