/* Threads and processes that wait, some because they are idle and some because they are slow. The
 * name of each function that waits says which. The first argument chooses the scene. */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stacktally.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PLANTED static __attribute__((noinline))
#define REQUIRE(truth) ((truth) ? (void)0 : abort())

enum { WORKERS = 4, TASKS = 3, TASK_US = 100000 };

static sem_t jobs, results;
static pthread_mutex_t account = PTHREAD_MUTEX_INITIALIZER;
static volatile int is_over;
static int listener;
static struct sockaddr_in address = {.sin_family = AF_INET};

static pthread_t start(void *(*routine)(void *))
{
    pthread_t thread;
    pthread_attr_t small;
    REQUIRE(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 1 << 18) &&
            !pthread_create(&thread, &small, routine, NULL));
    return thread;
}

PLANTED void slow_sleep(void)
{
    REQUIRE(!usleep(TASK_US));
}

PLANTED void idle_for_job(void)
{
    REQUIRE(!sem_wait(&jobs));
}

PLANTED void slow_result(void)
{
    REQUIRE(!sem_wait(&results));
}

PLANTED void idle_join(pthread_t thread)
{
    REQUIRE(!pthread_join(thread, NULL));
}

PLANTED void *idle_heartbeat(void *unused)
{
    while (!usleep(20000))
        continue;
    return unused;
}

static void *compute_for_ever(void *unused)
{
    while (!is_over)
        continue;
    return unused;
}

PLANTED void slow_lock(void)
{
    REQUIRE(!usleep(3 * TASK_US));
}

static void *work(void *unused)
{
    for (idle_for_job(); !is_over; idle_for_job()) {
        slow_sleep();
        sem_post(&results);
    }
    return unused;
}

static void pool(void)
{
    pthread_t workers[WORKERS];
    start(idle_heartbeat);
    for (int i = 0; i < WORKERS; i++)
        workers[i] = start(work);
    for (int i = 0; i < TASKS; i++) {
        sem_post(&jobs);
        slow_result();
    }
    is_over = 1;
    for (int i = 0; i < WORKERS; i++)
        sem_post(&jobs);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
}

PLANTED void slow_turn(void)
{
    REQUIRE(!pthread_mutex_lock(&account));
}

static void *hold(void *unused)
{
    slow_turn();
    slow_sleep();
    pthread_mutex_unlock(&account);
    return unused;
}

static void contend(void)
{
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        workers[i] = start(hold);
    for (int i = 0; i < WORKERS; i++)
        idle_join(workers[i]);
}

PLANTED int idle_for_client(void)
{
    REQUIRE(poll(&(struct pollfd){listener, POLLIN, 0}, 1, -1) == 1);
    return accept(listener, NULL, NULL);
}

PLANTED int idle_for_request(int client)
{
    char byte;
    return read(client, &byte, 1) == 1;
}

PLANTED void slow_reply(int server)
{
    char byte;
    REQUIRE(poll(&(struct pollfd){server, POLLIN, 0}, 1, -1) == 1 && read(server, &byte, 1) == 1);
}

PLANTED void slow_thought(void)
{
    REQUIRE(!usleep(TASK_US + 1)); /* or the compiler would make one function of two */
}

static void serve(void)
{
    socklen_t size = sizeof address;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    listener = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(!bind(listener, (void *)&address, size) && !listen(listener, 1) &&
            !getsockname(listener, (void *)&address, &size));
    if (!fork()) {
        const int client = idle_for_client();
        while (idle_for_request(client)) {
            slow_sleep();
            REQUIRE(write(client, "", 1) == 1);
        }
        exit(0);
    }
    const int server = socket(AF_INET, SOCK_STREAM, 0);
    slow_thought();
    REQUIRE(!connect(server, (void *)&address, size));
    for (int i = 0; i < TASKS; i++) {
        slow_thought();
        REQUIRE(write(server, "", 1) == 1);
        slow_reply(server);
    }
    close(server);
    wait(NULL);
}

static void *wait_for_ever(void *unused)
{
    idle_for_job();
    return unused;
}

static void *sleep_briefly(void *unused)
{
    usleep(2500);
    return unused;
}

static void *sleep_long(void *unused)
{
    for (int i = 0; i < TASKS; i++)
        slow_sleep();
    return unused;
}

/* Each library has a function `nap` that calls one of another name. */
static void nap_in(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    REQUIRE(library);
    ((void (*)(void))dlsym(library, "nap"))();
    printf("%p\n", dlsym(library, "nap"));
    dlclose(library);
}

int main(int count, char **arguments)
{
    const char *scene = count > 1 ? arguments[1] : "";
    sem_init(&jobs, 0, 0);
    sem_init(&results, 0, 0);
    if (!strcmp(scene, "pool")) {
        pool();
    } else if (!strcmp(scene, "contend")) {
        contend();
    } else if (!strcmp(scene, "serve")) {
        serve();
    } else if (!strcmp(scene, "many")) {
        for (long left = strtol(arguments[2], NULL, 10); left; left--)
            start(wait_for_ever);
        for (int i = 0; i < TASKS; i++)
            slow_sleep();
    } else if (!strcmp(scene, "relay")) {
        for (int i = 0; i < 100; i++)
            idle_join(start(sleep_briefly));
    } else if (!strcmp(scene, "orphan")) {
        start(sleep_long);
        pthread_exit(NULL);
    } else if (!strcmp(scene, "hang")) {
        for (;;)
            idle_join(start(sleep_long));
    } else if (!strcmp(scene, "grind")) {
        start(idle_heartbeat);
        idle_join(start(compute_for_ever));
    } else if (!strcmp(scene, "backoff")) {
        if (!fork())
            exit(0);
        start(compute_for_ever);
        slow_lock();
    } else if (!strcmp(scene, "closed")) {
        prctl(PR_SET_DUMPABLE, 0);
        for (int i = 0; i < TASKS; i++)
            slow_sleep();
    } else if (!strcmp(scene, "paused")) {
        slow_sleep();
        stacktally_pause();
        usleep(2 * TASK_US);
        stacktally_resume();
        slow_thought();
    } else if (!strcmp(scene, "exec")) {
        slow_sleep();
        execl(arguments[2], arguments[2], NULL);
        slow_thought();
        execl(arguments[0], arguments[0], "many", "0", NULL);
    } else {
        for (int i = 1; i < count; i++)
            nap_in(arguments[i]);
    }
    return 0;
}
