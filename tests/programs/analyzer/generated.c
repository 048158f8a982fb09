/* Acts as a JIT compiler: names its code in /tmp/perf-PID.map, and makes it writable instead of
 * executable while it is on the stack. Prints the map's path. */
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* Links a frame, and calls its argument. */
#if defined(__x86_64__)
static const unsigned char stub[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#else
static const unsigned stub[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#endif

static char *code;

static void protect(int protection)
{
    if (mprotect(code, sizeof stub, PROT_READ | protection))
        err(1, "mprotect");
}

static __attribute__((noinline)) void collect_garbage(void)
{
    protect(PROT_WRITE);
    for (const clock_t end = clock() + CLOCKS_PER_SEC / 3; clock() < end;)
        for (volatile int i = 0; i < 200000; i++)
            continue;
    protect(PROT_EXEC);
}

int main(void)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    code = mmap(NULL, sizeof stub, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!map || code == MAP_FAILED)
        err(1, "preparing");
    memcpy(code, stub, sizeof stub);
    __builtin___clear_cache(code, code + sizeof stub);
    fprintf(map, "%p %zx replaced\r\n\n%lx %zx script main.js:1\n", (void *)code, sizeof stub,
            (unsigned long)code, sizeof stub);
    fclose(map);
    protect(PROT_EXEC);
    ((void (*)(void (*)(void)))code)(collect_garbage);
    return puts(path) < 0;
}
