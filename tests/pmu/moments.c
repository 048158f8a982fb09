#include "tests/pmu/moments.h"

#if defined(__x86_64__)
#include "tests/e2e/stopped_child.h"
#include "tests/pmu/supervisor.h"

#include <Zydis/Zydis.h>
#include <libunwind-ptrace.h>
#include <signal.h>
#include <sys/wait.h>

enum { LONGEST_INSTRUCTION = 15, MOST_SKIPPED = 16, LONGEST_SEARCH = 200 };

static unw_addr_space_t space;
static void *context;

void moment_attach(struct moment *moment, pid_t tid)
{
    moment->tid = tid;
    if (ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_EXITKILL))
        err(STATUS_UNSUPPORTED, "ptrace is denied");
    space = unw_create_addr_space(&_UPT_accessors, 0);
    unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
    context = _UPT_create(tid);
}

static void await_stop(struct moment *moment)
{
    int status;
    if (waitpid(moment->tid, &status, __WALL) < 0 || !WIFSTOPPED(status) ||
        ptrace(PTRACE_GETREGS, moment->tid, 0, &moment->registers))
        errx(2, "the program has ended too soon");
}

static void step_once(struct moment *moment)
{
    const uint64_t pc = moment->registers.rip;
    while (moment->registers.rip == pc) {
        ptrace(PTRACE_SINGLESTEP, moment->tid, 0, 0);
        await_stop(moment);
    }
}

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static struct decoded decode_next(const struct moment *moment)
{
    uint8_t bytes[LONGEST_INSTRUCTION];
    struct decoded decoded;
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    const size_t size = child_read(moment->tid, moment->registers.rip, bytes, sizeof bytes);
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded.instruction, decoded.operands)))
        errx(2, "cannot decode the instruction at %#llx", moment->registers.rip);
    return decoded;
}

static uint64_t value_of(const struct user_regs_struct *r, ZydisRegister name)
{
    const uint64_t values[] = {r->rax, r->rcx, r->rdx, r->rbx, r->rsp, r->rbp, r->rsi, r->rdi,
                               r->r8,  r->r9,  r->r10, r->r11, r->r12, r->r13, r->r14, r->r15};
    return name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15
               ? values[name - ZYDIS_REGISTER_RAX]
               : 0;
}

/* As the hardware counts them, so a return and a pop are loads too. */
static uint64_t address_loaded(const struct moment *moment)
{
    const struct user_regs_struct *r = &moment->registers;
    const struct decoded next = decode_next(moment);
    for (uint32_t i = 0; i < next.instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &next.operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
            operand->mem.type != ZYDIS_MEMOP_TYPE_MEM ||
            !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) ||
            next.instruction.mnemonic == ZYDIS_MNEMONIC_NOP)
            continue;
        return (operand->mem.segment == ZYDIS_REGISTER_FS ? r->fs_base : 0) +
               (operand->mem.base == ZYDIS_REGISTER_RIP ? r->rip + next.instruction.length
                                                        : value_of(r, operand->mem.base)) +
               value_of(r, operand->mem.index) * operand->mem.scale +
               (uint64_t)operand->mem.disp.value;
    }
    return 0;
}

static bool unwind(struct moment *moment)
{
    unw_cursor_t cursor;
    int more = unw_init_remote(&cursor, space, context) == 0 ? 1 : -1;
    for (moment->depth = 0; more > 0 && moment->depth < MOST_FRAMES; more = unw_step(&cursor))
        unw_get_reg(&cursor, UNW_REG_IP, &moment->frames[moment->depth++]);
    return more == 0;
}

bool moment_find(struct moment *moment, bool at_load)
{
    g_usleep((gulong)g_random_int_range(200, 600));
    ptrace(PTRACE_INTERRUPT, moment->tid, 0, 0);
    await_stop(moment);
    if ((long)moment->registers.orig_rax >= 0) /* in a system call */
        return false;
    /* An interrupt favours some instructions. */
    for (int skipped = g_random_int_range(1, MOST_SKIPPED + 1); skipped; skipped--)
        step_once(moment);
    for (int i = 0; at_load && i < LONGEST_SEARCH && !address_loaded(moment); i++)
        step_once(moment);
    moment->data_address = at_load ? address_loaded(moment) : 0;
    return (moment->data_address || !at_load) && unwind(moment);
}

bool moment_step(struct moment *moment)
{
    const struct decoded next = decode_next(moment);
    const uint64_t after = moment->registers.rip + next.instruction.length;
    uint64_t *const callers = moment->frames + 1;
    if (next.instruction.mnemonic == ZYDIS_MNEMONIC_SYSCALL || moment->depth == MOST_FRAMES)
        return false;
    step_once(moment);
    moment->frames[0] = moment->registers.rip;
    if (next.instruction.meta.category == ZYDIS_CATEGORY_CALL) {
        memmove(callers + 1, callers, (moment->depth++ - 1) * sizeof *callers);
        *callers = after;
    } else if (next.instruction.meta.category == ZYDIS_CATEGORY_RET) {
        if (moment->depth < 2 || *callers != moment->frames[0])
            return false;
        memmove(callers, callers + 1, (--moment->depth - 1) * sizeof *callers);
    }
    return true;
}

void moment_release(const struct moment *moment, bool has_overflow)
{
    if (has_overflow)
        ptrace(PTRACE_SETSIGINFO, moment->tid, 0,
               &(siginfo_t){.si_signo = SIGURG, .si_code = POLL_IN});
    ptrace(PTRACE_CONT, moment->tid, 0, has_overflow ? (long)SIGURG : 0L);
}
#endif
