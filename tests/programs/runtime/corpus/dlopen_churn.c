// Two threads load, call and unload a plugin with thread-local data while main computes.
// flags: -O2 -g -pthread -ldl
// plugin: -DPLUGIN -shared -fPIC
// stack: main > hot_dlopen_churn
#ifdef PLUGIN
static __thread volatile int counter;

int plugin_count(int n)
{
    for (counter = 0; counter < n; counter++) {
    }
    return counter;
}
#else
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

static atomic_int stop;

static double cpu_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

__attribute__((noinline)) void hot_dlopen_churn(double seconds)
{
    double end = cpu_seconds() + seconds;
    while (cpu_seconds() < end)
        for (volatile int i = 0; i < 200000; i++) {
        }
}

static void *churn(void *arg)
{
    do {
        void *lib = dlopen("./plugin.so", RTLD_NOW);
        if (!lib)
            errx(1, "dlopen: %s", dlerror());
        int (*count)(int) = (int (*)(int))dlsym(lib, "plugin_count");
        if (!count || count(2000) != 2000)
            errx(1, "the plugin miscounted");
        if (dlclose(lib))
            errx(1, "dlclose: %s", dlerror());
    } while (!stop);
    return arg;
}

int main(void)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        if (pthread_create(&threads[i], NULL, churn, NULL))
            errx(1, "pthread_create failed");
    hot_dlopen_churn(0.3);
    stop = 1;
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    if (dlopen("./plugin.so", RTLD_NOW | RTLD_NOLOAD))
        errx(1, "the plugin is still loaded");
    puts("ok");
    fflush(stdout);
}
#endif
