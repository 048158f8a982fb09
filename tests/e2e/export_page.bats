#!/usr/bin/env bats
# -export html and svg, in headless Chromium. The scenes are in page_checks.py.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile analyzer/shares.c
    collect -q -p hi -o shares.er sh -c './shares 20 & ./shares 40; wait' >/dev/null
}

setup() {
    require_tool chromium python3
    enter_test_folder
    SHARES=$BATS_FILE_TMPDIR/shares.er
}

check() {
    python3 -B "$SOURCE/tests/e2e/page_checks.py" "$@"
}

@test "the page and the picture show the analyzer's numbers, by mouse and by keyboard" {
    check numbers,zooming,timeline,picture "$SHARES"
}

@test "a typed span has its part of each wait, to the end of a deadlocked run" {
    compile waits/deadlock.c
    collect -q -a off -s on -o run.er ./deadlock hang 3>&- &
    until [[ -e stuck ]]; do kill -0 $! && sleep 0.02; done
    sleep 1.5
    kill $!
    wait $! || :
    check waits run.er
}

@test "beyond 256 threads, the idlest share a lane and no sample is lost" {
    local copies=()
    while ((${#copies[@]} < 140)); do copies+=("$SHARES"); done
    check crowd "${copies[@]}"
}

@test "they show the warnings, also when no sample is left, and the page may load nothing" {
    check warnings -time 9000-9001 "$SHARES"
}

@test "under -compare they show both runs, and mark what the analyzer marks" {
    sed 's/spin(1);/spin(30);/' "$PROGRAMS/analyzer/shares.c" >shares.c
    compile shares.c
    collect -q -p hi -o slower.er ./shares 30
    check comparison -compare on "$SHARES" slower.er
}

@test "a hostile name stays text in the page and in the picture" {
    local name=$'=1+1;</script><img src=x>]]><!--"a\'&amp;\e[31m\nnext\xff\xef\xbf\xbf'
    mkdir -p "$(dirname "./$name")"
    sed 's|spin(5);|& /* </script><img src=x> */|' "$PROGRAMS/analyzer/shares.c" >"./$name.c"
    compile "./$name.c" -o plain
    objcopy --redefine-sym "five=$name" plain "./$name"
    collect -q -p hi -o run.er -C "$name" "./$name" 20
    check hostile -viewmode machine run.er
}
