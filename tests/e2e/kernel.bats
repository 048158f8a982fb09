#!/usr/bin/env bats
# The kernel's functions under system time: against perf, under the right stack, and kept private.
# shellcheck disable=SC2016 # dollars in single quotes are jq's

load helpers
load recording

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile kernel/calls.c
}

setup() {
    enter_test_folder
    require_root
    require_perf_events
    shows_addresses || skip "the kernel hides its addresses"
    export HOME=$PWD # perf keeps its settings and its cache there
    cp "$BATS_FILE_TMPDIR/calls" .
}

teardown() {
    [[ -z ${started-} ]] || kill "$started" 2>/dev/null || :
    [[ -z ${public_folder-} ]] || rm -rf "$public_folder"
}

# shows_addresses [LAUNCHER...]
shows_addresses() {
    "$@" grep -qm1 '^f.* [tT] ' /proc/kallsyms
}

has_kernel_file() {
    compgen -G 'run.er/runs/*.kernel' >/dev/null
}

# What the kernel does only for /dev/zero, and only for /dev/urandom.
ZEROS=';read_(iter_)?zero(;|$)' NOISE=';(urandom_read|get_random_bytes_user)'

# assert_twins_apart [ANALYZER_ARGUMENT...]: each twin has its own device's functions and never the
# other's, and nearly all its time is in some function. A stack goes without only if it has not a
# single sample in the kernel.
assert_twins_apart() {
    analyzer -json -kernel on -folded "${@:-run.er}" >stacks.json
    assert_json 'def under($twin): [.folded[] | select(.stack | test($twin + ";.*<syscall:read>"))];
        def time($pattern): map(select(.stack | test($pattern)).exclusive.system) | add // 0;
        (under("read_zeros") | time($zeros) > 0, time($noise) == 0),
        (under("read_noise") | time($noise) > 0, time($zeros) == 0),
        (under("twins") | time("<syscall:read>;") > 0.9 * time(""))' \
        stacks.json --arg zeros "$ZEROS" --arg noise "$NOISE"
}

# assert_like_perf [COLLECT_OPTION...]: both watch the same run, so only chance tells them apart. Each
# of either's top five has the same share in both, within five standard deviations. Functions are
# compared by address, since one may have several names.
assert_like_perf() {
    require_tool perf
    perf record -q --no-bpf-event -N -e cpu-clock:k -c 370000 -o perf.data \
        collect -q -O run.er "$@" ./calls twins 1.5
    perf script -i perf.data --comms calls -F ip,sym | awk '{print $2}' | jq -Rn '[inputs]' >perf.json
    awk '$2 ~ /[tT]/ {print $3, $1}' /proc/kallsyms | jq -Rn '[inputs / " " | {(.[0]): .[1]}] | add' >addresses.json
    analyzer -json -kernel on -functions run.er | jq --slurpfile perf perf.json --slurpfile at addresses.json '
        def shares: (map(.[1]) | add) as $all | group_by($at[0][.[0]]) |
            map({($at[0][.[0][0]] // "none"): ((map(.[1]) | add) / $all)}) | add;
        [.functions[] | select(.object == "[kernel.kallsyms]")] as $ours
        | {ours: ($ours | map([.name, .exclusive.system]) | shares), perf: ($perf[0] | map([., 1]) | shares),
           spread: (1 / ($ours | map(.exclusive.samples) | add) + 1 / ($perf[0] | length))}' >shares.json
    assert_json '.spread < 1 / 100, (. as $both | (.ours, .perf) | to_entries | sort_by(-.value)[:5][].key
        | [$both.ours[.] // 0, $both.perf[.] // 0] | ([max, 0.01] | max) as $p
        | .[0] - .[1] | near(0; 5 * ($p * (1 - $p / 2) * $both.spread | sqrt)))' shares.json
}

@test "the kernel's top five functions are perf's" {
    assert_like_perf -p hi
}

@test "from outside too, they are perf's" {
    assert_like_perf --outside
}

@test "two callers of one system call each get their own functions" {
    record ./calls twins 0.8
    assert_twins_apart
    run -0 --separate-stderr analyzer run.er
    assert_contains "$output" "-kernel on -functions run.er"
    record -i on -H on ./calls twins 0.8
    assert_twins_apart
}

@test "so they do in a child's thread, after an exec, and under another user" {
    record sh -c './calls family 0.8 65534; :'
    assert_twins_apart
}

@test "so they do from outside: asked for, in a static program, in a static child, and attached" {
    record --outside ./calls twins 0.3
    assert_twins_apart
    compile kernel/calls.c -static -o static
    record ./static twins 0.3
    assert_twins_apart
    record sh -c './static twins 0.3; :'
    assert_twins_apart
    ./calls twins 60 3>&- &
    started=$!
    until [[ -e /proc/$started/fd/4 ]] && grep -qx calls "/proc/$started/comm"; do sleep 0.01; done
    record -P "$started" -t 2
    assert_twins_apart
}

@test "a fault's functions hang under the code that touched the page" {
    record ./calls faults 0.6
    run -0 --separate-stderr analyzer -json -kernel on -folded run.er
    assert_json '[.folded[].stack | select(contains("handle_mm_fault"))]
        | any(contains(";faults;<Faults-and-interrupts>;")), all(contains("<syscall:munmap>") | not)'
}

@test "the kernel's frames change no value above them, no finding and no hot spot" {
    record ./calls twins 0.5
    local view
    for view in user expert machine own; do
        analyzer -json -viewmode "$view" -findings -hotspots -functions run.er >off.json
        analyzer -json -viewmode "$view" -kernel on -findings -hotspots -functions run.er >on.json
        assert_json 'def rest: {findings: (.findings | map(del(.next))), hotspots,
                functions: ([.functions[] | select(.object != "[kernel.kallsyms]") | {name, inclusive}] | sort)};
            rest == ($off[0] | rest), any(.functions[]; .object == "[kernel.kallsyms]") == ($view != "own"),
            all($off[0].functions[]; .object != "[kernel.kallsyms]")' on.json --slurpfile off off.json --arg view "$view"
    done
}

@test "filters see the kernel's functions, and a folded library takes them in" {
    record ./calls twins 0.5
    run -0 --separate-stderr analyzer -json -kernel on -focus '^(urandom_read|get_random_bytes_user)' -functions run.er
    assert_json '.functions | any(.name == "read_noise"), all(.name != "read_zeros")'
    run -0 --separate-stderr analyzer -json -kernel on -object_hide libc -folded run.er
    assert_json '[.folded[].stack | select(contains("read_noise;"))] | any(endswith("read_noise;<libc.so.6>")),
        all(contains("<libc.so.6>;vfs_read") or contains("syscall:") | not)'
}

@test "merging keeps them, twice over, and a comparison matches them by name" {
    record ./calls twins 0.5
    mv run.er first.er
    record --outside ./calls twins 0.3
    analyzer -merge both.er first.er run.er
    analyzer -merge again.er both.er
    assert_twins_apart again.er
    local setting
    for setting in on off; do
        analyzer -json -kernel "$setting" -folded first.er run.er >apart.json
        analyzer -json -kernel "$setting" -folded again.er >merged.json
        # Taking out stolen time rounds each sample by up to a nanosecond.
        assert_json '[., $apart[0] | .folded | sort_by(.stack)] | transpose[] | .[0].stack == .[1].stack,
            .[0].exclusive.samples == .[1].exclusive.samples, (.[0].exclusive.cpu - .[1].exclusive.cpu | near(0; 1e-6))' \
            merged.json --slurpfile apart apart.json
    done
    run -0 --separate-stderr analyzer -json -kernel on -compare on -functions first.er run.er
    assert_json '[.functions[] | select(.name == "vfs_read")] | length == 1'
}

@test "a script's stacks get no functions that may be another's, and the machine view has them all" {
    require_tool python3
    record python3 "$PROGRAMS/kernel/reader.py"
    run -0 --separate-stderr analyzer -json -kernel on -folded run.er
    assert_json 'any(.folded[].stack; contains("read_noise"))' || skip "this Python's frames are not read"
    assert_json 'all(.folded[].stack; test("read_zeros.*(urandom_read|get_random_bytes_user)|read_noise.*;read_(iter_)?zero") | not)'
    run -0 analyzer -kernel on -functions run.er
    assert_contains "$output" "has no kernel functions"
    run -0 --separate-stderr analyzer -json -kernel on -viewmode machine -functions run.er
    assert_json '.functions | named("vfs_read").inclusive.system > 0.5 * named("read").inclusive.system'
}

@test "no call is cut short, and the program is given no ring" {
    record -p hi ./calls fragile 0.3
    has_kernel_file
    [[ $(record ./calls rings 0) == "$(record --kernel off ./calls rings 0)" ]]
}

# The program runs for 1 s of CPU time, all but a few hundredths of it in read. Up to 32 ticks of that
# can be left as <Unsampled>.
@test "an ordinary user gets the same totals" {
    require_tool setpriv
    enter_public_folder
    cp "$BATS_FILE_TMPDIR/calls" .
    setpriv --reuid 65534 --regid 65534 --clear-groups collect -q -o user.er ./calls twins 1
    record ./calls twins 1
    analyzer -json -kernel on -functions user.er >user.json
    run -0 --separate-stderr analyzer -json -kernel on -functions run.er
    assert_json '[., $user[0] | .functions | [.[0].inclusive.cpu, named("<syscall:read>").inclusive.system]]
        | transpose | (.[0] | .[0] - .[1] | near(0; 0.05)), (.[1] | .[0] - .[1] | near(0; 0.15))' \
        <(echo "$output") --slurpfile user user.json
}

@test "nothing is kept of a short run, with --kernel off, or where addresses are hidden" {
    record true
    run ! has_kernel_file
    record --kernel off ./calls twins 0.2
    run ! has_kernel_file
    record --kernel off --outside ./calls twins 0.2
    run ! has_kernel_file
    run -0 analyzer -kernel on -functions run.er
    assert_contains "$output" "nothing to add"
    run -125 collect --kernel maybe true
    require_tool setpriv
    local blind=(setpriv --bounding-set -syslog --inh-caps -syslog)
    "${blind[@]}" true && ! shows_addresses "${blind[@]}" || skip "addresses cannot be hidden here"
    run -0 "${blind[@]}" collect -q -O run.er --outside ./calls twins 0.2
    [[ -z $output ]]
    run ! has_kernel_file
    report
    assert_json '.functions | named("<syscall:read>").exclusive.system | near(0.2; 0.1)' report.json
}

@test "a module's functions are its own, and the experiment alone names them" {
    unshare -m true || skip "mount namespaces are not available here"
    { grep -v ' vfs_read$' /proc/kallsyms && grep ' vfs_read$' /proc/kallsyms | sed 's/vfs_read/planted\t[made_up]/'; } >symbols
    unshare -m sh -c 'mount --bind symbols /proc/kallsyms && exec collect -q -a off -O run.er ./calls twins 0.3'
    run -0 --separate-stderr analyzer -json -kernel on -functions run.er
    assert_json '.functions | named("planted").object == "[made_up]", all(.name != "vfs_read")'
    (($(cat run.er/runs/*.kernel | wc -c) < 50000))
}

@test "a damaged file costs only the kernel's functions" {
    record ./calls twins 0.3
    analyzer -json -functions run.er | jq .functions >sound.json
    printf 'damage' | dd of="$(echo run.er/runs/*.kernel)" bs=1 seek=4 conv=notrunc status=none
    run -0 --separate-stderr analyzer -json -kernel on -functions run.er
    # shellcheck disable=SC2154 # run sets it
    assert_contains "$stderr" "their file is damaged"
    diff sound.json <(jq .functions <<<"$output")
}

# export_all EXPERIMENT: into the folder `out`. Each format has the kernel's functions.
export_all() {
    local format
    rm -rf out && mkdir out
    for format in html svg pprof callgrind firefox sqlite callgraph; do
        analyzer -kernel on -export "$format" "out/$format" "$1"
        [[ $format == html ]] || zgrep -aq vfs_read "out/$format"
    done
    analyzer -kernel on -folded "$1" >out/folded
}

@test "neither an experiment nor its exports have a kernel address" {
    require_tool python3
    local way
    for way in --kernel=on --outside; do
        record "$way" -a off ./calls twins 0.3
        export_all run.er
        analyzer -json -kernel on -functions -pcs -samples run.er >out/json
        python3 "$BATS_TEST_DIRNAME/kernel_addresses.py" out/* run.er/runs/* run.er/streams/*
    done
}

@test "nor have the exports of a perf.data file" {
    require_tool perf python3
    perf record -q --no-bpf-event -N -e cpu-clock -g -o perf.data ./calls twins 0.2
    run -1 python3 "$BATS_TEST_DIRNAME/kernel_addresses.py" perf.data
    export_all perf.data
    python3 "$BATS_TEST_DIRNAME/kernel_addresses.py" out/*
}

@test "nor are two kernel functions of one name told apart by their addresses" {
    require_tool perf python3
    unshare -m true || skip "mount namespaces are not available here"
    perf record -q --no-bpf-event -N -e cpu-clock -g -o perf.data ./calls twins 0.2
    sed 's/ ksys_read$/ vfs_read/' /proc/kallsyms >symbols
    unshare -m sh -c 'mount --bind symbols /proc/kallsyms && exec analyzer -merge named.er perf.data'
    export_all named.er
    grep -q 'vfs_read[^;]*;vfs_read' out/folded
    python3 "$BATS_TEST_DIRNAME/kernel_addresses.py" out/*
}
