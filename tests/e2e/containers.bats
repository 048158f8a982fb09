#!/usr/bin/env bats
# Processes in namespaces of their own, and files that collect cannot open by their paths.
load helpers
load recording

require_namespaces() {
    unshare --map-root-user --mount --pid --net --fork --mount-proc true 2>/dev/null || skip 'namespaces are not allowed here'
}

@test "a program or library that is deleted, or only in memory, has its names" {
    compile runtime/vanishing.c
    for how in library memory-library program memory-program; do
        echo "$how"
        flags=()
        [[ $how == *program ]] || flags=(-shared -fPIC)
        for build_id in sha1 none; do
            compile runtime/burn.c "${flags[@]}" -Wl,--build-id="$build_id" -o job
            record ./vanishing "$how" ./job
            assert_burnt work
        done
    done
}

@test "in another mount namespace, a path means that namespace's file and debug link" {
    require_namespaces
    require_perf_events
    mkdir inner outer
    compile runtime/burn.c -Dwork=decoy -o outer/job
    for linking in -pie -static; do
        compile runtime/burn.c "$linking" -o inner/job
        objcopy --only-keep-debug inner/job inner/job.debug
        objcopy --strip-all --add-gnu-debuglink=inner/job.debug inner/job
        record unshare --map-root-user --mount sh -c 'mount --bind inner outer && outer/job'
        assert_burnt work
        assert_unseen decoy
    done
}

@test "a program in a root that has neither our runtime nor /proc is sampled" {
    require_namespaces
    require_perf_events
    mkdir root
    compile runtime/burn.c -o root/job
    ldd root/job | grep -o '/[^ ]*' | xargs cp --parents -t root
    run -0 record unshare --map-root-user --root root /job
    [[ $output != *preload* ]]
    assert_burnt work
}

@test "programs under bwrap are sampled, with all its namespaces" {
    require_tool bwrap
    require_perf_events
    sandbox=(bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev)
    "${sandbox[@]}" true 2>/dev/null || skip 'bwrap is not allowed here'
    for linking in -pie -static; do
        compile runtime/burn.c "$linking"
        record "${sandbox[@]}" sh -c './burn; ./burn'
        assert_burnt work run.er 2
    done
}

@test "at the head of a PID namespace, orphans go to the program" {
    require_namespaces
    compile runtime/unnoticed.c
    unshare --map-root-user --pid --fork --mount-proc collect -q -o run.er ./unnoticed orphan
    assert_burnt work
}

@test "plugins with the same size and time, and no build ID, are told apart" {
    compile runtime/vanishing.c
    for name in one two; do
        compile runtime/burn.c -shared -fPIC -Wl,--build-id=none -Dmain="${name}_main" -Dwork="${name}_work" -Wl,--defsym=work="${name}_work" -o "$name.so"
    done
    touch -r one.so two.so
    record sh -c './vanishing library ./one.so & ./vanishing library ./two.so; wait'
    report
    assert_json '[.functions[] | select(.exclusive.cpu > 0.03) | .name, .aliases[]?] | index("one_work") and index("two_work")' report.json
}
