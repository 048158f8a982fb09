#!/usr/bin/env bats
# The user's own code: -viewmode own, -own, -hotspots, -programs and the default report.
# shellcheck disable=SC2016 # dollars in single quotes are jq's

load helpers
load suggestions

setup_file() {
    command -v g++ >/dev/null || return 0
    cd "$BATS_FILE_TMPDIR" || return
    mkdir third_party site-packages
    local loop='for (long i = 0; i < 200000000; i++) __asm__ volatile("");'
    echo "static inline void grind() { $loop }" >third_party/grind.h
    echo "void *library_spin(void *unused) { $loop return unused; }" >spin.c
    compile spin.c -shared -fPIC -o site-packages/libspin.so
    cp "$PROGRAMS/analyzer/layered.cc" .
    compile layered.cc -Lsite-packages -lspin -Wl,-rpath,"$PWD/site-packages"
    collect -q -p hi -H on -o run.er ./layered
}

setup() {
    require_tool g++
    enter_test_folder
    RUN=$BATS_FILE_TMPDIR/run.er
}

line_of() {
    grep -n "// $1\$" "$PROGRAMS/analyzer/layered.cc" | cut -d: -f1
}

# own_names [SETTING...]: the functions of the own view that are code, as JSON in $output.
own_names() {
    run -0 --separate-stderr analyzer "$@" -viewmode own -json -functions "$RUN"
    output=$(jq '[.functions[] | select(.object and .inclusive.samples > 0).name | sub("[(:].*"; "")] | unique' <<<"$output")
}

@test "the own view has the user's functions alone, and all of the cost" {
    own_names
    assert_json '. == ["copy_all", "main", "sort_all"]'
    run -0 --separate-stderr analyzer -json -functions -viewmode own -functions "$RUN"
    assert_json '.functions as $user | .["functions#2"] | .[0] == $user[0],
        ([.[1:][].exclusive.samples] | add) == .[0].exclusive.samples,
        named("main").inclusive == ($user | named("main").inclusive),
        named("<Other-code>").exclusive.samples >= ($user | named("library_spin").inclusive.samples),
        (map(select(.name | contains("lambda"))) | length == 1 and .[0].exclusive.cpu > 0)'
}

@test "every report and export keeps to the own view" {
    local report format
    for report in functions lines pcs callers-callees calltree bottomup hotpath folded samples; do
        run -0 --separate-stderr analyzer -viewmode own -limit 0 "-$report" "$RUN"
        [[ $output == *main* || $output == *'<Other-code>'* ]]
        [[ $output != *'std::__'* && $output != *grind* && $output != *library_spin* && $output != *_start* ]]
    done
    for format in svg callgrind dot firefox; do
        analyzer -viewmode own -export $format out "$RUN"
        grep -q sort_all out
        run -1 grep -E 'introsort|grind\(|library_spin' out
    done
    run -0 --separate-stderr analyzer -viewmode own -json -allocs "$RUN"
    assert_json '.allocs[1] | .name == "copy_all(Record const&)" and .line == $line and .allocator != .name
        and (.stack | split(";") | length == 3)' <(echo "$output") --argjson line "$(line_of copies)"
}

@test "hot spots are the own view's lines, with what they call" {
    run -0 --separate-stderr analyzer -json -hotspots -viewmode own -lines -hotspots "$RUN"
    assert_json '(.hotspots, .["hotspots#2"] | map([.file, .line, .exclusive.samples]) | sort) as $spots
        | .lines[1:] | map([.file, .line, .exclusive.samples] | select(.[2] > 0)) | sort
        | . == ($spots | map(select(.[2] > 0)))'
    assert_json 'def at($line): first(.hotspots[] | select(.line == $line));
        (at($grinds) | .calls[0].name == "grind" or .calls[0].name == "grind()"),
        (at($copies).calls[0].name | startswith("Record::Record")),
        (at($sorts).calls[0].name | contains("std::sort")),
        (.hotspots[] | .exclusive.samples >= ([.calls[].attributed.samples] | add // 0)),
        (.hotspots[] | select(.function == "<Other-code>").calls[0] | .name == "library_spin" and keys == ["attributed", "name"])' \
        <(echo "$output") --argjson grinds "$(line_of grinds)" --argjson copies "$(line_of copies)" \
        --argjson sorts "$(line_of sorts)"
    run -0 analyzer -hotspots "$RUN"
    assert_contains "$output" "main, layered.cc:$(line_of grinds), in grind"
    run -0 --separate-stderr analyzer -json -own +third_party,-layered.cc -hotspots -own '' -limit 2 -hotspots "$RUN"
    assert_json '(.hotspots | .[0].file == "grind.h" and .[1].exclusive.cpu > .[0].exclusive.cpu),
        (.["hotspots#2"] | length == 2 and .[0].file == "layered.cc" and .[1].function == "<Other-code>")'
    run -0 --separate-stderr analyzer -printmode csv -hotspots "$RUN"
    assert_contains "$output" $'\nmain,callee,'
}

@test "-own replaces the guess, adds to it or takes from it" {
    own_names -own +third_party
    assert_json '. == ["copy_all", "grind", "main", "sort_all"]'
    own_names -own libspin
    assert_json '. == ["library_spin"]'
    own_names -own 'layered, -third_party/,'
    assert_json '. == ["Record", "copy_all", "main", "sort_all"]'
    own_names -own './third_party/*.h,spin.c'
    assert_json '. == ["grind", "library_spin"]'
    own_names -own '*.c'
    assert_json '. == ["library_spin"]'
    own_names -own -copy_all,+Record
    assert_json '. == ["Record", "main", "sort_all"]'
    own_names -own libspin -own ''
    assert_json '. == ["copy_all", "main", "sort_all"]'
    run -0 analyzer -own party -hotspots "$RUN"
    assert_contains "$output" "no sampled code matches -own 'party'"
}

@test "whoever works inside a folder of dependencies has their own code there" {
    mkdir -p vendor/mine/{src,build} && cd vendor/mine/build
    cp "$PROGRAMS/analyzer/shares.c" ../src
    compile "$(realpath ../src/shares.c)"
    collect -q -o run.er ./shares 100
    run -0 --separate-stderr analyzer -json -hotspots run.er
    assert_json '.hotspots[0].file == "shares.c"'
}

@test "without debug information, templates and a static libc are not the user's" {
    require_perf_events
    compile planted/map_by_value.cc -g0 -static
    collect -q -o run.er ./map_by_value >output
    run -0 --separate-stderr analyzer -json -hotspots run.er
    assert_json '.hotspots[0] | .line == null and (.function | test("std::_|alloc|free") | not) and (.calls | length > 0)'
    run_suggestions run.er
    assert_contains "$(<report.txt)" 'build map_by_value with -g'
    run -0 analyzer -export html page.html run.er
    assert_contains "$output" 'machine code'
    compile planted/throw_on_missing_key.cc -g0 -static
    collect -q -o throws.er ./throw_on_missing_key >output
    run -0 --separate-stderr analyzer -json -findings -viewmode own -functions throws.er
    compile planted/throw_on_missing_key.cc -g0 -c -o own.o
    assert_json '.findings[0].kind == "exceptions",
        (.functions[] | select(.object and .exclusive.samples > 2).name | . as $name | $own | contains($name))' \
        <(echo "$output") --arg own "$(nm -C own.o)"
}

@test "the default report is short, in order, and has no row of zeros" {
    compile planted/map_by_value.cc
    collect -q -o run.er ./map_by_value >output
    run -0 analyzer run.er
    [[ $output == *'CPU time'*'Finding '*'Hot spots'*'Functions sorted'* && $output != *Programs* ]]
    (($(wc -l <<<"$output") <= 42))
    compile analyzer/shares.c
    collect -q -o few.er ./shares 30
    run -0 analyzer few.er
    [[ $output != *_start* ]]
    run -1 grep -E '^0\.000 ' <<<"${output#*Functions sorted}"
    run -0 --separate-stderr analyzer -printmode csv few.er
    [[ $(grep -c '^$' <<<"$output") == 1 ]]
}

@test "suggested commands keep the settings, and work with awkward names and outside PATH" {
    cp -r "$RUN" "./-it's \$(here).er"
    run_suggestions -own +third_party -thread_select 1 -- "-it's \$(here).er"
    run -1 grep -vF -- '-own +third_party -thread_select 1' commands.txt
    run_suggestions "$RUN" "$RUN"
    run_suggestions "$RUN" "$RUN" -vs "$RUN" "$RUN"
    run_suggestions -viewmode machine "$RUN"
    run_suggestions -object_hide all "$RUN"
    run_suggestions -viewmode own -own libspin "$RUN"
    PATH=${PATH//"$BUILD/bin:"/} ANALYZER=$BUILD/bin/analyzer run_suggestions "$RUN"
    run -1 grep -v "^$BUILD/bin/analyzer " commands.txt
}

@test "a page does not give away the arguments in a command to record again" {
    collect -q -w off -o run.er sh -c 'sleep 0.3 # hunter2' 2>/dev/null
    run_suggestions run.er
    grep -q hunter2 commands.txt
    local allowed
    for allowed in off on; do
        analyzer -arguments $allowed -export html - run.er | grep -oE '[A-Za-z0-9+/=]{200,}' | base64 -d | zcat >$allowed.json
    done
    grep -q 'collect -s on -i on sh -c .*hunter2' on.json
    run -1 grep -c hunter2 off.json
}

@test "-programs adds up each program's processes, and leads the report of several" {
    compile analyzer/shares.c
    cp shares other
    collect -q -o run.er sh -c './shares 100; ./shares 100; ./other 100; i=0
        while [ $i -lt 50000 ]; do i=$((i + 1)); done; exec ./other 1'
    run -0 --separate-stderr analyzer -json -programs -processes -objects run.er
    assert_json '.processes as $processes | .objects as $objects | .programs
        | named("shares").processes == 2, named("other").processes == 2, named("sh").exclusive.samples > 0,
          ([.[1:][].exclusive.cpu] | add) as $sum | (.[0].exclusive.cpu | near($sum; 1e-6))'
    assert_json '.objects as $objects | .programs | .[] | select(.name == "shares" or .name == "other")
        | .name as $name | .exclusive.samples - ($objects | named($name).inclusive.samples) | . >= 0 and . <= 5'
    run_suggestions run.er
    [[ $(<report.txt) == *'Programs sorted'*'Hot spots'*'-process_select shares'* ]]
}
