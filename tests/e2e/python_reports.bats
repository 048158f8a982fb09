#!/usr/bin/env bats
# What the reports make of a Python program.
# shellcheck disable=SC2016,SC2154,SC2317 # jq's variables, and on_each_python's variables and calls
load helpers
load python

setup() {
    enter_test_folder
    [[ -x $SYSTEM_PYTHON ]] || skip "python3 is not installed"
    python=$SYSTEM_PYTHON
}

# assert_line FILTER COMMENT: of the row in lines.json for the line of mixed.py that ends so.
assert_line() {
    assert_json ".lines | first(.[] | select(.file == \"mixed.py\" and .line == \$line)) | $1" \
        lines.json --argjson line "$(line_of mixed.py "$2")"
}

@test "each line's time is divided between the interpreter, native code and the system" {
    require_perf_events
    check() {
        record_mixed kinds
        analyzer -json -limit 0 -lines mixed.er >lines.json
        assert_line '.inclusive | .["py-interpreter"] > 0.98 * .user' interpreter
        assert_line '.inclusive | .["py-native"] > 0.98 * .user' native
        assert_line '.inclusive | .system > 0.8 * .cpu' system
        assert_json '.lines | map(select(.file == "mixed.py").inclusive) |
            all(.["py-interpreter"] + .["py-native"] + .system - .cpu | near(0; 1e-6))' lines.json
    }
    on_each_python check
    run -0 analyzer -source kinds mixed.er
    [[ $output =~ py-interpreter\ +Incl.\ py-native\ +Incl.\ system ]]
    run -0 analyzer -functions mixed.er
    [[ $output != *py-native* ]]
}

@test "garbage collection takes the time that Python's callbacks measure, and is a finding" {
    check() {
        record_mixed timed_collection
        run -0 --separate-stderr analyzer -json -limit 0 -functions -findings mixed.er
        # The time that no sample has may be the collector's too.
        assert_json '(.functions | named("<Total>").inclusive) as $all |
            (.functions | map(select(.name == "<Unsampled>" or .name == "<Profiler-overhead>").exclusive.cpu) |
                add // 0) as $unplaced |
            (.functions | named("<Garbage-collection>").inclusive.cpu) |
            near($truth; $unplaced + 4.5 * $all.cpu * (0.25 / $all.samples | sqrt))' \
            <(echo "$output") --argjson truth "$(<mixed.out)"
        assert_json '.findings | map(select(.kind == "garbage-collection").line) == [$line]' \
            <(echo "$output") --argjson line "$(line_of mixed.py 'makes work for the collector')"
        record_mixed in_python
        run -0 --separate-stderr analyzer -json -findings mixed.er
        assert_json '.findings == []'
    }
    on_each_python check
}

@test "threads that take turns at the GIL are a finding, and -s names their waits" {
    check() {
        record_mixed rivals -s on
        run -0 --separate-stderr analyzer -json -limit 0 -findings -functions mixed.er
        if ! has_gil; then
            assert_json '(.findings | all(.kind != "gil")), .functions[0].inclusive["gil-contended"] == 0'
            return
        fi
        assert_json '.findings | map(select(.kind != "oversubscribed") | [.kind, .function]) == [["gil", "spin"]]'
        # Each waits while the other runs, which on a busy machine takes longer.
        assert_json '.functions | named("<Waiting-for-GIL>").inclusive["sync-wait"] >= 0.8 * .[0].inclusive["gil-contended"]'
        local way
        for way in released heartbeat; do
            record_mixed "$way"
            run -0 --separate-stderr analyzer -json -findings mixed.er
            assert_json '.findings | all(.kind != "gil")'
        done
    }
    on_each_python check
}

@test "-s, -i and -H charge the Python line" {
    check() {
        record_mixed calls -s on -i on -H on
        analyzer -json -limit 0 -lines mixed.er >lines.json
        # On a busy machine, part of the time until a deadline is a wait for the CPU.
        assert_line '.inclusive["sync-wait"] > 0.1' 'waits for a lock'
        assert_line '.inclusive["io-wait"] > 0.05' sleeps
        assert_line '.inclusive["io-written"] == 123456' writes
        has_gil || return 0 # whose allocator takes memory in large pieces
        assert_line '.inclusive["alloc-bytes"] | near(50000000; 1000)' allocates
    }
    on_each_python check
}

write_project() {
    mkdir -p project/env/site-packages
    cat >project/env/site-packages/slowlib.py <<'EOF'
import time
def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        sum(i * i for i in range(5000))
EOF
    cat >project/job.py <<'EOF'
import sys
sys.path.append(sys.path[0] + "/env/site-packages")
import slowlib
def steady():
    slowlib.burn(0.2)
def changed():
    slowlib.burn(0.4)
steady()
changed()
EOF
}

@test "a package is not the user's own, and sources outlive the project" {
    write_project
    collect -q -O job.er "$python" ./project/job.py
    rm -r project
    mv job.er moved.er
    run -0 --separate-stderr analyzer -json -hotspots -source changed moved.er
    assert_json '(.hotspots[0] | .function == "changed" and .file == "job.py" and .line == 7 and
        .calls[0].name == "burn"), (.hotspots | all(.file != "slowlib.py")),
        (.source | any(.line == 7 and .text == "    slowlib.burn(0.4)" and (.changed | not)))'
    run -0 --separate-stderr analyzer -json -own slowlib.py -hotspots moved.er
    assert_json '.hotspots[0].file == "slowlib.py"'
    run -2 analyzer -object_hide slowlib.py -functions moved.er
    assert_contains "$output" 'is a script'
    analyzer -merge merged.er moved.er moved.er
    run -0 --separate-stderr analyzer -json -source job.py merged.er
    assert_json '.source | any(.line == 7 and .text == "    slowlib.burn(0.4)" and .inclusive.cpu > 0.4)'
}

@test "an edited script is compared line by line, and runs of the same one add up" {
    write_project
    collect -q -O before.er "$python" project/job.py
    collect -q -O again.er "$python" project/job.py
    sed -i '1i # A new first line.' project/job.py
    collect -q -O after.er "$python" project/job.py
    run -0 --separate-stderr analyzer -json -compare on -limit 0 -lines before.er after.er
    assert_json '.lines | map(select(.function == "changed" and .line > 6)) |
        length == 1 and .[0].line == 7 and .[0].inclusive.cpu > 0.2 and .[0].compared[0].inclusive.cpu > 0.2'
    run -0 --separate-stderr analyzer -json -limit 0 -functions before.er again.er
    assert_json '.functions | map(select(.name == "changed").inclusive.cpu) | length == 1 and .[0] > 0.5'
}

@test "a relative path is that of the folder in which the program then was" {
    mkdir sub
    echo 'sum(range(10000000))  # true' >sub/part.py
    echo 'pass  # false' >part.py
    collect -q -O run.er "$python" -c 'import os, runpy; os.chdir("sub"); runpy.run_path("part.py")'
    run -0 --separate-stderr analyzer -json -source part.py run.er
    assert_json '.source[0].text | endswith("# true")'
}

@test "code on the command line is the user's own, and code that a program generates is not" {
    collect -q -O run.er "$python" -X utf8 -uc 'sum(range(10000000))'
    run -0 --separate-stderr analyzer -json -hotspots run.er
    assert_json '.hotspots[0].file == "<string>"'
    echo 'exec("sum(range(10000000))")' >job.py
    collect -q -O run.er "$python" job.py -c settings
    run -0 --separate-stderr analyzer -json -hotspots run.er
    assert_json '.hotspots[0].file == "job.py"'
}

@test "a source that changes during the run is said to have changed" {
    printf '%s\n' 'import os; os.system("sleep 0.05; echo >>" + __file__)' 'sum(range(10000000))' >self.py
    collect -q -O self.er "$python" self.py
    run -0 --separate-stderr analyzer -json -source self.py self.er
    assert_json '.source | length > 0 and all(.changed)'
}

@test "every export has the functions, with their names as text" {
    cat >odd.py <<'EOF'
def f():
    sum(range(10000000))
names = {key: "</script>;\x1b[31m=odd" for key in ("co_name", "co_qualname") if hasattr(f.__code__, key)}
f.__code__ = f.__code__.replace(**names)
def ordinary():
    f()
ordinary()
EOF
    collect -q -O odd.er "$python" odd.py
    run -0 analyzer -functions odd.er
    [[ $output == *=odd* && $output != *$'\x1b'* ]]
    local format
    for format in html pprof firefox callgrind sqlite svg dot; do
        analyzer -export "$format" "out.$format" odd.er
        [[ $format == html ]] || zcat -f "out.$format" | grep -qa ordinary
    done
    run ! grep -a '</script>;' out.html out.svg
}
