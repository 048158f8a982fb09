/* What a program's call of a wrapped function reaches first.
 *
 * The loader relocates a preloaded library after the program's other libraries, and runs their
 * IFUNC resolvers as it goes. A wrapper that such a resolver called would have no imports, no
 * thread-local variables and no tables of pointers. So each wrapper is exported through an entry,
 * which jumps to it once the runtime is relocated, and until then to the next definition of the
 * function. Either way the stack and the arguments in general registers arrive as they were.
 *
 * No source names the entries. entries.awk writes one for each export as the runtime is linked. */
#pragma once

/* An entry is the symbol `label`, a string like all the arguments. `version` may be empty.
 * The sign of relocation is the GOT's slot for _r_debug, which is zero in the file. */
// clang-format off
#define ENTRY(label, wrapper, name, version)            \
    __asm__(".pushsection .rodata\n"                    \
            "1: .asciz \"" name "\", \"" version "\"\n" \
            ".popsection\n"                             \
            ".pushsection .text\n"                      \
            ".hidden " wrapper "\n"                     \
            ".globl " label "\n"                        \
            ".type " label ", %function\n"              \
            ".balign 32\n"                              \
            label ": .cfi_startproc\n"                  \
            ENTRY_CODE(wrapper)                         \
            ".cfi_endproc\n"                            \
            ".size " label ", . - " label "\n"          \
            ".popsection")
// clang-format on

/* pass_early_call takes the address of the two strings in a register that no call preserves. */
#if defined(__x86_64__)
#define ENTRY_CODE(wrapper)               \
    "endbr64\n"                           \
    "mov _r_debug@GOTPCREL(%rip), %r11\n" \
    "test %r11, %r11\n"                   \
    "jnz " wrapper "\n"                   \
    "lea 1b(%rip), %r11\n"                \
    "jmp pass_early_call\n"
#else
#define ENTRY_CODE(wrapper)                \
    "hint 34\n" /* bti c */                \
    "adrp x16, :got:_r_debug\n"            \
    "ldr x16, [x16, :got_lo12:_r_debug]\n" \
    "cbz x16, 2f\n"                        \
    "b " wrapper "\n"                      \
    "2: adrp x9, 1b\n"                     \
    "add x9, x9, :lo12:1b\n"               \
    "b pass_early_call\n"
#endif
