#!/usr/bin/env bats
# Sampling from outside: static programs, Go programs and collect -P.
load helpers
load recording

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile outside/workload.c -o dynamic
    compile outside/workload.c -static -o static
    compile outside/server.c
}

setup() {
    enter_test_folder
    require_perf_events
    cp "$BATS_FILE_TMPDIR"/{dynamic,static,server} .
    target='' collector='' as_user=()
}

teardown() {
    local pid
    for pid in $target $collector; do
        kill -KILL "$pid" 2>/dev/null || :
    done
    rm -rf "${public_folder-}"
}

# await COMMAND...: for up to a minute.
await() {
    local try
    for ((try = 0; try < 3000; try++)); do
        "$@" && return
        sleep 0.02
    done
    return 1
}

is_ready() {
    (($(grep -c ready output) >= $1))
}

# start COMMAND...: sets $target. It reads the lines of `proceed`, and writes to ./output.
start() {
    mkfifo input
    : >output
    "$@" <input >output 3>&- &
    target=$!
    exec 7>input
    await is_ready 1
}

proceed() {
    echo >&7
}

# attach [OPTION...]: to $target; sets $collector.
attach() {
    : >messages
    "${as_user[@]}" collect -O run.er "$@" -P "$target" 2>messages 3>&- 7>&- &
    collector=$!
    await grep -q attached messages
}

finish() {
    wait "$target"
    [[ -z $collector ]] || wait "$collector"
    target='' collector=''
}

# assert_sound SECONDS: proven stacks, and the total that the kernel told the program, which lacks
# only its exit. Where that total is the perf clock's, stolen time is known in steps of 10 ms.
assert_sound() {
    report
    # shellcheck disable=SC2016 # the variable is jq's
    assert_json '.overview | .outside, .complete, .proven_stacks >= 0.99 * .samples,
        (.totals.cpu | near($kernel; 0.03 * $kernel + 0.02))' report.json --argjson kernel "$1"
}

# assert_stack PATTERN [SETTING...]: an extended regular expression that some folded stack matches.
assert_stack() {
    analyzer "${@:2}" -folded run.er >folded 2>/dev/null
    grep -Eq "$1" folded || { cat folded && return 1; }
}

assert_worked_everywhere() {
    assert_sound "$(tail -n 1 output)"
    assert_json '.functions | named("in_main", "in_new_thread", "in_child", "in_handler") |
        .inclusive.cpu > 0.05' report.json
    assert_json '(.functions | named("in_old_thread").inclusive.cpu > 0.1),
        .overview.processes == 2, .overview.guessed_stacks <= 0.01 * .overview.samples' report.json
    assert_stack '^_start;.*;main;.*;on_signal;in_handler'
}

ROOM=$(printf %40s '') # for a title

# stop_after LINES: ends the recording once the server has printed so many, and then the server. Its
# processes' own times go in kernel.json.
stop_after() {
    has_printed() { (($(wc -l <output) >= $1)); }
    await has_printed "$1"
    kill -INT "$collector"
    wait "$collector"
    collector=''
    exec 7>&-
    finish
    jq -s 'map(objects)' output >kernel.json
    analyzer -json -processes -threads -programs run.er >processes.json
}

# assert_processes: each that told its time is there once, with that time if it worked. A process
# that has vanished lacks its first two periods, and a loaded machine's timers are late.
assert_processes() {
    # shellcheck disable=SC2016 # these variables are jq's
    assert_json '.processes as $all | $kernel[0][] | . as $told | [$all[] | select(.pid == $told.pid)] |
        length == 1 and ($told.cpu < 0.01 or (.[0].exclusive.cpu | near($told.cpu; 0.4 * $told.cpu + 0.004)))' \
        processes.json --slurpfile kernel kernel.json
}

assert_titles() {
    assert_json '[.processes, .threads | map(.title | values) | sort] | unique == [["server: busy master of SECRET",
        "server: grandchild", "server: latecomer", "server: leaver", "server: stayer /a/b"]]' processes.json
    assert_json '[.programs[] | select(.processes) | [.name, .processes]] == [["server", 5]]' processes.json
    analyzer -processes -threads run.er >text
    grep -q 'process [0-9] (pid [0-9]*): server: leaver$' text
    grep -q 'thread 1 (server, tid [0-9]*): server: leaver$' text
}

require_live_memory() {
    ! grep -qs '[23]' /proc/sys/kernel/yama/ptrace_scope || skip "processes may not read each other here"
}

@test "a static program is sampled from outside, with its threads and children" {
    record ./static at_once >output
    assert_worked_everywhere
    assert_contains "$(analyzer -overview run.er)" 'from outside, as it is statically linked'
    if jq -e '.overview.warnings | any(test("system time"))' report.json; then
        assert_json '.functions | named("<Unsampled>").exclusive.cpu > 0.05' report.json
    else
        assert_json '.functions | named("in_kernel").inclusive.system > 0.05' report.json
    fi
    rm static
    assert_contains "$(analyzer -source in_main run.er)" 'DEFINE_BURNER(in_main)'
    (($(cat run.er/streams/* | wc -c) < 500000))
}

@test "an ordinary user with little lockable memory gets the whole total" {
    require_root
    require_tool setpriv
    local folder status=0
    folder=$(mktemp -d -p /tmp)
    cp -r "$BUILD/bin" static "$folder" && chown -R 65534 "$folder"
    local as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)
    (cd "$folder" && ulimit -l 64 &&
        "${as_nobody[@]}" bin/collect -a off -o run.er ./static at_once) >seconds 2>messages || status=$?
    start ./dynamic steps
    "${as_nobody[@]}" "$folder/bin/collect" -P "$target" 2>refusal || :
    proceed && proceed && finish
    [[ ! -d $folder/run.er ]] || analyzer -json -overview "$folder/run.er" >report.json
    rm -r "$folder"
    assert_contains "$(<refusal)" CAP_SYS_PTRACE
    ! grep -q 'perf events are denied' messages || skip "only root has perf events here"
    ((status == 0))
    # shellcheck disable=SC2016 # the variable is jq's
    assert_json '.overview | .proven_stacks >= 0.99 * .samples, .totals.cpu > 0.97 * $kernel' \
        report.json --argjson kernel "$(<seconds)"
    (($(</proc/sys/kernel/perf_event_paranoid) < 2)) || grep -q perf_event_paranoid=1 messages
}

@test "the program keeps its environment, its exit status and its fatal signal" {
    compile runtime/inherited.c -static -w -o inherited 2>/dev/null
    env -u _ ./inherited >bare
    env -u _ collect -q -O run.er ./inherited >profiled 2>/dev/null
    diff bare profiled
    compile runtime/burn.c -static
    run -7 record ./burn 7
    run -143 record --outside sh -c 'kill -TERM $$'
}

@test "--outside follows a shell into static and dynamic programs, even rewritten ones" {
    compile runtime/burn.c -static
    record --outside sh -c 'cp burn job; ./job; sleep 0.3; cp dynamic job; ./job at_once; true'
    assert_burnt work
    assert_burnt in_child
}

@test "-F off leaves children out, of the total too" {
    record -F off ./static at_once >output
    assert_burnt in_new_thread
    assert_unseen in_child
    assert_json '.overview.processes == 1' report.json
}

@test "a stack that is deeper than its copy ends there, and its guessed rest is for experts" {
    require_live_memory
    { sleep 1 && echo; } | record ./static deep
    report
    assert_json '.overview | .guessed_stacks > 0.5 * .samples, any(.warnings[]; test("partly guessed"))' report.json
    assert_stack '^<Guessed-caller>;(descend;)+at_the_bottom'
    run ! grep '^_start.*at_the_bottom' folded
    analyzer -viewmode expert -folded run.er | sed 's/<Guessed-caller>;//' >folded
    grep -Eq '^_start;.*;main;run_case;deep;((descend;){100}){3}descend;at_the_bottom' folded
    run ! grep -E '^_start.*deep;(descend;){0,255}at_the_bottom' folded
}

@test "page faults are sampled at their line, and those that are lost stay in the total" {
    compile runtime/pages.c -static
    record -h page-faults,1 ./pages 100 >line
    analyzer -json -lines run.er >report.json
    # shellcheck disable=SC2016 # the variable is jq's
    assert_json 'first(.lines[] | select(.function == "touch" and .line == $line)) |
        .exclusive["page-faults"] == 100' report.json --argjson line "$(<line)"
    record -h page-faults ./pages 20000
    report
    assert_json '.overview.totals["page-faults"] | near(20000; 2000)' report.json
}

@test "a counter's total is exact, though two events take turns at sampling it" {
    compile runtime/pages.c -static
    local pages totals=()
    for pages in 1 200001; do
        record -F off -p off -h minor-faults,1000 ./pages "$pages"
        report
        totals+=("$(jq '.overview.totals["minor-faults"]' report.json)")
    done
    echo "${totals[*]}"
    # Where the stack and the heap begin within a page can each cost a fault or two.
    ((totals[1] - totals[0] >= 200000 - 4 && totals[1] - totals[0] <= 200000 + 4))
}

@test "what cannot be done from outside is refused, with the reason" {
    local option
    for option in -s -i -H; do
        run -125 collect "$option" on ./static at_once
        assert_contains "$output" "$option needs code of ours inside the program"
    done
    run -125 collect -h watch:gate ./static at_once
    assert_contains "$output" 'statically linked'
    run -125 collect -P 2147483647
    assert_contains "$output" 'there is no process'
    require_seccomp
    run -125 ./deny_perf collect ./static at_once
    assert_contains "$output" 'That takes perf events'
    [[ ! -e test.1.er ]]
}

@test "-P covers old threads, new threads and children until the process ends" {
    start ./dynamic when_told
    rm dynamic
    attach
    proceed
    finish
    assert_worked_everywhere
    assert_json '.overview.command == ["./dynamic", "when_told"]' report.json
}

@test "-P counts each thread once, though threads start while it attaches" {
    start ./dynamic crowd
    attach -p hi
    await is_ready 2
    proceed
    finish
    analyzer -json -overview -samples run.er >report.json
    # Each works for 2 ms on one processor, where one event's samples are at least 225 us apart but
    # for a late first one. That allows span / 225 us + 2, and one more from before it moved there:
    # about 11, where two events give 14 to 18. At least 7 whole periods fit, less those that fall
    # in the kernel or are lost.
    # shellcheck disable=SC2016 # the variable is jq's
    assert_json '.overview.lost_samples as $lost | [.samples | map(select(.thread != 1)) | group_by(.thread)[] | map(.time)] |
        length + $lost >= 300, all(length <= (max - min) / 225e-6 + 3),
        (map(length) | add) + $lost >= 300 * 7 / 2' report.json
}

@test "-P takes running children, under their titles, and only the time since" {
    start ./server tree "$ROOM"
    attach
    assert_contains "$(<messages)" 'attached to 4 processes'
    proceed
    stop_after 7
    assert_sound "$(jq 'map(.cpu) | add' kernel.json)"
    assert_unseen before_attach
    assert_processes
    assert_titles
}

@test "-P counts a process once, though the list has it twice or has its ancestor" {
    start ./server tree "$ROOM"
    attach -P "$(pgrep -d, -P "$target"),$target"
    proceed
    stop_after 7
    assert_sound "$(jq 'map(.cpu) | add' kernel.json)"
    assert_processes
}

@test "-P keeps the perf map that each child wrote before" {
    start ./server tree "$ROOM"
    local child children
    children=$(pgrep -P "$target")
    for child in $children; do
        echo "1000 10 code_of_$child" >"/tmp/perf-$child.map"
    done
    attach
    for child in $children; do
        rm "/tmp/perf-$child.map"
    done
    proceed
    stop_after 7
    for child in $children; do
        grep -q "code_of_$child" run.er/archive/maps/*
    done
}

@test "-P with -F off takes only the list, until all of it has ended" {
    start ./server tree "$ROOM"
    local leaver
    leaver=$(pgrep -P "$target" -f leaver)
    attach -F off -P "$leaver"
    proceed
    await is_ready 2
    sleep 2.1 # longer than collect remembers a child that has ended
    kill -0 "$collector"
    exec 7>&-
    finish
    assert_burnt in_master
    assert_burnt in_leaver
    assert_json '.overview | .processes == 2, (.totals.cpu | near(0.2; 0.03))' report.json
}

@test "-P counts each child once, though children start while it attaches" {
    start ./server storm "$ROOM"
    attach
    await is_ready 2
    sleep 0.5 # for the last search
    proceed
    stop_after 42
    assert_processes
    assert_json '[.threads[] | select(.title and .exclusive.cpu > 0)] | length == 40' processes.json
}

@test "-P takes hundreds of processes, or as many as it has descriptors for" {
    (($(ulimit -Hn) > 700 * $(getconf _NPROCESSORS_ONLN) + 100)) || skip "too few file descriptors here"
    start ./server many "$ROOM"
    (ulimit -n $((100 + 20 * $(getconf _NPROCESSORS_ONLN))) && record -t 0.05 -P "$target" 2>warning)
    assert_contains "$(<warning)" "too few file descriptors; raise 'ulimit -Hn'"
    report
    assert_json '.overview | .complete, .processes > 5, .processes < 301' report.json
    attach
    proceed
    stop_after 301
    assert_processes
}

@test "-P names a child that it may not look into, and records the rest" {
    enter_public_folder
    cp "$BATS_FILE_TMPDIR/server" .
    ((EUID != 0)) || as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
    "${as_user[@]}" collect -q -o trial.er --outside true || skip "only root has perf events here"
    start "${as_user[@]}" ./server secretive "$ROOM"
    attach
    assert_contains "$(<messages)" "1 running child is not recorded ($(cut -d' ' -f1 "/proc/$target/task/$target/children")): no permission"
    proceed
    exec 7>&-
    finish
    assert_burnt in_stayer
    assert_json '.overview | .processes == 2, (.totals.cpu | near(0.1; 0.04))' report.json
}

@test "-P refuses a bad list, and leaves itself out of its parent's family" {
    local list
    for list in '' ',' "$$," ",$$" "$$,,$$" "$$,0" "$$,-1" "$$,x" "$$,99999999999"; do
        run -125 collect -P "$list"
        assert_contains "$output" 'bad process ID'
    done
    run -125 collect -P "$$,2147483647"
    assert_contains "$output" 'there is no process 2147483647'
    [[ ! -e test.1.er ]]
    # shellcheck disable=SC2016 # the variable is the inner shell's
    sh -c 'collect -q -o run.er -t 0.2 -P $$; :'
    report
    assert_json '.overview.processes == 1' report.json
}

@test "-P takes no other name of a program for a title" {
    start bash -c 'exec -a by_link ./dynamic steps'
    record -t 0.01 -P "$target"
    analyzer -json -processes run.er >report.json
    assert_json '.processes | named("by_link") | .title == null, .command == "by_link steps"' report.json
    proceed && proceed && finish
}

@test "a launched server's processes have their titles, which exports withhold" {
    local way format
    for way in --outside -q; do
        echo | record "$way" ./server tree "$ROOM" >output
        analyzer -json -processes -threads -programs run.er >processes.json
        assert_titles
    done
    for format in sqlite firefox; do
        analyzer -export "$format" withheld -arguments on -export "$format" given run.er
        zcat -f given | grep -aq SECRET
        (($(zcat -f withheld | grep -ac SECRET) == 0))
    done
}

@test "a child that outlives the program leaves the experiment marked incomplete" {
    # shellcheck disable=SC2016 # the variable is the inner shell's
    record --outside sh -c 'sleep 60 >/dev/null 2>&1 3>&- & echo $! >pid; sleep 0.2'
    report
    kill "$(<pid)"
    assert_json '.overview | (.complete | not), any(.warnings[]; contains("had not ended"))' report.json
}

@test "after -t or an interrupt, the process is as it was" {
    start ./dynamic steps
    state() {
        cat "/proc/$target/maps" && ls "/proc/$target/"{fd,task} && grep -E '^(Sig[BIC]|Tracer)' "/proc/$target/status"
    }
    state >before
    record -t 0.05 -P "$target"
    attach
    proceed
    await is_ready 2
    kill -INT "$collector"
    wait "$collector"
    collector=''
    state | diff before -
    proceed
    finish
    assert_burnt before_toggle
    assert_unseen after_toggle
    assert_json '.overview.totals.cpu | . > 0.09 and . < 0.15' report.json
}

@test "-y toggles recording, and the total is that of the recorded part" {
    start collect -q -O run.er -y USR1 ./static steps
    proceed
    await is_ready 2
    kill -USR1 "$target"
    sleep 0.5
    proceed
    finish
    assert_burnt after_toggle
    assert_unseen before_toggle
    assert_json '.overview.totals.cpu < 1.5 * (.functions | named("after_toggle").inclusive.cpu)' report.json
}

@test "-P finds the files of a process in another mount namespace" {
    require_tool unshare
    unshare -rm mount -t tmpfs none "$PWD" || skip "mount namespaces are not available here"
    mkdir hidden
    start unshare -rm sh -c 'mount -t tmpfs none hidden && cp dynamic hidden && exec hidden/dynamic steps'
    attach
    proceed
    proceed
    finish
    assert_burnt after_toggle
    assert_stack '^_start;.*;steps;before_toggle'
}

@test "a stripped Go program has whole stacks, names, lines and inlined calls" {
    cp "$PROGRAMS/outside/work.go" .
    build_go -ldflags=-s work.go
    record ./program >output
    assert_sound "$(<output)"
    local root='^runtime.goexit;runtime.main;main.main'
    assert_stack "$root;main.compute;main.mix "
    assert_stack "$root;main.clone;time.Now;.*clock_gettime"
    assert_stack '^runtime.goexit;main.growStacks.func1;(main.descend;){101}main.compute'
    run ! grep -E '^runtime.goexit;main.growStacks.func1;(main.descend;){0,100}main.compute' folded
    run ! grep -Ev '^(runtime\.(goexit|mstart|clone|rt0_go|mcall|morestack)|<|gogo)' folded
    analyzer -json -lines run.er >lines.json 2>/dev/null
    # shellcheck disable=SC2016 # the variable is jq's
    assert_json 'first(.lines[] | select(.function == "main.mix")).line == $line' lines.json \
        --argjson line "$(grep -n 'inlined line' work.go | cut -d: -f1)"
}

@test "a Go program's stacks lead through C and back" {
    require_architecture x86_64
    require_live_memory
    cp "$PROGRAMS"/outside/mixed.{go,c} "$PROGRAMS/runtime/burn.h" .
    echo 'module mixed' >go.mod
    CGO_ENABLED=1 build_go -buildmode=pie .
    record ./program
    local call='^runtime.goexit;runtime.main;main.main;main.goOuter;main._Cfunc_c_outer;runtime.cgocall'
    assert_stack "$call;(<Guessed-caller>;)?runtime.asmcgocall;.*c_outer;c_work" -viewmode expert
    assert_stack "$call;runtime.systemstack_switch;runtime.cgocallback;.*main.goInner"
}
