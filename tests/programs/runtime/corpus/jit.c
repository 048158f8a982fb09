// Runs generated code in anonymous memory: a frameless loop, and a framed stub that calls back.
// flags: -O2 -g -fno-omit-frame-pointer
// stack: main > run_generated > hot_jit
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

// stub(f) links a frame and calls f; twice(n) counts up to 2 * n.
#if defined(__x86_64__)
static const unsigned char stub[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
static const unsigned char twice[] = {0x31, 0xc0, 0x48, 0x83, 0xc0, 0x02,
                                      0x48, 0xff, 0xcf, 0x75, 0xf7, 0xc3};
#elif defined(__aarch64__)
static const unsigned stub[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
static const unsigned twice[] = {0xd2800001, 0x91000821, 0xf1000400,
                                 0x54ffffc1, 0xaa0103e0, 0xd65f03c0};
#endif

static double cpu_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

__attribute__((noinline)) void hot_jit(void)
{
    double end = cpu_seconds() + 0.3;
    while (cpu_seconds() < end)
        for (volatile int i = 0; i < 200000; i++) {
        }
}

static void *install(const void *bytes, size_t size)
{
    char *code = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code == MAP_FAILED)
        err(1, "mmap");
    memcpy(code, bytes, size);
    if (mprotect(code, size, PROT_READ | PROT_EXEC))
        err(1, "mprotect");
    __builtin___clear_cache(code, code + size);
    return code;
}

__attribute__((noinline)) void run_generated(void)
{
    void (*call)(void (*)(void)) = (void (*)(void (*)(void)))install(stub, sizeof stub);
    long (*count)(long) = (long (*)(long))install(twice, sizeof twice);
    call(hot_jit);
    double end = cpu_seconds() + 0.1;
    while (cpu_seconds() < end)
        if (count(500000) != 1000000)
            errx(1, "the generated loop miscounted");
}

int main(void)
{
    run_generated();
    puts("ok");
    fflush(stdout);
}
