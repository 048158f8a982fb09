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

@test "the tarball has every file that git has" {
    git -C "$SOURCE" ls-files --error-unmatch configure &>/dev/null || skip "this is no git checkout"
    git -C "$SOURCE" ls-files | grep -v '\.gitignore$' | sort >tracked
    (cd "$BATS_FILE_TMPDIR/source" && find . ! -type d -printf '%P\n') | sort >distributed
    run -0 comm -23 tracked distributed
    [[ -z $output ]]
}

@test "the Debian package has our version, and builds with what install-deps installs" {
    require_tool dpkg-parsechangelog
    local version packages package
    version=$(dpkg-parsechangelog -l "$SOURCE/debian/changelog" -S Version)
    [[ $(analyzer --version) == *" $version" ]]
    packages=$(sed -n '/^build_packages=(/,/^)/p' "$SOURCE/scripts/install-deps" | grep -oE '\S+-dev')
    for package in $packages; do
        [[ $package == libc6-dev ]] || assert_contains "$(<"$SOURCE/debian/control")" " $package,"
    done
}

@test "an installed tree is complete and can be moved, also under a path with spaces" {
    install_into "$PWD/staging area"
    for file in include/stacktally.h share/man/man1/{collect,analyzer}.1 \
        share/doc/stacktally/{README.md,docs/guide/tutorial.md,examples/wordfreq.c} \
        share/bash-completion/completions/{collect,analyzer}; do
        [[ -s "staging area/opt/tally/$file" ]]
    done
    mv 'staging area/opt/tally' plain
    [[ ! -e $BUILD/lib/stacktally/tracer ]] || plain/bin/collect -q -a off --comm true
    profiles_with plain/bin
    mv plain 'with some spaces'
    profiles_with 'with some spaces/bin'
    mkdir links
    ln -s "$PWD/with some spaces/bin/"* links
    profiles_with links
}

@test "the links of the installed docs lead to files and headings that are there" {
    install_into "$PWD/root"
    local page link target links=0
    while IFS=: read -r page link; do
        link=${link#](} link=${link%)} links=$((links + 1))
        [[ $link != http* ]] || continue
        [[ $link == \#* ]] && target=$page || target=${page%/*}/${link%%#*}
        echo "$page: $link"
        [[ -e $target ]]
        [[ $link != *\#* ]] || sed -n 's/^##* //p' "$target" | tr -d -c '[:alnum:] _\n-' | tr 'A-Z ' 'a-z-' |
            grep -qxe "${link#*#}"
    done < <(grep -roE --include='*.md' '\]\([^) ]+\)' root)
    ((links > 50))
}

@test "uninstall removes every file" {
    install_into "$PWD/root"
    make -s -C "$BATS_FILE_TMPDIR/build" uninstall DESTDIR="$PWD/root"
    [[ -z $(find root ! -type d) ]]
}

@test "a changed header rebuilds its users and nothing else" {
    cd "$BATS_FILE_TMPDIR/build"
    make -q
    run -0 make -n -W ../source/common/unwind/rule_cache.h
    assert_contains "$output" common/unwind/walk.c
    [[ $output != *"-c ../source/analyzer/"* ]]
}

@test "configure names all missing packages at once, for Debian and Fedora" {
    run -1 "$SOURCE/configure" -q ac_cv_header_gelf_h=no ac_cv_header_sqlite3_h=no
    [[ $output =~ apt-get\ install\ libelf-dev\ libsqlite3-dev$'\n' ]]
    assert_contains "$output" 'dnf install elfutils-libelf-devel sqlite-devel'
}

@test "configure goes on without Valgrind, and says what to install" {
    run -0 "$SOURCE/configure" -q --with-valgrind=/nowhere
    assert_contains "$output" "install valgrind"
    run -0 make -n install
    [[ $output != *stacktally/tracer* ]]
}

@test "configure goes on without libdebuginfod, and says so" {
    run -0 "$SOURCE/configure" -q ac_cv_header_elfutils_debuginfod_h=no
    assert_contains "$output" 'install libdebuginfod-dev'
    run -1 grep '^#define.*DEBUGINFOD' config.h
}

# completions WORD...: what bash offers for the last word, on one line.
completions() {
    # shellcheck disable=SC2016 # the inner shell expands these
    bash -c 'source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        compopt() { echo "<$2>"; } # which works only during a real completion
        read -r _ _ function _ < <(complete -p "$1")
        "$function" "$1" "${COMP_WORDS[-1]}"; printf "%s\n" "${COMPREPLY[@]}"' \
        "$SOURCE/scripts/completion.bash" "$@" | sed '/^$/d' | sort | paste -sd ' '
}

@test "bash completes the analyzer's commands and their arguments" {
    [[ $(completions analyzer -call) == '-callers-callees -calltree' ]]
    [[ $(completions analyzer --func) == --functions ]]
    [[ $(completions analyzer -limit 5 -viewmode '') == 'expert machine own user' ]]
    [[ $(completions analyzer -name m) == mangled ]]
    [[ $(completions analyzer -export pp) == pprof ]]
    [[ $(completions analyzer -arguments of) == off && $(completions analyzer -sources of) == off ]]
    [[ $(completions analyzer -export pprof '') == '<default>' ]]
    [[ $(completions analyzer -sort -c) == '' ]]
    [[ $(completions analyzer -functions '') == '<default>' ]]
}

@test "bash completes collect's options, and then the program" {
    [[ $(completions collect --s) == '--self-check --strict' ]]
    [[ $(completions collect --v) == '--version --view' ]]
    [[ $(completions collect -q -p '') == 'hi lo off on' ]]
    [[ $(completions collect -h cycles -o '') == '<default>' ]]
    assert_contains " $(completions collect -p hi sleep) " ' sleep '
    [[ $(completions collect ls -p) == '<default>' ]]
}

@test "the runtime needs no library but the C library" {
    run -0 objdump -p "$BUILD/lib/stacktally/libstacktally.so"
    assert_contains "$output" libc.so
    run -1 grep -Ev 'lib(c|dl|pthread)\.so|ld-linux' < <(grep NEEDED <<<"$output")
}
