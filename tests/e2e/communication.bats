#!/usr/bin/env bats
# collect --comm and its reports. The programs say how their bytes are counted.
# shellcheck disable=SC2016 # the variables in filters are jq's
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    [[ -x $BUILD/lib/stacktally/tracer ]] || return 0
    local guard=()
    [[ $(uname -m) != x86_64 ]] || guard=(-fstack-protector-all) # which is traffic on the stack
    compile comm/pipeline.c "${guard[@]}"
    compile comm/family.c
    local mode
    for mode in functions objects tasks; do
        collect -q --comm=$mode -o $mode.er ./pipeline
    done
}

setup() {
    SHARED=$BATS_FILE_TMPDIR
    [[ -d $SHARED/objects.er ]] || skip "built without Valgrind"
    enter_test_folder
}

# assert_edges PATTERN ANALYZER_ARGUMENT... <EXPECTED: the edges that have an end which matches are
# exactly these, in any order.
assert_edges() {
    local pattern=$1
    shift
    analyzer -json "${@:1:$#-1}" -comm "${!#}" >edges.json
    jq -r --arg pattern "$pattern" '.comm[] | select(any(.producer, .consumer; test($pattern))) |
        "\(.producer) \(if .kind == "write-after-write" then "=>" else "->" end) \(.consumer) \(.bytes)"' \
        edges.json | sort >edges.txt
    sort | diff - edges.txt
}

# site FUNCTION FILE MARK: the name of the heap blocks from the line with that mark.
site() {
    echo "heap in $1 ($2:$(grep -nw "$3" "$PROGRAMS/comm/$2" | cut -d: -f1))"
}

STAGES='^(produce|patch|transform|consume)'

@test "the pipeline in functions mode" {
    assert_edges "$STAGES" "$SHARED/functions.er" <<EOF
produce -> transform 997
patch -> transform 3
transform -> consume $((2 * 497 + 8))
patch -> consume $((2 * 3))
<Nobody> -> consume 8
EOF
}

@test "the pipeline in objects mode" {
    local cooked
    cooked=$(site main pipeline.c ALLOCATION)
    assert_edges "$STAGES" "$SHARED/objects.er" <<EOF
produce -> raw 1000
patch -> raw 3
raw -> transform 1000
transform -> $cooked 500
patch -> $cooked 3
$cooked -> consume 1000
transform -> consume 8
<Nobody> -> consume 8
EOF
}

@test "the pipeline in tasks mode, with the default tasks and with chosen ones" {
    assert_edges "$STAGES" "$SHARED/tasks.er" <<EOF
produce#1 => patch#1 3
produce#1 -> transform#1 997
patch#1 -> transform#1 3
transform#1 => patch#2 3
transform#1 -> consume#1 1002
patch#2 -> consume#1 6
<Nobody> -> consume#1 8
EOF
    run --separate-stderr -0 collect -q --comm-tasks=patch,second_thread,absent "$SHARED/pipeline"
    assert_contains "${stderr-}" absent
    assert_edges '#' test.1.er <<EOF
produce => patch#1 3
produce -> second_thread#1 997
patch#1 -> second_thread#1 3
second_thread#1 => patch#2 3
second_thread#1 -> consume 1002
patch#2 -> consume 6
EOF
}

@test "totals by function and object, last consumers, and the matrix" {
    run -0 analyzer -json -comm_functions -comm_objects -comm_consumers -comm_summary "$SHARED/objects.er"
    assert_json '.comm_functions | (named("transform") | .bytes_read == 1000 and .bytes_written == 508),
        (named("consume") | .bytes_read == 1016 and .bytes_written == 0)'
    assert_json '.comm_objects | named("raw") | .kind == "global" and .size == 8192 and
        .bytes_read == 1000 and .bytes_written == 1003 and .last_consumer == "transform"'
    assert_json '.comm_objects[] | select(.name | startswith("heap in main")) | .file == "pipeline.c" and
        .blocks == 1 and .size == 8192 and .bytes_written == 503 and .last_consumer == "consume"'
    assert_json '.comm_consumers | named("raw") | .rank == 1 and .bytes == 1000 and .after_last_write'
    assert_json '([.comm_functions[].bytes_read] | add) == .comm_summary.bytes_read'
    assert_json '[.comm_functions[].object | values | select(startswith("ld-"))] == []'
    run -0 analyzer -json -viewmode expert -comm_functions -comm_summary "$SHARED/objects.er"
    assert_json 'any(.comm_functions[].object | values; startswith("ld-")),
        (.comm_summary | .touched_bytes > 1516 and .touched_bytes < .bytes_read + .bytes_written)'
    run --separate-stderr -0 analyzer -json -focus "$STAGES" -comm -comm_matrix "$SHARED/objects.er"
    assert_json '(.comm | length) == 8, .comm_matrix as $rows | ([.comm[] | [.producer, .consumer, .bytes]] | sort) ==
        ([$rows[] as $from | $rows[] | [$from.producer, .producer, $from["\(.number)"]] |
            select(.[2] > 0)] | sort)'
    run -0 analyzer -focus '^(produce|consume)$' -limit 2 -comm -comm_matrix -printmode csv -comm \
        "$SHARED/functions.er"
    assert_contains "$output" $'  1002  transform -> consume\n   997  produce -> transform\n... and 2 more'
    assert_contains "$output" $'\n   1002   1 transform\n          2 consume\n'
    assert_contains "$output" $'\ntransform,consume,1002,read-after-write,function,function\n'
}

@test "edges follow the filters, regroup, and add up over experiments" {
    assert_edges "$STAGES" -comm_by functions -thread_select 2 -ignore '^patch$' \
        "$SHARED/functions.er" "$SHARED/objects.er" <<EOF
produce -> transform 1994
transform -> consume 2004
EOF
    assert_edges . -comm_by threads -focus '^transform$' "$SHARED/objects.er" <<EOF
thread 1 -> thread 2 1000
thread 2 -> thread 1 1002
EOF
    run --separate-stderr -0 analyzer -json -comm_by lines -focus '^patch$' -comm "$SHARED/objects.er"
    assert_json '[.comm[] | select(.consumer | test("^transform \\(pipeline.c:")) | .bytes] == [1, 1, 1]'
}

@test "what cannot be answered is refused with the reason" {
    refused() {
        run -2 analyzer "${@:2}"
        assert_contains "$output" "$1"
    }
    collect -q -a off -o sampled.er true
    refused 'collect --comm' -comm sampled.er
    refused '-time' -time 0-1 -comm "$SHARED/objects.er"
    refused 'cannot follow -phase_select' -phase_select '<No-phase>' -comm "$SHARED/objects.er"
    refused 'cannot compare' -compare on -comm "$SHARED/objects.er" "$SHARED/functions.er"
    refused 'do not add up' -comm "$SHARED/objects.er" "$SHARED/tasks.er"
    refused '--comm=tasks' -comm_by tasks -comm "$SHARED/objects.er"
    refused 'regular expression' -comm_wrappers '(' -comm "$SHARED/objects.er"
    analyzer -merge merged.er "$SHARED/objects.er"
    refused '-merge did not keep' -comm merged.er
    run -125 collect --comm-stack true
    run -125 collect --comm=objects --comm-tasks=main true
    run -125 collect --comm-tasks=data:raw true
}

# check_strings FLAG...
check_strings() {
    compile comm/strings.c -fno-builtin "$@"
    collect -q -a off --comm -O strings.er ./strings >expected.json
    analyzer -json -comm_functions strings.er >found.json
    jq -c --slurpfile found found.json '.name as $name |
        (first($found[0].comm_functions[] | select(.name == $name)) // {}) |
        {name: $name, read: (.bytes_read // 0), written: (.bytes_written // 0)}' expected.json |
        diff - <(jq -c . expected.json)
    [[ -s expected.json ]]
}

@test "string routines charge their callers with exact sizes: tail calls into a stripped libc" {
    local libc
    libc=$(gcc -print-file-name=libc.so.6)
    # With another build ID it has no debug file.
    ID=$(readelf -n "$libc" | sed -n 's/.*Build ID: //p') \
        perl -0777pe '$id = pack "H*", $ENV{ID}; s/\Q$id/reverse $id/e' "$libc" >libc.so.6
    check_strings -Wl,-rpath,"$PWD" -Wl,-z,lazy
    assert_contains "$(ldd strings)" "$PWD/libc.so.6"
}

@test "string routines charge their callers with exact sizes: plain calls in a static program" {
    [[ -f $(gcc -print-file-name=libc.a) ]] || skip "there is no static libc"
    check_strings -O0 -static
}

@test "producers follow free, calloc, realloc, mappings, the kernel and a fault" {
    compile comm/memory.c -fno-builtin -w
    collect -q --comm ./memory abcdef
    assert_edges '^(read_|write_|bump)' -comm_by functions test.1.er <<EOF
<Nobody> -> read_reused 100
write_zeroed -> read_zeroed 20
make_zeros -> read_zeroed 280
make_zeros -> read_sparse 9
write_moved -> read_moved $((200 + 50))
<Nobody> -> read_moved $((50 + 20))
write_huge -> read_huge 1000
<Nobody> -> read_huge 1
write_kept -> read_kept 30
write_aligned -> read_aligned 40
write_unmapped -> read_unmapped 10
<Nobody> -> read_unmapped 20
write_remapped -> read_remapped 60
<Nobody> -> read_remapped 4
write_dropped -> read_dropped 5
<Nobody> -> read_dropped 7
write_break -> read_break 50
<Nobody> -> read_break 30
write_piped -> <Kernel> 33
<Kernel> -> read_piped 33
write_piped -> read_piped 67
<Kernel> -> read_argument 6
write_handler -> read_handler 5
<Nobody> -> bump 4
bump -> bump 36
EOF
    assert_edges '^(read_(moved|kept|aligned)|counter)$' test.1.er <<EOF
$(site use_heap memory.c MOVED) -> read_moved 320
$(site xmalloc memory.c XMALLOC) -> read_kept 30
$(site use_heap memory.c ALIGNED) -> read_aligned 40
counter -> bump 40
bump -> counter 40
EOF
    assert_edges ^read_kept -comm_wrappers '^xmalloc$' test.1.er \
        <<<"$(site use_heap memory.c WRAPPED) -> read_kept 30"
    run -0 analyzer -json -comm_summary test.1.er
    assert_json '.comm_summary | .bytes_written > 1e9 and .touched_bytes < 1e6 and .shadow_bytes < 4e6'

    collect -q --comm --comm-stack ./memory abcdef
    assert_edges '^read_(local|fiber)' test.2.er <<EOF
write_local -> read_local 48
write_fiber -> read_fiber 24
EOF
}

@test "C++: blocks are named by the user's line, and an exception ends a task" {
    require_tool g++
    compile comm/containers.cc -O0 -std=c++17
    collect -q --comm-tasks=image::fail ./containers
    assert_edges '^image::paint' -comm_by objects test.1.er <<EOF
image::paint(char volatile*, int) -> $(site main containers.cc VECTOR) 300
image::paint(char volatile*, int) -> $(site main containers.cc ARRAY) 70
image::paint(char volatile*, int) -> $(site main containers.cc ALIGNED) 128
EOF
    assert_edges . -focus '^image::histogram$' test.1.er <<<'image::fail(int*)#1 -> recover() 4'
}

@test "a child inherits its parent's writers, and nothing is counted twice across fork and exec" {
    collect -q --comm=functions "$SHARED/family" fork
    assert_edges '^get$' test.1.er <<<"set -> get $((8 + 2 * 8 + 8))"
    assert_edges '^get$' -process_select 1 test.1.er <<<'set -> get 8'
    run --separate-stderr -0 analyzer -comm test.1.er
    [[ ${stderr-} != *killed* ]]
    run -137 collect -q -a off --comm "$SHARED/family" kill
    run -0 analyzer -comm test.2.er
    assert_contains "$output" '1 of the programs were killed'
}

@test "70,000 tasks and 2,500 functions each have their own node" {
    collect -q --comm=tasks "$SHARED/family" 70000
    analyzer -printmode csv -comm test.1.er | grep '^step#.*,step#' >chain.csv
    awk -F '[,#]' '$5 == 8 && $4 == $2 + 1 { kinds[$6]++ }
        END { exit !(NR == 2 * 69999 && kinds["read-after-write"] == 69999 &&
                     kinds["write-after-write"] == 69999) }' chain.csv
    run -2 analyzer -json -comm_matrix test.1.er
    assert_contains "$output" '-limit 4096'
    {
        echo 'int link;'
        printf 'void f%d(void) { link++; }\n' {1..2500}
        echo "int main(void) { $(printf 'f%d(); ' {1..2500}) }"
    } >many.c
    compile ./many.c -O0 -g0 -w
    collect -q --comm=functions ./many
    assert_edges '^f[0-9]+$' test.2.er < <(echo '<Nobody> -> f1 4' &&
        seq 2499 | awk '{ print "f" $1 " -> f" $1 + 1 " 4" }')
}

@test "dot draws the edges, and keeps a hostile name as text" {
    require_tool dot
    objcopy --redefine-sym 'patch=p"];x[\N&lt;' "$SHARED/pipeline" hostile
    collect -q --comm=tasks ./hostile
    analyzer -focus '^(produce|consume)$' -export dot graph.dot -export callgraph calls.dot test.1.er
    run -0 dot -Tjson graph.dot
    assert_json '.objects as $nodes | [.edges[] | [$nodes[.tail, .head], .] |
        map(._ldraw_[] | select(.op == "T").text) | select(.[0] == "produce#1")] | sort ==
        [["produce#1", "p\"];x[\\N&lt;#1", " 3 overwritten"], ["produce#1", "transform#1", " 997"]]'
    grep -q '^digraph profile' calls.dot
}

@test "the page's heat map shows the analyzer's edges" {
    require_tool chromium firefox-esr python3
    python3 -B "$SOURCE/tests/e2e/heat_map_checks.py" heat_map "$SHARED/tasks.er"
}
