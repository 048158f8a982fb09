/* Passes on the calls that come before the runtime is relocated: see entries.h. Nothing that runs
 * from here may use an import, a thread-local variable or a pointer in initialised data. */
#include "collector/runtime/loaded_symbols.h"
#include "common/base/chars.h"
#include "common/base/elf_headers.h"

/* The kernel's auxiliary vector, from its entry for AT_PHDR on. Without an import it can only be
 * found by its looks. It lies above the loader's frames, and so above the first call's. */
static const Elf64_auxv_t *auxiliary_vector(void)
{
    const volatile uint64_t *word = __builtin_frame_address(0);
    while (word[0] != AT_PHDR || word[2] != AT_PHENT || word[3] != sizeof(Elf64_Phdr) ||
           word[4] != AT_PHNUM)
        word++;
    return (const Elf64_auxv_t *)word;
}

static uint64_t auxiliary_value(const Elf64_auxv_t *entry, uint64_t type)
{
    while (entry->a_type != AT_NULL && entry->a_type != type)
        entry++;
    return entry->a_un.a_val;
}

static uint64_t segment_address(const Elf64_Phdr *segments, uint64_t count, uint32_t type)
{
    for (uint64_t i = 0; i < count; i++)
        if (segments[i].p_type == type)
            return segments[i].p_vaddr;
    return 0;
}

static const struct r_debug *list_in_loader(const Elf64_Ehdr *loader)
{
    const uint64_t bias = (uintptr_t)loader,
                   dynamic = segment_address((const void *)(bias + loader->e_phoff),
                                             loader->e_phnum, PT_DYNAMIC);
    return symbol_in(&(struct link_map){.l_addr = bias, .l_ld = (void *)(bias + dynamic)},
                     "_r_debug");
}

static const struct r_debug *list_in_program(const Elf64_Phdr *segments, uint64_t count)
{
    const uint64_t bias = (uintptr_t)segments - segment_address(segments, count, PT_PHDR),
                   dynamic = segment_address(segments, count, PT_DYNAMIC);
    return (const void *)elf_dynamic_value((const void *)(bias + dynamic), DT_DEBUG);
}

/* A loader that was run as a command has no AT_BASE, and a library that was has no DT_DEBUG. */
static const struct r_debug *find_list(void)
{
    const Elf64_auxv_t *vector = auxiliary_vector();
    const uint64_t loader = auxiliary_value(vector, AT_BASE);
    return loader ? list_in_loader((const void *)loader)
                  : list_in_program((const void *)auxiliary_value(vector, AT_PHDR),
                                    auxiliary_value(vector, AT_PHNUM));
}

/* For a weak reference, which without us would have found nothing to call. */
static uintptr_t do_nothing(void)
{
    return 0;
}

/* `name` is followed by its version. */
static __attribute__((used)) void *find_early_target(const char *name)
{
    static bool has_list;
    if (!has_list)
        loaded_symbols_use(find_list());
    has_list = true;
    const char *version = name + chars_length(name) + 1;
    void *target = *version ? loaded_symbol(SCOPE_AFTER_OURS, name, version).address : NULL;
    target = target ? target : symbol_after_ours(name);
    return target ? target : (void *)do_nothing;
}

/* No wrapped function takes a floating-point argument. */
__asm__(".pushsection .text\n.globl pass_early_call\n.hidden pass_early_call\n"
        ".type pass_early_call, %function\npass_early_call:\n"
#if defined(__x86_64__)
        "push %rax; push %rdi; push %rsi; push %rdx; push %rcx; push %r8; push %r9\n"
        "mov %r11, %rdi; call find_early_target; mov %rax, %r11\n"
        "pop %r9; pop %r8; pop %rcx; pop %rdx; pop %rsi; pop %rdi; pop %rax\n"
        "jmp *%r11\n"
#else
        "stp x29, x30, [sp, #-80]!; mov x29, sp\n"
        "stp x0, x1, [sp, #16]; stp x2, x3, [sp, #32]; stp x4, x5, [sp, #48]\n"
        "stp x6, x7, [sp, #64]\n"
        "mov x0, x9; bl find_early_target; mov x16, x0\n"
        "ldp x0, x1, [sp, #16]; ldp x2, x3, [sp, #32]; ldp x4, x5, [sp, #48]\n"
        "ldp x6, x7, [sp, #64]; ldp x29, x30, [sp], #80\n"
        "br x16\n"
#endif
        ".size pass_early_call, . - pass_early_call\n.popsection");
