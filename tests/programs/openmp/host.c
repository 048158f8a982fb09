/* A program without OpenMP. It looks for some, then loads the plugins that it is given, and runs
 * each. A name after + is only loaded, into the global scope. */
#include <dlfcn.h>
#include <stdio.h>

extern void GOMP_parallel(void) __attribute__((weak));

int main(int count, char **names)
{
    printf("weak %d dlsym %d\n", GOMP_parallel != NULL,
           dlsym(RTLD_DEFAULT, "GOMP_parallel") != NULL);
    void *plugins[count];
    for (int i = 1; i < count; i++) {
        const int is_global = names[i][0] == '+';
        plugins[i] = dlopen(names[i] + is_global, RTLD_NOW | (is_global ? RTLD_GLOBAL : 0));
        if (!plugins[i])
            return puts(dlerror());
    }
    for (int i = 1; i < count; i++) {
        int (*count_iterations)(int) = dlsym(plugins[i], "count_iterations");
        if (count_iterations)
            printf("%s %d\n", names[i], count_iterations(15));
    }
    return 0;
}
