// Loads two plugins in turn at one address; the other is a copy with its function renamed.
// flags: -O2 -g -ldl
// plugin: -DPLUGIN -shared -fPIC -O2 -g -Wl,--build-id=none
// stack: main > run_real > hot_plugin_swap
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#ifdef PLUGIN
static double cpu_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

static __attribute__((noinline)) const char *hot_plugin_swap(double seconds)
{
    double end = cpu_seconds() + seconds;
    while (cpu_seconds() < end)
        for (volatile int i = 0; i < 200000; i++) {
        }
    return __func__;
}

const char *(*const entry)(double) = hot_plugin_swap;
#else
static void write_other_plugin(void)
{
    static char image[1 << 20];
    FILE *in = fopen("plugin.so", "rb"), *out = fopen("other.so", "wb");
    size_t size = in ? fread(image, 1, sizeof image, in) : 0;
    for (char *name; (name = memmem(image, size, "hot_plugin_swap", 15));)
        memcpy(name, "old", 3);
    if (!size || !out || fwrite(image, 1, size, out) != size || fclose(out) || fclose(in))
        err(1, "copying the plugin");
}

static void *run(const char *path, const char *name, double seconds)
{
    void *lib = dlopen(path, RTLD_NOW);
    const char *(**entry)(double) = lib ? dlsym(lib, "entry") : NULL;
    if (!entry || strcmp((*entry)(seconds), name) || dlclose(lib))
        errx(1, "%s did not run %s", path, name);
    return entry;
}

__attribute__((noinline)) int run_real(void *expected)
{
    return run("./plugin.so", "hot_plugin_swap", 0.3) == expected;
}

int main(void)
{
    write_other_plugin();
    if (!run_real(run("./other.so", "old_plugin_swap", 0.1)))
        warnx("note: the plugins were at different addresses");
    run("./other.so", "old_plugin_swap", 0.1);
    puts("ok");
    fflush(stdout);
}
#endif
