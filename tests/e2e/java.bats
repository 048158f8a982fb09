#!/usr/bin/env bats
# Java stacks, on every JDK of version 17 or later that is installed.
# shellcheck disable=SC2016 # dollars in single quotes are jq's or Java's

load helpers
load java
load recording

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
    "${JDKS[0]}/bin/javac" -J-XX:TieredStopAtLevel=1 -d project/classes project/src/demo/Mixed.java \
        "$PROGRAMS"/java/{Objects,Duties}.java
    compile java/objects.c -shared -fPIC -I"${JDKS[0]}"/include{,/linux} -o libobjects.so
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

# record_objects OPTIONS JDK ARGUMENT...: runs Objects.java, whose own counts go to truth.json.
record_objects() {
    # shellcheck disable=SC2086 # several options
    record -a off $1 "$2/bin/java" "${OPTIONS[@]}" -Xmx32m "${@:3}" >truth.json
    analyzer -json -overview -functions -threads run.er >report.json
}

assert_objects() {
    assert_json '$truth[0] as $truth
        | def bytes($name): [.functions[] | select(.name == $name).inclusive."java-alloc-bytes"] | add // 0;
        '"$1" report.json --slurpfile truth truth.json
}

# assert_estimated INTERVAL METHOD...: within five times the most that its standard error can be.
assert_estimated() {
    local method
    for method in "${@:2}"; do
        assert_objects "\$truth.$method > 0,
            (bytes(\"Objects.$method\") | near(\$truth.$method; 5 * (\$truth.$method * $1 | sqrt)))"
    done
}

@test "-H samples the Java heap fairly, and its total is the JVM's own count" {
    require_java
    for jdk in "${JDKS[@]}"; do
        record_objects '-H on' "$jdk" -agentpath:"$BATS_FILE_TMPDIR/libobjects.so=at-death" Objects mixed
        # The interval grows to a 4,096th of 400 MB. A thread's total is off by less than one, and
        # has the agent's last MiB too.
        assert_estimated 100000 pairs buffers medium
        assert_objects '(bytes("Objects.large") | near($truth.large; 100000)),
            (bytes("<Total>") | near($truth.thread + 1048576; 200000)),
            bytes("<Unsampled>") > 0, bytes("<Unsampled>") < 1500000, bytes("<Stack-unwind-failed>") == 0,
            (.functions | named("Objects.pairs").inclusive | ."java-alloc-bytes" / ."java-alloc-count" | near(32; 0.1)),
            .estimated."java-alloc-bytes"'
    done
    run -0 analyzer run.er
    assert_contains "$output" 'Incl. java-alloc-bytes'
    assert_contains "$output" 'in "Objects.java": new int[]'
}

@test "-H 1 has each Java object at its line and type, also when merged, compared and exported" {
    require_java
    local line
    line=$(grep -n 'the line of pairs' "$PROGRAMS/java/Objects.java" | cut -d: -f1)
    for jdk in "${JDKS[@]}"; do
        record_objects '-H 1' "$jdk" -Drounds=4 Objects "$BATS_FILE_TMPDIR/libobjects.so" mixed native
        # A method's first call may load a class. Posting an event must not count as its malloc.
        assert_objects 'bytes("Objects.buffers") == $truth.buffers, bytes("Objects.medium") == $truth.medium,
            (bytes("Objects.pairs") | near($truth.pairs; 4000)), .estimated."java-alloc-bytes" == null,
            (.functions | named("Objects.pairs").inclusive."alloc-count" < 1000)'
    done
    assert_stack 'Objects.main;Objects.fromC;Java_Objects_fromC;new double\[\]' run.er -sort java-alloc-bytes
    assert_stack '.*;Objects.medium;new java.lang.String\[\]' run.er -viewmode expert -sort java-alloc-count
    analyzer -merge merged.er run.er
    for experiment in run.er merged.er; do
        run -0 --separate-stderr analyzer -json -sort java-alloc-count -limit 10 -allocs "$experiment"
        assert_json '[.allocs[] | select(.allocator == "new Objects$Pair")
            | [.name, .line, .exclusive."java-alloc-count", .exclusive."java-alloc-bytes"]]
            == [["Objects.pairs", $line, 12000, 384000]]' <(echo "$output") --argjson line "$line"
    done
    record -a off -H 1 "${JDKS[-1]}/bin/java" "${OPTIONS[@]}" -Drounds=8 Objects mixed
    run -0 analyzer -compare on -metrics i.java-alloc-count -sort i.java-alloc-count -functions merged.er run.er
    grep -E '^ *12000 +24000! +new Objects\$Pair' <<<"$output"
    analyzer -export html - run.er | grep -oE '[A-Za-z0-9+/=]{200,}' | base64 -d | zcat >page.json
    grep -q java-alloc-bytes page.json
    grep -qF 'new Objects$Pair' page.json
}

@test "brief Java threads, and native ones that come and go, are sampled fairly" {
    require_java
    for mode in threads visit; do
        record_objects '-H 16k' "${JDKS[0]}" -Drounds=600 Objects "$BATS_FILE_TMPDIR/libobjects.so" "$mode"
        assert_estimated 16384 first second
    done
}

@test "a virtual thread's objects have all their callers" {
    require_java
    (($(version_of "${JDKS[-1]}") >= 21)) || skip "needs JDK 21 or later"
    record_objects '-H 16k' "${JDKS[-1]}" -Drounds=100 Objects virtual
    assert_objects 'bytes("Objects.pairs") | near(9600000; 5 * (9600000 * 16384 | sqrt))'
    assert_stack '.*Continuation.run;.*lambda\$virtual\$0;(Objects.descend;){21}Objects.pairs;new Objects\$Pair' run.er -sort java-alloc-bytes
    [[ $(grep Objects.pairs stacks | grep -vcE '^[^<]*Continuation.run;[^<]*(Objects.descend;){21}') == 0 ]]
}

@test "Java objects of a pause are left out" {
    require_java
    record_objects '-H 16k -y USR1' "${JDKS[-1]}" -Drounds=200 Objects mixed resume threads
    assert_estimated 16384 first second
    assert_objects 'bytes("Objects.mixed") == 0, bytes("<Unsampled>") < 200000'
}

@test "-H leaves escape analysis, the JVM's errors, JFR and class data archives as they are" {
    require_java
    record_objects '-H on' "${JDKS[-1]}" -Xbatch -Xss300k Objects eliminated exhaust overflow
    assert_objects '$truth.eliminated == 0, $truth.exhaust == 1, $truth.overflow == 1,
        (bytes("<Total>") | near($truth.thread; 100000))'
    record -a off -H on "${JDKS[0]}/bin/java" -XX:ArchiveClassesAtExit=classes.jsa -version
    [[ -s classes.jsa ]]
    record -a off -H 64k "${JDKS[-1]}/bin/java" "${OPTIONS[@]}" -XX:TieredStopAtLevel=1 -Xmx32m -Drounds=100 \
        -XX:StartFlightRecording:filename=flight.jfr Objects mixed
    "${JDKS[-1]}/bin/jfr" summary flight.jfr | grep -E 'ObjectAllocationSample +[1-9]'
}

@test "a program that samples its own heap gets its events, at the JVM's own interval" {
    require_java
    local agent=$BATS_FILE_TMPDIR/libobjects.so start
    for start in "-agentpath:$agent Objects $agent" "Objects $agent sample"; do
        # shellcheck disable=SC2086 # several arguments
        record_objects '-H on' "${JDKS[-1]}" $start mixed samples
        # 296 MB at 512 KiB, and 32 large arrays. That is a Poisson count, but JDK 17's is biased.
        assert_objects '($truth.samples | near(600; 200)), (.overview.warnings | any(test("agent that samples its heap")))'
    done
}

@test "a program without a JVM has no Java metrics, and a run without room for them says so" {
    record -H on true
    report
    assert_json '.overview.totals | has("alloc-bytes"), (has("java-alloc-bytes") | not)' report.json
    require_java
    require_perf_events
    record -a off -p on -s on -i on -H on -h page-faults,minor-faults,major-faults "${JDKS[0]}/bin/java" -version
    run -0 analyzer -overview run.er
    assert_contains "$output" 'no room for the Java heap'
}

# record_duties JAVA ARGUMENT...
record_duties() {
    record -a off "$1" "${OPTIONS[@]}" -Xmx64m -XX:-UseDynamicNumberOfCompilerThreads -Dmilliseconds=150 "${@:2}" >truth.json
    report
}

# assert_duty FRAME TRUTH: it may lack what no sample stands for, and the ticks at either end.
assert_duty() {
    assert_json 'def cpu($name): [.functions[] | select(.name == $name).inclusive.cpu] | add // 0;
        $truth[0][$key] as $true | (0.02 + 0.1 * $true) as $noise
        | cpu($frame) < $true + $noise, cpu($frame) > 0,
          cpu($frame) > $true - $noise - cpu("<Unsampled>") - cpu("<Profiler-overhead>")' \
        report.json --slurpfile truth truth.json --arg frame "$1" --arg key "$2"
    assert_stack "<JVM-System>;$1" run.er
}

@test "each collector's time and the compilers' are apart, as the kernel counts them" {
    require_java
    [[ -r /proc/self/schedstat ]] || skip "needs /proc/PID/schedstat"
    local collector java=${JDKS[-1]}/bin/java
    for collector in G1 Parallel Serial Z Shenandoah; do
        [[ $collector != Shenandoah ]] || "$java" -XX:+UseShenandoahGC -version || continue
        record_duties "$java" "-XX:+Use${collector}GC" Duties collect
        assert_duty '<Garbage-collection>' collector
    done
    record_duties "${JDKS[0]}/bin/java" Duties compile dump
    assert_duty '<Compilation>' compilers
    # Here the VM thread's time is not the collector's.
    assert_json '[.functions[] | select(.name == "<Garbage-collection>").inclusive.cpu] | add // 0
        | . < 0.5 * $truth[0].collector' report.json --slurpfile truth truth.json
}

@test "the VM thread's collections are known in a JVM without symbols" {
    require_java
    require_tool strip
    [[ -r /proc/self/schedstat ]] || skip "needs /proc/PID/schedstat"
    # The launcher and the JVM find each other by their real paths.
    cp -rs "${JDKS[0]}" jdk
    cp --remove-destination "${JDKS[0]}/bin/java" jdk/bin
    cp --remove-destination "${JDKS[0]}/lib/libjli.so" jdk/lib
    rm jdk/lib/server/libjvm.so
    strip -R .gnu_debuglink -R .note.gnu.build-id -o jdk/lib/server/libjvm.so "${JDKS[0]}/lib/server/libjvm.so"
    record_duties jdk/bin/java -XX:+UseSerialGC Duties collect
    assert_duty '<Garbage-collection>' collector
    assert_stack '.*;<static>@[^;]*;<static>@[^;]*;<static>@[^;]*' run.er -viewmode machine
}
