#!/usr/bin/env bats
# Threads of unusual origins and ends. corpus.bats has tiny stacks, fibers and thousands of threads.
load helpers
load recording

# check_origin CASE [HOW_OFTEN_IT_WORKS]
check_origin() {
    compile runtime/origins.c -lrt
    ./origins "$1" || skip "this machine cannot run the case bare"
    record -p hi ./origins "$1"
    assert_burnt work run.er "${2:-1}"
    assert_json '.overview | .threads >= 2 and .complete' report.json
}

@test "a C11 thread is sampled" {
    check_origin c11
}

@test "a timer's notification is sampled" {
    check_origin timer
}

@test "a message queue's notification is sampled" {
    check_origin queue
}

@test "asynchronous I/O's notification is sampled" {
    check_origin aio 2
}

@test "a key's destructor is sampled" {
    check_origin destructor
}

@test "threads can be cancelled at any instruction" {
    check_origin cancel
}

@test "threads are sampled when hardly a descriptor is to be had" {
    compile runtime/origins.c -lrt
    record sh -c 'ulimit -n 10; exec ./origins c11'
    assert_burnt work
}
