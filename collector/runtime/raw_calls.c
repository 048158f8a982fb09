/* Watches prctl and syscall, through which a program confines itself or goes around libc's
 * wrappers. */
#include "collector/runtime/clones.h"
#include "collector/runtime/filter.h"
#include "collector/runtime/memory.h"
#include "collector/runtime/next.h"
#include "collector/runtime/runtime.h"
#include "collector/runtime/signal_actions.h"
#include "common/base/bytes.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <unistd.h>

/* All that SYS may call, also when the runtime starts in a new image, which inherits the filter. */
extern const uint16_t first_own_call[] __asm__("__start_own_system_calls")
    __attribute__((visibility("hidden")));
extern const uint16_t own_calls_end[] __asm__("__stop_own_system_calls")
    __attribute__((visibility("hidden")));

/* The list has a number once for each place that uses it. */
static bool is_first_mention(const uint16_t *call)
{
    const uint16_t *earlier = first_own_call;
    while (*earlier != *call)
        earlier++;
    return earlier == call;
}

static bool endangers_us(uint64_t filter_address)
{
    struct sock_fprog filter;
    if (!memory_read(filter_address, &filter, sizeof filter))
        return false;
    struct sock_filter rule;
    for (unsigned i = 0; i < filter.len; i += 64) /* the kernel refuses one that cannot be read */
        if (!memory_read((uintptr_t)(filter.filter + i), &rule, sizeof rule))
            return false;
    if (!filter.len ||
        !memory_read((uintptr_t)(filter.filter + filter.len - 1), &rule, sizeof rule))
        return false;
    for (const uint16_t *call = first_own_call; call < own_calls_end; call++)
        if (is_first_mention(call) && filter_may_punish(filter.filter, filter.len, *call))
            return true;
    return filter_may_punish(filter.filter, filter.len, SYS_rt_sigreturn);
}

static void before_confinement(bool is_strict, bool is_filter, long filter_address)
{
    if (runtime.control && !runtime.has_retired &&
        (is_strict || (is_filter && endangers_us((uint64_t)filter_address))))
        runtime_retire();
}

static void before_prctl(long option, long mode, long filter_address)
{
    if (option == PR_SET_TSC && mode == PR_TSC_SIGSEGV) /* the vDSO's clock would fault */
        runtime.has_no_counter_access = true;
    if (option == PR_SET_SECCOMP)
        before_confinement(mode == SECCOMP_MODE_STRICT, mode == SECCOMP_MODE_FILTER,
                           filter_address);
}

/* A child with a stack of its own would not return to us. */
static bool is_followed_clone(long number, const long word[])
{
    enum { NUMBER_OF_CLONE3 = 435, FIELD_FLAGS = 0, FIELD_STACK = 5 }; /* older headers lack it */
    uint64_t fields[FIELD_STACK + 1];
#ifdef SYS_fork
    if (number == SYS_fork)
        return clones_prepare(0);
#endif
    if (number == SYS_clone)
        return clones_prepare((uint64_t)word[0]) && !word[1];
    return number == NUMBER_OF_CLONE3 && runtime_is_recording() &&
           memory_read((uint64_t)word[0], fields, sizeof fields) &&
           clones_prepare(fields[FIELD_FLAGS]) && !fields[FIELD_STACK];
}

static long change_action(const long word[])
{
    int error = 0;
    if (word[3] != sizeof(uint64_t) ||
        !signal_actions_take_raw((int)word[0], (const void *)word[1], (void *)word[2], &error))
        return NEXT(syscall)(SYS_rt_sigaction, word[0], word[1], word[2], word[3]);
    errno = error ? error : errno;
    return error ? -1 : 0;
}

/* Like libc's own, these two read every argument that there could be. */

EXPORTED int prctl(int option, ...)
{
    long word[4];
    va_list rest;
    va_start(rest, option);
    for (size_t i = 0; i < COUNT_OF(word); i++)
        word[i] = va_arg(rest, long);
    va_end(rest);
    before_prctl(option, word[0], word[1]);
    return NEXT(prctl)(option, word[0], word[1], word[2], word[3]);
}

EXPORTED long syscall(long number, ...)
{
    long word[6];
    va_list rest;
    va_start(rest, number);
    for (size_t i = 0; i < COUNT_OF(word); i++)
        word[i] = va_arg(rest, long);
    va_end(rest);
    switch (number) {
    case SYS_prctl:
        before_prctl((int)word[0], word[1], word[2]);
        break;
    case SYS_seccomp: /* libseccomp probes with strict mode and a flag, which the kernel refuses */
        before_confinement((int)word[0] == SECCOMP_SET_MODE_STRICT && !(int)word[1],
                           (int)word[0] == SECCOMP_SET_MODE_FILTER, word[2]);
        break;
    case SYS_execve:
        return execve((const char *)word[0], (char *const *)word[1], (char *const *)word[2]);
    case SYS_rt_sigaction:
        return change_action(word);
    case SYS_sigaltstack:
        return sigaltstack((const stack_t *)word[0], (stack_t *)word[1]);
    case SYS_unshare:
        return unshare((int)word[0]);
    case SYS_setns:
        return setns((int)word[0], (int)word[1]);
    case SYS_exit_group:
        runtime_before_exit();
        break;
    default:
        break;
    }
    if (!is_followed_clone(number, word)) /* a tail call, since a clone may change stacks */
        return NEXT(syscall)(number, word[0], word[1], word[2], word[3], word[4], word[5]);
    const long child = NEXT(syscall)(number, word[0], word[1], word[2], word[3], word[4], word[5]);
    if (child == 0)
        clones_begin_child();
    return child;
}
