/* Acts as a compiler that writes ./jit-PID.dump, by the Linux kernel's specification. For x86-64.
 *
 * It runs one loop under these names, for these multiples of 100 ms of CPU time:
 *   first    3, with half of it on each of the lines 10 and 20 of made_up.src
 *   second   1, at the same address
 *   moved    1, which is loaded elsewhere and then moves to that address
 * With the argument "fork", a child then runs `moved` for 1 more, after the parent has put `later`
 * at that address. With "cut", the record of `moved` is written only in part. */
#include <elf.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Twice: dec %rdi; jnz back; ret */
static const uint8_t code[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3,
                               0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
enum { SECOND_LOOP = 6 };

static FILE *dump;

static uint64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

#define PUT(type, ...) fwrite((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}), 1, dump)

static void begin_record(uint32_t type, size_t size)
{
    PUT(uint32_t, type, 16 + size);
    PUT(uint64_t, now(CLOCK_MONOTONIC));
}

static void load(const char *name, uint8_t *address)
{
    static uint64_t serial;
    memcpy(address, code, sizeof code);
    begin_record(0, 40 + strlen(name) + 1 + sizeof code);
    PUT(uint32_t, getpid(), getpid());
    PUT(uint64_t, (uintptr_t)address, (uintptr_t)address, sizeof code, serial++);
    fwrite(name, strlen(name) + 1, 1, dump);
    fwrite(code, sizeof code, 1, dump);
    fflush(dump);
}

static void give_lines(uint8_t *address)
{
    begin_record(2, 16 + 2 * 16 + sizeof "made_up.src" + sizeof "\xff");
    PUT(uint64_t, (uintptr_t)address, 2, (uintptr_t)address);
    PUT(uint32_t, 10, 0);
    fwrite("made_up.src", sizeof "made_up.src", 1, dump);
    PUT(uint64_t, (uintptr_t)address + SECOND_LOOP);
    PUT(uint32_t, 20, 0);
    fwrite("\xff", sizeof "\xff", 1, dump);
}

static void move(uint8_t *from, uint8_t *to)
{
    begin_record(1, 48);
    PUT(uint32_t, getpid(), getpid());
    PUT(uint64_t, (uintptr_t)to, (uintptr_t)from, (uintptr_t)to, sizeof code, 2);
    fflush(dump);
}

static void run(uint8_t *address, int milliseconds)
{
    const uint64_t end = now(CLOCK_THREAD_CPUTIME_ID) + milliseconds * 1000000ull;
    while (now(CLOCK_THREAD_CPUTIME_ID) < end)
        ((void (*)(long))address)(1000000);
}

int main(int count, char **arguments)
{
    const char *variant = count > 1 ? arguments[1] : "";
    char path[64];
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    dump = fopen(path, "w+");
    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
    PUT(uint32_t, 0x4a695444, 1, 40, EM_X86_64, 0, getpid());
    PUT(uint64_t, now(CLOCK_MONOTONIC), 0);

    uint8_t *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    give_lines(page);
    load("first", page);
    run(page, 150);
    run(page + SECOND_LOOP, 150);
    load("second", page);
    run(page, 100);
    const long whole_size = ftell(dump);
    load("moved", page + 64);
    move(page + 64, page);
    run(page, 100);
    if (strcmp(variant, "cut") == 0)
        return ftruncate(fileno(dump), whole_size + 20);
    int ends[2];
    if (strcmp(variant, "fork") != 0 || pipe(ends))
        return 0;
    if (fork() == 0) {
        run(page, 100 * read(ends[0], path, 1));
        _exit(0);
    }
    usleep(10000);
    load("later", page);
    return write(ends[1], "", 1) != 1 || wait(NULL) < 0;
}
