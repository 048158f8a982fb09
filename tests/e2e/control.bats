#!/usr/bin/env bats
# Recording part of a run: -t, -y and <stacktally.h>.
load helpers
load recording

setup() {
    enter_test_folder
    compile runtime/phases.c -ldl
}

@test "a program pauses and labels itself, and runs bare too" {
    ./phases calls
    record ./phases calls
    assert_burnt first
    assert_burnt third
    assert_unseen second
    assert_json '.overview.totals.cpu < 0.29' report.json
    run -0 analyzer -phases run.er
    assert_contains "$output" setup
    assert_contains "$output" solve
}

@test "the header is clean C89 and C++" {
    require_tool g++
    printf '#include <stacktally.h>\nint main(void) { stacktally_pause(); return 0; }\n' >use.c
    gcc -std=c89 -pedantic -Wall -Wextra -Werror -I"$SOURCE/include" -c use.c
    g++ -x c++ -pedantic -Wall -Wextra -Werror -I"$SOURCE/include" -c use.c
}

@test "-y starts paused, or running with r" {
    record -y USR1 ./phases raise
    assert_burnt second
    assert_unseen first
    assert_unseen third
    record -y sigusr1,r ./phases raise
    assert_burnt third
    assert_unseen second
}

@test "the signal of -y can be sent to collect, and the program's handler still runs" {
    mkfifo ready
    collect -q -y USR1 -o run.er ./phases await >ready 3>&- &
    read -r <ready
    kill -USR1 $!
    wait $!
    assert_burnt second
    assert_unseen first
}

@test "-t records only its span" {
    record -t 0.5-1000 ./phases sleep
    assert_burnt second
    record -t 0.5 ./phases sleep
    report
    assert_unseen second
    record -t 1000- ./phases calls
    report
    assert_json '.overview.samples == 0' report.json
}
