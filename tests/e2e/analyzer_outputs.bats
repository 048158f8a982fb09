#!/usr/bin/env bats
# Which files an output may go to, and what a failure leaves of them.

load helpers

setup() {
    enter_test_folder
    cp "$PROGRAMS/analyzer/shares.c" .
    compile shares.c
    collect -q -p hi -o run.er ./shares 20 >/dev/null
}

teardown() {
    chmod -R u+w "$BATS_TEST_TMPDIR"
}

# is_refused FILE CAUSE [WORD...]: by each way of writing, under its own name and through links.
is_refused() {
    local file=$1 cause=$2 name way
    shift 2
    cp "$file" kept
    ln -sf "$file" soft.html
    for name in "$file" soft.html hard.html; do
        [[ $name != hard.html ]] || ln "$file" hard.html
        for way in "-export html $name" "-export sqlite $name" "-outfile $name -functions" \
            "-appendfile $name -functions"; do
            read -ra way <<<"$way"
            run -2 analyzer "${way[@]}" "$@"
            assert_contains "$output" "$name is $cause"
            assert_contains "$output" 'choose another name'
            cmp kept "$name"
        done
    done
    rm hard.html
}

# Root may write anywhere, so it gives up that right.
unprivileged() {
    if ((EUID)); then "$@"; else setpriv --bounding-set -all --inh-caps -all "$@"; fi
}

@test "no output replaces a recording by perf, whether or not it is read" {
    require_tool perf
    require_perf_events
    perf record -q -N -e cpu-clock:u -o perf.data ./shares 20 >/dev/null
    is_refused perf.data 'a recording'
    mv perf.data older
    is_refused older 'a recording' run.er
    run -2 analyzer -export html older
    assert_contains "$output" '-export html FILE EXPERIMENT'
}

@test "no output replaces an experiment's own files, but a user's file may be there" {
    local file
    for file in run.er/*.json run.er/streams/* run.er/runs/*.json \
        "$(find run.er/archive/sources -type f | head -1)"; do
        is_refused "$file" 'part of an experiment' run.er
    done
    cp -r run.er other.er
    for file in other.er/*.json other.er/streams/*; do
        is_refused "$file" 'part of an experiment' run.er
    done
    run -2 analyzer -outfile other.er/streams/new -functions run.er
    run -2 analyzer -outfile other.er -functions run.er
    run -2 analyzer -merge other.er run.er
    diff -r run.er other.er
    analyzer -export html run.er/profile.html -export html run.er/profile.html run.er
}

@test "no output replaces a program, a source or a script" {
    is_refused shares 'a profiled program' run.er
    is_refused shares.c 'a source file' -focus nothing run.er
    objcopy --only-keep-debug shares shares.debug
    is_refused shares.debug 'a program, a library or a debug file' run.er
    echo functions >commands
    is_refused commands 'a script' -script commands run.er
    echo 'export dot commands' >commands
    run -2 analyzer - run.er <commands
    [[ $(<commands) == export* ]]
    printf '#!/bin/sh\n./shares 5\n' >job
    chmod +x job
    collect -q -o job.er ./job >/dev/null
    is_refused job 'a profiled program' job.er
}

@test "earlier reports and exports are replaced, and pipes are written directly" {
    local name
    for name in out out.txt listing.c; do
        analyzer -outfile $name -source spin run.er
        analyzer -export sqlite $name -export svg $name -outfile $name -objects run.er
        analyzer -objects run.er | cmp - $name
    done
    analyzer -outfile /dev/stdout -objects run.er | cmp - out
    { echo first && analyzer -outfile /dev/stdout -objects run.er; } >both
    echo first | cat - out | cmp - both
    mkfifo pipe
    analyzer -outfile pipe -objects run.er 3>&- &
    cmp pipe out
    wait $!
    [[ -p pipe ]]
}

@test "a failed report leaves the old file, and a good one keeps its mode and links" {
    mkdir folder
    echo precious >folder/old
    chmod 640 folder/old
    ln -s folder/old link
    local way
    for way in -outfile -appendfile; do
        run -2 analyzer $way link -functions -source absent run.er
        run -2 analyzer $way folder/new -functions -source absent run.er
        run -1 bash -c "trap '' XFSZ; ulimit -f 1; exec analyzer $way link -json -pcs run.er"
        [[ $(<folder/old) == precious && $(ls -A folder) == old ]]
    done
    analyzer -outfile link -functions run.er
    [[ -L link && $(stat -c %a folder/old) == 640 && $(<folder/old) == Functions* ]]
    ln -s folder/new dangling
    (umask 027 && analyzer -outfile dangling -functions run.er)
    [[ -L dangling && $(stat -c %a folder/new) == 640 ]]
}

@test "a killed analyzer leaves the old file and nothing else" {
    mkdir folder
    echo precious >folder/old
    mkfifo commands drawn
    analyzer -script commands run.er 3>&- &
    local pid=$! writer
    exec {writer}>commands
    printf 'outfile folder/old\nfunctions\nexport dot drawn\n' >&$writer
    cat drawn >/dev/null
    kill -KILL $pid
    wait $pid || :
    [[ $(<folder/old) == precious && $(ls -A folder) == old ]]
}

@test "a read-only file is kept, and a writable one in a read-only folder is written" {
    ((EUID)) || require_tool setpriv
    mkdir folder
    seq 10000 | tee folder/old >locked
    chmod a-w folder locked
    run -1 unprivileged analyzer -outfile locked -functions run.er
    assert_contains "$output" 'Permission denied'
    run -2 unprivileged analyzer -outfile folder/old -functions -source absent run.er
    cmp locked folder/old
    unprivileged analyzer -outfile folder/old -functions run.er
    analyzer -functions run.er | cmp - folder/old
}

@test "at the prompt, the file has each report as soon as it is made" {
    export XDG_DATA_HOME=$PWD/data TERM=xterm NO_COLOR=1 ASAN_OPTIONS=detect_leaks=0 # libedit frees nothing
    echo old >out
    run python3 "$SOURCE/tests/e2e/type_at_prompt.py" 'outfile out\n' 'functions\n' 'source absent\n' \
        'objects\n' 'script out\n' 'quit\n' -- analyzer - run.er
    assert_contains "$output" 'out, line 1: '
    diff -B <(analyzer -functions -objects run.er) out
}
