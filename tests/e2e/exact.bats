#!/usr/bin/env bats
# What --trace and --comm share: the exact metrics, the shadow stack, and the program's view of its
# run. The truth is worked out from the source, or is lackey's or callgrind's.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile exact/stacks.c -Wl,-z,lazy
    compile exact/stacks.c -static -o static 2>/dev/null
}

setup() {
    [[ -x $BUILD/lib/stacktally/tracer ]] || skip "Valgrind was absent when this was built"
    enter_test_folder
    cp "$BATS_FILE_TMPDIR"/{stacks,static} .
}

# record ARGUMENT...: into x.er.
record() {
    collect -q -a off -O x.er --comm=functions "$@"
}

# marked LINE...: exactly these stacks call `mark`, so many times. libc's frames are left out.
marked() {
    local ours='main|mark|jumps|jumper|middle|signals|raiser|handler|tails|even|odd|fibers?|yield'
    ours+='|resume|threads|worker|deep|descend|once|in_child|children|plugins|one|two|waits|crashes'
    ours+='|guarded|thrower|.*catcher.*'
    analyzer -sort calls -folded x.er | sed -n 's/;mark /;mark;/p' |
        awk -F';' -v ours="^($ours)$" '{
            stack = ""
            for (i = 1; i < NF - 1; i++) if ($i ~ ours) stack = stack $i " "
            sum[stack] += $NF
        } END { for (stack in sum) print stack sum[stack] }' | sort | diff - <(printf '%s\n' "$@" | sort)
}

@test "a program in assembly has exactly its instructions, calls and bytes, in both modes" {
    require_architecture x86_64
    compile exact/counted.S -nostdlib -static
    for mode in --comm --trace; do
        collect -q -O x.er "$mode" ./counted
        run -0 analyzer -json -overview -functions -pcs x.er
        assert_json '.overview | .exact and .complete and .warnings == []'
        assert_json '.functions[1:] | map({(.name): (.exclusive |
            [.calls, .instructions, .["bytes-read"], .["bytes-written"]])}) | add == {
            _start: [0, 3011, 0, 8056], plain: [1000, 5000, 36000, 5000], unused: [1, 5, 24, 8],
            atomic: [1, 5, 38, 30], strings: [1, 15, 18, 10], masked: [1, 6, 8, 13],
            first: [1, 2, 0, 0], second: [1, 2, 0, 0], third: [1, 1, 8, 0], faulting: [1, 8, 8, 4],
            handler: [1, 3, 8, 8], restorer: [0, 2, 0, 0], large: [1, 6, 8, 0]}'
        assert_json '.functions | named("first").inclusive.instructions == 5 and
            named("_start").inclusive == named("<Total>").inclusive'
        assert_json '[.pcs[] | select(.function == "plain")] | sort_by(.address) |
            map(.exclusive["bytes-read"]) == [8000, 4000, 0, 16000, 8000]'
    done
}

@test "the instruction count is within 0.1% of lackey's, and each function's equals callgrind's" {
    require_tool valgrind callgrind_annotate
    # Starting costs more for each variable, and Valgrind's command adds some.
    local lackey name variables
    mapfile -d '' variables < <(valgrind -q --tool=none env -0)
    env -i "${variables[@]}" collect -q -a off -o x.er --comm ./stacks wide 20
    lackey=$(valgrind --tool=lackey --vex-guest-chase=no ./stacks wide 20 2>&1 |
        sed -n 's/,//g; s/.*guest instrs: *//p')
    run -0 analyzer -viewmode machine -json -overview -functions x.er
    assert_json ".overview.totals.instructions / $lackey | near(1; 0.001)"
    valgrind -q --tool=callgrind --separate-recs=1 --callgrind-out-file=theirs ./stacks wide 20
    for name in fibonacci mark; do
        assert_json ".functions | named(\"$name\").exclusive.instructions ==
            $(callgrind_annotate --threshold=100 --auto=no theirs | tr -d , |
            awk -v name=":$name " 'index($0, name) { print $1 }')"
    done
    assert_json '.functions | named("fibonacci").exclusive.calls == 21891'
}

@test "the stack follows longjmp, and signals on either stack" {
    record ./stacks jumps
    marked 'main jumps 3'
    record ./stacks signals
    marked 'main signals raiser handler 4' 'main signals raiser 2' 'main signals 2'
}

@test "a tail call keeps its caller, a run of them stays short, and a PLT stub is no call" {
    record ./stacks tails
    marked 'main tails even odd even 1' 'main tails 1'
    run -0 analyzer -json -functions x.er
    assert_json '.functions | [named("even", "odd", "getppid").exclusive.calls] == [50001, 50000, 3]'
    run -0 analyzer -viewmode machine -json -functions x.er
    assert_json '[.functions[] | select(.name | test("plt")).exclusive.calls] | length > 0 and add == 0'
}

@test "each fiber and each thread has a stack of its own" {
    record ./stacks fibers
    marked 'main fibers resume 8' 'main fibers 1' 'fiber yield 6' 'fiber 2'
    record ./stacks threads
    marked 'worker 300000' 'main threads 1'
    run -0 analyzer -json -threads x.er
    assert_json '[.threads[] | select(.name | test("worker")).exclusive.calls > 100000] == [true, true, true]'
}

@test "exceptions unwind the stack, also in clang's code with DWARF 5 in two units" {
    require_tool g++ clang++
    echo 'int other(int x) { return x + 1; }' >other.cc
    local catcher='main void space::catcher<int, char**>(int, char**)'
    for CXX in g++ clang++; do
        CXX=$CXX compile exact/throws.cc other.cc -gdwarf-5
        run -0 record ./throws
        [[ -z $output ]]
        marked "$catcher guarded 3" "$catcher 3" 'main 1'
    done
    run -0 analyzer -json -lines x.er
    assert_json 'any(.lines[]; .function == "thrower" and .line == 19 and .inclusive.calls > 3)'
}

@test "recursion too deep to keep is folded, says so, and keeps its totals" {
    record ./stacks deep 2
    marked 'main deep descend descend descend 1' 'main deep 1'
    run -0 record ./static deep 100000
    assert_contains "$output" "folded together"
    run -0 --separate-stderr analyzer -json -overview -functions x.er
    assert_json '.overview.truncated_stacks == 0'
    assert_json '.functions | named("descend").exclusive.calls == 100001 and
        named("descend").inclusive.calls == 100002'
}

@test "children and execs are followed, each counted once, and -F off keeps to the first process" {
    record ./stacks children
    marked 'main children 1' 'main children in_child 1' 'main once 2'
    run -0 analyzer -json -overview x.er
    assert_json '.overview | .processes == 2 and .complete'
    record -F off ./stacks children
    marked 'main children 1' 'main once 1'
}

@test "libraries that take each other's place keep their own counts, and are archived" {
    compile exact/plugin.c -shared -fPIC -DNAME=one -o one.so
    compile exact/plugin.c -shared -fPIC -DNAME=two -o two.so
    collect -q -a ldobjects -o x.er --comm ./stacks plugins ./one.so ./two.so ./one.so
    rm one.so two.so stacks
    marked 'main plugins one 2' 'main plugins two 1'
}

@test "the program keeps its environment, name, descriptors, streams and status" {
    cat >script <<'END'
#!/bin/bash
read -r line && echo "$line $0 $*" && echo noise >&2
for fd in {3..9}; do [[ -e /proc/self/fd/$fd ]] && echo "open $fd"; done
env
(exec -a other sh -c 'echo "$0"; exit 7')
END
    chmod +x script
    local variables=(PATH=/usr/bin:/bin LD_PRELOAD= VALGRIND_OPTS=--bad)
    run -7 env -i "${variables[@]}" ./script 'a b' <<<input
    local bare=$output
    run -7 env -i "${variables[@]}" "$BUILD/bin/collect" -q -a off --comm ./script 'a b' <<<input
    diff <(echo "$bare") <(echo "$output")
    run -0 env -i A=1 "$BUILD/bin/collect" -q -a off --trace /usr/bin/env
    [[ $output == A=1 ]]
}

@test "a crash is the program's own, without Valgrind's words, and an unknown instruction is explained" {
    ulimit -c 0
    run -139 record ./static crashes
    [[ -z $output ]]
    marked 'main crashes 1'
    run -132 record ./static unknown
    assert_contains "$output" "/static (unknown)"
    assert_contains "$output" "-march=native"
}

@test "a program that is killed while it waits loses nothing" {
    mkfifo news
    # shellcheck disable=SC2016 # for the inner shell
    record sh -c 'echo $$; exec ./static waits' >news 3>&- &
    local collect=$! pid
    { read -r pid && read -r _; } <news
    until [[ $(cut -d' ' -f3 "/proc/$pid/stat") == S ]]; do sleep 0.05; done
    kill -KILL "$pid"
    wait "$collect" || :
    marked 'main waits 1'
    run -0 analyzer -json -overview x.er
    assert_json '.overview.complete | not'
}

@test "reports, exports, -merge and -compare work, and the least difference is real" {
    record ./static deep 10 && mv x.er a.er
    record ./static deep 11
    run -0 analyzer x.er
    assert_contains "$output" "exactly"
    [[ $output != *[Ss]ample* ]]
    run -0 analyzer -metrics e.calls -source descend -disasm descend -callers-callees x.er
    assert_contains "$output" "descend(depth - 1);"
    for format in html svg pprof callgrind firefox sqlite dot; do
        analyzer -export "$format" "out.$format" x.er
        [[ -s out.$format ]]
    done
    analyzer -merge sum.er a.er x.er
    run -0 analyzer -json -overview -functions sum.er
    assert_json '.overview.exact and (.functions | named("descend").exclusive.calls == 23)'
    run -0 analyzer -compare delta -metrics e.calls -sort calls -limit 0 -functions a.er x.er
    [[ $(grep ' descend$' <<<"$output") == *'!'* && $(grep ' mark$' <<<"$output") != *'!'* ]]
    run -2 analyzer -time 0-1 -functions x.er
    assert_contains "$output" "exact counts"
}

@test "a call counts for the function, not for what is inlined at its start" {
    cat >inlined.c <<'END'
volatile int sum;
static inline void inner(void) { sum++; }
__attribute__((noinline)) void outer(void) { inner(); }
int main(void) { outer(); outer(); return 0; }
END
    compile inlined.c -fcf-protection=none -static
    record ./inlined
    run -0 analyzer -json -functions x.er
    assert_json '.functions | named("outer").exclusive.calls == 2 and
        (named("inner").exclusive | .calls == 0 and .instructions > 0)'
}

@test "bad options are refused before the program starts, and a name that never matched is told" {
    local options
    for options in '--trace -h cycles' '--comm -p hi' '--trace -t 5' '--comm -H on' '--trace --comm' \
        --comm=everything '--trace=f,,g' --trace=0x20-0x10 --trace=lib:c; do
        # shellcheck disable=SC2086 # several words
        run -125 collect $options touch ran
        [[ ! -e ran && ! -e test.1.er ]]
    done
    echo '#!/no/such/shell' >script && chmod +x script
    run -126 collect --comm ./script
    [[ $output == *interpreter* && ! -e test.1.er ]]
    run -0 collect -q -a off --trace=once+,data:marks,object:libc,absent,data:in_child ./stacks once
    [[ ${#lines[@]} == 2 && ${lines[0]} == *"'absent'"* && ${lines[1]} == *"'data:in_child'"* ]]
}

@test "an IFUNC's name selects the function that it resolves to" {
    require_architecture x86_64
    collect -q -a off -o x.er --trace=strcmp ./static once
    run -0 analyzer -json -trace x.er
    assert_json '[.trace[].function // empty] | any(test("^_.*strcmp")) and all(test("strcmp"))'
}

@test "a moved tree needs nothing of Valgrind's, and without the tool collect says what to install" {
    mkdir -p 'moved: tree'/{bin,lib/stacktally}
    cp "$BUILD/bin/collect" 'moved: tree/bin'
    run -125 'moved: tree/bin/collect' --trace ./static
    assert_contains "$output" "install valgrind"
    cp "$BUILD/lib/stacktally/tracer" 'moved: tree/lib/stacktally'
    PATH=/nowhere 'moved: tree/bin/collect' -a off -o x.er --comm ./static children
    marked 'main children 1' 'main children in_child 1' 'main once 2'
}
