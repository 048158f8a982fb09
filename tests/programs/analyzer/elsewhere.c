/* elsewhere moved|again|shared|reused [wait]: runs its hot code where the loader did not put it.
 * The last two write a perf map, and print its path. */
#include "../runtime/burn.h"

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

typedef void spinner(long rounds);
enum { ROUNDS = 300000000, PAGE = 65536 };

/* It refers to nothing else, so it runs at any address. */
static __attribute__((noipa)) void spin(long rounds)
{
    for (long value = 3; rounds--; value *= value)
        __asm__ volatile("" : "+r"(value));
}

static struct {
    char *start;
    size_t size;
    off_t offset;
} text;

static int find_text(struct dl_phdr_info *program, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (const ElfW(Phdr) *part = program->dlpi_phdr; !text.start; part++) {
        const size_t slack = part->p_vaddr % (size_t)getpagesize();
        if (part->p_type == PT_LOAD && part->p_flags & PF_X)
            text = (__typeof__(text)){(char *)(program->dlpi_addr + part->p_vaddr - slack),
                                      part->p_filesz + slack, (off_t)(part->p_offset - slack)};
    }
    return 1;
}

static char *map(size_t size, int protection, int flags, int fd, off_t offset)
{
    char *memory = mmap(NULL, size, PROT_READ | protection, flags, fd, offset);
    CHECK(memory != MAP_FAILED);
    return memory;
}

static void copy_code(char *to, char *seen_at, const char *from, size_t size)
{
    memcpy(to, from, size);
    __builtin___clear_cache(seen_at, seen_at + size);
}

static spinner *move_text(void)
{
    char *copy = map(text.size, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    copy_code(copy, copy, text.start, text.size);
    CHECK(mremap(copy, text.size, text.size, MREMAP_MAYMOVE | MREMAP_FIXED, text.start) ==
          text.start);
    CHECK(mprotect(text.start, text.size, PROT_READ | PROT_EXEC) == 0);
    return spin;
}

static spinner *map_again(void)
{
    char *again =
        map(text.size, PROT_EXEC, MAP_PRIVATE, open("/proc/self/exe", O_RDONLY), text.offset);
    return (spinner *)(again + ((char *)spin - text.start));
}

static spinner *generate(int is_shared)
{
    enum { START = 128, SIZE = 64 };
    const int fd = is_shared ? memfd_create("code", 0) : -1;
    CHECK(!is_shared || ftruncate(fd, 2L * PAGE) == 0);
    char *written = is_shared
                        ? map(PAGE, PROT_WRITE, MAP_SHARED, fd, PAGE)
                        : map(PAGE, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *code = (is_shared ? map(PAGE, PROT_EXEC, MAP_SHARED, fd, PAGE) : written) + START,
         path[64];
    copy_code(written + START, code, (const char *)spin, SIZE);
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *names = fopen(path, "w");
    CHECK(names && puts(path) >= 0);
    if (!is_shared)
        fprintf(names, "%p %x discarded\n", (void *)(code + 1), SIZE);
    fprintf(names, "%p %x script\n", (void *)code, SIZE);
    fclose(names);
    return (spinner *)code;
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    dl_iterate_phdr(find_text, NULL);
    spinner *hot = strcmp(argv[1], "moved") == 0   ? move_text()
                   : strcmp(argv[1], "again") == 0 ? map_again()
                                                   : generate(strcmp(argv[1], "shared") == 0);
    if (argc > 2)
        fclose(fopen("ready", "w"));
    hot(argc > 2 ? 1000L * ROUNDS : ROUNDS);
    return fflush(stdout);
}
