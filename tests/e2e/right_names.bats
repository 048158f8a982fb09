#!/usr/bin/env bats
# Code that could be given another's name, or none.
load helpers
load recording

teardown() {
    [[ -z ${target-} ]] || kill "$target" 2>/dev/null || :
}

# assert_heaviest PATTERN: the heaviest folded stack of run.er matches.
assert_heaviest() {
    analyzer -folded run.er | awk '{ print $NF, $0 }' | sort -rn | sed -n '1s/^[0-9]* \(.*\) [0-9]*$/\1/p' | tee heaviest
    grep -Eq "$1" heaviest
}

# write_spinner FILE NAME [QUALIFIER]: a function that no compiler takes for another.
write_spinner() {
    mkdir -p "$(dirname "$1")"
    echo "${3-} __attribute__((noinline)) void $2(long n) { while (n--) __asm__ volatile(\"# $1\"); }" >>"$1"
}

write_program() {
    write_spinner "$1" hot static
    echo 'int main(int argc, char **argv) { hot(argc * 300000000L); return !argv; }' >>"$1"
}

@test "namesakes stay apart in files of one name, with or without LTO and -g, and say how they differ" {
    for part in reader writer; do
        write_spinner $part/util.c helper static
        echo "int $part(long n) { helper(n); return 0; }" >>$part/util.c
    done
    echo 'int reader(long), writer(long);
        int main(int argc, char **argv) { return reader(argc * 200000000L) + writer(argc * 200000001L); }' >main.c
    for flags in '-g0' '-g0 -flto' '-g -flto' '-g'; do
        # shellcheck disable=SC2086 # they are several words
        gcc -O2 $flags main.c {reader,writer}/util.c -o program
        record ./program
        report
        assert_json '[.functions[] | select(.name == "helper").qualifier] | length == 2, .[0] != .[1]' report.json
    done
    analyzer -functions run.er | grep -F ' helper (reader/util.c)'
    run -0 --separate-stderr analyzer -json -csingle 'helper (writer/util.c)' run.er
    assert_json '[.csingle[].callers[].name] == ["writer"]'
    analyzer -export callgrind out.callgrind run.er
    require_tool callgrind_annotate
    callgrind_annotate --auto=no --inclusive=yes --threshold=100 --tree=calling out.callgrind |
        grep -E '> .*:helper \(writer/util.c\)'
}

@test "gcc's inlined lambdas and members of local classes stay apart" {
    require_tool g++
    cat >local.cc <<'END'
#define SPIN(n) for (long i = n * 100000000L; i--;) __asm__ volatile("")
namespace { struct X { void run(int n) { SPIN(n); } }; struct Y { void run(int n) { SPIN(2 * n); } }; }
int main(int argc, char **)
{
    auto one = [&] { SPIN(3 * argc); };
    auto two = [&] { SPIN(4 * argc); };
    one(), two(), X().run(argc), Y().run(argc);
}
END
    compile local.cc
    record ./local
    report
    assert_json '.functions | named("(anonymous namespace)::\("X", "Y")::run", "main::{lambda#\(1, 2)}::operator()")
        | .exclusive.samples > 0' report.json
}

@test "the instances of a generic function in Go stay apart, stripped or not" {
    require_perf_events
    require_tool go
    printf '%s\n' 'package main' '//go:noinline' \
        'func sum[T int | float64](x T) (s T) { for i := 0; i < 2e8; i++ { s += x }; return }' \
        'func main() { println(sum(1), sum(1.0)) }' >sum.go
    for flags in -w -s; do
        GOCACHE=$BATS_RUN_TMPDIR/go-cache go build -ldflags=$flags sum.go
        record ./sum
        report
        assert_json '[.functions[] | select(.name | startswith("main.sum")) | [.name, .qualifier]] | length == 2, .[0] != .[1]' report.json
    done
}

@test "folded functions show their aliases, and libc's own second names do not" {
    require_tool ld.gold
    write_spinner twins.c idle
    write_spinner twins.c used
    echo '#include <stdlib.h>
        int main(int argc, char **argv) { argc > 5 ? idle(argc) : used(argc * 200000000L);
            for (int i = 0; i < 9000000; i++) { void *volatile block = malloc(9); free(block); } return !argv; }' >>twins.c
    compile twins.c -fno-ipa-icf -ffunction-sections -fuse-ld=gold -Wl,--icf=all
    record ./twins
    report
    assert_json '.functions | named("idle").aliases == "used", named("free", "malloc").aliases == null' report.json
    analyzer -fsingle used run.er | grep 'the same code is used'
    analyzer -functions run.er | grep -F 'idle (or used)'
    analyzer -folded run.er | grep -F ';main;idle (or used) '
}

# check_elsewhere RECORDER...
check_elsewhere() {
    compile analyzer/elsewhere.c
    for how in moved again; do
        "$@" ./elsewhere $how
        assert_heaviest '^_start;.*;main;spin$'
    done
    for how in shared reused; do
        "$@" ./elsewhere $how >map_path
        assert_heaviest ';script$'
        report
        rm "$(<map_path)"
    done
    assert_json '(.functions | named("script").aliases == "discarded"), any(.overview.warnings[]; test("perf map"))' report.json
}

@test "code keeps its name when it is moved, mapped twice or generated over other code" {
    check_elsewhere record
}

@test "so it does from outside, and for a process that moved it earlier" {
    require_perf_events
    check_elsewhere record --outside
    ./elsewhere moved wait 3>&- &
    target=$!
    until [[ -e ready ]]; do kill -0 "$target" && sleep 0.02; done
    record -t 0.3 -P "$target"
    assert_heaviest '^_start;.*;main;spin$'
}

record_by_perf() {
    rm -f run.er
    perf record -q -N -F 500 -e cpu-clock:u --call-graph dwarf -o run.er "$@"
}

@test "so it does in a perf.data file" {
    require_perf_events
    require_tool perf
    check_elsewhere record_by_perf
}

@test "a generated function that several processes run is one row" {
    compile analyzer/elsewhere.c
    record sh -c './elsewhere shared; ./elsewhere shared' | xargs rm
    report
    assert_json '.functions | map(select(.name == "script")) | length == 1' report.json
    assert_json '.functions | named("script").exclusive.cpu > 0.8 * .[0].exclusive.cpu' report.json
}

@test "two segments of code in one page of the file each have their own names" {
    require_perf_events
    require_tool ld.lld
    write_spinner two.c far '__attribute__((section(".far")))'
    echo 'int main(int argc, char **argv) { far(argc * 300000000L); return !argv; }' >>two.c
    compile two.c -fuse-ld=lld -no-pie -Wl,--section-start=.far=0x900f00
    (($(readelf -lW two | grep -c 'LOAD.* R E') == 2))
    record --outside ./two
    assert_heaviest '^_start;.*;main;far$'
}

@test "MiniDebugInfo names a stripped program's functions" {
    require_tool xz
    write_program program.c
    compile program.c
    objcopy --only-keep-debug program symbols
    objcopy --strip-debug symbols
    xz symbols
    objcopy --strip-all --add-section .gnu_debugdata=symbols.xz program
    record ./program
    assert_heaviest ';main;hot$'
}

@test "the best of the files with one build ID names them all, and is the one archived" {
    write_program program.c
    compile program.c
    strip program -o stripped
    record sh -c './stripped; ./program; ./stripped'
    mkdir away && mv program stripped away
    analyzer -folded run.er >folded
    (($(grep -c ';main;hot ' folded) > 0))
    run ! grep '<static>.*<stripped>' folded
    cp away/{program,stripped} .
    record -a off sh -c './stripped; ./program'
    analyzer -folded run.er >folded
    run ! grep '<static>.*<stripped>' folded
}

@test "an archived file that is cut short gives way to the original, or is reported" {
    write_program program.c
    compile program.c
    record ./program
    truncate -s 5000 "run.er/archive/objects/$(readelf -n program | awk '/Build ID/ { print $3 }')"
    assert_heaviest ';main;hot$'
    mv program away
    report
    assert_json 'any(.overview.warnings[]; test("copy of .*program is cut short"))' report.json
    mv away program
    analyzer -archive run.er
    rm program
    assert_heaviest ';main;hot$'
}

@test "sources are found when the build has hidden its folder" {
    write_program project/lib/program.c
    mkdir -p project/build/lib
    (cd project/build/lib && compile ../../lib/program.c -fdebug-prefix-map="$(realpath ../..)"=.)
    record project/build/lib/program
    analyzer -source hot run.er | grep '^##.*void hot'
    # Installed elsewhere, with the build's folder gone.
    mv project/build/lib/program . && rm -r project/build
    (cd project && collect -q -O ../run.er ../program)
    analyzer -source hot run.er | grep '^##.*void hot'
}

# assert_shown_as SYMBOL NAME
assert_shown_as() {
    objcopy --redefine-sym "hot=$1" program renamed
    objcopy --remove-section .note.gnu.build-id renamed
    record ./renamed
    # shellcheck disable=SC2016 # the variable is jq's
    timeout 60 analyzer -json -functions run.er | jq -e --arg name "$2" '.functions[1].name == $name'
}

@test "long C++ names, D and OCaml are demangled, and a name that would be enormous is not" {
    write_program program.c
    gcc -O2 -fno-ipa-cp program.c -o program
    local long doubling='1PIiiE' digit
    long=$(printf 'x%.0s' {1..2000})
    assert_shown_as "_ZN2000${long}3runEl" "$long::run(long)"
    assert_shown_as _D5words__T4spinTiZQiFiZv 'words.spin!(int).spin(int)'
    assert_shown_as camlStdlib__List.map_12 Stdlib.List.map_12
    # shellcheck disable=SC2016 # the dollar is OCaml's
    assert_shown_as 'camlVector__$2b_7' Vector.+_7
    for digit in {0..9} {A..Z}; do doubling+="S_IS${digit}_S${digit}_E"; done
    assert_shown_as "_Z1f$doubling" "_Z1f$doubling"
    doubling="_Z1fDp1PI$(printf 'S_I%.0s' {1..36})iiE$(printf 'S%s_E' {0..9} {A..Z})"
    assert_shown_as "$doubling" "$doubling"
}
