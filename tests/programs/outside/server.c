/* Servers with worker processes. The first argument names a case. Each says "ready", and its
 * processes work once standard input has a line. Each then prints its ID and the CPU time that the
 * kernel has given it since. They end with standard input, the first process last. */
#include "../runtime/burn.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

DEFINE_BURNER(before_attach)
DEFINE_BURNER(in_master)
DEFINE_BURNER(in_stayer)
DEFINE_BURNER(in_leaver)
DEFINE_BURNER(in_grandchild)
DEFINE_BURNER(in_latecomer)

static char *title;
static size_t title_room;
static int go[2], stop[2]; /* the first process closes each in turn */

static void set_title(const char *text)
{
    strncpy(title, text, title_room);
}

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void await_end_of(int fd)
{
    for (char letter; read(fd, &letter, 1) > 0;)
        continue;
}

static void do_and_tell(void (*work)(void))
{
    const double before = cpu_seconds();
    work();
    dprintf(STDOUT_FILENO, "{\"pid\": %d, \"cpu\": %f}\n", getpid(), cpu_seconds() - before);
}

/* True in the child. */
static int start_child(const char *name)
{
    const pid_t child = fork();
    CHECK(child >= 0);
    if (!child) {
        close(go[1]);
        close(stop[1]);
        go[1] = stop[1] = -1;
        set_title(name);
    }
    return !child;
}

static void serve(void (*work)(void), int stays)
{
    await_end_of(go[0]);
    do_and_tell(work);
    if (stays)
        await_end_of(stop[0]);
    while (wait(NULL) > 0)
        continue;
    _exit(0);
}

static void say_ready(void)
{
    dprintf(STDOUT_FILENO, "\"ready\"\n");
}

static void release(void)
{
    say_ready();
    char letter;
    CHECK(read(STDIN_FILENO, &letter, 1) == 1);
    close(go[1]);
    go[1] = -1;
}

static void end(void)
{
    await_end_of(STDIN_FILENO);
    close(stop[1]);
    while (wait(NULL) > 0)
        continue;
}

/* The workers have used much time before, and two are reaped during the recording. */
static void tree(void)
{
    int warm[2];
    CHECK(pipe(warm) == 0);
    set_title("server: master of SECRET");
    if (start_child("server: stayer /a/b")) {
        const int is_grandchild = start_child("server: grandchild");
        before_attach();
        close(warm[1]);
        serve(is_grandchild ? in_grandchild : in_stayer, 1);
    }
    if (start_child("server: leaver")) {
        for (int i = 0; i < 3; i++)
            before_attach();
        close(warm[1]);
        serve(in_leaver, 0);
    }
    close(warm[1]);
    await_end_of(warm[0]);
    release();
    if (start_child("server: latecomer"))
        serve(in_latecomer, 0);
    set_title("server: busy master of SECRET");
    do_and_tell(in_master);
    wait(NULL);
    wait(NULL);
    say_ready();
    end();
}

__attribute__((noinline)) void briefly(void)
{
    for (const double until = cpu_seconds() + 0.01; cpu_seconds() < until;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

/* Its children are born once the experiment exists, which is while collect attaches. Its memory
 * makes each fork slow. */
static void storm(void)
{
    enum { SIZE = 64 << 20, CHILDREN = 40 };
    char *memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, SIZE, MADV_NOHUGEPAGE);
    memset(memory, 1, SIZE);
    say_ready();
    while (access("run.er/streams", F_OK))
        usleep(100);
    for (int i = 0; i < CHILDREN; i++)
        if (start_child("server: worker"))
            serve(briefly, 1);
    release();
    end();
}

static void nothing(void)
{
}

static void many(void)
{
    for (int i = 0; i < 300; i++)
        if (start_child("server: worker"))
            serve(i % 30 ? nothing : briefly, 1);
    release();
    end();
}

/* Only root may look into one of its children. */
static void secretive(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    if (start_child("server: closed"))
        serve(in_leaver, 0);
    prctl(PR_SET_DUMPABLE, 1);
    if (start_child("server: open"))
        serve(in_stayer, 0);
    release();
    end();
}

int main(int count, char **arguments)
{
    static const struct test_case cases[] = {
        {"tree", tree}, {"storm", storm}, {"many", many}, {"secretive", secretive}};
    CHECK(count == 3 && pipe(go) == 0 && pipe(stop) == 0); /* the last is room for a title */
    const char *name = strdup(arguments[1]);
    title = arguments[0];
    title_room = (size_t)(strchr(arguments[2], '\0') - title);
    return run_case(cases, COUNT_OF(cases), name);
}
