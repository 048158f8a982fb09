#!/usr/bin/env bats
# -compare, on two builds whose times are set by their own CPU clocks.
# shellcheck disable=SC2016 # dollars in single quotes are jq's

load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    mkdir -p runtime old new
    cp "$PROGRAMS/runtime/burn.h" runtime
    cp "$PROGRAMS/analyzer/versions.c" old
    # The new build has another name, and its functions are elsewhere in the file and in memory.
    sed '2i __attribute__((used)) static int padding(int x)\n{\n    return x * x;\n}' old/versions.c >new/versions.c
    compile old/versions.c -DCHANGING_MS=300 -o old/program
    compile new/versions.c -DCHANGING_MS=750 -o new/renamed
    collect -q -p hi -o before.er old/program
    collect -q -p hi -o after.er new/renamed
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

@test "each side has the numbers of its own experiment, matched by name" {
    analyzer -json -functions before.er >before.json
    analyzer -json -functions after.er >after.json
    analyzer -compare on -json -functions before.er after.er >both.json
    assert_json '("<Total>", "main", "changing", "steady", "spend") as $name | .functions
        | (map(select(.name == $name)) | length == 1), (named($name)
        | .inclusive == ($before[0].functions | named($name).inclusive),
          .compared[0].inclusive == ($after[0].functions | named($name).inclusive))' \
        both.json --slurpfile before before.json --slurpfile after after.json
}

@test "the change is marked in functions, lines, callers and the tree, and nothing else is" {
    run -0 --separate-stderr analyzer -compare delta -json -functions -lines -csingle spend -calltree before.er after.er
    assert_json 'def marked: [.[] | select(.compared[0].significant | .inclusive or .attributed) | .name // .function];
        (.functions, .lines, .csingle[0].callers, .calltree | marked | index("changing") != null and index("steady") == null),
        (.lines | map(select(.function == "steady" and .inclusive.cpu + .compared[0].inclusive.cpu > 0.1)) | length == 1)'
}

@test "text shows differences or ratios, and CSV and folded stacks show both sides" {
    require_tool python3
    local text
    text=$(analyzer -compare delta -sort i.cpu -functions before.er after.er)
    assert_contains "$text" '#1 is before.er; #2 is after.er'
    grep -E ' \+0\.[345][0-9]{2}! +changing$' <<<"$text"
    grep -E '[0-9] +steady$' <<<"$text"
    analyzer -compare ratio -functions before.er after.er | grep -E ' x [23]\.[0-9]{3}! +changing$'
    analyzer -compare on -folded before.er after.er | grep -E ';changing;spend [0-9]+ [0-9]+$'
    analyzer -compare on -printmode csv -functions before.er after.er | python3 -c 'import csv, sys
row, = (row for row in csv.DictReader(sys.stdin) if row["name"] == "changing")
assert float(row["inclusive.cpu#2"]) > 2 * float(row["inclusive.cpu"]) and row["inclusive.significant#2"] == "true"'
}

@test "-fail_on_regression exits with 3 for a significant rise beyond its percentage, and only then" {
    run -3 analyzer -viewmode machine -fail_on_regression 50 before.er after.er
    assert_contains "$output" 'regression in after.er: the cpu of changing is up'
    # Only the two functions' own times are set; the share of their clock readings is not.
    run -0 analyzer -viewmode machine -ignore clock_gettime -fail_on_regression 400% before.er after.er
    run -0 analyzer -fail_on_regression 0 after.er before.er
    run -0 analyzer -fail_on_regression 0 before.er before.er
    run -2 analyzer -fail_on_regression 5 before.er
    run -2 analyzer -fail_on_regression 2,5 before.er after.er
}

@test "comparing can be turned off again, and too many experiments are refused" {
    diff <(analyzer -compare on -outfile /dev/null -functions -outfile - -compare off -functions before.er after.er) \
        <(analyzer -functions before.er after.er)
    run -2 analyzer -compare on before.er{,,,,,,,,,,,,}
    assert_contains "$output" 'at most 12 experiments'
}

# Page faults are counted one by one, so these comparisons have no noise.
# faulting FILE NAME [QUALIFIER]: adds a function that touches so many fresh pages.
faulting() {
    mkdir -p "$(dirname "$1")"
    cat >>"$1" <<END
void *mmap(void *, unsigned long, int, int, int, long); int madvise(void *, unsigned long, int);
${3-} __attribute__((noinline)) void $2(long pages)
{
    volatile char *memory = mmap(0, (pages + 1) << 16, 3, 0x22, -1, 0);
    madvise((void *)memory, (pages + 1) << 16, 15);
    for (long i = 0; i < pages; i++)
        memory[i << 16] = 1; /* in $2 */
}
END
}

count_faults() {
    collect -q -p off -h page-faults,1 -O "$@"
}

enter_with_events() {
    enter_test_folder
    require_perf_events
}

@test "namesakes are matched by file, across builds too" {
    enter_with_events
    for part in x y; do
        faulting $part.c helper static
        echo "int $part(long pages) { helper(pages); return 0; }" >>$part.c
    done
    echo 'int x(long), y(long); int main(void) { return x(X) + y(Y); }' >main.c
    compile main.c x.c y.c -DX=100 -DY=500 -o old
    compile main.c y.c x.c -DX=500 -DY=100 -o new
    count_faults old.er ./old
    count_faults new.er ./new
    run -3 --separate-stderr analyzer -json -fail_on_regression 50 -functions old.er new.er
    assert_json '[.functions[] | select(.name == "helper") | [.qualifier, (., .compared[0]).exclusive."page-faults"]]
        | sort == [["x.c", 100, 500], ["y.c", 500, 100]]'
}

@test "lines are matched by their text, and a new one is shown where it was added" {
    enter_with_events
    faulting program.c work
    echo 'int main(void) { work(100); }' >>program.c
    compile program.c
    count_faults old.er ./program
    sed -i '1s/^/\n\n/; /for (long i/i for (long j = 0; j < 50; j++)\nmemory[(j << 16) + 32768] = 2;' program.c
    compile program.c
    count_faults new.er ./program
    rm program.c
    run -0 --separate-stderr analyzer -compare on -json -source work old.er new.er
    assert_json '[.source[] | [.line, .added, (.text | test("in work")), (., .compared[0]).exclusive."page-faults"]
        | select(.[3] + .[4] > 9)] == [[9, true, false, 0, 50], [7, false, true, 100, 100]]'
}

@test "the gate fails on a uniform rise unless drift is allowed, and passes a rename" {
    enter_with_events
    for name in one two three four five six; do faulting program.c $name; done
    echo 'int main(void) { one(N), two(N), three(N), four(N), five(N), six(N); }' >>program.c
    compile program.c -DN=500 -fno-ipa-icf -o old
    compile program.c -DN=700 -fno-ipa-icf -o slower
    compile program.c -DN=500 -fno-ipa-icf -Dtwo=renamed -o renamed
    compile program.c -DN=500 -fno-ipa-icf -s -o stripped
    compile program.c -DN=500 -fno-ipa-icf -s -falign-functions=256 -o moved
    for name in old slower renamed stripped moved; do count_faults $name.er ./$name; done
    run -3 analyzer -fail_on_regression 10 old.er slower.er
    run -0 analyzer -fail_on_regression 10 old.er renamed.er
    run -0 analyzer -fail_on_regression 10 stripped.er moved.er
    run -3 analyzer -fail_on_regression 10 old.er old.er -vs slower.er slower.er
    run -0 --separate-stderr analyzer -json -functions old.er renamed.er -vs slower.er slower.er
    assert_json '.functions | named("one") | .exclusive."page-faults" == 500, .compared[0].exclusive."page-faults" == 700,
        .compared[0].interval != null'
}

@test "the gate fails on a few more allocations, where each was recorded" {
    enter_test_folder
    echo 'void *malloc(unsigned long); int main(int n, char **v) { for (n *= 5; n--;) *(void *volatile *)v = malloc(9); }' >few.c
    compile few.c
    collect -q -H on -o ten.er ./few 2
    collect -q -H on -o fifteen.er ./few 2 3
    run -3 analyzer -sort alloc-count -fail_on_regression 5 ten.er fifteen.er
    run -0 analyzer -sort alloc-count -fail_on_regression 0 ten.er ten.er
}

@test "a longer wait fails the gate only if that is asked for, and needs wall on both sides" {
    enter_with_events
    collect -q -p off -h page-faults,1000000 -o short.er sleep 0.1
    collect -q -p off -h page-faults,1000000 -o long.er sleep 0.7
    run -3 analyzer -sort wall-blocked -fail_on_regression 50 short.er long.er
    assert_contains "$output" 'the wall-blocked of <syscall:clock_nanosleep> is up'
    run -0 analyzer -sort wall-blocked -fail_on_regression 50 long.er short.er

    local program=$BATS_FILE_TMPDIR/old/program
    collect -q -w off -o without.er sh -c "$program; sleep 0"
    collect -q -o waiting.er sh -c "$program; sleep 1"
    run -0 analyzer -viewmode machine -ignore clock_gettime -fail_on_regression 400 without.er waiting.er
    assert_contains "$output" 'without.er did not record wall, wall-blocked'
    run -1 analyzer -sort wall -fail_on_regression 50 without.er waiting.er
    assert_contains "$output" 'not every experiment recorded the metric wall'
}

@test "a gate that cannot compare fails with the reason" {
    enter_with_events
    count_faults counted.er true
    run -1 analyzer -fail_on_regression 5 "$BATS_FILE_TMPDIR/before.er" counted.er
    assert_contains "$output" 'not every experiment recorded the metric cpu'
    collect -q -w off -p off -h page-faults,1 -o only_counted.er true
    run -1 analyzer -fail_on_regression 5 "$BATS_FILE_TMPDIR/before.er" only_counted.er
    assert_contains "$output" 'no metric in common'
    run -1 count_faults failed.er false
    run -1 analyzer -fail_on_regression 5 counted.er failed.er
    assert_contains "$output" 'the exit status differs'
    run -1 analyzer -time 9000-9001 -fail_on_regression 5 counted.er counted.er
    assert_contains "$output" 'has no samples'
    local tries=0
    faulting program.c work
    echo 'int main(void) { work(1700); }' >>program.c
    compile program.c
    # Periods are random, so there may be four samples, which with the overhead are just enough.
    until collect -q -p off -h page-faults,1000 -O sparse.er ./program &&
        analyzer -overview sparse.er | grep -q '^Samples *[123] from'; do ((++tries < 20)); done
    run -1 analyzer -fail_on_regression 5 sparse.er sparse.er
    assert_contains "$output" 'too few samples'
    count_faults killed.er sh -c 'sh -c "kill -9 \$\$"; true'
    run -1 analyzer -fail_on_regression 5 counted.er killed.er
    assert_contains "$output" 'is incomplete'
    run -2 analyzer -fail_on_regression 5 -compare off counted.er counted.er
    assert_contains "$output" '-compare off has summed'
}

@test "each report's interval comes from how its own row varies between runs" {
    enter_with_events
    faulting program.c one
    faulting program.c two
    echo 'int main(int n, char **v) { one(200 * n), two(1000 - 200 * n); }' >>program.c
    compile program.c -fno-ipa-icf -fno-optimize-sibling-calls
    count_faults a.er ./program
    count_faults b.er ./program 2 3
    count_faults c.er ./program 2 3 4
    run -0 --separate-stderr analyzer -json -functions -csingle main -calltree -source one a.er b.er -vs b.er c.er
    # The total is constant, and one() has a deviation of over 200 faults.
    assert_json '(.functions, .calltree, .csingle[0].callees | named("one")), (.source[] | select(.text | test("in one")))
        | .compared[0] | (.interval | .inclusive // .attributed | .[0] < -300 and .[1] > 900), all(.significant[]; not)'
}
