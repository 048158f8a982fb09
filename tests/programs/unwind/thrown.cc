// Landing pads, cold parts and arguments on the stack, in frames that have a frame pointer.
#define SHAPE static __attribute__((noinline))

static volatile long sink, one = 1;

SHAPE void note()
{
    sink = sink + 1;
}

struct Guard {
    ~Guard()
    {
        note();
    }
};

extern "C" __attribute__((noinline)) void thrower(long a, long b, long c, long d, long e, long f,
                                                  long g, long h, long i)
{
    Guard guard;
    if (a)
        throw a + b + c + d + e + f + g + h + i;
}

extern "C" void exercise()
{
    try {
        Guard guard;
        thrower(one, one, one, one, one, one, one, one, one);
    } catch (long) {
        note();
    }
}
