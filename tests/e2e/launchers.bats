#!/usr/bin/env bats
# Programs that cannot have the runtime, behind others that do.
load helpers
load recording

teardown() {
    rm -rf "${public_folder-}"
}

# assert_whole_stack CALLER FUNCTION: in run.er, the function has its time, and all of it under that caller.
assert_whole_stack() {
    assert_burnt "$2"
    analyzer -folded run.er >stacks
    grep -q ";$1;$2[ ;]" stacks
    run -1 grep -v ";$1;$2[ ;]" <(grep -E "(^|;)$2[ ;]" stacks)
}

@test "one make runs dynamic, static, musl and Go programs, and each gets its own stacks" {
    require_perf_events
    require_tool musl-gcc go
    compile runtime/burn.c -Dwork=dynamic_work -o dynamic
    compile runtime/burn.c -Dwork=static_work -static -o static
    CC=musl-gcc compile runtime/burn.c -Dwork=musl_work -o musl
    GOCACHE=$BATS_RUN_TMPDIR/go-cache go build -o in_go "$PROGRAMS/runtime/burn.go"
    printf 'all:\n\t./dynamic\n\t./static\n\ttrue; ./musl\n\t./in_go\n' >Makefile
    run -0 record make -s
    [[ $output != *unprofiled* ]]
    for kind in dynamic static musl; do
        assert_whole_stack main "${kind}_work"
    done
    assert_whole_stack main.main main.work
    assert_json '.overview.complete' report.json
}

@test "a static child is sampled however it is started" {
    require_perf_events
    compile runtime/burn.c -static
    compile runtime/spawner.c
    for way in execl execlp execve fexecve syscall vfork posix_spawn posix_spawnp system popen; do
        echo "$way"
        record ./spawner "$way"
        assert_whole_stack main work
    done
}

@test "a launcher and the static program that it becomes are one process" {
    require_perf_events
    compile runtime/burn.c -static
    for follows in on off; do
        record -F "$follows" env nice ./burn
        assert_whole_stack main work
        assert_json '.overview | .processes == 1 and .complete' report.json
    done
}

@test "a static child's environment and signals are as they would be bare" {
    compile runtime/inherited.c -static -w -o static 2>/dev/null
    sh -c './static; true' >bare
    record sh -c './static; true' >profiled
    diff bare profiled
}

@test "a spawn that changes folder is judged by the program that it finds there" {
    require_perf_events
    compile runtime/unnoticed.c
    mkdir there
    compile runtime/inherited.c -static -w -o there/job 2>/dev/null
    compile runtime/burn.c -o job
    env ./unnoticed spawn-in there ./job >bare
    env collect -q ./unnoticed spawn-in there ./job >profiled
    diff bare profiled
    mv job there/job
    record ./unnoticed spawn-in there ./job
    assert_burnt work
}

@test "after a failed exec of a static program, the next one is counted once" {
    require_perf_events
    compile runtime/unnoticed.c
    compile runtime/burn.c -static -o static
    compile runtime/burn.c
    record ./unnoticed failed-exec ./static ./burn
    assert_burnt work
}

@test "a static child's time outside the window is left out" {
    require_perf_events
    compile runtime/burn.c -static
    record -t 1000-1001 sh -c './burn; ./burn' 2>/dev/null
    report
    assert_json '.overview.totals.cpu < 0.05' report.json
}

@test "children that are made with clone are followed, or else the warning names the cause" {
    compile runtime/unnoticed.c
    for way in clone sys-clone; do
        record ./unnoticed "$way"
        assert_burnt work
    done
    run -0 record ./unnoticed clone-vm
    assert_contains "$output" 'with clone'
    [[ $output != *'too little'* ]]
}

@test "a child that cannot be profiled runs untouched, and is listed with the true reason" {
    require_seccomp
    compile runtime/burn.c -static
    run -0 ./deny_perf collect -q -o run.er sh -c './burn; true'
    assert_contains "$output" './burn ran unprofiled'
    [[ $output != *'too little'* ]]
    assert_contains "$(analyzer -overview -processes run.er)" 'perf events are denied'
}

@test "a 32-bit child runs, and is listed" {
    require_architecture x86_64
    # shellcheck disable=SC2016 # these are the assembler's constants
    echo '.globl _start; _start: mov $1, %eax; mov $7, %ebx; int $0x80' | as --32 -o small.o
    ld -m elf_i386 small.o -o small
    ./small 2>/dev/null || (($? == 7)) || skip 'this kernel runs no 32-bit programs'
    run -7 record sh -c ./small
    assert_contains "$output" './small ran unprofiled'
    assert_contains "$output" architecture
}

@test "ldd lists what it does bare" {
    compile runtime/burn.c
    diff <(ldd ./burn | awk '{print $1}') <(record ldd ./burn 2>/dev/null | awk '{print $1}')
}

@test "a program that is run as another user records into root's private experiment" {
    require_root
    require_perf_events
    compile runtime/burn.c
    compile runtime/burn.c -static -o static
    for program in burn static; do
        # By descriptor, since that user cannot enter this folder.
        record setpriv --reuid 65534 --regid 65534 --clear-groups sh -c '/proc/self/fd/7; true' 7<"$program"
        assert_whole_stack main work
        [[ $(stat -c %a run.er) == 700 ]]
    done
}

@test "a static child that nobody waits for is not taken for time spent blocked" {
    require_perf_events
    compile runtime/burn.c -static
    record sh -c '( (./burn; ./burn; ./burn) & ) | cat'
    assert_burnt work run.er 3
    [[ $(analyzer run.er) != *'was blocked'* ]]
}

@test "static children that are spawned and end at once leave the experiment complete" {
    require_perf_events
    echo 'int main(void) { return 0; }' >brief.c
    compile brief.c -static
    printf 'all: %s\n%%.job:\n\t@./brief\n' "$(echo {1..400}.job)" >Makefile
    record make 2>/dev/null
    report
    assert_json '.overview.complete' report.json
}

@test "another user's child that is just starting when the program ends is recorded" {
    require_root
    require_perf_events
    enter_public_folder
    compile runtime/burn.c
    chmod a+rx burn
    for _ in 1 2 3 4; do
        record setpriv --reuid 65534 sh -c './burn &' | cat
        assert_burnt work
    done
}

@test "a program that cannot be read is refused, or as a child runs untouched and is listed" {
    enter_public_folder
    compile runtime/inherited.c -static -w -o static 2>/dev/null
    chmod 111 static
    as_user=()
    ((EUID != 0)) || as_user=(setpriv --reuid 65534)
    "${as_user[@]}" sh -c './static; true' >bare
    "${as_user[@]}" collect sh -c './static; true' >profiled 2>messages
    diff bare profiled
    assert_contains "$(<messages)" 'cannot be read'
    run -125 "${as_user[@]}" collect ./static
    assert_contains "$output" 'cannot be read'
}

@test "in a comparison, one side's static child does not silence the other's hint" {
    require_perf_events
    compile runtime/burn.c -static
    collect -q -o asleep.er sleep 1 2>/dev/null
    record sh -c './burn; true'
    assert_contains "$(analyzer -overview asleep.er)" 'was blocked'
    assert_contains "$(analyzer -compare on -overview asleep.er run.er)" 'was blocked'
}
