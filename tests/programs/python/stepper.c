/* Loaded into Python with ctypes. Makes each instruction between begin_steps and end_steps take a
 * minor page fault, so that `collect -h minor-faults,1` interrupts every one of them. */
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum { TRAP_FLAG = 0x100, PAGE = 4096 };

void *PyObject_CallNoArgs(void *function);

static volatile bool is_stepping;
static volatile long steps;

/* Drops the next instruction's page. It calls nothing, since that may be on the same page. */
static void on_trap(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (!is_stepping) {
        registers[REG_EFL] &= ~TRAP_FLAG;
        return;
    }
    long result = SYS_madvise;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(registers[REG_RIP] / PAGE * PAGE), "S"(PAGE), "d"(MADV_DONTNEED)
                     : "rcx", "r11", "memory");
    steps++;
}

void begin_steps(void)
{
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, 0);
    is_stepping = true;
    __asm__ volatile("pushf; orq %0, (%%rsp); popf" : : "i"(TRAP_FLAG) : "memory");
}

long end_steps(void)
{
    is_stepping = false;
    return steps;
}

void *call_back(void *function)
{
    void *volatile result = PyObject_CallNoArgs(function);
    return result;
}
