#!/usr/bin/env bats
# collect's command line, its experiments, and bad input.
load helpers
load recording

setup() {
    enter_test_folder
    compile runtime/burn.c
}

teardown() {
    rm -rf "${public_folder-}"
}

# refuses STATUS MESSAGE ARGUMENT...: with one line, and with nothing run or left behind.
refuses() {
    local before
    before=$(ls -AR)
    run "-$1" collect "${@:3}"
    assert_contains "$output" "$2"
    [[ ${#lines[@]} == 1 && $output == 'collect: '* && $(ls -AR) == "$before" ]]
}

@test "the last line names the experiment, its samples and a command that works" {
    local line samples
    line=$(collect -C 'first note' -o "it's here.er" ./burn 2>&1 >stdout | tail -n 1)
    samples=$(analyzer -json -overview "it's here.er" | jq .overview.samples)
    assert_contains "$line" "it's here.er has $samples samples"
    [[ ! -s stdout ]]
    assert_contains "$(eval "${line#*view it with: }")" work
    assert_contains "$(analyzer -header "it's here.er")" 'first note'
}

@test "experiments take the first free number, and -q is silent" {
    require_perf_events
    mkdir test.1.er test.3.er
    run -0 collect -q ./burn
    [[ -z $output && -f test.2.er/manifest.json ]]
}

@test "the program keeps its streams and its exit status" {
    # shellcheck disable=SC2016 # for the inner shell
    run -42 collect -q sh -c 'read -r word; echo "$word" >&3; ./burn 42' <<<hello 3>heard
    [[ $(<heard) == hello ]]
}

@test "the program inherits what it would bare" {
    compile runtime/inherited.c -ldl
    local unusual='trap "" CHLD URG HUP; ulimit -Sn 500; exec 7</dev/null <&-; exec "$@"'
    export ASAN_OPTIONS=verbosity=0 LD_PRELOAD=libm.so.6
    env --block-signal=URG,TERM bash -c "$unusual" - ./inherited 'a b' '' >bare
    env --block-signal=URG,TERM bash -c "$unusual" - collect -q ./inherited 'a b' '' >profiled
    unset LD_PRELOAD
    diff bare profiled
    assert_burnt work test.1.er
}

@test "scripts work with #!, through env, and without either" {
    printf '#!/bin/sh\n./burn\n' >direct
    printf '#!/usr/bin/env sh\nexec ./burn\n' >through-env
    printf './burn\n' >plain
    for script in direct through-env plain; do
        chmod +x "$script"
        record "./$script"
        assert_burnt work
    done
}

@test "an installed tree works from a path with spaces and colons" {
    mkdir 'a b:c'
    cp -RL "$BUILD/bin" "$BUILD/lib" 'a b:c'
    'a b:c/bin/collect' -q -o run.er sh -c './burn; true'
    assert_burnt work
}

@test "a missing runtime is reported" {
    mkdir bin && cp "$BUILD/bin/collect" bin
    run -125 bin/collect ./burn
    assert_contains "$output" libstacktally.so
}

@test "a program that cannot be run gives 126 or 127" {
    touch unexecutable
    printf '#!/no/such/interpreter\n' >orphan
    head -c 300 /dev/zero >junk
    chmod +x orphan junk
    refuses 127 'No such file' ./absent
    refuses 127 'give ./burn' burn
    refuses 127 'not found' ''
    refuses 126 'not executable' ./unexecutable
    refuses 126 'directory' /usr
    require_perf_events # or a warning comes first
    refuses 126 'interpreter' ./orphan
    refuses 126 'format' ./junk
}

@test "a folder in PATH that cannot be searched does not make a missing program unexecutable" {
    enter_public_folder
    mkdir -m 0 closed
    as_user=()
    ((EUID != 0)) || as_user=(setpriv --reuid 65534)
    PATH=$PWD/closed:$PATH run -127 "${as_user[@]}" collect absent
    assert_contains "$output" 'not found in PATH'
    mkdir here && cd here && chmod 0 . # an empty entry is this folder
    PATH=:$PATH run -127 "${as_user[@]}" collect absent
}

@test "a program of another architecture is refused before it runs" {
    cp burn foreign
    printf '\x08' | dd of=foreign bs=1 seek=18 conv=notrunc status=none # e_machine: MIPS
    refuses 125 'another architecture' ./foreign
}

@test "a setuid program is refused before it runs" {
    require_root
    cp /usr/bin/id setuid && chown 65534 setuid && chmod u+s setuid
    [[ $(./setuid -u) == 65534 ]] || skip "setuid has no effect here"
    refuses 125 setuid ./setuid
}

@test "bad options get one message each" {
    refuses 125 'no program' -q
    refuses 125 'did you mean --strict' --stirct ./burn
    refuses 125 'unknown option -Z' -Z ./burn
    refuses 125 'needs a value' -o
    refuses 125 'nothing to record' -p off ./burn
    for period in 0 -1 fast 1e3 nan 1x 1u '' 99999999999999999999; do
        refuses 125 'bad period' -p "$period" ./burn
    done
    for period in 0 -5 1.5 99999999999999999999; do
        refuses 125 'bad period' -h "page-faults,$period" ./burn
    done
    refuses 125 'did you mean cycles' -h cylces ./burn
    refuses 125 'unknown event' -h zzzzzzzz ./burn
    refuses 125 "lacks an event" -h 1000 ./burn
    refuses 125 'only in the kernel' -h context-switches ./burn
    refuses 125 'bad span' -t 2-1 ./burn
    refuses 125 'bad signal' -y KILL ./burn
    refuses 125 'bad value' -a maybe ./burn
    refuses 125 'bad value' -F maybe ./burn
    refuses 125 'bad value' -j maybe ./burn
    refuses 125 'not in this release' -J on ./burn
}

@test "a user's text cannot act on the terminal" {
    run -127 collect $'./\e[31mred'
    [[ $output != *$'\e'* ]]
}

@test "-o never overwrites, and -O replaces only an experiment" {
    record ./burn
    mkdir folder.er && touch folder.er/precious file.er
    ln -s run.er link.er
    refuses 125 'already exists' -o run.er ./burn
    refuses 125 'not an experiment' -O folder.er ./burn
    refuses 125 'not an experiment' -O file.er ./burn
    refuses 125 'not an experiment' -O link.er ./burn
    refuses 125 'end in .er' -o name ./burn
    refuses 125 'cannot create' -o absent/run.er ./burn
    refuses 125 'cannot create' -o /proc/run.er ./burn
    ln -s ../folder.er run.er/link
    collect -q -O run.er/ ./burn 0
    assert_json '.command == ["./burn", "0"]' run.er/manifest.json
    [[ -f folder.er/precious && -z $(find . -name '.replaced*') ]]
}

@test "-O keeps the old experiment if the program cannot start" {
    record ./burn
    printf '#!/no/such/interpreter\n' >orphan && chmod +x orphan
    run -126 collect -O run.er ./orphan
    assert_burnt work
}

@test "a program whose libraries are missing is not passed over in silence" {
    gcc -shared -x c /dev/null -o libgone.so
    compile runtime/burn.c -L. -Wl,--no-as-needed -lgone
    run -127 collect -q ./burn
    assert_contains "$output" 'NOTHING WAS RECORDED'
}

@test "-a decides what is archived" {
    local source=$PROGRAMS/runtime/burn.c
    holds() { find "$1/archive" -type f -exec cmp -s "$2" {} \; -print | grep -q .; }
    collect -q -o on.er ./burn
    collect -q -a ldobjects -o objects.er ./burn
    collect -q -a off -o off.er ./burn
    holds on.er burn
    holds on.er "$source"
    holds objects.er burn
    run ! holds objects.er "$source"
    [[ -z $(find off.er/archive -type f) ]]
}

@test "a program that the run deletes is archived" {
    # Waiting for the copy stands in for a time limit, which a busy machine could miss.
    cp burn kept
    # shellcheck disable=SC2016 # for the inner shell
    record timeout 60 sh -c './burn; until for f in run.er/archive/objects/*; do cmp -s kept "$f" && break; done; do sleep 0.05; done; rm burn kept'
    assert_burnt work
}

@test "--help, --version and -h alone print and succeed" {
    run -0 collect --help
    assert_contains "$output" 'Usage: collect'
    run -0 collect --version
    assert_contains "$output" Stacktally
    run -0 collect -h
    assert_contains "$output" page-faults
    can_open_event cycles || assert_contains "$output" 'samples CPU time instead'
}

@test "-O keeps a user's own files, wherever they are in the experiment" {
    record true 2>/dev/null
    old=$(ls run.er/streams)
    mkdir -p run.er/pages run.er/archive/objects run.er/archive/sources/java
    own=(notes.txt .hidden pages/old.html streams/list.txt runs/notes.txt archive/objects/prog.tar)
    for file in "${own[@]}"; do echo "$file" >"run.er/$file"; done
    run -0 record true
    assert_contains "$output" '6 of your own files'
    for file in "${own[@]}"; do [[ $(<"run.er/$file") == "$file" ]]; done
    [[ ! -e run.er/streams/$old && $(ls -A) != *replaced* ]]
    record sh -c 'echo newer >>run.er/notes.txt' 2>/dev/null
    printf '#!/nonexistent\n' >unrunnable && chmod +x unrunnable
    run -126 record ./unrunnable
    [[ $(<run.er/notes.txt) == $'notes.txt\nnewer' ]]
}

@test "-O refuses an experiment that is still being written" {
    run -0 collect -o run.er sh -c 'collect -O run.er true; echo "status $?"'
    assert_contains "$output" 'still recording into run.er'
    assert_contains "$output" 'status 125'
    run -125 env -C run.er collect -O ../run.er true
    assert_contains "$output" 'the current folder is in'
    record true 2>/dev/null
}

@test "an experiment is its owner's alone, merged ones too" {
    umask 022
    collect -q true 2>/dev/null
    record true 2>/dev/null
    analyzer -merge both.er run.er test.1.er
    [[ $(stat -c %a test.1.er run.er both.er | sort -u) == 700 ]]
}

@test "the last line follows an experiment that is renamed, and a newcomer to its name stays clean" {
    compile runtime/burn.c
    run -0 collect -o run.er sh -c 'mv run.er moved.er; mkdir -p run.er/streams run.er/runs; ./burn'
    [[ ${lines[-1]} == *'/moved.er has '*' samples; view it with: '*/moved.er ]]
    assert_burnt work moved.er
    [[ -z $(find run.er -type f) ]]
}

@test "-O takes nothing from a folder that the archive is a link to" {
    record true 2>/dev/null
    rm -r run.er/archive
    mkdir -p shared/objects && echo mine >shared/objects/mine.txt && ln -s ../shared run.er/archive
    record true 2>/dev/null
    [[ $(<shared/objects/mine.txt) == mine ]]
}
