#!/usr/bin/env bats
# analyzer -view and collect --view, with scripts in place of a browser.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile analyzer/shares.c
    collect -q -o run.er ./shares 10 >/dev/null
}

setup() {
    enter_test_folder
    RUN=$BATS_FILE_TMPDIR/run.er PAGES="$PWD/my cache/stacktally/pages"
    unset DISPLAY WAYLAND_DISPLAY SSH_CONNECTION
    export XDG_CACHE_HOME="$PWD/my cache" BROWSER=$PWD/bin/fake
    mkdir bin
    # shellcheck disable=SC2016 # these variables are the script's
    printf '#!/bin/sh\nprintf "%%s\\n" "$@" >>"%s/opened"\necho chatter\n' "$PWD" >bin/fake
    chmod +x bin/fake
}

# On a busy machine, the analyzer may end before the script has run.
await() {
    local turn
    for ((turn = 0; turn < 3000; turn++)); do
        [[ ! -s $1 ]] || return 0
        sleep 0.01
    done
    return 1
}

@test "-view writes the page of -export for the user alone, and gives it to the browser" {
    umask 000
    run -0 --separate-stderr analyzer -sources off -view "$RUN"
    await opened
    local page
    page=$(<opened)
    [[ -z $output && $page == "$PAGES"/*.html ]]
    # shellcheck disable=SC2154 # run sets it
    [[ $stderr == "analyzer: opening $page in the browser" ]]
    [[ $(stat -c %a "$page" "$PAGES" | xargs) == '600 700' ]]
    analyzer -sources off -export html - "$RUN" | cmp - "$page"
}

@test "the page goes where a browser that is a snap can read it" {
    mkdir -p home/snap/firefox/common
    env -u XDG_CACHE_HOME HOME="$PWD/home" analyzer -view "$RUN"
    await opened
    [[ $(<opened) == "$PWD"/home/snap/firefox/common/stacktally/pages/*.html ]]
}

@test "each page has a new name, and only the ten newest stay beside the user's own files" {
    mkdir -p "$PAGES"
    local number
    for number in {10..21}; do touch -d "2001-01-$number" "$PAGES/stacktally-0000$number.html"; done
    touch -d 2000-01-01 "$PAGES/mine.html"
    analyzer -view -view "$RUN"
    [[ $(find "$PAGES" -type f -size +0 | wc -l) == 2 ]]
    [[ $(cd "$PAGES" && find . -empty | sort | xargs) == "./mine.html $(echo ./stacktally-0000{14..21}.html)" ]]
}

@test "BROWSER is a list of commands with arguments, and without it xdg-open needs a display" {
    BROWSER="$PWD/bin/absent:bin/fake 'a b' --file=file://%s:bin/fake wrong" analyzer -view "$RUN"
    await opened
    [[ $(<opened) == $'a b\n--file=file://'"$PAGES"/*.html ]]
    rm opened
    mv bin/fake bin/xdg-open
    unset BROWSER
    PATH=$PWD/bin:$PATH
    run -0 analyzer -view "$RUN"
    assert_contains "$output" "the page is '$PAGES/stacktally-"
    assert_contains "$output" 'there is no display; open that file in a browser'
    SSH_CONNECTION='a b c d' run -0 analyzer -view "$RUN"
    assert_contains "$output" "fetch it with: scp '$(id -un)@$(uname -n):$PAGES/stacktally-"
    [[ ! -e opened ]]
    WAYLAND_DISPLAY=none analyzer -view "$RUN"
    await opened
    BROWSER=bin/absent run -0 analyzer -view "$RUN"
    assert_contains "$output" "'bin/absent' is not installed; open that file"
}

@test "a browser that stays holds neither the analyzer, nor a pipe, nor the terminal's session" {
    printf '#!/bin/sh\necho $$ >pid\nexec sleep 100\n' >bin/fake
    # shellcheck disable=SC2016 # the inner shell expands it
    timeout 60 sh -c 'analyzer -view "$0" 2>&1 7>&1 | cat' "$RUN"
    await pid
    local session
    session=$(cut -d ' ' -f 6 "/proc/$(<pid)/stat")
    kill "$(<pid)"
    [[ $session == "$(<pid)" ]]
}

@test "without a cache, the page goes to the current folder" {
    touch "$XDG_CACHE_HOME"
    analyzer -view "$RUN"
    await opened
    [[ $(<opened) == "$PWD"/stacktally-*.html && $(stat -c %a "$(<opened)") == 600 ]]
}

@test "root leaves nothing in the home folder of another user" {
    ((EUID == 0)) || skip "needs root"
    mkdir home
    chown 65534 home
    XDG_CACHE_HOME='' HOME=$PWD/home analyzer -view "$RUN"
    [[ -z $(ls -A home) ]]
}

@test "collect --view opens the page, and still ends as the program does" {
    run -7 --separate-stderr collect --view -o ./-odd.er sh -c 'echo own; exit 7'
    await opened
    [[ $output == own ]]
    analyzer -export html - -- ./-odd.er | cmp - "$(<opened)"
    rm opened
    run -143 collect --view sh -c 'kill $$'
    await opened
    BROWSER=false run -0 collect --view true
    rm opened
    run -127 collect --view ./absent
    [[ ! -e opened ]]
}

@test "of the ranks of a launch, only the last opens the page" {
    local rank
    for rank in 0 1; do
        PMIX_NAMESPACE=job OMPI_COMM_WORLD_RANK=$rank OMPI_COMM_WORLD_SIZE=2 collect --view -o job.er \
            sh -c "touch $rank; until [ -e 0 ] && [ -e 1 ]; do sleep 0.01; done" 3>&- &
    done
    wait
    await opened
    [[ $(find "$PAGES" -type f | wc -l) == 1 ]]
}
