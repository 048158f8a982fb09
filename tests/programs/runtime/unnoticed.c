/* Programs that would notice a careless profiler. Each passes bare, and does `work`. */
#include "burn.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

DEFINE_BURNER(work)

static char **words;
static atomic_bool is_done;

static void await_success(pid_t child)
{
    int status = -1;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static void *do_nothing(void *unused)
{
    return unused;
}

static void *make_threads(void *unused)
{
    for (pthread_t thread; !is_done; pthread_join(thread, NULL))
        CHECK(pthread_create(&thread, NULL, do_nothing, NULL) == 0);
    return unused;
}

static void reopens_lowest_descriptor(void)
{
    pthread_t maker;
    CHECK(pthread_create(&maker, NULL, make_threads, NULL) == 0);
    for (int i = 0; i < 100000; i++)
        CHECK(close(0) == 0 && open("/dev/null", O_RDONLY) == 0);
    is_done = true;
    pthread_join(maker, NULL);
    work();
}

static void use_much_stack(int number)
{
    volatile char room[2 << 20];
    for (size_t at = sizeof room; at; at -= 1024)
        room[at - 1] = (char)number;
}

/* With no signal stack of its own, it may count on its whole ordinary one. */
static void handles_on_stack(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = use_much_stack, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR1);
    work();
}

static char *guarded_stack_top(size_t size)
{
    const size_t guard = 1 << 20;
    char *start = mmap(NULL, guard + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(start + guard, size, PROT_READ | PROT_WRITE) == 0);
    return start + guard + size;
}

static int run_command(void *unused)
{
    execv(words[0], words);
    return 98;
}

static void execs_on_small_stack(void)
{
    await_success(
        clone(run_command, guarded_stack_top(4096), CLONE_VM | CLONE_VFORK | SIGCHLD, NULL));
}

static int work_in_clone(void *unused)
{
    work();
    return 0;
}

static void clones(void)
{
    await_success(clone(work_in_clone, guarded_stack_top(16384), SIGCHLD, NULL));
}

static void clones_by_number(void)
{
    const pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0)
        _exit(work_in_clone(NULL));
    await_success(child);
}

static void shares_memory_with_clone(void)
{
    await_success(clone(work_in_clone, guarded_stack_top(65536), CLONE_VM | SIGCHLD, NULL));
}

static void forbids_cycle_counter(void)
{
    prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
    work();
}

static void spawns_in_folder(void)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, words[0]);
    pid_t child = 0;
    CHECK(posix_spawn(&child, words[1], &actions, NULL, words + 1, environ) == 0);
    await_success(child);
}

static void survives_failed_exec(void)
{
    static char too_long[256 << 10];
    memset(too_long, 'x', sizeof too_long - 1);
    CHECK(execl(words[0], words[0], too_long, NULL) == -1);
    execv(words[1], words + 1);
    CHECK(!"an exec");
}

static void inherits_orphan(void)
{
    const pid_t parent = fork();
    if (parent == 0)
        _exit(fork() == 0 ? work_in_clone(NULL) + 5 : 0);
    await_success(parent);
    int status = 0;
    CHECK(wait(&status) > 0 && WEXITSTATUS(status) == 5);
}

/* Waits for a byte on descriptor 7. */
static void forks_late_in_daemon(void)
{
    CHECK(setuid(65534) == 0);
    if (fork() == 0 && read(7, &(char){0}, 1) == 1)
        clones();
}

static void forbids_one_call(void)
{
    const unsigned call = strcmp(words[0], "socketpair") == 0    ? SYS_socketpair
                          : strcmp(words[0], "getpeername") == 0 ? SYS_getpeername
                                                                 : SYS_sysinfo;
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                &(struct sock_fprog){COUNT_OF(rules), rules}) == 0);
    work();
}

static pthread_barrier_t all_alive;

static void *await_others(void *is_last)
{
    if (is_last)
        work();
    pthread_barrier_wait(&all_alive);
    return NULL;
}

/* Prints the microseconds that it took to create a thread, in the first tenth and in the last. */
static void keeps_threads(void)
{
    const int count = atoi(words[0]), tenth = count / 10;
    pthread_t *threads = calloc(count, sizeof *threads);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 20);
    pthread_barrier_init(&all_alive, NULL, count + 1);
    sigaction(SIGINT, &(struct sigaction){.sa_handler = use_much_stack, .sa_flags = SA_ONSTACK},
              NULL);
    long start = 0;
    for (int i = 0; i < count; i++) {
        start = i % tenth ? start : thread_ms();
        CHECK(pthread_create(&threads[i], &small, await_others, i + 1 == count ? threads : NULL) ==
              0);
        if (i + 1 == tenth || i + 1 == count)
            printf("%ld\n", (thread_ms() - start) * 1000 / tenth);
    }
    await_others(NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

int main(int count, char **arguments)
{
    static const struct test_case cases[] = {{"lowest", reopens_lowest_descriptor},
                                             {"on-stack", handles_on_stack},
                                             {"small-stack", execs_on_small_stack},
                                             {"clone", clones},
                                             {"sys-clone", clones_by_number},
                                             {"clone-vm", shares_memory_with_clone},
                                             {"no-tsc", forbids_cycle_counter},
                                             {"spawn-in", spawns_in_folder},
                                             {"failed-exec", survives_failed_exec},
                                             {"late-child", forks_late_in_daemon},
                                             {"orphan", inherits_orphan},
                                             {"forbid", forbids_one_call},
                                             {"threads", keeps_threads}};
    words = arguments + 2;
    return run_case(cases, COUNT_OF(cases), count > 1 ? arguments[1] : NULL);
}
