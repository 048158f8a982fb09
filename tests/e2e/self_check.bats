#!/usr/bin/env bats
# collect --self-check, on this machine and on faulty ones.
load helpers
load recording
load simulated_pmu

# fails_with FAULT FAMILY PATTERN
fails_with() {
    require_stand_in
    run -1 stand_in --all-time --fault "$1" "$2" collect --self-check
    grep -E "^  FAILED +$3" <<<"$output"
    run -1 grep -E 'FAILED +(CPU time|stacks|page faults)' <<<"$output"
}

@test "it passes here, says what the machine lacks, and leaves nothing" {
    mkdir temporary
    TMPDIR=$PWD/temporary run -0 collect --self-check
    grep -E '^  ok +CPU time, 3:1' <<<"$output"
    grep -E '^  ok +stacks, against libunwind' <<<"$output"
    ! can_open_event clock || grep -E '^  ok +page faults' <<<"$output"
    can_open_event cycles || grep -E '^  lacks +hardware counters' <<<"$output"
    assert_contains "${lines[-1]}" ' 0 failed'
    [[ $(ls -A . temporary) == $'.:\ntemporary\n\ntemporary:' ]]
}

@test "it passes where perf events are denied" {
    require_seccomp
    run -0 ./deny_perf collect --self-check
    grep -E '^  lacks +page faults .*denied' <<<"$output"
}

@test "it takes no other argument" {
    run -125 collect --self-check ./program
    assert_contains "$output" 'give it alone'
}

@test "it passes on counters that work, on each type of core" {
    require_stand_in
    run -0 stand_in --all-time big-little collect --self-check
    grep -E '^  ok +cache-misses on armv8_cortex_a53' <<<"$output"
    grep -E '^  ok +200 brief threads' <<<"$output"
}

@test "it names counters that are dead, mute or taken" {
    fails_with dead virtual 'cycles .*counts nothing'
    fails_with mute virtual 'cycles .*never interrupts'
    fails_with taken virtual 'cycles .*never gets a counter'
}

@test "it names a period that cannot be changed" {
    fails_with stuck virtual 'its period'
}

@test "it names a counter that counts something else when it samples" {
    fails_with miscount virtual 'instructions .*but a plain count is'
}

@test "it names precise events that write no record" {
    fails_with no-pebs icelake 'precise cycles .*no record'
}

@test "a check that is cut short leaves nothing behind" {
    mkdir scratch
    TMPDIR=$PWD/scratch collect --self-check | head -1
    TMPDIR=$PWD/scratch run -143 timeout --preserve-status --foreground 0.3 collect --self-check
    [[ -z $(ls -A scratch) ]]
}

@test "the check does not wait for a child that it has inherited" {
    run -0 timeout -s KILL 60 bash -c 'collect --self-check > >(cat >report)'
}
