/* A C program that loads a C++ library, which alone can see its operators. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments)
{
    if (dlerror() || dlsym(RTLD_DEFAULT, "_Znwm"))
        return 1;
    int (*run)(void) = dlsym(dlopen(arguments[count - 1], RTLD_NOW | RTLD_LOCAL), "run_plugin");
    printf("%d\n", run());
    return 0;
}
