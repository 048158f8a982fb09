#!/usr/bin/env bats
# The stack walker, stepped through every instruction of programs built in several ways.
load helpers

setup_file() {
    make -s -C "$BUILD" obj/tests/e2e/single_step
}

# step_through LIBRARY [OPTION]
step_through() {
    echo "$*"
    run "$BUILD/obj/tests/e2e/single_step" "./$1" "${@:2}"
    ((status != 77)) || skip "ptrace is denied here"
    ((status == 0))
}

@test "the walk is right at every instruction of gcc's code, with and without tables" {
    "$PROGRAMS/unwind/build-shapes" gcc gcc
    for library in *.so; do step_through "$library"; done
    step_through gcc-O2-bare.so --deny-libc
}

@test "the walk is right at every instruction of clang's code, with and without tables" {
    require_tool clang
    "$PROGRAMS/unwind/build-shapes" clang clang
    for library in *.so; do step_through "$library"; done
}

@test "the walk is right at a return that the tables have not caught up with" {
    require_architecture x86_64
    printf '%s\n' .globl\ exercise exercise: .cfi_startproc 'push %rax' '.cfi_adjust_cfa_offset 8' 'pop %rax' ret \
        .cfi_endproc '.section .note.GNU-stack, "", @progbits' >late.s
    gcc -shared late.s -o late.so
    step_through late.so
}

@test "a return that stands for a jump keeps its tables, as in a retpoline" {
    require_architecture x86_64
    printf '%s\n' .globl\ exercise exercise: .cfi_startproc 'lea 1f(%rip), %rax' 'push %rax' \
        '.cfi_adjust_cfa_offset 8' ret '.cfi_adjust_cfa_offset -8' '.skip 32, 0x90' '1: ret' \
        .cfi_endproc '.section .note.GNU-stack, "", @progbits' >jump.s
    gcc -shared jump.s -o jump.so
    step_through jump.so
}

@test "the stepper notices a wrong walk" {
    require_architecture x86_64
    cat >lying.s <<'END'
    .globl exercise
exercise:
    .cfi_startproc
    push %rbx # and the tables do not say so
    pop %rbx
    ret
    .cfi_endproc
    .section .note.GNU-stack, "", @progbits
END
    gcc -shared lying.s -o lying.so
    run "$BUILD/obj/tests/e2e/single_step" ./lying.so
    ((status != 77)) || skip "ptrace is denied here"
    assert_contains "$output" '3 steps, 1 wrong'
}

@test "collect gets whole stacks from a program without tables or frame pointers" {
    compile unwind/split.c -fomit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables
    collect -q ./split 200000000
    run -0 analyzer -json -overview -functions
    assert_json '.overview | .samples > 20 and .proven_stacks == .samples'
    assert_json '.functions | named("main", "work").inclusive.samples >= named("heavy").inclusive.samples'
}

@test "the decoder's loader agrees with the system's, and refuses what it cannot load" {
    compile runtime/bare_library.c -I"$SOURCE" -rdynamic -ldl -o load \
        "$SOURCE"/{collector/runtime/{bare_library,loaded_symbols}.c,common/base/{chars,elf_headers}.c}
    for option in --hash-style=gnu --hash-style=sysv -znoseparate-code -zpack-relative-relocs; do
        compile runtime/bare_library.c -DLIBRARY -shared -fPIC -fno-stack-protector -Wl,"$option" -o sum.so
        run -0 ./load ./sum.so
        [[ $output == '75902 75902' ]]
    done
    compile runtime/bare_library.c -DLIBRARY -Dimported=absent -shared -fPIC -o needy.so
    run -1 ./load ./needy.so
    [[ $output == 'not relocated' ]]
    run -1 ./load "$PROGRAMS/runtime/bare_library.c"
    [[ $output == 'Exec format error' ]]
    run -1 ./load ./missing.so
    [[ $output == 'No such file or directory' ]]
}
