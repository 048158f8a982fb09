#!/usr/bin/env bats
# Python's frames are the true ones, in true order with native code, on each installed version.
# shellcheck disable=SC2016,SC2154,SC2317 # jq's variables, and on_each_python's variables and calls
load helpers
load python

@test "three to one shows at the right lines, with whole stacks in every way of calling" {
    check() {
        local kept='<module>|main|relay|produce|task|key|Thread\.run|BaseProcess\.run|Table\.order|spin'
        collect -q -O all.er "$python" "$PYTHON_PROGRAMS/shares.py" 20 \
            plain generator coroutine callback threads fork spawn
        assert_three_to_one all.er shares.py Table.order
        stacks_of all.er >stacks.json
        assert_json 'map(select(.frames | index("spin")) | {count, way: (.frames | .[:index("spin")] |
                map(sub(" \\(.*"; "") | select(test("^(\($kept))$"))) | join(";"))}) |
            (map(.count) | add) as $all | group_by(.way) | map({key: .[0].way, value: (map(.count) | add)}) |
            from_entries | [.["<module>;main;Table.order", "<module>;main;relay;produce;Table.order",
                "<module>;main;task;Table.order", "<module>;main;key;Table.order", "Thread.run;Table.order",
                "<module>;main;BaseProcess.run;Table.order", "<module>;BaseProcess.run;Table.order"]] |
            min >= $all / 14, add >= 0.99 * $all' stacks.json --arg kept "$kept"
    }
    on_each_python check
}

@test "Python calls C, which calls Python, which calls C" {
    check() {
        local kept='<module>|sandwich|ffi_call|visit|called_back|crunch|spin|_?PyEval.*|_?PyObject.*'
        record_mixed sandwich
        stacks_of mixed.er >stacks.json
        assert_stacks stacks.json crunch "$kept" '<module>;sandwich;ffi_call;visit;called_back;ffi_call;crunch' 12
        assert_stacks stacks.json spin "$kept" '<module>;sandwich;ffi_call;visit;called_back;spin' 12
        stacks_of mixed.er -viewmode expert >stacks.json
        assert_stacks stacks.json spin 'visit|called_back|PyEval_EvalCode|sandwich' \
            'PyEval_EvalCode;sandwich;visit;called_back' 12
        stacks_of mixed.er -viewmode machine >stacks.json
        assert_json 'all(.frames | index("called_back") | not), any(.frames | index("visit"))' stacks.json
    }
    on_each_python check
}

@test "a thread that has released the GIL keeps its own frames" {
    check() {
        record_mixed released
        stacks_of mixed.er >stacks.json
        assert_stacks stacks.json crunch 'Thread.run|in_.*|crunch|spin' 'Thread.run;in_c;crunch' 40
        assert_stacks stacks.json spin 'Thread.run|in_.*|crunch|spin' 'Thread.run;in_python;spin' 40
    }
    on_each_python check
}

@test "OpenMP's workers are under the line that started them, also when they call back" {
    check() {
        record_mixed team
        assert_three_to_one mixed.er mixed.py team
        stacks_of mixed.er -thread_select 2 >stacks.json
        assert_stacks stacks.json crunch '<module>|team|in_team|crunch' '<module>;team;in_team;crunch' 30
        record_mixed team_with_callbacks
        stacks_of mixed.er -thread_select 2 >stacks.json
        assert_stacks stacks.json spin '<module>|team_with.*|visit.*|called_back|spin' \
            '<module>;team_with_callbacks;visit_in_team;visit;called_back;spin' 12
        record_mixed team_beside_callbacks
        stacks_of mixed.er -thread_select 2 >stacks.json
        assert_stacks stacks.json crunch '<[A-Zm].*|team_beside.*|restless|through_c|crunch' \
            '<module>;team_beside_callbacks;crunch' 40
    }
    on_each_python check
}

@test "Python's own compiler and its trampolines for perf leave the stack as it is" {
    cat >loop.py <<'EOF'
def count():
    total = 0
    for i in range(10000000):
        total += i & 3
count()
EOF
    check() {
        local option
        for option in jit perf; do
            ((minor >= 12)) || continue
            PYTHON_JIT=$([[ $option == jit ]] && echo 1 || echo 0) collect -q -O loop.er "$python" -X "$option" loop.py
            rm -f "/tmp/perf-$(analyzer -json -processes loop.er 2>/dev/null | jq '.processes[1].pid').map"
            stacks_of loop.er >stacks.json 2>/dev/null
            assert_json 'map(select(.frames | index("count"))) | (map(.count) | add) as $all |
                map(select(.frames | map(sub(" \\(.*"; "") | select(test("^<Faults|^<Uncertain|^<Generated|tls") | not)) ==
                    ["<module>", "count"]).count) | $all > 20, add > 0.9 * $all' stacks.json
        done
    }
    on_each_python check
    [[ -d loop.er ]] || skip "no Python from 3.12 on is installed"
}

@test "the callers of a subinterpreter are marked as unknown" {
    check() {
        ((minor >= 14)) || return 0
        collect -q -O inner.er "$python" -c 'from concurrent import interpreters
interpreters.create().exec("def inner(): sum(range(10000000))\ninner()")'
        stacks_of inner.er >stacks.json
        assert_stacks stacks.json inner '<[A-Zm].*|inner' '<Unknown-Python-frames>;<module>;inner' 12
    }
    on_each_python check
    [[ -d inner.er ]] || skip "no Python from 3.14 on is installed"
}

@test "a daemon thread that outlives the interpreter is not read from freed memory" {
    check() {
        record_mixed outlive
        ! has_gil || PYTHONMALLOC=malloc record_mixed outlive
        stacks_of mixed.er -thread_select 2 >stacks.json
        assert_json 'map(.frames | select(index("crunch")) | .[0]) | unique |
            any(. == "<Unknown-Python-frames>"), all(IN("<Unknown-Python-frames>", "Thread._bootstrap"))' stacks.json
    }
    on_each_python check
}

@test "code that is freed, and whose address is reused, keeps its name and its lines" {
    check() {
        record_mixed reuse
        ! has_gil || (($(<mixed.out) < 100)) # without it, code is freed much later
        stacks_of mixed.er >stacks.json
        assert_json 'map(.frames | select(index("spin")) | map(select(test("^[fg][0-9]+$"))[1:])) | unique |
            length >= 50, all(length == 2 and .[0] == .[1])' stacks.json
        run -0 --separate-stderr analyzer -json -limit 0 -lines mixed.er
        assert_json '.lines | map(select(.function | test("^f[0-9]+$")) |
            select(.inclusive.cpu > .exclusive.cpu) | (.function[1:] | ltrimstr("0") | ltrimstr("0") | tonumber) as $i |
            .line == $i % 3 + $i % 5 + 2) | length >= 50, all'
        record_mixed edit
        run -0 --separate-stderr analyzer -json -limit 0 -lines mixed.er
        assert_json '.lines | map(select(.function == "same" and .line > 1).inclusive) |
            length == 2, (map(.samples) | add) as $count |
            (.[0].samples / $count | near(0.5; 4.5 * (0.25 / $count | sqrt)))'
    }
    on_each_python check
}

@test "names are qualified and may be in any script; a stack that is too deep is marked" {
    check() {
        record_mixed größe
        stacks_of mixed.er >stacks.json
        assert_stacks stacks.json spin '.*' '<module>;größe;größe.<locals>.順序;spin' 12
        record_mixed deep
        stacks_of mixed.er >stacks.json
        assert_json 'map(.frames | select(index("spin")) | map(select(. == "descend")) | length) |
            unique == [3001]' stacks.json
        record_mixed too_deep
        stacks_of mixed.er >stacks.json 2>/dev/null
        assert_stacks stacks.json spin '<.*|spin' '<Truncated-stack>;spin' 12
    }
    on_each_python check
}

@test "at each of 100,000 instructions the stack is one that Python's tracer reports, in order" {
    require_architecture x86_64
    require_perf_events
    compile python/stepper.c -shared -fPIC -o stepper.so
    check() {
        "$python" "$PYTHON_PROGRAMS/stepped.py" truth ./stepper.so 3 >true_stacks
        collect -q -O steps.er -p off -h minor-faults,1 \
            "$python" "$PYTHON_PROGRAMS/stepped.py" steps ./stepper.so 3
        rm -f steps.db
        analyzer -export sqlite steps.db steps.er
        "$SYSTEM_PYTHON" "$SOURCE/tests/e2e/python_steps.py" steps.db true_stacks | tee verdict.json
        # As a loop over a generator ends, 3.12 itself is briefly at the loop's last line.
        assert_json '.steps >= 100000, .wrong == 0, .unreached == 0, .marked <= .steps / 1000,
            .other_line <= (if $minor == 12 then .steps / 1000 else 0 end)' verdict.json --argjson minor "$minor"
    }
    on_each_python check
}

@test "lines and qualified names agree with Python's own, throughout half of its library" {
    local glib
    read -ra glib < <(pkg-config --cflags --libs glib-2.0)
    compile python/decoders.c -shared -fPIC -o decoders.so -I"$SOURCE" \
        "$SOURCE/common/python/line_table.c" \
        "$SOURCE/analyzer/features/python/python_scopes.c" "${glib[@]}"
    check() {
        "$python" "$PYTHON_PROGRAMS/decoded.py" >counts.json
        assert_json '.lines > 20000, .wrong_lines == 0, .wrong_names == 0, $minor < 11 or .names > 1000' \
            counts.json --argjson minor "$minor"
    }
    on_each_python check
}

check_embedder() {
    collect -q -O embedded.er ./embedder "$PYTHON_PROGRAMS/embedded.py"
    stacks_of embedded.er >stacks.json
    assert_stacks stacks.json host_work 'main|run_script|<module>|guest|host_work|_?Py[A-Z][a-z]+_.*' \
        'main;run_script;<module>;guest;host_work' 25
    run -0 --separate-stderr analyzer -json -hotspots embedded.er
    assert_json '.hotspots[0].function == "host_work"'
}

@test "a Python that a program links or opens has its frames under the program's" {
    check() {
        local library
        library=$("$python" -c 'import sysconfig as s
print(s.get_config_var("LIBDIR") + "/libpython" + s.get_config_var("LDVERSION") + ".so.1.0")')
        [[ -f $library ]] || return 0
        compile python/embedder.c -rdynamic "$library" -Wl,-rpath,"${library%/*}"
        PYTHONHOME=${python%/bin/*} check_embedder
        compile python/embedder.c -rdynamic -DLIBRARY="\"$library\"" -ldl
        PYTHONHOME=${python%/bin/*} check_embedder
    }
    on_each_python check
    [[ -d embedded.er ]] || skip "no shared libpython is installed"
}

@test "a Python that is linked in statically is told from the program around it" {
    local archive
    archive=$("$SYSTEM_PYTHON" -c 'import sysconfig as s
print(s.get_config_var("LIBPL") + "/" + s.get_config_var("LIBRARY"))') || skip "python3 is not installed"
    [[ -f $archive ]] || skip "libpython3-dev is not installed"
    compile python/embedder.c -rdynamic -no-pie "$archive" -lm -lz -lexpat -ldl
    PYTHONHOME=/usr check_embedder
}

@test "a version that is not known gets native stacks and a message" {
    compile python/impostor.c -rdynamic
    run -0 collect -O future.er ./impostor
    assert_contains "$output" "a Python ran that is too old, too new"
    run -0 --separate-stderr analyzer -json -functions future.er
    assert_json '.functions[1].name == "_PyEval_EvalFrameDefault"'
}
