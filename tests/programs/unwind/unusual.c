/* unusual SHAPE: burns its time in main > host > SHAPE > leaf, where the frame in the middle has
 * valid but rare unwind tables, or none. A call that has ended leaves its return addresses where
 * that frame will be. For x86-64. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

typedef void callback(void);
typedef void shape(callback *);

#define BEGIN(name) ".text\n.type " #name ", @function\n" #name ":\n.cfi_startproc\n"
#define END(name) "ret\n.cfi_endproc\n.size " #name ", . - " #name "\n"
#define PUSH(reg) "push %" #reg "\n.cfi_adjust_cfa_offset 8\n.cfi_rel_offset " #reg ", 0\n"
#define POP(reg) "pop %" #reg "\n.cfi_adjust_cfa_offset -8\n.cfi_restore " #reg "\n"

/* A frame that `rule` finds from `reg`, around a gap that it never writes. */
#define BASED_ON(name, reg, rule)                                                               \
    shape name;                                                                                 \
    __asm__(BEGIN(name) PUSH(reg) "mov %rsp, %" #reg "\n" rule "\nsub $256, %rsp\ncall *%rdi\n" \
                                  "mov %" #reg ", %rsp\n.cfi_def_cfa rsp, 16\n" POP(reg)        \
                                      END(name))

BASED_ON(in_r12, r12, ".cfi_def_cfa_register r12");
BASED_ON(in_r15, r15, ".cfi_def_cfa_register r15");
/* DW_OP_reg13, DW_OP_plus_uconst 16 */
BASED_ON(by_expression, r13, ".cfi_escape 0x0f, 3, 0x5d, 0x23, 16");
BASED_ON(nested_states, rbx,
         ".cfi_def_cfa_register rbx\n.rept 40\n.cfi_remember_state\nnop\n.endr\n"
         ".rept 20\n.cfi_remember_state\n.cfi_def_cfa_offset 999\n.endr\n"
         ".rept 20\n.cfi_restore_state\n.endr");
BASED_ON(marked_as_signal, rbx, ".cfi_signal_frame\n.cfi_def_cfa_register rbx");
/* DW_OP_breg3 0, DW_OP_addr 16, DW_OP_plus. Of our two readers only libunwind knows the second. */
BASED_ON(for_libunwind, rbx, ".cfi_escape 0x0f, 12, 0x73, 0, 0x03, 16, 0, 0, 0, 0, 0, 0, 0, 0x22");

static volatile unsigned long sink;

static __attribute__((noipa)) void leaf(void)
{
    /* The callers' registers must come from this frame. */
    __asm__ volatile("xor %%r12d, %%r12d; xor %%r13d, %%r13d" ::: "r12", "r13");
    for (long i = 0; i < 100000000; i++)
        sink += (unsigned long)i;
}

static __attribute__((noipa)) void ended(int depth) // NOLINT(misc-no-recursion)
{
    if (depth)
        ended(depth - 1);
    sink++;
}

static __attribute__((noipa)) void host(shape *middle)
{
    ended(40);
    middle(leaf);
    sink++;
}

static shape *generate(const char *code, size_t size)
{
    return memcpy(
        mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
        code, size);
}

/* push rbp; mov rbp, rsp; sub rsp, 64; call rdi; leave; ret */
static const char with_frame[] = "\x55\x48\x89\xe5\x48\x83\xec\x40\xff\xd7\xc9\xc3";
/* push rbp; xor ebp, ebp; sub rsp, 64; call rdi; add rsp, 64; pop rbp; ret */
static const char without_frame[] = "\x55\x31\xed\x48\x83\xec\x40\xff\xd7\x48\x83\xc4\x40\x5d\xc3";

int main(int argc, char **argv)
{
    const struct {
        const char *name;
        shape *middle;
    } shapes[] = {{"in_r12", in_r12},
                  {"in_r15", in_r15},
                  {"by_expression", by_expression},
                  {"nested_states", nested_states},
                  {"marked_as_signal", marked_as_signal},
                  {"for_libunwind", for_libunwind},
                  {"with_frame", generate(with_frame, sizeof with_frame)},
                  {"without_frame", generate(without_frame, sizeof without_frame)}};
    for (size_t i = 0; argc > 1 && i < sizeof shapes / sizeof *shapes; i++)
        if (strcmp(argv[1], shapes[i].name) == 0)
            host(shapes[i].middle);
    return sink == 0;
}
