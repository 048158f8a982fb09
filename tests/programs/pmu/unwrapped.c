/* unwrapped [ROUNDS]: makes calls that no wrapper can surround, and fails if one is cut short or
 * turns into another call. Then it checks that its own signals still end them. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define EXPECT(condition) ((condition) ? (void)0 : err(1, "not true: %s", #condition))
#define KEPT __attribute__((noinline))

static const struct timespec brief = {0, 20000};
static int rounds = 3000;

static inline __attribute__((always_inline)) long call(long number, long a, long b, long c, long d)
{
#if defined(__x86_64__)
    register long fourth __asm__("r10") = d, fifth __asm__("r8") = sizeof(long);
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth)
                     : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b,
                     x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = sizeof(long);
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4) : "memory");
    return x0;
#endif
}

static int socket_with_timeout(void)
{
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 1}, sizeof(struct timeval));
    return ends[0];
}

/* The timeout lasts a tick or two, so these are fewer. */
static void *read_through_libc(void *unused)
{
    FILE *stream = fdopen(socket_with_timeout(), "r");
    for (int round = 0; round < rounds / 20; round++, clearerr(stream))
        EXPECT(fgetc(stream) == EOF && errno == EAGAIN);
    return unused;
}

static KEPT void call_inline(void)
{
    for (int round = 0; round < rounds; round++) {
        struct timespec limit = brief;
        EXPECT(call(SYS_nanosleep, (long)&brief, 0, 0, 0) == 0);
        EXPECT(call(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, (long)&brief, 0) == 0);
        EXPECT(call(SYS_ppoll, (long)&(struct pollfd){-1, 0, 0}, 1, (long)&limit, 0) == 0);
    }
}

static void call_by_number(void)
{
    const int fd = socket_with_timeout();
    char byte;
    for (int round = 0; round < rounds / 20; round++)
        EXPECT(syscall(SYS_recvfrom, fd, &byte, 1, 0, NULL, NULL) < 0 && errno == EAGAIN);
}

/* Each makes the call nanosleep(time, NULL). The first does it as glibc 2.41 would. In the others,
 * what stands before the instruction would make another call, which fails with EINVAL or EFAULT. */
long through_callee(const void *time), after_label(const void *time),
    after_cold_part(const void *time), after_table(const void *time), after_reuse(const void *time),
    after_neighbour(const void *time), after_second_entry(const void *time);
#define BEGIN(name) ".type " #name ", %function\n" #name ": .cfi_startproc\n"
#define END "ret\n.cfi_endproc\n"
// clang-format off
#if defined(__x86_64__)
#define RIGHT "xor %esi, %esi\nmov $35, %eax\n"
#define WRONG_THEN(label) "mov $230, %eax\n" label ": syscall\n"
__asm__(".pushsection .text\n"
        BEGIN(shuffle) "mov %rsi, %rax\nxor %esi, %esi\nmov %rdi, 8(%rsp)\nsyscall\n" END
        BEGIN(through_callee) "push $35\npush %rdi\nmov 8(%rsp), %rsi\ncall shuffle\nadd $16, %rsp\n" END
        BEGIN(after_label) RIGHT "jmp 1f\n" WRONG_THEN("1") END
        BEGIN(after_table) "lea 1f(%rip), %rcx\n" RIGHT "jmp *%rcx\n" WRONG_THEN("1") END
        BEGIN(after_reuse) "push $35\npop %rax\npush $230\npop %rsi\nxor %esi, %esi\nsyscall\n" END
        BEGIN(neighbour) WRONG_THEN("1") END
        "after_neighbour:" RIGHT "jmp 1b\n" /* without tables */
        BEGIN(first_entry) WRONG_THEN("1") END
        BEGIN(after_second_entry) RIGHT "call 1b\n" END
        BEGIN(hot_part) WRONG_THEN("2") END ".skip 256, 0xcc\n"
        BEGIN(after_cold_part) RIGHT "jmp 2b\n" END ".popsection");
#else
#define RIGHT "mov x1, #0\nmov x8, #101\n"
#define WRONG_THEN(label) "mov x0, #1\n" label ": svc 0\n"
__asm__(".pushsection .text\n"
        BEGIN(shuffle) "mov x0, x1\n" RIGHT "svc 0\n" END
        BEGIN(through_callee) "stp x30, x0, [sp, #-16]!\nldr x1, [sp, #8]\nbl shuffle\nldr x30, [sp], #16\n" END
        BEGIN(after_label) RIGHT "b 1f\n" WRONG_THEN("1") END
        BEGIN(after_table) RIGHT "adr x3, 1f\nbr x3\n" WRONG_THEN("1") END
        BEGIN(after_reuse) RIGHT "str x0, [sp, #-16]!\nldr x0, [sp]\nstr wzr, [sp]\nsvc 0\nadd sp, sp, #16\n" END
        BEGIN(neighbour) WRONG_THEN("1") END
        BEGIN(after_neighbour) RIGHT "cbz x1, 1b\n" END
        BEGIN(first_entry) WRONG_THEN("1") END
        BEGIN(after_second_entry) RIGHT "mov x9, x30\nbl 1b\nmov x30, x9\n" END
        BEGIN(hot_part) WRONG_THEN("2") END
        BEGIN(after_cold_part) RIGHT "b 2b\n" END ".popsection");
#endif
// clang-format on

static void call_in_assembly(void)
{
    long (*const ways[])(const void *) = {after_label, after_cold_part, after_table,
                                          after_reuse, after_neighbour, after_second_entry};
    for (int round = 0; round < rounds; round++)
        EXPECT(through_callee(&brief) == 0);
    for (int round = 0; round < 6 * rounds; round++) {
        const long result = ways[round % 6](&brief);
        if (result && result != -EINTR)
            errx(1, "way %d made another call, which gave %ld", round % 6, result);
    }
}

static volatile sig_atomic_t has_ended_call;

static void on_alarm(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
#if defined(__x86_64__)
    has_ended_call = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RAX] == -EINTR;
#else
    has_ended_call = ((ucontext_t *)context)->uc_mcontext.regs[0] == (unsigned long)-EINTR;
#endif
}

/* A signal may come before the call, if the thread is held up. But a sleep that has lasted until
 * the signal, as its rest shows, must not begin again. */
static KEPT void be_interrupted(int number)
{
    enum { ALARM_NS = 300000, SLEEP_NS = 100000000 };
    const struct timespec whole = {0, SLEEP_NS};
    timer_t timer;
    sigaction(number, &(struct sigaction){.sa_sigaction = on_alarm, .sa_flags = SA_SIGINFO}, NULL);
    timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = number}, &timer);
    for (int round = 0; round < rounds / 2; round++) {
        struct timespec rest = whole;
        has_ended_call = 0;
        timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, ALARM_NS}}, NULL);
        if (call(SYS_nanosleep, (long)&whole, (long)&rest, 0, 0) != -EINTR)
            EXPECT(!has_ended_call && SLEEP_NS - rest.tv_nsec < ALARM_NS);
    }
}

static sigjmp_buf way_out;

static void jump_out(int number)
{
    siglongjmp(way_out, number);
}

static void leave_a_wrapper(void)
{
    signal(SIGALRM, jump_out);
    if (!sigsetjmp(way_out, 1)) {
        ualarm(2000, 0);
        for (;;)
            pause();
    }
}

/* The filter kills for a call that the profiler would make. */
static void be_confined(void)
{
    struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_process_vm_readv, 0, 1),
                                  BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
                                  BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    const struct sock_fprog filter = {4, rules};
    EXPECT(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    leave_a_wrapper();
}

int main(int argc, char **argv)
{
    pthread_t thread;
    rounds = argc > 1 ? atoi(argv[1]) : rounds;
    prctl(PR_SET_TIMERSLACK, 1);
    call_inline();
    read_through_libc(NULL);
    pthread_create(&thread, NULL, read_through_libc, NULL); /* libc now takes another path */
    call_by_number();
    pthread_join(thread, NULL);
    call_in_assembly();
#if defined(__x86_64__) /* elsewhere, no call is restarted once a handler has run */
    leave_a_wrapper();
    call_inline();
#endif
    be_interrupted(SIGALRM);
    be_interrupted(SIGURG);
    be_confined();
    puts("ok");
}
