#!/usr/bin/env bats
# What text calls functions, and reports on those that are inlined or recursive.
# shellcheck disable=SC2016 # dollars in single quotes are jq's

load helpers

setup_file() {
    require_tool g++
    cd "$BATS_FILE_TMPDIR" || return
    compile analyzer/names.cc
    collect -q -p hi -o names.er ./names
}

setup() {
    enter_test_folder
    RUN=$BATS_FILE_TMPDIR/names.er
}

# labels [SETTING...] EXPERIMENT: each row of -functions, without its numbers.
labels() {
    analyzer -metrics i.samples -limit 0 "${@:1:$#-1}" -functions "${!#}" | sed -nE 's/^ +[0-9]+  //p'
}

# assert_rows TEXT ROW...
assert_rows() {
    local row
    for row in "${@:2}"; do
        assert_contains $'\n'"$1"$'\n' $'\n'"$row"$'\n' || return
    done
}

@test "an inlined function has its scope, and a lambda reads the same inlined or not" {
    assert_rows "$(labels -name short "$RUN")" 'std::sort<...>' 'shop::(anonymous namespace)::Till::ring' \
        'main::{lambda#1}' 'shop::open::{lambda#2}' 'shop::open::{lambda#3}'
    run -0 --separate-stderr analyzer -json -functions "$RUN"
    assert_json '.functions | named("shop::open(int)::{lambda#2}::operator()").address == null,
        named("shop::open(int)::{lambda()#3}::operator()() const").address != null'
}

@test "scopes are found through split DWARF and link-time optimisation, and for clang" {
    require_tool clang++
    for variant in 'g++ -gsplit-dwarf' 'g++ -flto' 'clang++ -O2'; do
        CXX=${variant% *} compile analyzer/names.cc "${variant#* }"
        collect -q -p hi -O run.er ./names
        run -0 labels run.er
        assert_contains "$output" 'shop::(anonymous namespace)::Till::ring'
        assert_contains "$output" $'\nmain::{lambda#'
        [[ $output != *$'\noperator()'* && $output != *'$_'* ]]
    done
}

@test "text has no return types or long spellings, and programs get the whole name" {
    run -0 labels "$RUN"
    assert_rows "$output" 'std::map<std::string, int>::operator[](std::string&&)'
    run -1 grep -E '^(void|long|bool) |basic_string|__cxx11' <<<"$output"
    local whole
    whole=$(nm -C "$BATS_FILE_TMPDIR/names" | sed -nE 's/ \[clone.*//; s/.* t (long shop::repeat.*#3.*)/\1/p')
    assert_rows "$(labels -name long "$RUN")" "$whole"
    assert_rows "$(analyzer -json -functions "$RUN" | jq -r '.functions[].name')" "$whole"
}

@test "the C library's variants have their public name, and the user's functions their own" {
    require_architecture x86_64
    compile analyzer/names.cc -static || skip 'the static C library is not installed'
    collect -q -p hi -o static.er ./names
    assert_rows "$(labels static.er)" 'memcpy (or memmove)' __hash_avx2
    [[ $(labels -viewmode machine static.er) =~ __mem(cpy|move)_ ]]
    for name in memcpy memmove 'memcpy (or memmove)'; do
        run -0 --separate-stderr analyzer -json -fsingle "$name" -focus "$name" -functions static.er
        assert_json '(.fsingle[0].name | test("^__mem(cpy|move)_")), .functions[0].inclusive.samples > 0'
    done
}

@test "rows that differ look different" {
    for style in fitted short; do
        run -0 labels -name "$style" "$RUN"
        assert_rows "$output" 'shop::repeat<...>(...) [with shop::open::{lambda#'{2,3}'}]'
        [[ -z $(sort <<<"$output" | uniq -d) ]]
    done
}

@test "every name that text shows finds its function, and selects its samples" {
    analyzer -json -sort i.samples -functions "$RUN" >all.json
    for style in fitted short long mangled; do
        labels -name "$style" -sort name "$RUN" | grep -v '^<' >shown
        sed 's/^/fsingle /' shown >script
        run -0 --separate-stderr analyzer -json -script script "$RUN"
        assert_json '([.[][].name] | unique) == ($all[0].functions | map(.name | select(test("^<") | not)) | unique)' \
            <(echo "$output") --slurpfile all all.json
    done
    for name in 'shop::repeat<...>(...) [with shop::open::{lambda#3}]' 'std::map<...>::operator[](...)' 'main::{lambda#1}'; do
        run -0 --separate-stderr analyzer -json -fsingle "$name" -focus "$name" -functions -focus '' \
            -ignore "$name" -functions "$RUN"
        assert_json '.fsingle[0].inclusive.samples as $own | .functions[0].inclusive.samples == $own,
            .["functions#2"][0].inclusive.samples + $own == $all[0].functions[0].inclusive.samples' \
            <(echo "$output") --slurpfile all all.json
    done
}

@test "a function is found without its scope or arguments, or with its return type" {
    for pair in 'sort<...>=^std::sort<' 'Till::ring=::ring$' 'std::map::operator[]=^std::map<' \
        'shop::repeat=^long shop::repeat<' 'long shop::repeat<...>(...)=^long shop::repeat<'; do
        run -0 --separate-stderr analyzer -json -fsingle "${pair%=*}" "$RUN"
        assert_json '.fsingle[].name | test($name)' <(echo "$output") --arg name "${pair#*=}"
    done
}

@test "text folds direct recursion and counts each sample once, while JSON keeps every level" {
    run -0 --separate-stderr analyzer -json -fsingle descend -calltree "$RUN"
    assert_json '.calltree | map(select(.name == "descend")) | length > 15'
    local own all
    read -r own all < <(jq -r '.fsingle[0] | "\(.exclusive.samples) \(.inclusive.samples)"' <<<"$output")
    for report in -calltree -hotpath; do
        run -0 analyzer -metrics e.samples:i.samples -limit 0 -focus '^descend$' "$report" "$RUN"
        [[ $(grep -cE '[ -]descend( |$)' <<<"${output#*Name}") == 1 ]]
        [[ $output =~ \ $own\ +$all\ [\ |+-]*descend\ +'[recursion folded, up to 21 deep]' ]]
        assert_contains "$output" 'Till::ring'
    done
    [[ $(analyzer -viewmode machine -focus '^descend$' -hotpath "$RUN") != *folded* ]]
}

@test "-source of an inlined function shows and marks it, not its host" {
    run -0 --separate-stderr analyzer -json -fsingle guest -source guest "$RUN"
    assert_json '([.source[].exclusive.samples] | add) == .fsingle[0].exclusive.samples'
    assert_contains "$(analyzer -source guest "$RUN" | grep '^##')" 'sink | i'
}

@test "-disasm of an inlined function marks its instructions within the host" {
    run -0 --separate-stderr analyzer -json -fsingle guest -fsingle host -disasm guest "$RUN"
    assert_json '([.disasm[] | select(.in_host | not).exclusive.samples] | add) == .fsingle[0].exclusive.samples,
        ([.disasm[] | select(.in_host).exclusive.samples] | add) == .["fsingle#2"][0].exclusive.samples'
    run -0 analyzer -disasm guest "$RUN"
    assert_contains "$output" 'Inlined in host'
    assert_contains "$output" 'instructions of the host'
    grep -q '^##.* \* ' <<<"$output"
    run -1 grep -E '^##[^*]*$' <<<"$output"
}

@test "a script accepts the names of Rust's instances, which only a number tells apart" {
    require_tool rustc
    rustc --version >/dev/null 2>&1 || skip 'rustc has no toolchain for this user'
    echo '#[inline(always)] fn spin<const N: u64>() { for i in 0..N { std::hint::black_box(i); } }
        fn main() { spin::<200000000>(); spin::<300000000>(); }' >twice.rs
    rustc -O -g twice.rs
    collect -q -p hi -o run.er ./twice
    labels run.er | sed -n 's/^twice::spin/fsingle &/p' >script
    run -0 --separate-stderr analyzer -json -script script run.er
    assert_json 'map(length) == [1, 1]'
}
