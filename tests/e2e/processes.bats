#!/usr/bin/env bats
# Children, new images, endings, and processes that give things up.
load helpers
load recording

@test "a child is followed however it is started" {
    compile runtime/burn.c
    compile runtime/spawner.c
    for way in execl execlp execle execv execvp execvpe execve fexecve syscall vfork posix_spawn posix_spawnp system popen; do
        echo "$way"
        record -a off ./spawner "$way"
        assert_burnt work
    done
}

@test "a forked child is a process of its own, unless -F is off" {
    compile runtime/lifecycle.c
    record ./lifecycle fork
    assert_burnt other_work
    assert_json '.overview | .processes == 2 and .complete' report.json
    record -F off ./lifecycle fork
    assert_burnt work
    assert_unseen other_work
}

@test "-F off still follows the program into its next image" {
    compile runtime/burn.c
    record -F off env ./burn
    assert_burnt work
}

@test "an emptied environment stays empty" {
    [[ -z $(record env -i /usr/bin/env) ]]
}

@test "recording goes on after an exec that fails" {
    compile runtime/lifecycle.c
    head -c 100 /dev/zero >not-a-program && chmod +x not-a-program
    record ./lifecycle failed-exec
    assert_burnt work
}

@test "make -j is one experiment" {
    compile runtime/burn.c
    printf 'all: a b c\na b c:\n\t@./burn\n' >Makefile
    record make -j3
    report
    assert_json '.overview.processes >= 4, (.functions | named("work").inclusive.cpu > 0.15)' report.json
}

@test "a daemon is recorded after collect has ended" {
    compile runtime/lifecycle.c
    mkfifo go
    record ./lifecycle daemon 3>&-
    [[ $(timeout 60 cat go) == 'done' ]]
    assert_burnt work
}

@test "every orderly way of ending leaves a complete experiment" {
    compile runtime/lifecycle.c
    for way in exit exit_group quick_exit pthread_exit; do
        echo "$way"
        record -a off sh -c "./lifecycle $way; true"
        assert_burnt work
        assert_json .overview.complete report.json
    done
}

@test "a pipe ends when the program closes it" {
    mkfifo go
    collect -q sh -c 'exec >&-; read -r word <go' | { timeout 60 cat && touch ended; echo >go; }
    [[ -e ended ]]
}

@test "a program that drops its privileges or changes its root is recorded to the end" {
    require_root
    compile runtime/lifecycle.c
    mkdir empty
    for way in chroot setuid; do
        [[ $(record ./lifecycle "$way") == ok ]]
        assert_burnt work
        assert_json '.overview.lost_samples == 0' report.json
    done
    assert_burnt other_work
}

@test "a sandbox that would kill the program for our calls ends recording instead" {
    require_seccomp
    compile runtime/lifecycle.c
    run -0 record ./lifecycle seccomp-kill
    assert_contains "$output" seccomp
    assert_burnt work
    record ./lifecycle seccomp-errno
    assert_burnt other_work
}

@test "a program may bring its own allocator" {
    compile runtime/allocator.c -fno-builtin
    record ./allocator
    assert_burnt work
}

# check_sanitizers COMPILER SANITIZER...
check_sanitizers() {
    local sanitizer tried=0 fixed=(setarch -R) # older sanitizers crash under wide randomisation
    require_tool "$1"
    "${fixed[@]}" true || fixed=()
    for sanitizer in "${@:2}"; do
        echo "$sanitizer"
        if CC=$1 compile runtime/origins.c "-fsanitize=$sanitizer" -lrt && "${fixed[@]}" ./origins destructor; then
            "${fixed[@]}" collect -q -a off -O run.er ./origins destructor
            assert_burnt work
            tried=$((tried + 1))
        fi
    done
    ((tried)) || skip "no sanitizer of $1 works here"
}

@test "a program may bring gcc's sanitizers" {
    check_sanitizers gcc address thread leak
}

@test "a program may bring clang's sanitizers" {
    check_sanitizers clang address thread memory
}

@test "a child's death by a signal is an orderly end, unless it is SIGKILL" {
    collect -q -o pipe.er bash -c 'yes | head -n 1; :'
    collect -q -o kill.er bash -c 'sh -c "kill -KILL \$\$"; :'
    run -0 --separate-stderr analyzer -json -overview pipe.er
    assert_json '.overview | .complete and .processes == 3'
    run -0 --separate-stderr analyzer -json -overview -processes kill.er
    assert_json '(.overview.complete | not), [.processes[] | select(.complete == false).name] == ["sh"]'
}

@test "the children of a daemon that has dropped its privileges are recorded after collect has ended" {
    require_root
    compile runtime/unnoticed.c
    mkfifo go ended
    collect -o run.er ./unnoticed late-child 2>messages 3>&- 7<>go 8<>ended
    assert_contains "$(<messages)" 'go on recording'
    [[ $(<messages) != *'too little'* ]]
    timeout 60 sh -c 'exec 8<ended; echo >go; cat <&8'
    assert_burnt work
}
