#!/usr/bin/env bats
# Java stacks, on every JDK of version 17 or later that is installed.
# shellcheck disable=SC2016 # dollars in single quotes are jq's or Java's

load helpers
load recording

version_of() {
    sed -n 's/^JAVA_VERSION="\([0-9]*\).*/\1/p' "$1/release"
}

# Oldest first.
list_jdks() {
    local home
    for home in ${JAVA_HOME:+"$JAVA_HOME"} /usr/lib/jvm/*; do
        if [[ -x $home/bin/javac && -f $home/release ]] && (($(version_of "$home") >= 17)); then
            echo "$(version_of "$home") $(realpath "$home")"
        fi
    done | sort -u | sort -n | cut -d' ' -f2-
}

# Records $BATS_FILE_TMPDIR/N.er on the Nth JDK, which most tests share.
setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    unset JAVA_TOOL_OPTIONS _JAVA_OPTIONS JDK_JAVA_OPTIONS
    list_jdks >jdks
    mapfile -t JDKS <jdks
    if ((${#JDKS[@]} == 0)) || grep -qx 'JAVA_FLAGS = *' "$BUILD/Makefile"; then
        : >jdks
        return
    fi
    mkdir -p project/src
    cp -r "$PROGRAMS/java/demo" project/src
    "${JDKS[0]}/bin/javac" -J-XX:TieredStopAtLevel=1 -d project/classes project/src/demo/Mixed.java
    compile java/mixed.c -shared -fPIC -I"${JDKS[0]}"/include{,/linux} -o libmixed.so
    set_options
    local i
    for i in "${!JDKS[@]}"; do
        collect -q -o "$i.er" "${JDKS[i]}/bin/java" "${OPTIONS[@]}" -Drounds=100 demo.Mixed shares native thread
    done
}

set_options() {
    OPTIONS=(-cp "$BATS_FILE_TMPDIR/project/classes" -Djava.library.path="$BATS_FILE_TMPDIR"
        --enable-native-access=ALL-UNNAMED -XX:-UsePerfData)
}

setup() {
    enter_test_folder
    set_options
    mapfile -t JDKS <"$BATS_FILE_TMPDIR/jdks"
    EXPERIMENTS=("$BATS_FILE_TMPDIR"/*.er)
}

require_java() {
    ((${#JDKS[@]})) || skip "needs JDK 17 or later, and a build that found jvmti.h"
}

# assert_stack PATTERN EXPERIMENT [SETTING...]: some whole line of -folded matches.
assert_stack() {
    analyzer "${@:3}" -folded "$2" >stacks 2>/dev/null
    grep -qE "^$1 [0-9]+\$" stacks || {
        printf 'no stack %s among:\n' "$1"
        cut -c-400 stacks | head -40
        return 1
    }
}

line_of() {
    grep -n "$1" "$PROGRAMS/java/demo/Mixed.java" | cut -d: -f1
}

@test "Java that calls C that calls Java shows all three in order" {
    require_java
    for experiment in "${EXPERIMENTS[@]}"; do
        assert_stack 'demo.Mixed.main;demo.Mixed.inC;Java_demo_Mixed_inC;work_in_c' "$experiment"
        local chain='demo.Mixed.main;demo.Mixed.inC;Java_demo_Mixed_inC;call_java;demo.Mixed.fromC'
        assert_stack "$chain;demo.Mixed.spin;demo.Mixed.step" "$experiment"
        [[ $(grep -v '^<' stacks | grep Mixed.fromC | grep -vc "^$chain") == 0 ]]
    done
}

@test "3:1 work shows as 3:1, on the line that does it" {
    require_java
    for experiment in "${EXPERIMENTS[@]}"; do
        run -0 --separate-stderr analyzer -json -functions -lines "$experiment"
        # Four standard deviations of a binomial share, and some for the time before compilation.
        assert_json '.functions | (named("demo.Mixed.three").inclusive) as $three
            | (named("demo.Mixed.one").inclusive) as $one
            | $three.cpu / ($three.cpu + $one.cpu)
            | near(0.75; 0.03 + 4 * (0.75 * 0.25 / ($three.samples + $one.samples) | sqrt))'
        assert_json '(.functions | named("demo.Mixed.spin").inclusive.cpu) as $all | .lines
            | (map(select(.function == "demo.Mixed.step" and .file == "Mixed.java" and .line == $hot))[0].exclusive.cpu > 0.7 * $all),
              (map(select(.function == "demo.Mixed.spin" and .line == $call))[0].inclusive.cpu > 0.7 * $all)' \
            <(echo "$output") --argjson hot "$(line_of 'the hot line')" --argjson call "$(line_of 'the call of step')"
    done
}

@test "the interpreter's samples have all their callers, and the line that it runs" {
    require_java
    for jdk in "${JDKS[@]}"; do
        record "$jdk/bin/java" "${OPTIONS[@]}" -Xint -Drounds=6 demo.Mixed handle
        run -0 --separate-stderr analyzer -json -functions -lines run.er
        assert_json '(.functions | named("demo.Mixed.step").exclusive.cpu) as $all
            | .lines[] | select(.function == "demo.Mixed.step" and .line == $hot) | .exclusive.cpu > 0.7 * $all' \
            <(echo "$output") --argjson hot "$(line_of 'the hot line')"
        assert_stack '.*;demo.Mixed.fromC \[interpreted\];demo.Mixed.spin \[interpreted\];demo.Mixed.step \[interpreted\]' run.er -viewmode machine
    done
}

@test "each view shows its own frames" {
    require_java
    for experiment in "${EXPERIMENTS[@]}"; do
        assert_stack 'java.lang.Thread.run;(java.lang.Thread.runWith;)?demo.Mixed.lambda\$main\$[0-9]+;demo.Mixed.spin;demo.Mixed.step' "$experiment"
        assert_stack 'java.lang.Thread.run;.*demo.Mixed\$\$Lambda[$0-9]*.run;.*demo.Mixed.step' "$experiment" -viewmode expert
        assert_stack '.*;call_java;.*;call_stub \[stub\];demo.Mixed.fromC \[(interpreted|compiled)\];.* \[compiled\]' "$experiment" -viewmode machine
        run -0 --separate-stderr analyzer -json -objects -viewmode expert -objects "$experiment"
        assert_json '(.objects | map(.name) | contains(["[Java]", "<JVM-System>", "libmixed.so"]) and (index("libjvm.so") | not)),
            (.["objects#2"] | named("libjvm.so").exclusive.cpu > 0)'
    done
}

@test "native code that cannot be walked still has its Java callers, and shows the gap" {
    require_java
    for experiment in "${EXPERIMENTS[@]}"; do
        assert_stack 'demo.Mixed.main;demo.Mixed.lost;<Uncertain-caller>;Java_demo_Mixed_lost' "$experiment"
    done
}

@test "Java and OpenMP nest in one stack, for the clock and for a wrapper" {
    require_java
    "${JDKS[0]}/bin/javac" -J-XX:TieredStopAtLevel=1 -d . "$PROGRAMS/java/Parallel.java"
    compile java/parallel.c -fopenmp -shared -fPIC -o libparallel.so
    record -H 1 "${JDKS[-1]}/bin/java" -XX:-UsePerfData --enable-native-access=ALL-UNNAMED Parallel "$PWD/libparallel.so"
    local stack='Parallel.main;Parallel.inRegion;Java_Parallel_inRegion[^;]*;work_in_region'
    analyzer -merge merged.er run.er
    for experiment in run.er merged.er; do
        assert_stack "$stack" "$experiment"
        assert_stack "$stack;malloc" "$experiment" -sort alloc-bytes
        assert_stack "${stack%;*};nest;nest;nest;malloc" "$experiment" -sort alloc-bytes
    done
    assert_stack '.*Parallel[.]inRegion;.*OMP parallel region[^;]*;work_in_region' run.er -viewmode expert
    run -0 --separate-stderr analyzer -json -overview -functions -regions run.er
    assert_json '(.overview.totals | (."omp-work" + ."omp-wait") / .cpu > 0.8),
        (.functions | named("<Profiler-overhead>").inclusive."omp-work" == 0),
        (.regions[1].exclusive.cpu >= (.functions | named("work_in_region").inclusive.cpu))'
}

@test "a failed Java walk is shown as such, with its reason" {
    require_java
    record "${JDKS[-1]}/bin/java" "${OPTIONS[@]}" -Xbatch -XX:-TieredCompilation -XX:-OmitStackTraceInFastThrow demo.Mixed trap
    assert_stack '<Stack-unwind-failed>;<no Java callstack recorded: deoptimisation>;demo.Mixed.main.*' run.er
}

@test "<Total> is the same in every view and folding, and the sums hold" {
    require_java
    local total
    total=$(analyzer -json -overview "${EXPERIMENTS[-1]}" | jq .overview.samples)
    for mode in {user,expert,machine}:{show,api,hide}; do
        analyzer -json -viewmode "${mode%:*}" "-object_${mode#*:}" all -functions -objects -lines -pcs \
            -callers-callees "${EXPERIMENTS[-1]}" >report.json
        assert_json '(.functions, .objects, .lines, .pcs) | map(.exclusive.samples)
            | .[0] == $total and (.[1:] | add) == $total' report.json --argjson total "$total"
        assert_json '.["callers-callees"][] | select(.name != "<Total>")
            | ([.callers[].attributed.samples] | add) == .inclusive.samples,
              ([.callees[].attributed.samples] | add // 0) + .exclusive.samples == .inclusive.samples' report.json
    done
}

@test "methods add up by name over experiments, and their source is archived" {
    require_java
    local alone
    alone=$(analyzer -json -functions "${EXPERIMENTS[0]}" | jq '.functions[] | select(.name == "demo.Mixed.step").exclusive.samples')
    cp -r "${EXPERIMENTS[0]}" copy.er
    run -0 --separate-stderr analyzer -json -functions "${EXPERIMENTS[0]}" copy.er
    assert_json "[.functions[] | select(.name == \"demo.Mixed.step\").exclusive.samples] == [2 * $alone]"
    rm -r "$BATS_FILE_TMPDIR/project/src"
    analyzer -json -source Mixed.java copy.er | jq -r '.source[].text' | diff "$PROGRAMS/java/demo/Mixed.java" -
    run -2 analyzer -disasm demo.Mixed.step copy.er
    assert_contains "$output" 'is not in the experiment'
}

@test "the JVM's output, arguments, environment and faults are as without us" {
    require_java
    for jdk in "${JDKS[@]}"; do
        local command=("$jdk/bin/java" "${OPTIONS[@]}" -Xcheck:jni -Xss400k -Drounds=5 demo.Mixed show fault native)
        "${command[@]}" >bare 2>&1
        record -p hi "${command[@]}" >profiled 2>&1
        diff bare profiled
    done
}

@test "a JVM can still write a class data archive" {
    require_java
    record "${JDKS[0]}/bin/java" -XX:ArchiveClassesAtExit=classes.jsa -version
    [[ -s classes.jsa ]]
}

@test "a JVM that a script starts, and its child JVM, have names even after SIGKILL" {
    require_java
    record sh -c '"$@"; true' sh "${JDKS[-1]}/bin/java" "${OPTIONS[@]}" -Drounds=30 demo.Mixed child shares die
    assert_stack 'demo.Mixed.main;demo.Mixed.three;demo.Mixed.spin;demo.Mixed.step' run.er
    assert_stack 'java.lang.Thread.run;.*demo.Mixed.step' run.er
}

@test "a program that is linked with a JVM shows its own frames above Java's" {
    require_java
    compile java/embed.c -I"${JDKS[0]}"/include{,/linux} -L"${JDKS[0]}/lib/server" -ljvm -Wl,-rpath,"${JDKS[0]}/lib/server"
    record ./embed -Djava.class.path="$BATS_FILE_TMPDIR/project/classes"
    assert_stack '_start;.*;main;demo.Mixed.fromC;demo.Mixed.spin;demo.Mixed.step' run.er
}

@test "a virtual thread's stack has all its callers, or shows where some are missing" {
    require_java
    (($(version_of "${JDKS[-1]}") >= 21)) || skip "needs JDK 21 or later"
    record "${JDKS[-1]}/bin/java" "${OPTIONS[@]}" demo.Mixed virtual
    assert_stack '.*Continuation.run;.*demo.Mixed.descend;demo.Mixed.spin;demo.Mixed.step' run.er
    [[ $(grep -v '^<' stacks | grep Mixed.step | grep -vcE 'lambda\$virtual|<Uncertain-caller>') == 0 ]]
}

@test "javac has Java stacks that start at its main method" {
    require_java
    for jdk in "${JDKS[@]}"; do
        record "$jdk/bin/javac" -J-XX:TieredStopAtLevel=1 -d . "$PROGRAMS/java/demo/Mixed.java"
        run -0 --separate-stderr analyzer -json -functions run.er
        assert_json '.functions | named("com.sun.tools.javac.Main.main").inclusive.samples
            > 9 * ([.[] | select(.name == "<Stack-unwind-failed>").inclusive.samples] | add // 0)'
        analyzer -folded run.er >stacks 2>/dev/null
        [[ $(grep '^com.sun' stacks | grep -vc '^com.sun.tools.javac.Main.\(main\|<clinit>\)') == 0 ]]
    done
}

@test "-j off leaves the JVM alone" {
    require_java
    record -j off "${JDKS[0]}/bin/java" "${OPTIONS[@]}" demo.Mixed thread
    run -0 --separate-stderr analyzer -json -objects run.er
    assert_json '.objects | map(.name) | index("[Java]") == null and index("[generated]") != null'
}

@test "a JVM that is not HotSpot runs, and the experiment says why it has no Java stacks" {
    require_java
    echo 'int JNI_CreateJavaVM(void) { return 0; }' >jvm.c
    echo 'int JNI_CreateJavaVM(void); int main(void) { return JNI_CreateJavaVM(); }' >other.c
    compile jvm.c -shared -fPIC -Wl,-soname,libjvm.so -o libjvm.so
    compile other.c -L. -ljvm -Wl,-rpath,"$PWD"
    record ./other
    run -0 analyzer -overview run.er
    assert_contains "$output" 'a JVM is not HotSpot'
}

@test "dlsym answers a program without a JVM as it would without us" {
    compile java/finder.c -DLIBRARY -shared -fPIC -o libfinder.so
    compile java/finder.c -ldl
    run -0 --separate-stderr record ./finder
    [[ $output == "$(./finder)" ]]
    assert_contains "$output" 'relative to the caller: 1'
}

@test "overloads stay apart, and a redefined method is not given its old lines" {
    require_java
    local jdk=${JDKS[0]}/bin
    sed 's/^class Work/\n\n&/; s/sink += step;/sink -= step + 1;/' "$PROGRAMS/java/Twice.java" >Twice.java
    "$jdk/javac" -d edited Twice.java
    "$jdk/javac" -d first "$PROGRAMS/java/Twice.java"
    printf 'Premain-Class: Twice\nCan-Redefine-Classes: true\n' >manifest
    "$jdk/jar" cfm twice.jar manifest -C first .
    record "$jdk/java" -XX:-UsePerfData -javaagent:twice.jar Twice edited/Work.class
    report
    assert_json '[.functions[] | select(.name == "Work.spin").qualifier] | sort ==
        ["String[], long", "int", "java.sql.Date", "java.util.Date"]' report.json
    run -0 --separate-stderr analyzer -json -focus redefined -lines run.er
    assert_json '[.lines[] | select(.function == "Work.spin").line] == [null]'
}
