#!/usr/bin/env bats
# Commands from scripts and from the prompt, and where their output goes.

load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile analyzer/shares.c
    collect -q -o run.er ./shares 40
}

setup() {
    enter_test_folder
    ln -s "$BATS_FILE_TMPDIR/run.er" .
}

@test "a script does what the same arguments do, however it was saved" {
    analyzer -limit 4 -sort i.cpu -functions -csingle five run.er >expected
    printf 'limit 4\nsort i.cpu\nfunctions\ncsingle five\n' >clean
    sed 's/$/\r/' clean >crlf
    tr '\n' '\r' <clean >cr
    printf '\xef\xbb\xbf\n  LIMIT\t4 # few\n\n-sort  I.CPU  \nFunc\ncsingle "five"\nquit\nnonsense' >untidy
    printf 'script clean\n' >nested
    for script in clean crlf cr untidy nested; do
        analyzer -script "$script" run.er | diff expected -
    done
    analyzer - run.er <clean | diff expected -
}

@test "a script written for gprofng runs, and its comments are echoed" {
    cat >script <<'END'
# Hot functions
metrics e.%totalcpu:i.%totalcpu:name
name short:soname
limit 5
functions
fsummary
thread_list
thread_select 1
object_list
gprof
ctree
outfile lines.txt
lines
appendfile lines.txt
pcs
END
    run -0 analyzer -script script run.er
    [[ ${lines[0]} == '# Hot functions' && $output != *'Lines sorted'* ]]
    grep 'Lines sorted' lines.txt
    grep 'Instructions sorted' lines.txt
}

@test "a fault in a script is named with its line" {
    local case
    for case in 'filters TSTAMP<5|line 2: -filters is a gprofng command' 'printmode html|-export html' 'limit|line 2: limit takes N' \
        'functions five|takes no argument' 'pathmap a|OLD NEW' 'script script|nested over 16' 'script absent|No such file' 'script .|Is a directory'; do
        printf '\n%s\n' "${case%|*}" >script
        run -2 analyzer -script script run.er
        ((${#lines[@]} == 1))
        assert_contains "$output" "${case#*|}"
    done
    echo functions | iconv -t UTF-16 >script
    run -2 analyzer -script script run.er
    assert_contains "$output" 'save it as UTF-8'
    run -2 analyzer -script /dev/zero run.er
}

@test "each output file is a whole JSON document, and a full disk is an error" {
    analyzer -json -outfile a.json -functions -outfile b.json -lines -outfile - -objects run.er >c.json
    [[ $(jq -r 'keys[]' a.json b.json c.json | xargs) == 'functions lines objects' ]]
    run -1 analyzer -outfile /dev/full -functions run.er
    run -1 analyzer -outfile no/such/folder -functions run.er
}

@test "the prompt completes, remembers, and outlives mistakes" {
    require_tool python3
    export XDG_DATA_HOME=$PWD/data TERM=xterm NO_COLOR=1 ASAN_OPTIONS=detect_leaks=0 # libedit frees nothing
    local type=(python3 "$SOURCE/tests/e2e/type_at_prompt.py")
    run -0 "${type[@]}" 'nonsense\n' 'viewm\tmach\t\n' 'fsi\tbou\t\n' '\x04' -- analyzer - run.er
    assert_contains "$output" 'there is no command -nonsense'
    assert_contains "$output" 'bounce in shares'
    run -0 "${type[@]}" '\x1b[A\n' 'quit\n' -- analyzer - run.er
    assert_contains "$output" 'bounce in shares'
}

@test "-pathmap finds a moved program and its source" {
    mkdir build
    cp "$PROGRAMS/analyzer/shares.c" build
    compile "$PWD/build/shares.c" -o build/shares
    collect -q -a off -o bare.er build/shares 40
    analyzer -json -functions -source spin bare.er >expected
    mv build moved
    run -0 analyzer -functions -pathmap "$PWD/build/" moved -source spin bare.er
    assert_contains "$output" '<Unknown> (<shares>)'
    assert_contains "$output" 'the loop'
    analyzer -pathmap "$PWD/build" moved -archive bare.er
    rm -r moved
    analyzer -json -functions -source spin bare.er | diff expected -
    run -2 analyzer -pathmap /old /nowhere bare.er
}
