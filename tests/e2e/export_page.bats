#!/usr/bin/env bats
# -export html and svg, in headless Chromium and Firefox at three widths. The scenes are in
# page_checks.py. Starting Firefox takes seconds, so a test plays all the scenes of its recording.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile analyzer/shares.c
    collect -q -p hi -o shares.er sh -c './shares 20 & ./shares 40; wait' >/dev/null
}

setup() {
    require_tool chromium firefox-esr python3
    enter_test_folder
    SHARES=$BATS_FILE_TMPDIR/shares.er
}

check() {
    python3 -B "$SOURCE/tests/e2e/page_checks.py" "$@"
}

@test "the page and the picture show the analyzer's numbers, by mouse and by keyboard" {
    check numbers,disassembly,zooming,timeline,picture,picture_keys "$SHARES"
}

@test "a C++ program's long names can be read, searched for and gone back to" {
    require_perf_events
    compile page/templates.cc
    collect -q -p hi -o run.er ./templates >/dev/null
    check room,panel,searching,sort_order,back_to_zoom,labels,first_source,far_row,focus,picture_search,picture_matches run.er
}

@test "the page opens on the findings and the hot spots, which lead to their lines" {
    compile planted/map_by_value.cc
    collect -q -o run.er ./map_by_value >/dev/null
    check summary,finding_link run.er
}

@test "the text's hints are in sight, and the legend follows a selection" {
    compile page/templates.cc -O0
    strip -o stripped "$BATS_FILE_TMPDIR/shares"
    collect -q -p hi -o run.er sh -c './stripped 20; ./templates 8; sleep 2' >/dev/null
    check stripped,colours,hints,picture_width run.er
}

@test "a ratio is shown and sorted by, and leaves room for names in a comparison" {
    PATH=$BUILD/obj/tests/pmu:$PATH
    make -s -C "$BUILD" simulated-pmu
    local reason run
    reason=$(stand_in virtual true 2>&1) || skip "$reason"
    for run in one two; do
        stand_in skylake collect -q -h cycles,instructions -o $run.er "$BATS_FILE_TMPDIR/shares" 40 >/dev/null
    done
    check ratios,room -compare on one.er two.er
}

@test "the page holds only so much machine code, that of the heaviest functions" {
    require_perf_events
    compile page/much_code.c
    collect -q -p hi -o run.er ./much_code
    PAGE_BROWSERS=chromium PAGE_WIDTHS=900 check much_code run.er
}

@test "a typed span has its part of each wait, to the end of a deadlocked run" {
    compile waits/deadlock.c
    collect -q -a off -s on -o run.er ./deadlock hang 3>&- &
    until [[ -e stuck ]]; do kill -0 $! && sleep 0.02; done
    sleep 1.5
    kill $!
    wait $! || :
    check waits,alerts run.er
}

@test "wall is drawn by state and cut at a selection's edges, and idle threads are kept apart" {
    compile page/states.c
    collect -q -o run.er ./states 300
    check wall_numbers,wall_colours,wall_lanes,wall_picture run.er
}

@test "a program that mostly waits opens on wall, also with measured waits, merged or compared" {
    export PAGE_BROWSERS=chromium PAGE_WIDTHS=900
    compile page/states.c
    collect -q -s on -i on -o run.er ./states 6
    check wall_numbers run.er
    local copies=()
    while ((${#copies[@]} < 130)); do copies+=(run.er); done
    check wall_crowd "${copies[@]}"
    analyzer -merge merged.er run.er
    check wall_totals merged.er
    collect -q -o sleep.er sleep 1
    check wall_first sleep.er
    collect -q -w off -o without.er sleep 0.1
    check wall_missing -compare on without.er sleep.er
}

@test "beyond 256 threads, the idlest share a lane and no sample is lost" {
    local copies=()
    collect -q -w off -p hi -o run.er sh -c "cd '$BATS_FILE_TMPDIR'; ./shares 20 & ./shares 40; wait" >/dev/null
    while ((${#copies[@]} < 140)); do copies+=(run.er); done
    check crowd,axis "${copies[@]}"
}

@test "they show the warnings, also when no sample is left, and the page may load nothing" {
    check warnings -time 9000-9001 "$SHARES"
}

@test "under -compare they show both runs, and mark what the analyzer marks" {
    sed 's/spin(1);/spin(30);/' "$PROGRAMS/analyzer/shares.c" >shares.c
    compile shares.c
    collect -q -p hi -o slower.er ./shares 30
    check comparison,changes,room -compare on "$SHARES" slower.er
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
