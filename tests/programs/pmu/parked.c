/* Threads that work for less than a first period, and are asleep when the process exits. */
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

enum { THREADS = 100, ROUNDS = 10000 };

static sem_t done;

static void *work(void *unused)
{
    for (volatile int i = 0; i < ROUNDS; i++)
        continue;
    sem_post(&done);
    pause();
    return unused;
}

int main(void)
{
    pthread_t thread;
    sem_init(&done, 0, 0);
    for (int i = 0; i < THREADS; i++) {
        pthread_create(&thread, NULL, work, NULL);
        sem_wait(&done);
    }
    usleep(10000);
}
