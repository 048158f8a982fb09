#!/usr/bin/env bats
# JavaScript stacks, on the node that is on PATH and on each that NODES lists.
# shellcheck disable=SC2016 # dollars in single quotes are jq's or awk's

load helpers

setup() {
    enter_test_folder
    require_tool node
    read -ra nodes <<<"node ${NODES-}"
    unset NODE_OPTIONS
    cp "$PROGRAMS"/javascript/*js .
    target=''
}

teardown() {
    [[ -n $target ]] || return 0
    kill -KILL "$target"
    wait "$target" 2>/dev/null || :
}

# line_of FILE TEXT
line_of() {
    grep -n "$2" "$1" | cut -d: -f1
}

# stacks EXPERIMENT [SETTING...]: folded, and counted in samples.
stacks() {
    analyzer "${@:2}" -metrics e.samples -sort e.samples -folded "$1" 2>/dev/null
}

# samples_in FILE PATTERN
samples_in() {
    awk -v pattern="$2" '$0 ~ pattern { sum += $NF } END { print sum + 0 }' "$1"
}

# tier_flags NODE TIER: keeps V8 from going past that tier, and out of node 24's mid-tier, for which
# it keeps no lines.
tier_flags() {
    if [[ $2 == optimised ]]; then
        [[ $("$1" --version) != v24.* ]] || echo --no-maglev
        return
    fi
    echo --no-opt
    [[ $2 == baseline ]] || echo --no-sparkplug
    [[ $("$1" --v8-options) != *$'\n  --maglev '* ]] || echo --no-maglev
}

UNNAMED='<(Generated-code|Interpreted-function|inlined)>'

@test "3:1 work shows as 3:1 at the right lines, in every tier" {
    local node tier flags
    for node in "${nodes[@]}"; do
        for tier in interpreted baseline optimised; do
            mapfile -t flags < <(tier_flags "$node" $tier)
            collect -q -p hi -a off -O run.er "$node" "${flags[@]}" shares.js 400
            run -0 --separate-stderr analyzer -json -limit 0 -lines run.er
            # The share of N samples has a standard error of sqrt(3 / 16N); five of those are allowed.
            assert_json '.lines | def at($function; $line): map(select(.function == $function and .line == $line and .file == "shares.js"))[0];
                (at("spend"; $heavy).inclusive.samples as $more | ($more + at("spend"; $light).inclusive.samples) as $all |
                    $all > 100, ($more / $all | near(0.75; 5 * (3 / 16 / $all | sqrt) + 0.02))),
                (at("mix"; $mix).exclusive.samples + at("work"; $work).exclusive.samples >
                    0.7 * (map(select(.function == "spend").inclusive.samples) | add))' <(echo "$output") \
                --argjson heavy "$(line_of shares.js 'calls heavy')" --argjson light "$(line_of shares.js 'calls light')" \
                --argjson mix "$(line_of shares.js 'in mix')" --argjson work "$(line_of shares.js 'in work')"
            stacks run.er -viewmode expert >all
            [[ $tier == optimised ]] && tier='(optimised|inlined)'
            ((2 * $(samples_in all "work .$tier.") > $(samples_in all ';work ')))
            (($(analyzer -json -limit 0 -functions run.er | jq '[.functions[] | select(.name | startswith("work"))] | length') == 1))
        done
    done
}

@test "a frame that is half made or half gone keeps its callers" {
    require_architecture x86_64
    local node tier flags
    for node in "${nodes[@]}"; do
        for tier in interpreted baseline optimised; do
            mapfile -t flags < <(tier_flags "$node" $tier)
            collect -q -p 100u -a off -O run.er "$node" "${flags[@]}" --no-turbo-inlining chain.js
            stacks run.er | grep ';main' >all
            # Only d calls String. A plain walk by frame pointers gets a tenth of these stacks wrong.
            grep -vE ';main((;a(;b(;c(;d(;Builtins_String[^;]*)?)?)?)?)?)(;<[^;]*>|;[^;]*(Date|time)[^;]*.*)* [0-9]+$' all >wrong || :
            (($(samples_in all ';d') > 50 && 100 * $(samples_in wrong ';(a|b|c|d|Builtins_String[^;]*)[; ]') <= $(samples_in all .)))
        done
    done
}

@test "a program that recompiles in a loop gets no wrong name, also when merged" {
    local node
    for node in "${nodes[@]}"; do
        collect -q -p hi -a off -O run.er "$node" --expose-gc recompile.js 100
        rm -rf merged.er
        analyzer -merge merged.er run.er
        stacks run.er >all
        diff all <(stacks merged.er)
        # Each round's names occur together, and in no other round's stack.
        awk '{ split("", rounds); count = 0
               for (rest = $0; match(rest, /(calle[er]|round)[0-9]+/); rest = substr(rest, RSTART + RLENGTH)) {
                   round = substr(rest, RSTART, RLENGTH); sub(/[a-z]+/, "", round); count += !rounds[round]++ }
               if (count > 1) exit 1 }' all
        (($(grep -o 'callee[0-9]*' all | sort -u | wc -l) > 50))
        ((100 * $(samples_in all "$UNNAMED") <= $(samples_in all .)))
        # Addresses were reused: such code has a place above those of any process.
        analyzer -json -limit 0 -viewmode machine -pcs run.er >places.json
        assert_json 'any(.pcs[]; (.function | test("calle[er]")) and (.address | length > 16))' places.json
    done
}

@test "modules, eval, expressions, WebAssembly, builtins and packages have their names and owners" {
    mkdir -p 'an é folder/node_modules/spinner'
    mv kinds.mjs 'an é folder'
    cd 'an é folder'
    echo 'exports.spin = function spin() { let s = 0; for (let i = 0; i < 1e5; i++) s = (s + i) % 1013; return s; };' \
        >node_modules/spinner/index.js
    local node flags
    for node in "${nodes[@]}"; do
        mapfile -t flags < <(tier_flags "$node" optimised)
        collect -q -p hi -a off -O run.er "$node" "${flags[@]}" kinds.mjs
        analyzer -json -limit 0 -functions run.er >functions.json
        assert_json '.functions | map(select(.exclusive.samples > 10).name) as $names |
            (["größe𝒳", "GET /users", "evaluated", "RegExp: (a|b)*c", "count_down", "spin", "<Garbage-collection>", "<Compilation>"] - $names == []),
            ($names | map(select(. == "twins")) | length == 2), ($names | any(test("Builtin_JsonParse")))' functions.json
        analyzer -json -limit 0 -hotspots run.er >hotspots.json
        assert_json '.hotspots | def only($function): first(.[] | select(.function == $function));
            (only("größe𝒳") | .path == $file and .line == $own), (only("delegates") | .line == $package and .calls[0].name == "spin"),
            (only("matches").line == $expression), all(.path // "" | test("node_modules|^node:") | not)' hotspots.json \
            --arg file "$PWD/kinds.mjs" --argjson own "$(line_of kinds.mjs 'in größe')" \
            --argjson package "$(line_of kinds.mjs 'calls the package')" --argjson expression "$(line_of kinds.mjs 'runs the expression')"
    done
}

@test "workers and children have names, however they end" {
    local node role
    for node in "${nodes[@]}"; do
        collect -q -a off -O run.er "$node" family.js
        stacks run.er >all
        for role in firstWorker secondWorker leavingChild killedChild; do
            (($(samples_in all "$role;spend;heavy;work") > 5))
        done
        ((50 * $(samples_in all "$UNNAMED") <= $(samples_in all .)))
        assert_json '[.functions[] | select(.name == "work")] | length == 1' <(analyzer -json -limit 0 -functions run.er)
    done
}

@test "node notices nothing: its arguments, environment, flags, cached code and folder stay" {
    local node
    for node in "${nodes[@]}"; do
        rm -rf work && mkdir work && cd work
        "$node" ../observer.js >/dev/null
        "$node" ../observer.js >../alone 2>&1
        collect -q -a off -O ../run.er "$node" ../observer.js >../profiled 2>&1
        [[ $(ls -A) == cache ]]
        cd ..
        assert_contains "$(<alone)" 'isCacheRejected: false'
        diff alone profiled
    done
}

@test "sources and code are in the experiment, and an edited script is compared line by line" {
    collect -q -o before.er node shares.js 200
    sed -i '1i // A new line.' shares.js
    collect -q -o after.er node shares.js 200
    rm shares.js
    mkdir elsewhere && mv before.er after.er elsewhere && cd elsewhere
    assert_contains "$(analyzer -source mix before.er)" ' 4.   return (x * x + 7) % 1013;'
    assert_contains "$(analyzer -source mix after.er)" ' 5.   return (x * x + 7) % 1013;'
    assert_contains "$(analyzer -disasm work before.er)" 'shares.js:8  for (let i = 0;'
    run -0 --separate-stderr analyzer -json -limit 0 -compare on -lines before.er after.er
    assert_json '[.lines[] | select(.function == "heavy" and (.line == 12 or .line == 13))] | map(.line) == [12]'
    local format
    for format in html svg pprof callgrind firefox; do
        analyzer -export $format "out.$format" before.er
    done
    grep -q 'shares\.js' out.callgrind
}

@test "a script that was translated before it ran is not passed off as its file" {
    echo 'function typed() { for (const end = Date.now() + 100; Date.now() < end; ); } typed();' >typed.ts
    collect -q -a off -o run.er node -e 'vm.runInThisContext("\n\n\n" + fs.readFileSync("typed.ts"), path.resolve("typed.ts"))'
    assert_contains "$(analyzer run.er)" 'typed.ts was translated as it was loaded'
    run -0 --separate-stderr analyzer -json -limit 0 -lines run.er
    assert_json '.lines | map(select(.function == "typed").line) | unique == [null]'
    collect -q -a off -O run.er node -e 'vm.runInThisContext("0;" + fs.readFileSync("typed.ts") + "\n\n\n//", path.resolve("typed.ts"))'
    run -0 --separate-stderr analyzer -json -limit 0 -lines run.er
    assert_json '.lines | any(.function == "typed" and .line == 1)'
}

@test "a script with a byte order mark, CR LF and any characters is not taken for translated" {
    printf '\xef\xbb\xbf// a\r\n// \xf0\x9f\x98\x80 größe\r\n\r\nfunction plain() { for (const end = Date.now() + 100; Date.now() < end; ); }\r\nplain();' >saved.js
    collect -q -o run.er node saved.js
    run -0 --separate-stderr analyzer -json -limit 0 -lines run.er
    assert_json '.lines | any(.function == "plain" and .line == 4)'
}

@test "the text of a module in a URL is in no export" {
    collect -q -o run.er node -e 'import("data:text/javascript,const key = `SECRET`; function inside() {" +
        "for (const end = Date.now() + 100; Date.now() < end; ); } inside()")'
    local mode
    for mode in user machine; do
        analyzer -viewmode "$mode" -export callgrind "$mode.out" run.er
        grep -q inside "$mode.out"
        run ! grep SECRET "$mode.out"
    done
}

@test "namesakes on one line are hot spots of their own" {
    echo 'for (const f of [() => { for (let e = Date.now() + 100; Date.now() < e; ); }, () => { for (let e = Date.now() + 100; Date.now() < e; ); }]) f();' >small.js
    collect -q -a off -o run.er node --no-opt small.js
    run -0 --separate-stderr analyzer -json -hotspots run.er
    assert_json '.hotspots | map(select(.function == "<anonymous>" and .exclusive.samples >= 3)) | length == 2'
}

@test "a blocked program is found at its line, past node's idle threads" {
    echo 'require("child_process").execSync("sleep 1");' >waits.js
    collect -q -a off -s on -i on -F off -o run.er node waits.js
    run -0 --separate-stderr analyzer -json -findings run.er
    assert_json '.findings | map(select(.kind == "blocked") | [.file, .line]) == [["waits.js", 1]]'
    collect -q -a off -s on -i on -O run.er node -e 'setTimeout(() => {}, 1000)'
    run -0 --separate-stderr analyzer -json -findings run.er
    assert_json '.findings | map(select(.kind == "blocked").next | test("-blocked")) == [true]'
}

@test "node may move its own code to large pages" {
    local node
    for node in "${nodes[@]}"; do
        collect -q -a off -O run.er "$node" --use-largepages=silent shares.js 200
        stacks run.er >all
        (($(samples_in all ';work') > 10))
    done
}

@test "an isolate that takes the address of an earlier one has its own names" {
    local headers
    headers=$(dirname "$(realpath "$(command -v node)")")/../include/node
    [[ -f $headers/node.h ]] || skip "node's headers are not installed"
    compile javascript/isolates.cc -std=c++20 -O0 -shared -fPIC -I"$headers" -o isolates.node
    collect -q -a off -o run.er node -e 'for (let i = 0; i < 4; i++) require("./isolates.node").run(
        `function round${i}() { let s = 0; for (let j = 0; j < 2e7; j++) s = (s + j) % 1013; return s; } round${i}()`)'
    stacks run.er >all
    local round
    for round in 0 1 2 3; do
        ((8 * $(samples_in all "round$round") > $(samples_in all round)))
    done
}

@test "waits and allocations are charged to JavaScript" {
    collect -q -a off -i on -H on -o run.er node -e '
        function fills() { return Buffer.alloc(50e6); }
        function writes() { fs.writeFileSync("out", "x".repeat(12345)); }
        fills(), writes();'
    run -0 --separate-stderr analyzer -json -limit 0 -functions run.er
    assert_json '.functions | (named("fills").inclusive["alloc-bytes"] | near(50e6; 1e6)), named("writes").inclusive["io-written"] == 12345'
}

@test "the TypeScript compiler is named, and agrees with --cpu-prof" {
    require_tool tsc
    echo 'export const answer: number = 42;' >checked.ts
    local node
    for node in "${nodes[@]}"; do
        collect -q -p hi -a off -O run.er "$node" --cpu-prof --cpu-prof-name=theirs \
            "$(realpath "$(command -v tsc)")" --noEmit checked.ts
        stacks run.er >all
        ((50 * $(samples_in all "$UNNAMED") <= $(samples_in all .)))
        # Inclusive shares, since --cpu-prof charges a builtin without a frame to the wrong function.
        # It samples by the wall clock, so a busy machine leaves only a part of its samples to count.
        node against_cpu_prof.js theirs all >both.json
        assert_json '. as $all | (.functions | length == 10), .theirs >= 100, .ours >= 400,
            (.functions[] | .ours > 0, ([.theirs / $all.theirs, .ours / $all.ours] as [$a, $b] |
                ([$a * (1 - $a), $b * (1 - $b)] | max) as $variance |
                $a - $b | near(0; 5 * ($variance * (1 / $all.theirs + 4 / $all.ours) | sqrt))))' both.json
    done
}

@test "--javascript off leaves node alone" {
    collect -q -a off --javascript off -o run.er node shares.js 200
    stacks run.er >all
    (($(samples_in all ';work') == 0 && $(samples_in all '<Generated-code>') > 0))
}

@test "from outside, node's own jitdump names its functions" {
    require_perf_events
    local node flags
    for node in "${nodes[@]}"; do
        mapfile -t flags < <(tier_flags "$node" baseline) # which inlines nothing
        run -0 collect -q -a off --outside -O run.er "$node" --perf-prof --interpreted-frames-native-stack \
            "${flags[@]}" shares.js 300
        [[ $output != *missing* ]]
        stacks run.er >all
        ((2 * $(samples_in all ';spend;(heavy|light)') > $(samples_in all ';spend') && $(samples_in all ';work') > 20))
    done
}

# attach_to COMMAND...: it prints a line when it is ready, and then spins.
attach_to() {
    mkfifo ready
    "$@" >ready 3>&- &
    target=$!
    read -r <ready
    sleep 0.05 # so that all it has written is older than the recording
    collect -q -a off -t 0.3 -o run.er -P "$target" 2>messages
}

# assert_missing FRAMES: both commands say so, and how to get them.
assert_missing() {
    assert_contains "$(<messages)" "$1 are missing"
    assert_contains "$(<messages)" 'start the program under collect'
    assert_contains "$(analyzer -functions run.er)" "$1 are missing"
}

@test "-P says that JavaScript's frames are missing" {
    require_perf_events
    attach_to node -e 'fs.writeSync(1, "\n"); for (;;);'
    assert_missing 'JavaScript functions'
}

@test "-P takes names from the perf map that node wrote before" {
    require_perf_events
    attach_to node --perf-basic-prof --interpreted-frames-native-stack --no-opt --no-sparkplug -e '
        function spins() { for (let i = 0; ; i++) if (i == 1e6) fs.writeSync(1, "\n"); }
        fs.writeSync(1, ""), spins();'
    rm "/tmp/perf-$target.map"
    stacks run.er >all
    # From outside, a builtin without a frame hides its caller, so not every stack has the name.
    (($(samples_in all '~spins') >= 10 && $(samples_in all '<Generated-code>') == 0))
}

@test "-P says that Python's frames are missing" {
    require_perf_events
    require_tool python3
    attach_to python3 -uc $'print()\nwhile True: pass'
    assert_missing 'Python functions and lines'
}

@test "-P says that Java's frames are missing" {
    require_perf_events
    require_tool javac
    echo 'class Spin { public static void main(String[] a) { System.out.println(); for (;;); } }' >Spin.java
    javac -J-XX:TieredStopAtLevel=1 Spin.java
    attach_to java -XX:-UsePerfData Spin
    assert_missing 'Java stacks'
}
