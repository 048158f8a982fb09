#!/usr/bin/env bats
# -export, and the formats that other programs read. Each is checked through its own reader.
# shellcheck disable=SC2016 # dollars in single quotes are jq's

load helpers

FORMATS=(pprof callgrind firefox sqlite dot)
ODD=$'=1+2</script>"\';\\N&lt;\n\e[31m\xff) DROP TABLE x'
ODD_SHOWN=$'=1+2</script>"\';\\N&lt;\\x0a\\x1b[31m\xef\xbf\xbd) DROP TABLE x'

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile analyzer/shares.c
    collect -q -p hi -o run.er sh -c './shares 30 & ./shares 30; wait' >/dev/null
    compile runtime/phases.c
    collect -q -o phases.er ./phases calls
    compile page/states.c
    collect -q -o states.er ./states 6
    collect -q -s on -i on -o measured.er ./states 6
    mkdir -p "$ODD"
    cp "$PROGRAMS/analyzer/shares.c" "$ODD/"
    compile "$PWD/$ODD/shares.c" -o plain
    objcopy --redefine-sym "five=$ODD" plain "$ODD/"$'=\n\e\xff"'
    collect -q -o odd.er "$PWD/$ODD/"$'=\n\e\xff"' 30 "$ODD" >/dev/null
}

setup() {
    enter_test_folder
    ln -s "$BATS_FILE_TMPDIR"/*.er .
}

# expected_rows SETTING...: "NAME EXCLUSIVE INCLUSIVE" in nanoseconds, from -functions.
expected_rows() {
    analyzer "$@" -json -functions run.er | jq -r '.functions[1:][] | select(.inclusive.cpu > 0)
        | "\(.name) \(.exclusive.cpu * 1e9 | round) \(.inclusive.cpu * 1e9 | round)"' | sum_by_name
}

# Most readers make one function of namesakes, such as each program's _start.
sum_by_name() {
    awk '{ own = $(NF - 1); all = $NF; NF -= 2; owns[$0] += own; alls[$0] += all }
        END { for (name in owns) if (alls[name]) printf "%s %.0f %.0f\n", name, owns[name], alls[name] }' |
        grep -v '^<Total> ' | sort
}

# agrees_with_functions FORMAT READER: READER prints the rows of the file "out".
agrees_with_functions() {
    local settings
    for settings in '-viewmode user' '-viewmode machine' '-focus ^two$' '-object_hide libc'; do
        read -ra settings <<<"$settings"
        analyzer "${settings[@]}" -export "$1" out run.er
        expected_rows "${settings[@]}" >expected
        grep -q '^two ' expected
        "$2" | sum_by_name | diff expected -
    done
}

pprof() {
    HOME=$PWD GOPROXY=off GOTOOLCHAIN=local GOFLAGS='' go tool pprof -symbolize=local "$@"
}

pprof_rows() {
    pprof -top -unit=ns -nodefraction=0 -nodecount=100000 out | sed -E '1,/flat%/d; s/ \((partial-)?inline\)$//
        s/^ *([0-9]+)(ns)? +\S+ +\S+ +([0-9]+)(ns)? +\S+ +(.*)/\5 \1 \3/'
}

@test "go tool pprof shows every function as -functions does" {
    require_tool go
    agrees_with_functions pprof pprof_rows
}

@test "pprof's default sample type is the sort metric, and it finds the lines" {
    require_tool go
    analyzer -sort samples -export pprof out run.er
    run -0 pprof -top out
    assert_contains "$output" 'Type: samples'
    assert_contains "$output" "of $(analyzer -json -overview run.er | jq .overview.samples) total"
    run -0 pprof -list '^main$' out
    grep -E '^ +\S+ +[1-9][0-9]* +[0-9]+:.*the call in main' <<<"$output"
}

callgrind_rows() {
    local inclusive
    local -A row=([no]='\2 \1 0' [yes]='\2 0 \1')
    for inclusive in no yes; do
        callgrind_annotate --auto=no --threshold=100 --show=cpu_ns --show-percs=no --inclusive=$inclusive out |
            sed -E '1,/file:function/d; /^-*$/d; s/ \[[^]]*\]$//; s/^ *\. /0 /' | tr -d , |
            sed -E "s/^ *([0-9]+) +[^:]*:(.*)/${row[$inclusive]}/"
    done
}

@test "callgrind_annotate shows functions as -functions does, recursive ones too" {
    require_tool callgrind_annotate
    analyzer -export callgrind out run.er
    # It splits a function whose lines are in several files, as some of the C library's are.
    local ours='^(main|one|two|five|bounce|spin|<Unsampled>) '
    expected_rows | grep -E "$ours" >expected
    callgrind_rows 2>complaints | sum_by_name | grep -E "$ours" | diff expected -
    [[ ! -s complaints ]]
    run -0 callgrind_annotate --show=cpu_ns --show-percs=no out
    assert_contains "${output//,/}" \
        "$(analyzer -json -overview run.er | jq '.overview.totals.cpu * 1e9 | round')  PROGRAM TOTALS"
    grep -A1 'the call in main' <<<"$output" | grep -E '[1-9].* => .*:five '
}

sqlite_totals() {
    sqlite3 -separator ' ' out 'SELECT name, round(exclusive_cpu * 1e9), round(inclusive_cpu * 1e9) FROM totals'
}

# sqlite_sums [METRIC]: from the samples and their stacks alone.
sqlite_sums() {
    local metric=${1:-cpu}
    sqlite3 -separator ' ' out "WITH RECURSIVE up(sample, stack, is_leaf) AS (
            SELECT rowid, stack, 1 FROM samples
            UNION SELECT sample, parent, 0 FROM up JOIN stacks ON id = stack WHERE parent NOT NULL),
        met AS (SELECT sample, function, max(is_leaf) AS is_leaf
            FROM up JOIN stacks ON stacks.id = stack JOIN frames ON frames.id = frame GROUP BY 1, 2)
        SELECT name, round(sum($metric * is_leaf) * 1e9), round(sum($metric) * 1e9)
        FROM met JOIN samples ON samples.rowid = sample JOIN functions ON id = function GROUP BY id"
}

@test "sqlite3 finds the totals of -functions, and the same from the samples" {
    require_tool sqlite3
    agrees_with_functions sqlite sqlite_totals
    agrees_with_functions sqlite sqlite_sums
    [[ $(sqlite3 out 'PRAGMA integrity_check' 'PRAGMA foreign_key_check') == ok ]]
    analyzer -export sqlite out phases.er
    [[ $(sqlite3 out "SELECT DISTINCT phase FROM leaves WHERE function = 'third'") == solve ]]
}

@test "under -compare, sqlite keeps the sides apart and the other formats refuse" {
    local format experiment
    for format in pprof callgrind firefox dot; do
        run -2 analyzer -compare on -export $format out run.er phases.er
        assert_contains "$output" 'cannot hold a comparison'
        [[ ! -e out ]]
    done
    require_tool sqlite3
    analyzer -compare on -export sqlite out run.er phases.er
    for experiment in run.er phases.er; do
        analyzer -json -overview $experiment | jq '.overview.totals.cpu * 1e9 | round'
    done >expected
    sqlite3 out 'SELECT format("%.0f", sum(cpu) * 1e9) FROM samples GROUP BY side' | diff expected -
    sqlite3 out 'SELECT format("%.0f", inclusive_cpu * 1e9) FROM totals WHERE function = 0' | diff expected -
}

firefox_rows() {
    jq -r '.threads[] | . as $t | range(.samples.length) as $i | ($t.samples.weight[$i] * 1e6 | round) as $ns
        | [$t.samples.stack[$i] | recurse($t.stackTable.prefix[.]; . != null)
           | $t.frameTable.func[$t.stackTable.frame[.]]] as $functions
        | $functions | unique[]
        | "\($t.stringArray[$t.funcTable.name[.]]) \(if . == $functions[0] then $ns else 0 end) \($ns)"' out
}

@test "the Firefox profile's samples add up to -functions" {
    agrees_with_functions firefox firefox_rows
}

@test "the Firefox profile keeps the rules of processed format 47" {
    analyzer -export firefox out run.er phases.er phases.er
    assert_json '(.meta | .preprocessedProfileVersion == 47, .interval > 0, .symbolicated,
            any(.categories[]; .color == "grey"), all(.categories[]; .subcategories[0] == "Other")),
        ([.threads[].tid] | length == (unique | length)),
        (.libs | length) as $libs | .threads[] | . as $t
        | def within($table): all(.[]; . >= 0 and . < $t[$table].length);
          def strings_: all(.[]; $t.stringArray[.] | type == "string");
          (.pid | type == "string"), (.isMainThread | type == "boolean"),
          (.samples, .markers, .stackTable, .frameTable, .funcTable, .resourceTable, .nativeSymbols
           | .length as $length | all(.[] | arrays; length == $length)),
          (.samples | .weightType == "tracing-ms", .time == (.time | sort), (.stack | within("stackTable"))),
          (.stackTable | (.frame | within("frameTable")), (.prefix | to_entries | all(.value < .key))),
          (.frameTable.func | within("funcTable")),
          (.funcTable | (.name | strings_), (.resource - [-1] | within("resourceTable"))),
          (.resourceTable | (.name | strings_), all(.lib[]; . < $libs))' \
        out
    assert_json '[.threads[] | select(.name == "phases") | [.stringArray[.markers.name[]]] - ["blocked", "waiting for a CPU"]]
        == [["setup", "solve"], ["setup", "solve"]]' out
    analyzer -sort samples -export firefox out run.er
    assert_json '.threads[].samples | .weightType == "samples", all(.weight[]; . == 1)' out
    run -1 analyzer -time 1000-1001 -export firefox out run.er
    assert_contains "$output" 'no samples of cpu'
}

# The C library's clock_gettime calls a namesake, which some readers take for recursion.
sum_walls() {
    sum_by_name | grep -v '^clock_gettime '
}

# walls EXPERIMENT SETTING...: the rows of expected_rows, for wall.
walls() {
    analyzer "${@:2}" -json -functions "$1" | jq -r '.functions[1:][]
        | "\(.name) \(.exclusive.wall * 1e9 | round) \(.inclusive.wall * 1e9 | round)"' | sum_walls
}

@test "pprof, sqlite and firefox have the analyzer's wall, with measured waits and in a span of time" {
    require_tool go sqlite3
    local experiment settings
    for experiment in states.er measured.er; do
        for settings in '-viewmode user' '-time 0.3-0.6'; do
            read -ra settings <<<"$settings"
            walls $experiment "${settings[@]}" >expected
            grep -q '^<Idle> ' expected
            analyzer "${settings[@]}" -sort wall -export pprof out $experiment
            pprof_rows | sum_walls | diff expected -
            analyzer "${settings[@]}" -sort wall -export firefox out $experiment
            firefox_rows | sum_walls | diff expected -
            analyzer "${settings[@]}" -export sqlite out $experiment
            sqlite_sums wall | sum_walls | diff expected -
        done
    done
}

@test "sqlite tells waits from samples" {
    require_tool sqlite3
    analyzer -export sqlite out states.er
    [[ $(sqlite3 out 'SELECT count(*) FROM samples WHERE time NOT NULL AND wait IS NULL') == \
        "$(analyzer -json -overview states.er | jq .overview.samples)" ]]
    [[ $(sqlite3 out "SELECT DISTINCT wait FROM leaves WHERE function = '<syscall:clock_nanosleep>' AND NOT cpu") == blocked ]]
    [[ $(sqlite3 out "SELECT sum(cpu + samples + wall_blocked), sum(wall) > 3 FROM samples WHERE wait = 'idle'") == '0.0|1' ]]
}

@test "in a Firefox profile, blocked time is markers with stacks, and never CPU time" {
    analyzer -json -overview states.er >overview.json
    analyzer -export firefox cpu.json -sort wall -export firefox wall.json states.er
    assert_json '$overview[0].overview.totals as $totals
        | (([.threads[].samples.weight[]] | add) - 1000 * $totals.cpu | fabs < 1e-3),
        .meta.markerSchema[0].name as $type
        | ([.threads[] | . as $t | .markers | range(.length) as $i | select($t.stringArray[.name[$i]] == "blocked")
            | {ms: (.endTime[$i] - .startTime[$i]), type: .data[$i].type, names: [.data[$i].cause.stack
                | recurse($t.stackTable.prefix[.]; . != null)
                | $t.stringArray[$t.funcTable.name[$t.frameTable.func[$t.stackTable.frame[.]]]]]}]
           | all(.type == $type), any(.names | index("contend")), all(.names | index("<Idle>") | not),
             ((map(.ms) | add) - 1000 * $totals."wall-blocked" | fabs < 1e-3))' \
        cpu.json --slurpfile overview overview.json
    assert_json '[.threads[].samples]
        | all(.time == (.time | sort)), all(.[0].weight[]; . < 200),
          ([.[].threadCPUDelta[]] | add) <= 1e6 * $overview[0].overview.totals.cpu' \
        wall.json --slurpfile overview overview.json
}

@test "-samples lists the waits of wall only if that is asked for" {
    analyzer -json -overview -samples measured.er >usual.json
    assert_json 'all(.samples[]; .stack | contains("<Idle>") | not)' usual.json
    analyzer -json -overview -samples states.er >usual.json
    assert_json '.overview.samples == (.samples | length)' usual.json
    analyzer -json -metrics e.cpu:e.wall-blocked -overview -samples states.er >asked.json
    assert_json '([.samples[].exclusive."wall-blocked"] | add) - .overview.totals."wall-blocked" | fabs < 1e-6' asked.json
}

@test "dot draws each call once for each sample that has it" {
    require_tool dot
    analyzer -sort samples -export dot out run.er
    analyzer -sort samples -folded run.er >folded
    dot -Tjson out | jq -r '(.objects | map(.label | split("\\n")[0])) as $names
        | .edges[] | "\($names[.tail]);\($names[.head]) \(.label | split(" ")[1])"' >edges
    local call
    for call in 'main;two' 'two;two' 'five;bounce' 'bounce;five'; do
        grep -x "$call $(awk -v call=";${call}[; ]" '$0 ~ call { n += $NF } END { print n }' folded)" edges
    done
    analyzer -limit 4 -export dot - run.er | dot -Tjson >limited
    assert_json '.objects | length == 4' limited
}

# stays_text TEXT: it has the odd path, and nothing for a terminal to obey.
stays_text() {
    assert_contains "$1" "/$ODD_SHOWN/"
    [[ $1 != *$'\e'* && $1 != *$'\xff'* ]]
}

@test "odd names stay text in pprof" {
    require_tool go
    analyzer -export pprof out odd.er
    run -0 pprof -top -lines -nodefraction=0 out
    grep -F -- "  $ODD_SHOWN " <<<"$output" | grep -F "/$ODD_SHOWN/shares.c:"
    stays_text "$output"
}

@test "odd names stay text in callgrind" {
    require_tool callgrind_annotate
    analyzer -export callgrind out odd.er
    run -0 callgrind_annotate --auto=no --inclusive=yes out
    assert_contains "$output" "/$ODD_SHOWN/shares.c:$ODD_SHOWN ["
    [[ $output != *WARNING* ]]
    stays_text "$output"
}

@test "odd names stay text in sqlite and firefox" {
    analyzer -export firefox out -export sqlite out.db odd.er
    iconv -f UTF-8 -t UTF-8 out >/dev/null
    run -0 jq -r '.. | strings' out
    grep -Fx -- "$ODD_SHOWN" <<<"$output"
    stays_text "$output"
    require_tool sqlite3
    run -0 sqlite3 out.db 'SELECT name FROM totals' 'SELECT * FROM functions, experiments' \
        'SELECT * FROM threads' 'SELECT * FROM objects'
    grep -Fx -- "$ODD_SHOWN" <<<"$output"
    stays_text "$output"
}

@test "odd names stay text in dot" {
    require_tool dot
    analyzer -export dot out odd.er
    run -0 dot -Tjson out
    assert_json 'any(.objects[]._ldraw_[]; .text == $name)' <(echo "$output") --arg name "$ODD_SHOWN"
}

@test "an unknown format or a missing file name is explained" {
    run -2 analyzer -export perf out run.er
    assert_contains "$output" "no format 'perf'"
    assert_contains "$output" 'pprof, callgrind'
    run -2 analyzer -export pprof run.er phases.er
    assert_contains "$output" '-export pprof FILE EXPERIMENT'
    run -1 analyzer -export dot no/such/folder run.er
    assert_contains "$output" 'cannot write to no/such/folder'
    run -1 analyzer -export dot /dev/full run.er
    assert_contains "$output" 'No space left'
}

@test "a failed export leaves the old file, and a good one keeps its mode and links" {
    mkdir folder
    echo precious >folder/old
    chmod 600 folder/old
    ln -s folder/old link
    run -1 bash -c 'trap "" XFSZ; ulimit -f 1; exec analyzer -export sqlite link run.er'
    run -1 analyzer -time 1000-1001 -export firefox link run.er
    [[ $(<folder/old) == precious && $(ls -A folder) == old ]]
    analyzer -export dot link run.er
    [[ -L link && $(stat -c %a folder/old) == 600 && $(<folder/old) == digraph* ]]
}

@test "- and a pipe get what a file gets, and warnings go to standard error" {
    local format
    for format in "${FORMATS[@]}"; do
        analyzer -jobs 1 -focus two -export "$format" out -export "$format" - \
            -export "$format" >(cat >piped) run.er >printed 2>warnings
        wait $!
        cmp out printed
        cmp out piped
        [[ $(grep -c 'filtered by -focus two' warnings) == 1 ]]
        gzip -dcf out | grep -aq 'filtered by -focus two'
    done
}
