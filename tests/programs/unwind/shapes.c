/* A function for each shape of frame that compilers make, to be run one instruction at a time. */
#include <alloca.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SHAPE __attribute__((noinline, visibility("hidden")))

void exercise(void);
void handwritten(void (*callback)(void));

static volatile long sink, three = 3;

SHAPE void touch(volatile char *bytes)
{
    bytes[0] = (char)sink;
}

SHAPE long leaf(long x)
{
    return x * three + 1;
}

SHAPE long many_registers(long x)
{
    const long a = leaf(x), b = leaf(a), c = leaf(b), d = leaf(c), e = leaf(d), f = leaf(e);
    return leaf(f) * a + b * c + d * e + f * x;
}

SHAPE long tail_call(long x)
{
    return many_registers(leaf(x) + x);
}

static long (*volatile chosen)(long) = tail_call;

SHAPE long indirect_tail_call(long x)
{
    return chosen(leaf(x) + x);
}

SHAPE long frameless_tail_call(long x)
{
    return chosen(x + 1);
}

SHAPE long shrink_wrapped(long x)
{
    return x < 2 ? x : shrink_wrapped(x - 1) * leaf(x) + shrink_wrapped(x - 2);
}

SHAPE long with_alloca(long size)
{
    for (long i = 0; i < three; i++)
        touch(alloca((size_t)(size + i)));
    return leaf(size) + size;
}

SHAPE long with_variable_array(long size)
{
    for (long i = 0; i < three; i++) {
        char bytes[size + i];
        touch(bytes);
    }
    return size;
}

SHAPE long large_frame(long x)
{
    char bytes[70000];
    touch(bytes);
    return bytes[0] + x;
}

SHAPE long realigned(long x)
{
    _Alignas(128) char bytes[128];
    touch(bytes);
    return bytes[0] + x;
}

/* Needs a third pointer: gcc's to the arguments, clang's to the aligned locals. */
SHAPE long realigned_and_resized(long a, long b, long c, long d, long e, long f, long g, long h,
                                 long i)
{
    _Alignas(64) char bytes[64];
    touch(bytes);
    touch(alloca((size_t)a));
    return bytes[0] + b + c + d + e + f + g + h + i;
}

SHAPE long variadic(int count, ...)
{
    va_list arguments;
    va_start(arguments, count);
    long sum = 0;
    while (count--)
        sum += leaf(va_arg(arguments, long));
    va_end(arguments);
    return sum;
}

SHAPE __attribute__((cold)) void rarely(void)
{
    sink++;
}

SHAPE long with_cold_part(long x)
{
    const long a = leaf(x);
    if (a > 0) {
        rarely();
        sink = leaf(a);
    }
    if (a < 0)
        abort();
    return leaf(a) + x;
}

SHAPE long with_switch(long x)
{
    switch (x) {
    case 0:
        return leaf(x) + 3;
    case 1:
        return tail_call(x);
    case 2:
        return leaf(7) * x;
    case 3:
        sink = 4;
        return leaf(x) - 1;
    case 4:
        return realigned(x) ^ 5;
    case 5:
        return sink;
    default:
        return 0;
    }
}

/* An interpreter, where only indirect jumps lead to the return. */
SHAPE long with_computed_goto(const char *program)
{
    static const void *const operations[] = {&&add, &&call, &&stop};
    long value = leaf(1);
    goto *operations[*program++ - '0'];
add:
    value += three;
    goto *operations[*program++ - '0'];
call:
    value += leaf(value);
    goto *operations[*program++ - '0'];
stop:
    return value;
}

static int compare(const void *a, const void *b)
{
    return (int)(leaf(*(const long *)a) - leaf(*(const long *)b));
}

static void on_signal(int number)
{
    sink = many_registers(number);
}

/* The first call of each function goes through the PLT into the loader. */
SHAPE long through_libc(void)
{
    long numbers[] = {three, 1, 2, 0};
    char text[32];
    qsort(numbers, 4, sizeof *numbers, compare);
    snprintf(text, sizeof text, "%ld %s", numbers[3], "x");
    signal(SIGUSR1, on_signal);
    kill(getpid(), SIGUSR1);
    return (long)strlen(text) + strtol(text, NULL, 10);
}

static void callback(void)
{
    sink = with_alloca(three) + many_registers(1);
}

void exercise(void)
{
    const long x = three;
    sink = tail_call(x) + indirect_tail_call(x) + frameless_tail_call(x) + shrink_wrapped(x);
    sink = with_alloca(x) + with_variable_array(x) + large_frame(x) + realigned(x);
    sink = realigned_and_resized(x, x, x, x, x, x, x, x, sink);
    sink = variadic(9, x, x, x, x, x, x, x, x, x) + with_cold_part(x);
    for (long i = 0; i < x + 4; i++)
        sink = with_switch(i);
    const char *volatile program = "01102";
    sink = with_computed_goto(program) + through_libc();
    handwritten(callback);
    sink = x;
}
