#!/usr/bin/env bats
# Names, lines and inlined calls, from every form in which compilers and packagers leave them.
# shellcheck disable=SC2016 # dollars in single quotes are jq's

load helpers

# profile PROGRAM [ANALYZER_COMMAND...]: leaves JSON in $output.
profile() {
    collect -q -O run.er "$1" 40 >/dev/null
    run -0 --separate-stderr analyzer -json "${@:2}" run.er
}

agree_with_llvm() {
    make -s -C "$BUILD" obj/tests/unit/test_code_oracles
    "$BUILD/obj/tests/unit/test_code_oracles" "$1"
}

@test "a stripped function gets its own bounds and a stable name" {
    compile analyzer/shares.c -Wl,--export-dynamic-symbol=two
    local start size
    read -r start size _ < <(nm -S shares | grep ' five$')
    strip shares
    profile ./shares -functions
    assert_json '.functions | .[1].name == $name and .[1].size == $size and named("two").exclusive.cpu < .[1].exclusive.cpu' \
        <(echo "$output") --arg name "$(printf '<static>@0x%x (<shares>)' "0x$start")" --argjson size $((0x$size))
    run -2 analyzer -source two run.er
    assert_contains "$output" 'build it with -g'
}

@test "a debug link is followed and archived, with or without a build ID" {
    for id in sha1 none; do
        compile analyzer/shares.c "-Wl,--build-id=$id"
        objcopy --only-keep-debug --compress-debug-sections shares shares.debug
        objcopy --strip-all --add-gnu-debuglink=shares.debug shares
        collect -q -O run.er ./shares 40
        rm shares.debug
        run -0 --separate-stderr analyzer -json -lines run.er
        assert_json '.lines[1] | .function == "spin" and .file == "shares.c"'
    done
}

@test "a debug file from another build is not used" {
    for id in sha1 none; do
        compile analyzer/shares.c "-Wl,--build-id=$id"
        objcopy --only-keep-debug shares shares.debug
        objcopy --strip-all --add-gnu-debuglink=shares.debug shares
        compile analyzer/shares.c "-Wl,--build-id=$id" -O1 -o shares.debug
        profile ./shares -functions
        assert_json '.functions[1].name | startswith("<static>@")'
    done
}

@test "libc's debug file is found by its build ID" {
    local id
    id=$(readelf -n "$(gcc -print-file-name=libc.so.6)" | sed -n 's/.*Build ID: //p')
    [[ -f /usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug ]] || skip 'libc6-dbg is not installed'
    compile analyzer/shares.c
    profile ./shares -lines
    assert_json 'any(.lines[]; .function == "__libc_start_call_main" and .line > 0)'
    [[ -f run.er/archive/debug/$id ]]
}

@test "namesakes stay apart, and a PLT stub is its caller's except in the machine view" {
    compile analyzer/twins.c -fno-builtin -DIS_LEFT -c -o left.o
    cp "$PROGRAMS/analyzer/twins.c" other.c
    compile other.c -fno-builtin left.o -o twins
    collect -q -p hi -o run.er ./twins
    run -0 --separate-stderr analyzer -json -functions -disasm helper -viewmode machine -functions run.er
    assert_json '([.functions[] | select(.name == "helper")] | length) == 2, all(.functions[]; .name | endswith("@plt") | not),
        any(.disasm[]; .operand == "isascii@plt"), .functions[0] == .["functions#2"][0],
        ([.functions[] | select(.name == "helper").exclusive.user] | add * 1e9 | round) ==
        ([.["functions#2"][] | select(.name == "helper" or (.object == "twins" and (.name | endswith("@plt")))).exclusive.user] | add * 1e9 | round)'
}

@test "a clone is its function's in the user view only" {
    compile analyzer/shares.c
    objcopy --redefine-sym five=two.constprop.0 shares
    profile ./shares -functions -viewmode expert -functions
    assert_json '(.functions | all(.name != "two.constprop.0") and named("two").inclusive.cpu > 0.7 * .[0].inclusive.cpu),
        any(.["functions#2"][]; .name == "two.constprop.0")'
}

@test "C++ names are as c++filt gives them" {
    require_tool g++
    compile analyzer/templates.cc
    profile ./templates -viewmode machine -functions -fsingle settle
    assert_json '.fsingle[0].name == $name' <(echo "$output") \
        --arg name "$(nm templates | awk '/settle/ && !/cold/ {print $3; exit}' | c++filt)"
}

@test "Rust names are demangled, in both schemes" {
    require_tool rustc
    rustc --version >/dev/null 2>&1 || skip 'rustc has no toolchain for this user'
    rustc -O -o spin "$PROGRAMS/analyzer/spin.rs"
    profile ./spin -functions
    assert_json '.functions[1].name | test("^<?spin::kitchen::Kettle>?::boil$")'
    rustc -O -C symbol-mangling-version=v0 -o spin "$PROGRAMS/analyzer/spin.rs"
    profile ./spin -functions
    assert_json '.functions[1].name == "<spin::kitchen::Kettle>::boil"'
}

@test "lines and inlined calls agree with LLVM's for gcc and clang, DWARF 4 and 5" {
    require_tool g++ clang++ llvm-symbolizer
    for compiler in g++ clang++; do
        for flags in -gdwarf-4 -gdwarf-5; do
            CXX=$compiler compile analyzer/templates.cc "$flags" -gz
            agree_with_llvm templates
        done
    done
}

@test "they agree through split DWARF, loose or in a package" {
    require_tool g++ clang++ llvm-symbolizer llvm-dwp
    for variant in 'g++ 5' 'g++ 4' 'clang++ 5'; do
        local flags=("-gdwarf-${variant#* }" -gsplit-dwarf -c)
        CXX=${variant% *} compile analyzer/shares.c "${flags[@]}" -Dmain=unused -o first.o
        CXX=${variant% *} compile analyzer/templates.cc "${flags[@]}" -o templates.o
        g++ first.o templates.o -o templates
        agree_with_llvm templates
        [[ $variant != 'g++ 5' ]] || continue # llvm-dwp 14 cannot pack that
        llvm-dwp first.dwo templates.dwo -o templates.dwp
        rm ./*.dwo
        agree_with_llvm templates
        rm templates.dwp
    done
}

@test "split DWARF is archived, and its absence is reported" {
    compile analyzer/shares.c -gdwarf-4 -gsplit-dwarf
    collect -q -o kept.er ./shares 40
    rm ./*.dwo
    profile ./shares -overview -lines
    assert_json 'any(.overview.warnings[]; test("split DWARF")), .lines[1].function == "five", .lines[1].line > 0'
    run -0 --separate-stderr analyzer -json -functions kept.er
    assert_json '.functions[1].name == "spin"'
}

@test "a file that dwz shares is followed and archived" {
    require_tool g++ dwz llvm-symbolizer
    compile analyzer/templates.cc
    cp templates original
    cp templates sibling
    dwz -m shared.dwz -M shared.dwz templates sibling
    ORACLE_FILE=original agree_with_llvm templates
    profile ./templates -functions
    rm shared.dwz
    diff <(echo "$output") <(analyzer -json -functions run.er)
    profile ./templates -overview
    assert_json 'any(.overview.warnings[]; test("dwz"))'
}

@test "compressed sections read as plain ones do" {
    compile analyzer/shares.c
    collect -q -a off -o run.er ./shares 40
    analyzer -json -overview -lines -pcs run.er >plain.json
    assert_json '.lines[1].function == "spin"' plain.json
    cp shares original
    for method in zlib zlib-gnu zstd; do
        objcopy "--compress-debug-sections=$method" original shares || skip "objcopy cannot compress with $method"
        analyzer -json -overview -lines -pcs run.er | diff plain.json -
    done
}

@test "long C++ names are shortened in text, unless asked otherwise" {
    require_tool g++
    echo '#include <map>
        #include <string>
        int main() { std::map<std::string, int> m; for (int i = 0; i < 300000; i++) m[std::to_string(i % 9973)]++; }' >map.cc
    compile map.cc -O0
    collect -q -o run.er ./map
    local long
    long=$(analyzer -json -functions run.er | jq -r '.functions[].name | select(test("^std::map<.*operator\\[\\]"))')
    ((${#long} > 200))
    run -0 analyzer -limit 0 -functions -calltree -lines -csingle 'std::map<...>::operator[](...)' run.er
    [[ $output != *"$long"* ]]
    assert_contains "$(analyzer -name long -limit 0 -functions run.er)" "$long"
    assert_contains "$(analyzer -name mangled -limit 0 -functions run.er | c++filt)" "$long"
}

@test "a hostile name stays text in every format" {
    local name=$'=1+1;"a,b"\e[31m\nnext\xff'
    mkdir "$name"
    cp "$PROGRAMS/analyzer/shares.c" "$name/$name.c"
    compile "$name/$name.c" -o plain
    objcopy --redefine-sym "five=$name" plain "$name/$name"
    collect -q -o run.er -C "$name" "./$name/$name" 40
    local reports=(-viewmode machine -overview -header -functions -lines -objects -calltree -bottomup -hotpath -samples -fsummary -threads -processes -source '=1+1' -disasm '=1+1')
    for format in text csv; do
        analyzer -printmode "$format" "${reports[@]}" -folded run.er >"out.$format" 2>&1
        iconv -f UTF-8 -t UTF-8 "out.$format" >/dev/null
        run -1 grep -c -e $'\e' -e '^next' "out.$format"
    done
    run -1 grep -E '(^|,)"?=' out.csv
    assert_contains "$(analyzer -viewmode machine -folded run.er)" ';main;=1+1:"a,b"\x1b[31m\x0anext'
    run -0 --separate-stderr analyzer -json "${reports[@]}" run.er
    assert_json '.functions[1].name == "=1+1;\"a,b\"\u001b[31m\nnext\ufffd"'
}

@test "generated code is named from its perf map, which is archived" {
    compile analyzer/generated.c -fno-omit-frame-pointer
    rm "$(collect -q -o named.er ./generated)"
    rm "$(collect -q -a off -o unnamed.er ./generated)"
    assert_contains "$(analyzer -folded named.er)" ';main;script main.js:1;collect_garbage '
    assert_contains "$(analyzer -folded unnamed.er)" ';main;<Generated-code>;collect_garbage '
    run -0 --separate-stderr analyzer -json -overview named.er
    assert_json '.overview | .whole_stacks >= 0.95 * .samples'
}
