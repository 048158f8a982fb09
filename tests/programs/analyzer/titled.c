/* Takes its argument as a title, as servers do, and works in three threads: the main one, one that
 * inherits its name, and one with a name of its own. */
#include <pthread.h>
#include <sys/prctl.h>
#include <time.h>

static void *work(void *name)
{
    if (name)
        prctl(PR_SET_NAME, name);
    struct timespec used = {0};
    while (!used.tv_sec && used.tv_nsec < 50000000) {
        for (volatile int i = 0; i < 100000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    }
    return NULL;
}

int main(int count, char *words[])
{
    pthread_t heir, named;
    prctl(PR_SET_NAME, words[count - 1]);
    pthread_create(&heir, NULL, work, NULL);
    pthread_create(&named, NULL, work, "GC Thread#0");
    work(NULL);
    pthread_join(heir, NULL);
    pthread_join(named, NULL);
}
