#!/usr/bin/env bats
# Programs that bring another glibc than the runtime was built with, from scripts/install-sysroots.
load helpers
load recording
load corpus

RUNTIME=$BUILD/lib/stacktally/libstacktally-all.so

# use_glibc VERSION: sets $root and $libc_flags.
use_glibc() {
    root=$BUILD/sysroots/$1/$(uname -m)-conda-linux-gnu/sysroot
    [[ -d $root ]] || skip "glibc $1 is not installed; scripts/install-sysroots needs micromamba"
    local loader=("$root"/lib64/ld-linux*)
    libc_flags=(--sysroot="$root" -B"$root/usr/lib64" -L"$root/usr/lib64" -L"$root/lib64"
        "-Wl,--dynamic-linker=${loader[0]},-rpath,$root/lib64,--disable-new-dtags")
}

# assert_as_bare FLAG...: for versions.c.
assert_as_bare() {
    echo : >text && chmod +x text
    compile runtime/versions.c "$@" -lrt -ldl
    ./versions >bare
    record ./versions | diff bare -
    record -s on -i on -H on ./versions | diff bare -
}

# assert_resolvers_work [COMMAND...]: with either kind of binding. The command starts the program.
assert_resolvers_work() {
    local binding
    for binding in lazy now; do
        compile runtime/resolvers.c -DLIBRARY -shared -fPIC -o library.so -z "$binding" -ldl "${libc_flags[@]}"
        compile runtime/resolvers.c ./library.so -z "$binding" -ldl "${libc_flags[@]}"
        [[ $("$@" ./resolvers) == 'ok ok' ]]
        [[ $(record "$@" ./resolvers) == 'ok ok' ]]
        [[ $(record -s on -i on -H on "$@" ./resolvers) == 'ok ok' ]]
        assert_burnt work
    done
}

check_glibc() {
    use_glibc "$1"
    assert_as_bare "${libc_flags[@]}"
    assert_resolvers_work
    require_perf_events
    check_corpus
    # shellcheck disable=SC2034 # check_corpus reads it
    options=(-s on -i on -H on)
    check_corpus
}

@test "programs run undisturbed on glibc 2.28" {
    check_glibc 2.28
}

@test "so they do on glibc 2.34" {
    check_glibc 2.34
}

@test "so they do on the newest glibc" {
    check_glibc newest
}

@test "an IFUNC resolver can call wrapped functions before the runtime is relocated" {
    assert_resolvers_work
}

@test "so it can when the loader is run as a command" {
    assert_resolvers_work "$(readelf -l /bin/sh | sed -n 's/.*interpreter: \(.*\)]/\1/p')"
}

@test "a program that was linked with a function's first version keeps its meaning" {
    require_architecture x86_64
    assert_as_bare -DFIRST_VERSIONS
}

@test "on glibc 2.28, threads are sampled where only a plugin loads the thread library" {
    use_glibc 2.28
    cat >plugin.c <<'END'
#include "burn.h"
#include <pthread.h>
DEFINE_BURNER(in_thread)
static void *run(void *unused) { in_thread(); return unused; }
__attribute__((constructor)) static void start(void)
{ pthread_t thread; pthread_create(&thread, 0, run, 0); pthread_join(thread, 0); }
END
    echo 'void *dlopen(const char *, int); int main(void) { return !dlopen("./plugin.so", 2); }' >host.c
    compile plugin.c -I"$PROGRAMS/runtime" -shared -fPIC -o plugin.so "${libc_flags[@]}"
    gcc host.c -o host -ldl "${libc_flags[@]}"
    record -s on ./host
    assert_burnt in_thread
}

@test "a child of pidfd_spawn is sampled" {
    use_glibc newest
    compile runtime/burn.c
    cat >spawn.c <<'END'
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
int main(void)
{
    int fd;
    pidfd_spawn(&fd, "./burn", 0, 0, (char *[]){"burn", 0}, environ);
    pidfd_spawnp(&fd, "./burn", 0, 0, (char *[]){"burn", 0}, environ);
    while (wait(0) > 0) continue;
}
END
    compile spawn.c "${libc_flags[@]}"
    record ./spawn
    assert_burnt work run.er 2
}

@test "where libc has versions of a function that differ, every interposer names its own" {
    use_glibc newest
    nm -D --defined-only "$root/lib64/libc.so.6" | sed 's/@.*//' | awk '{ print $3, $1 }' | sort -u |
        cut -d' ' -f1 | uniq -d >ambiguous
    grep -qx pthread_kill ambiguous
    run -1 grep -Fxf ambiguous < <(nm -D --defined-only "$RUNTIME" | cut -d' ' -f3)
}

@test "the runtime lets a program keep its shadow stack" {
    run -0 readelf -n "$RUNTIME"
    [[ $output == *SHSTK* || $output == *BTI* ]]
}
