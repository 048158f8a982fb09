#!/usr/bin/env bats
# How the samples are read: once for several reports, and by several threads. TSan runs this too.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    tar -xf "$SOURCE/tests/formats/version-1-kinds.tar.gz"
    compile analyzer/shares.c
    collect -q -a off -p 0.05 -o run.er ./shares 400
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

# bytes_read ARGUMENT...: by the analyzer, as the kernel counts them for a shell and its children.
bytes_read() {
    # shellcheck disable=SC2016 # for the inner shell
    sh -c 'analyzer "$@" >/dev/null 2>&1; sed -n "s/^rchar: //p" /proc/$$/io' - "$@"
}

@test "reports of single samples share one reading" {
    [[ -r /proc/self/io ]] || skip 'this kernel does not count what a process reads'
    local one shared apart
    one=$(bytes_read -export html - run.er)
    shared=$(bytes_read -samples -data -export html - run.er)
    apart=$(bytes_read -samples -limit 0 -data -limit 0 -export html - run.er)
    echo "$one $shared $apart"
    ((apart - one > 20000 && shared - one < (apart - one) / 10))
    analyzer -limit 0 -samples -data -export html - run.er >shared.txt
    analyzer -limit 0 -samples -limit 0 -data -limit 0 -export html - run.er >apart.txt
    cmp shared.txt apart.txt
}

@test "several threads load what one does" {
    local reports=(-json -overview -functions -callers-callees -calltree -pcs -threads -treestats)
    for experiment in run.er {deadlock,known,planted}.er; do
        analyzer -jobs 1 "${reports[@]}" "$experiment"{,,} >one.json
        analyzer -jobs 5 "${reports[@]}" "$experiment"{,,} >five.json
        diff one.json five.json
    done
}
