/* Prints the results of calls that differ between versions of glibc, or that some versions lack.
 * With FIRST_VERSIONS, it calls what a program that was linked long ago would. */
#include "burn.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef FIRST_VERSIONS
__asm__(".symver posix_spawn, posix_spawn@GLIBC_2.2.5");
__asm__(".symver pthread_kill, pthread_kill@GLIBC_2.2.5");
__asm__(".symver timer_create, timer_create@GLIBC_2.2.5");
__asm__(".symver timer_settime, timer_settime@GLIBC_2.2.5");
#endif

static volatile sig_atomic_t firings;

static void on_signal(int number)
{
    firings += number == SIGALRM;
}

static void on_notification(union sigval unused)
{
    (void)unused;
    firings++;
}

static void print_firings(int how)
{
    struct sigevent event = {.sigev_notify = how, .sigev_signo = SIGALRM};
    event.sigev_notify_function = how == SIGEV_THREAD ? on_notification : NULL;
    timer_t timer = NULL;
    firings = 0;
    CHECK(!timer_create(CLOCK_MONOTONIC, &event, &timer));
    CHECK(!timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1000}, NULL));
    for (int i = 0; i < 5000 && !firings; i++)
        usleep(1000);
    printf("timer %d fired %d\n", how, firings);
}

static void *end_at_once(void *unused)
{
    return unused;
}

static void print_kill_of_ended_thread(void)
{
    pthread_t thread;
    clockid_t clock;
    CHECK(!pthread_create(&thread, NULL, end_at_once, NULL));
    while (!pthread_getcpuclockid(thread, &clock))
        usleep(1000);
    printf("pthread_kill %d\n", pthread_kill(thread, 0));
}

int main(void)
{
    signal(SIGALRM, on_signal);
    print_firings(SIGEV_SIGNAL);
    print_firings(SIGEV_THREAD);
    print_kill_of_ended_thread();
    pid_t child = 0;
    printf("spawn %d\n",
           posix_spawn(&child, "./text", NULL, NULL, (char *[]){"text", NULL}, environ));
    wait(NULL);
    static const char *const recent[] = {"_Fork", "execveat", "pidfd_spawn", "pidfd_spawnp"};
    for (size_t i = 0; i < COUNT_OF(recent); i++)
        printf("%s %d\n", recent[i], dlsym(RTLD_DEFAULT, recent[i]) != NULL);
    return 0;
}
