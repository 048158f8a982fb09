/* An IFUNC resolver that calls functions which the runtime wraps. With -DLIBRARY this is a library,
 * which the loader relocates before the runtime. Otherwise it is a program that is linked with that
 * library, has the same resolver too, and prints what each one found wrong, or "ok". */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPECT(condition) (verdict = (condition) ? verdict : #condition)

static const char *verdict = "ok";
static sigjmp_buf probe;
static void *block;

static void leave_probe(int number)
{
    siglongjmp(probe, number);
}

static void probe_as_for_an_instruction(void)
{
    static struct sigaction action = {.sa_handler = leave_probe}, old;
    static sigset_t mask;
    EXPECT(sigprocmask(SIG_BLOCK, NULL, &mask) == 0);
    EXPECT(sigaction(SIGILL, &action, &old) == 0);
    if (!sigsetjmp(probe, 1)) {
        raise(SIGILL);
        verdict = "the handler did not run";
    }
    EXPECT(sigaction(SIGILL, &old, NULL) == 0);
    EXPECT(signal(SIGUSR1, SIG_DFL) == SIG_DFL);
}

/* The offset is the sixth argument of mmap, and the seventh of syscall. */
static void use_files(void)
{
    const int fd = open("/proc/self/exe", O_RDONLY), offset = 1 << 12;
    long word = 0;
    EXPECT(read(fd, &word, 4) == 4 && word == 0x464c457f);
    EXPECT(poll(&(struct pollfd){fd, POLLIN}, 1, 0) == 1);
    EXPECT(pread(fd, &word, sizeof word, offset) == sizeof word);
    long *mapped = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, offset);
    EXPECT(mapped != MAP_FAILED && *mapped == word && munmap(mapped, 1) == 0);
    EXPECT(syscall(SYS_mmap, NULL, 1L, PROT_READ, MAP_PRIVATE, fd, 1L) == -1 && errno == EINVAL);
    EXPECT(close(fd) == 0);
    EXPECT(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
}

/* The condition's first version would take its zeroes for a pointer to fill in. */
static void use_locks(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    EXPECT(pthread_mutex_lock(&mutex) == 0);
    EXPECT(pthread_cond_timedwait(&condition, &mutex, &(struct timespec){.tv_nsec = -1}) == EINVAL);
    EXPECT(*(volatile char *)&condition == 0);
    EXPECT(pthread_mutex_unlock(&mutex) == 0);
}

static const char *tell(void)
{
    free(block);
    return verdict;
}

static __typeof__(tell) *resolve(void)
{
    probe_as_for_an_instruction();
    use_files();
    use_locks();
    EXPECT(dlsym(RTLD_NEXT, "getpid") == dlsym(RTLD_DEFAULT, "getpid"));
    EXPECT(block = realloc(calloc(1, 10), 100));
    return tell;
}

static __typeof__(tell) chosen __attribute__((ifunc("resolve")));

#ifdef LIBRARY
const char *verdict_of_library(void)
{
    return chosen();
}
#else
#include "burn.h"

DEFINE_BURNER(work)

const char *verdict_of_library(void);

int main(void)
{
    work();
    printf("%s %s\n", verdict_of_library(), chosen());
    return 0;
}
#endif
