#!/usr/bin/env bats
# What exports give away: arguments and source text.

load helpers

FORMATS=(html svg pprof callgrind firefox sqlite dot callgraph)

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile analyzer/shares.c
    compile analyzer/titled.c
    collect -q -p hi -o run.er ./shares 10 --password=SECRET >/dev/null
}

setup() {
    enter_test_folder
    cp -r "$BATS_FILE_TMPDIR"/{run.er,shares,titled} .
}

# exported FORMAT WORD...: prints that export, unpacked.
exported() {
    analyzer "${@:2}" -export "$1" out 2>said || return
    if [[ $1 == html ]]; then
        grep -oE '[A-Za-z0-9+/=]{200,}' out | base64 -d | zcat
    else
        zcat -f out
    fi
}

# keeps_secret 'FORMAT...' WORD...: those formats hold SECRET after -arguments on, and only then.
keeps_secret() {
    local format
    for format in $1; do
        echo "$format of ${*:2}"
        exported "$format" "${@:2}" >plain
        run -1 grep -ao '.\{0,40\}SECRET' plain
        exported "$format" -arguments on "${@:2}" >plain
        grep -aq SECRET plain
    done
}

@test "exports name the program without its arguments, and reports keep them" {
    keeps_secret "${FORMATS[*]}" run.er
    exported callgrind run.er | grep -x 'cmd: ./shares'
    exported callgrind -arguments on -arguments off run.er | grep -x 'cmd: ./shares'
    run -0 analyzer -export svg out -overview -processes -header run.er
    (($(grep -c SECRET <<<"$output") == 3))
    run -2 analyzer -arguments maybe run.er
}

@test "they hold no arguments of children, or of summed, merged or compared experiments" {
    # shellcheck disable=SC2016 # the child expands it
    TOKEN=SECRET collect -q -p hi -o children.er sh -c 'sh -c "./shares 10 $TOKEN; :"; :' >/dev/null
    keeps_secret sqlite children.er
    keeps_secret 'html svg sqlite' children.er run.er
    keeps_secret 'html svg sqlite' children.er -vs run.er
    analyzer -merge all.er run.er children.er
    keeps_secret "${FORMATS[*]/firefox/}" all.er
}

@test "they keep only the first word of a process's title, also in its threads' names" {
    collect -q -p hi -o title.er bash -c 'exec -a "server: --key=/a/SECRET" ./titled "db SECRET"'
    keeps_secret "${FORMATS[*]}" title.er
    exported firefox title.er >profile
    assert_json '[.threads[] | select(.processName == "server") | .name] | unique
        | contains(["GC Thread#0", "db"])' profile
}

@test "a program's path stays whole, though it has a title's separators" {
    mkdir 'a b:c'
    mv shares 'a b:c'
    collect -q -o path.er './a b:c/shares' 5 SECRET >/dev/null
    rm -r 'a b:c'
    exported callgrind path.er | grep -x "cmd: './a b:c/shares'"
}

@test "they hold nothing of the command line in a perf.data file" {
    require_tool perf
    require_perf_events
    perf record -q -N -e cpu-clock:u -o perf.data ./titled 'db SECRET'
    keeps_secret "${FORMATS[*]}" perf.data
}

@test "the page says that it holds source text, and -sources off leaves that out" {
    local format
    for format in "${FORMATS[@]}"; do
        exported "$format" -sources off run.er >plain
        run -1 grep -a 'the call in main\|holds source text' plain said
        [[ $format != html ]] || grep -aq 'written with -sources off' plain
        exported "$format" run.er >plain
        if [[ $format == html ]]; then
            grep -aq 'the call in main' plain
            grep 'out holds source text from .* -sources off' said
        else
            run -1 grep -a 'the call in main\|holds source text' plain said
        fi
    done
    analyzer -sources off -source main run.er | grep 'the call in main'
}
