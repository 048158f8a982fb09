#!/usr/bin/env bats
# Formatting and static checks, of the product and its tests.
load helpers

setup() {
    cd "$SOURCE" || return
}

@test "C and C++ files are formatted" {
    require_tool clang-format
    find analyzer collector common examples include tests \( -name '*.[ch]' -o -name '*.cc' \) -print0 |
        xargs -0 clang-format --dry-run --Werror
}

@test "each folder includes only what tests/layers permits" {
    tests/check-layers
    cp -r --parents analyzer collector common tests/layers "$BATS_TEST_TMPDIR"
    cd "$BATS_TEST_TMPDIR"
    echo '#include "analyzer/features/java/java_names.h"' | tee -a analyzer/{load/loader,features/heap/fates}.c
    echo '#include <glib.h>' >>collector/runtime/thread.c
    echo 'int loose;' >common/loose.c
    run ! "$SOURCE/tests/check-layers"
    ((${#lines[@]} == 4))
}

@test "the cores name no feature" {
    run -1 grep -niE 'java|openmp|communication|trace_|heap_|_heap\b' \
        analyzer/{load/{catalog,loader},metrics/metric,analysis/{analysis,cache,printing}}.[ch] analyzer/reports/overview.c \
        collector/{runtime/sampler,wrappers/recorder}.[ch] collector/runtime/thread.[ch]
}

# tests/programs is left out: those programs misbehave on purpose.
@test "clang-tidy finds nothing" {
    require_tool clang-tidy
    local flags without=none unbuilt=none
    read -ra flags < <(make -s -C "$BUILD" print-flags)
    grep -q '^JAVA_FLAGS = .' "$BUILD/Makefile" || without='*/collector/modules/java/*'
    grep -q '^VALGRIND_LIBS = .' "$BUILD/Makefile" || unbuilt='*/collector/tracer/*'
    cd "$BUILD"
    find "$SOURCE"/{analyzer,collector,common,examples,tests} -name '*.c' \
        ! -path "$without" ! -path "$unbuilt" ! -path '*/tests/programs/*' \
        ! \( -path '*/unwind/*/*' ! -path "*/unwind/$(uname -m)/*" \) -print0 |
        xargs -0 -P "$(nproc)" -I{} clang-tidy --quiet {} -- "${flags[@]}" \
            -Xclang -analyzer-config -Xclang max-nodes=20000 -fno-caret-diagnostics
}

@test "shellcheck finds nothing" {
    require_tool shellcheck
    grep -rlIE '^#!.*(sh|bats)$' .ci scripts tests | xargs shellcheck -x -P SCRIPTDIR
    shellcheck -x -s bash scripts/*.bash tests/e2e/*.bash
}

@test "the benchmarks' Python is formatted, typed and has nothing unused" {
    require_tool black
    require_tool mypy
    require_tool pyflakes3
    local files=(tests/bench/run tests/bench/harness tests/e2e/{browser*,page_timing}.py tests/pmu/judge.py)
    BLACK_CACHE_DIR=$BATS_TEST_TMPDIR black --quiet --check --diff --line-length 100 "${files[@]}" tests/e2e/python_steps.py
    mypy --strict --cache-dir=/dev/null "${files[@]}"
    pyflakes3 "${files[@]}"
}

@test "the exported page's JavaScript agrees with its types" {
    require_tool tsc
    local check=(tsc --allowJs --checkJs --noEmit --strict --skipLibCheck --target es2021) scripts
    mapfile -t scripts < <(find analyzer/exports/page -name '*.js' ! -name picture.js)
    "${check[@]}" "${scripts[@]}"
    "${check[@]}" analyzer/exports/page/{names,picture}.js
}

@test "the manual pages are well formed" {
    require_tool mandoc
    mandoc -Tlint -Wwarning man/*.[15]
}
