#!/usr/bin/env bats
# The Java frames of blocked threads, on every JDK of version 17 or later that is installed.
# shellcheck disable=SC2016 # dollars in single quotes are jq's or Java's
load helpers
load java
load recording
load wall

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    unset JAVA_TOOL_OPTIONS _JAVA_OPTIONS JDK_JAVA_OPTIONS
    list_jdks >jdks
    mapfile -t JDKS <jdks
    ((${#JDKS[@]})) || return 0
    cp "$PROGRAMS/java/Blocked.java" .
    "${JDKS[0]}/bin/javac" -J-XX:TieredStopAtLevel=1 Blocked.java
    compile java/blocked.c -shared -fPIC -I"${JDKS[0]}"/include{,/linux} -o libblocked.so
}

setup() {
    enter_test_folder
    require_schedstat
    stolen=0
    mapfile -t JDKS <"$BATS_FILE_TMPDIR/jdks"
    ((${#JDKS[@]})) || skip "needs JDK 17 or later"
    grep -q '^JAVA_FLAGS = .' "$BUILD/Makefile" || skip "needs a build that found jvmti.h"
    OPTIONS=(-cp "$BATS_FILE_TMPDIR" -Djava.library.path="$BATS_FILE_TMPDIR" -XX:-UsePerfData
        --enable-native-access=ALL-UNNAMED -XX:CompileCommand=quiet '-XX:CompileCommand=dontinline,Blocked::apart')
}

teardown() {
    rm -rf "${public_folder-}"
}

# Each thread's heaviest stack has the frames and the lines that the program has printed for it.
# getStackTrace leaves out a few methods of the JDK's that are marked as hidden.
assert_traces() {
    local name trace
    (($(wc -l <truth) == 12))
    while read -r name trace; do
        analyzer -json -thread_select "$name" -sort i.wall -limit 0 -folded -lines run.er 2>/dev/null >thread.json
        assert_json '($trace | split(";") | map(split(":"))) as $frames |
            (.folded | max_by(.exclusive.wall)) as $heaviest |
            ($heaviest.stack | split(";") | map(select(test("^\\w+[.$].*") and (test("runWith|invokeImpl") | not)))) ==
                ($frames | map(.[0])),
            ([.lines[] | select(.inclusive.wall >= $heaviest.exclusive.wall) | [.function, (.line // 0 | tostring)]] as $seen |
                $frames[] | IN($seen[]))' thread.json --arg trace "$trace"
    done <truth
}

@test "blocked stacks and their lines are those of Thread.getStackTrace, in all kinds of frame" {
    local jdk
    for jdk in "${JDKS[@]}"; do
        record "$jdk/bin/java" "${OPTIONS[@]}" -Xbatch Blocked traces >truth
        assert_traces
        report_waits -viewmode machine -thread_select compiled,deoptimised
        assert_waits '(under("Blocked.doomed [compiled]"), under("Blocked.hot [compiled]")) | sum(.asleep) > 0.6'
    done
}

@test "locks are slow and other waits of background threads are idle, in every view" {
    local jdk mode
    for jdk in "${JDKS[0]}" "${JDKS[-1]}"; do
        record "$jdk/bin/java" "${OPTIONS[@]}" Blocked traces >truth
        for mode in user expert machine; do
            report_waits -viewmode "$mode"
            assert_waits '.threads[] | select(.thread > 2) |
                if .name | IN("monitor", "method", "lock", "semaphore") then .exclusive["wall-blocked"] > 0.6
                elif .name | IN("compiled", "deep", "wait", "future", "join", "Finalizer", "VM Thread", "Signal Dispatch")
                then .idle > 0.6 else empty end'
        done
        report_waits
        assert_waits 'under("<Idle>") | length > 9, all(map(select(.asleep > 0.1))[].frames[]; . != "<Garbage-collection>" and . != "<Compilation>")'
    done
}

@test "the same stacks from outside, where the samples of CPU time stay as they are" {
    require_perf_events
    record --outside "${JDKS[-1]}/bin/java" "${OPTIONS[@]}" -Xbatch Blocked traces >truth
    assert_traces
    analyzer -sort cpu -folded run.er >stacks 2>/dev/null
    run -1 grep -F '<JVM-System>' stacks
}

@test "from outside, the archive takes no source that the JVM could not read" {
    ((EUID == 0)) || skip "needs root"
    require_perf_events
    enter_public_folder
    cp "$BATS_FILE_TMPDIR"/Blocked*.{java,class} .
    chmod a+r ./*.class
    chmod 600 Blocked.java
    run -0 collect -q -O run.er --outside setpriv --reuid=65534 --regid=65534 --clear-groups \
        "${JDKS[-1]}/bin/java" -XX:-UsePerfData Blocked pool
    assert_contains "$output" 'some sources were not archived'
    run -1 grep -rF 'Thread.sleep(600)' run.er
}

@test "native code that cannot be unwound still has its Java callers" {
    require_architecture x86_64
    record "${JDKS[-1]}/bin/java" "${OPTIONS[@]}" Blocked lost
    report_waits
    assert_waits 'under("Java_Blocked_lost") | max_by(.asleep) | .asleep > 0.4,
        (.frames - ["<Idle>"])[:4] == ["Blocked.main", "Blocked.lost", "<Uncertain-caller>", "Java_Blocked_lost"]'
}

# The program has printed how long each method was blocked. The margins are those of wall.bats.
assert_planted() {
    report_waits -thread_select 2
    jq -Rn '[inputs | split(" ") | {(.[0]): (.[1] | tonumber)}] | add' truth >truth.json
    assert_waits '. as $all | (.overview.thread_time | .waiting_for_cpu > 0.5 * .running) as $is_crowded |
        (.overview.thread_time | .waiting_for_cpu > 0.05 * .running) as $has_company |
        (under("<Stack-unwind-failed>") + under("<Blocked-unseen>") | sum(.asleep)) as $lost | $truth[0] | to_entries[] |
        .value as $planted | .key as $name | ($name | IN("onSync", "onFault")) as $is_brief |
        select($is_brief and ($is_crowded or $planted < 0.5) | not) |
        (if $is_brief then $lost else 0 end) as $unread | (0.05 * $planted + $stolen) as $margin |
        $unread < (if $has_company then 0.5 else 0.1 end) * $planted,
        ($all | under($name) | sum(.blocked) | . < $planted + $margin, . + $unread > $planted - $margin)' \
        --slurpfile truth truth.json --argjson stolen "$stolen"
    assert_json '(.onMonitor, .onLock, .onPipe, .onSleep) > 0.3' truth.json
}

@test "planted waits show within 5% at their methods" {
    local jdk
    for jdk in "${JDKS[@]}"; do
        record_planted "$jdk/bin/java" "${OPTIONS[@]}" Blocked planted
        assert_planted
        report_waits
        assert_wall_is_life
    done
}

@test "with -s and -i, nothing counts twice and a method is still one function" {
    record_planted -s on -i on "${JDKS[-1]}/bin/java" "${OPTIONS[@]}" Blocked planted
    assert_planted
    report_waits
    assert_wall_is_life
    analyzer -json -limit 0 -functions run.er >report.json 2>/dev/null
    assert_json '.functions | map(select(.name == "Blocked.planted")) | length == 1, (.[0].inclusive | .cpu > 0, .["wall-blocked"] > 1)' report.json
}

@test "a class that takes an unloaded one's memory has its own name" {
    local jdk number
    for jdk in "${JDKS[@]}"; do
        record "$jdk/bin/java" "${OPTIONS[@]}" -XX:+UseSerialGC Blocked unloading
        for number in {10..25}; do
            analyzer -thread_select "Guest$number" -sort wall -folded run.er 2>/dev/null | grep -o 'Guest[0-9]*\.call' |
                sed "s/Guest$number.call/right/"
        done >names
        run -1 grep -v right names
        (($(wc -l <names) >= 8))
    done
}

@test "a pool's tasks are slow and its resting threads idle; merged, and with archived sources" {
    cp "$BATS_FILE_TMPDIR/Blocked.java" .
    record "${JDKS[-1]}/bin/java" -XX:-UsePerfData Blocked.java pool
    rm Blocked.java
    report_waits
    assert_waits '((under("sleepingTask"), under("readingTask")) | sum(.blocked) > 0.5),
        ((under("getTask"), under("mainLoop")) | sum(.blocked) < 0.05 * sum(.asleep), sum(.asleep) > 0.5)'
    mv waits.json before.json
    analyzer -merge merged.er run.er
    rm -r run.er && mv merged.er run.er
    report_waits
    assert_waits '(under("sleepingTask") | sort) == ($before[0] | under("sleepingTask") | sort)' --slurpfile before before.json
    run -0 analyzer -metrics i.wall -sort i.wall -source Blocked.sleepingTask run.er
    assert_contains "$output" 'Thread.sleep(600)'
}

assert_native_frames_only() {
    report_waits
    assert_waits '([.stacks[] | select(.asleep > 0.3) | .frames] | all(.[][]; startswith("Blocked.") | not),
        any(.[][]; . == "<Generated-code>"))'
}

@test "-j off leaves blocked stacks without Java frames" {
    record -j off "${JDKS[0]}/bin/java" "${OPTIONS[@]}" Blocked pool
    assert_native_frames_only
}

@test "so does a JVM whose tables lack a field" {
    cp -rs --no-preserve=mode "${JDKS[0]}" other
    rm other/bin/java other/lib/{libjli,server/libjvm}.so
    cp "${JDKS[0]}/bin/java" other/bin
    cp "${JDKS[0]}/lib/libjli.so" other/lib
    LC_ALL=C sed 's/_source_file_name_index/_source_file_name_other/g' "${JDKS[0]}/lib/server/libjvm.so" \
        >other/lib/server/libjvm.so
    record other/bin/java "${OPTIONS[@]}" Blocked pool
    assert_native_frames_only
}
