#!/usr/bin/env bats
# The aarch64 build, on an emulated machine whose counters raise real overflow interrupts. The
# experiments made there are read by this machine's analyzer.
load helpers

# split.c's loop is four instructions, and the emulator takes a cycle for each.
INSTRUCTIONS_PER_ROUND=16

setup_file() {
    local job=$BATS_FILE_TMPDIR/job arm=$BUILD/obj/arm status=0 tool
    for tool in aarch64-linux-gnu-gcc clang qemu-system-aarch64 cpio apt-get; do
        command -v "$tool" >/dev/null || export UNAVAILABLE="$tool is not installed"
    done
    [[ -z ${UNAVAILABLE-} ]] || return 0
    "$SOURCE/scripts/build-arm" "$arm" all obj/tests/e2e/single_step \
        obj/tests/unit/test_{table_rule,code_rule,walk} || status=$?
    if ((status == 77)); then
        export UNAVAILABLE="the arm64 packages cannot be downloaded"
        return
    fi
    ((status == 0))

    mkdir "$job" && cd "$job" || return
    cp -r "$arm"/{bin,lib,obj/tests/e2e/single_step} "$arm"/obj/tests/unit/test_{table_rule,code_rule,walk} \
        "$PROGRAMS/unwind/guest-job" .
    CC=aarch64-linux-gnu-gcc compile unwind/split.c
    CC=aarch64-linux-gnu-gcc compile unwind/clock.c
    CC=aarch64-linux-gnu-gcc compile analyzer/causes.c
    CC=aarch64-linux-gnu-gcc compile pmu/parked.c
    CC=aarch64-linux-gnu-gcc compile pmu/unwrapped.c
    CC=aarch64-linux-gnu-gcc compile runtime/resolvers.c -DLIBRARY -shared -fPIC -o resolvers.so.1
    CC=aarch64-linux-gnu-gcc compile runtime/resolvers.c ./resolvers.so.1
    CC=aarch64-linux-gnu-gcc compile unwind/split.c -o split-bare -fomit-frame-pointer \
        -fno-asynchronous-unwind-tables -fno-unwind-tables
    "$PROGRAMS/unwind/build-shapes" gcc aarch64-linux-gnu-gcc
    "$PROGRAMS/unwind/build-shapes" clang clang --target=aarch64-linux-gnu
    # Stepping is slow here, so only some builds are kept.
    [[ -n ${ARM_ALL_SHAPES-} ]] || find . -maxdepth 1 -name '*.so' ! -name gcc-O2-bare.so ! -name clang-O2-tables.so -delete
    PMU_GUEST_TIMEOUT=500 "$SOURCE/scripts/pmu-guest" run "$arm/sysroot/" . ./guest-job
}

setup() {
    [[ -z ${UNAVAILABLE-} ]] || skip "$UNAVAILABLE"
    cd "$BATS_FILE_TMPDIR/job" || return
}

# ended STEP STATUS
ended() {
    cat "$1.out" "$1.err"
    [[ $(<"$1.status") == "$2" ]]
}

# shows_split METRIC TOLERANCE: in $output.
shows_split() {
    assert_json ".functions | [named(\"heavy\", \"light\").exclusive.$1] | .[0] / add | near(0.75; $2)"
    assert_json '.overview | .complete and .samples > 20 and .proven_stacks == .samples'
    assert_json ".functions | named(\"main\").inclusive.$1 >= named(\"work\").inclusive.$1,
        named(\"work\").inclusive.$1 + 1e-9 >= ([named(\"heavy\", \"light\").exclusive.$1] | add)"
}

@test "an IFUNC resolver can call wrapped functions before the runtime is relocated" {
    ended resolvers 0
    [[ $(<resolvers.out) == 'ok ok' ]]
}

@test "cycles are real counts, 3:1 work shows as 3:1, and stacks are whole" {
    ended cycles 0
    run -0 analyzer -json -overview -functions cycles.er
    shows_split cycles 0.01
    assert_json ".functions | named(\"work\").inclusive.cycles / (25e6 * $INSTRUCTIONS_PER_ROUND) | near(1; 0.02)"
}

@test "cycles and instructions are counted together" {
    ended both 0
    run -0 analyzer -json -overview -functions both.er
    shows_split cycles 0.02
    shows_split instructions 0.02
    assert_json ".functions | named(\"work\").inclusive | .cycles, .instructions |
        . / (75e6 * $INSTRUCTIONS_PER_ROUND) | near(1; 0.03)"
}

# Nine events share six counters. The emulator lets each overflow up to a tick late, which is a turn.
@test "more events than counters take turns, and are scaled" {
    ended crowd 0
    assert_contains "$(<crowd.err)" 'take turns'
    run -0 --separate-stderr analyzer -json -overview crowd.er
    assert_json ".overview | (.multiplexed | length == 9), (.totals[.multiplexed[]] /
        (75e6 * $INSTRUCTIONS_PER_ROUND) | near(1; 0.05))"
}

@test "threads that are asleep at the exit count as much without a descriptor as with one" {
    ended parked64 0
    run -1 grep -a 'is an estimate' parked64.err
    local known
    known=$(analyzer -json -overview parked4096.er | jq .overview.totals.instructions)
    run -0 analyzer -json -overview parked64.er
    assert_json ".overview.totals.instructions / $known | near(1; 0.03)"
}

@test "overflows cut no call short that goes around libc" {
    ended unwrapped 0
}

@test "the self-check passes, on real counters" {
    ended check 0
    grep -E '^  ok +cycles, 3:1' check.out
    grep -E '^  ok +instructions ' check.out
}

@test "stacks are whole without unwind tables or frame pointers" {
    ended bare 0
    run -0 analyzer -json -overview -functions bare.er
    shows_split cycles 0.02
}

@test "the vDSO, which lies between the loader's segments, is an object of its own" {
    ended vdso 0
    run -0 analyzer -json -overview -objects vdso.er
    assert_json '.overview | .samples > 20 and .proven_stacks == .samples'
    assert_json '(.objects | named("[vdso]").exclusive.samples) > .overview.samples / 2'
}

@test "both architectures' analyzers give the same report" {
    ended report 0
    analyzer -json -functions cycles.er | diff report.out -
}

@test "system calls are named from aarch64 code, also where the caller has the number" {
    ended reads 0
    run -0 --separate-stderr analyzer -json -sort system -functions reads.er
    assert_json '[.functions[].name | select(startswith("<syscall:"))][0] == "<syscall:read>"'
    ended raw 0
    run -0 --separate-stderr analyzer -json -sort system -functions raw.er
    assert_json '[.functions[].name | select(startswith("<syscall:"))][0] == "<syscall:getppid>"'
}

@test "aarch64 code is disassembled here" {
    run -0 analyzer -disasm heavy -disasm work cycles.er
    grep -q 'b\.[a-z]* .*<heavy+0x' <<<"$output"
    grep -q 'bl .*<light>' <<<"$output"
}

@test "an ordinary user at perf_event_paranoid=3 gets CPU time, and is told why" {
    [[ $(<paranoid.out) == 3 ]]
    ended fallback 0
    assert_contains "$(<fallback.err)" perf_event_paranoid
    run -0 analyzer -json -overview -functions user/fallback.er
    shows_split cpu 0.03
    assert_json '.overview | (.totals | has("cycles") | not) and any(.warnings[]; test("cycles"))'
}

@test "with --strict that user is refused" {
    ended refused 125
    assert_contains "$(<refused.err)" perf_event_paranoid
    [[ ! -e user/refused.er ]]
}

@test "the walk is right at every instruction" {
    for library in *.so; do
        echo "$library"
        ended "$library" 0
    done
}

@test "the unwinder's unit tests pass" {
    grep -h '^# lib' test_code_rule.out >&3
    ended test_table_rule 0
    ended test_walk 0
    ended test_code_rule 0
}
