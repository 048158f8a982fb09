#!/usr/bin/env bats
# Building, installing and distributing, from the tarball that `make dist` makes.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    mkdir dist build
    (cd dist && "$SOURCE/configure" -q && make -s dist)
    tar -xzf dist/stacktally-*.tar.gz
    mv stacktally-*/ source
    find source | sort >files-before
    cd build || return
    ../source/configure -q --prefix=/opt/tally CFLAGS=-O0
    make -s -j"$(nproc)"
}

install_into() {
    make -s -C "$BATS_FILE_TMPDIR/build" install DESTDIR="$1"
}

profiles_with() {
    compile unwind/split.c
    "$1/collect" -q -O moved.er ./split 100000000
    run -0 "$1/analyzer" -json -functions moved.er
    assert_json '.functions | named("heavy").exclusive.samples > 0'
}

@test "the tarball builds out of tree, leaves its sources alone and runs in place" {
    (cd "$BATS_FILE_TMPDIR" && find source | sort | diff files-before -)
    profiles_with "$BATS_FILE_TMPDIR/build/bin"
}

@test "an installed tree is complete and can be moved, also under a path with spaces" {
    install_into "$PWD/staging area"
    for file in include/stacktally.h share/man/man1/{collect,analyzer}.1 share/doc/stacktally/README.md; do
        [[ -s "staging area/opt/tally/$file" ]]
    done
    mv 'staging area/opt/tally' plain
    profiles_with plain/bin
    mv plain 'with some spaces'
    profiles_with 'with some spaces/bin'
    mkdir links
    ln -s "$PWD/with some spaces/bin/"* links
    profiles_with links
}

@test "uninstall removes every file" {
    install_into "$PWD/root"
    make -s -C "$BATS_FILE_TMPDIR/build" uninstall DESTDIR="$PWD/root"
    [[ -z $(find root ! -type d) ]]
}

@test "a changed header rebuilds its users and nothing else" {
    cd "$BATS_FILE_TMPDIR/build"
    make -q
    run -0 make -n -W ../source/collector/unwind/rule_cache.h
    assert_contains "$output" collector/unwind/walk.c
    [[ $output != *analyzer/* ]]
}

@test "configure names all missing packages at once, for Debian and Fedora" {
    run -1 "$SOURCE/configure" -q ac_cv_header_gelf_h=no ac_cv_header_libunwind_h=no
    [[ $output =~ apt-get\ install\ libelf-dev\ libunwind-dev$'\n' ]]
    assert_contains "$output" 'dnf install elfutils-libelf-devel libunwind-devel'
}

@test "the runtime needs no library but the C library" {
    run -0 objdump -p "$BUILD/lib/stacktally/libstacktally.so"
    assert_contains "$output" libc.so
    run -1 grep -Ev 'lib(c|dl|pthread)\.so|ld-linux' < <(grep NEEDED <<<"$output")
}
