// Loads a plugin into the gap between the loader's code and its data, where an older one has that.
// flags: -O2 -g -ldl
// plugin: -DPLUGIN -shared -fPIC -O2 -g
// stack: main > hot_in_gap
#include <dlfcn.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <time.h>
#ifdef PLUGIN
void hot_in_gap(void)
{
    for (const clock_t end = clock() + CLOCKS_PER_SEC * 3 / 10; clock() < end;)
        for (volatile int i = 0; i < 200000; i++) {
        }
}
#else
int main(void)
{
    /* Mappings fill the highest gap first. */
    const unsigned long loader_end = getauxval(AT_BASE) + (2 << 20);
    for (int i = 0; i < 100000; i++)
        if ((unsigned long)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) <
            loader_end)
            break;
    ((void (*)(void))dlsym(dlopen("./plugin.so", RTLD_NOW), "hot_in_gap"))();
    puts("ok");
    return 0;
}
#endif
