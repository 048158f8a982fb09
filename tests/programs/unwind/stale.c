/* Frames of variable size that cover what earlier calls have left. The argument picks a case, and
 * the program blocks in it for good. */
#include <alloca.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define STEP static __attribute__((noinline))

static volatile long size, sink;
static void *volatile kept;

/* With a size, it blocks. Without, it leaves a frame behind. */
#define RESIZE_AND_BLOCK()                       \
    do {                                         \
        if (size) {                              \
            kept = alloca((size_t)size);         \
            syscall(SYS_write, 1, "ready\n", 6); \
            syscall(SYS_ppoll, 0, 0, 0, 0, 0);   \
        }                                        \
        sink++;                                  \
    } while (0)

STEP void named(void)
{
    RESIZE_AND_BLOCK();
}

STEP void pointed_to(void)
{
    sink = 0; /* or gcc would fold it with the other */
    RESIZE_AND_BLOCK();
}

STEP void recursive(long depth)
{
    volatile char room[256];
    if (depth)
        recursive(depth - 1);
    RESIZE_AND_BLOCK();
    sink = room[0];
}

STEP void detour(long depth, int is_named)
{
    volatile char room[256];
    if (depth)
        detour(depth - 1, is_named);
    else if (is_named)
        named();
    else
        pointed_to();
    sink = room[0];
}

STEP void detour_to_pointed(void)
{
    detour(3, 0);
    sink++;
}

/* The distance is fixed on each path, but not the same on both. */
STEP void on_one_path(void)
{
    if (size)
        kept = alloca(512);
    syscall(SYS_write, 1, "ready\n", 6);
    syscall(SYS_ppoll, 0, 0, 0, 0, 0);
    sink++;
}

static void (*volatile handlers[])(void) = {detour_to_pointed, pointed_to};
static volatile long rounds = 2;

int main(int argc, char **argv)
{
    const char *name = argv[argc - 1];
    if (!strcmp(name, "detour")) {
        detour(3, 1);
        size = 4096;
        named();
    } else if (!strcmp(name, "one-path")) {
        size = 1;
        on_one_path();
    }
    /* Here one call is made twice, so the old chain is as good as the true one. */
    for (long i = 0; i < rounds; i++, size = 4096) {
        if (!strcmp(name, "recursion"))
            recursive(3 * (1 - i));
        else
            handlers[i]();
    }
    return 0;
}
