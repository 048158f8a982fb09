/* Has no JVM, and prints what dlsym tells it. As a library, it is asked what lies after it. */
#include <dlfcn.h>
#include <stdio.h>

#ifdef LIBRARY
int own_symbol(void)
{
    return dlsym(RTLD_NEXT, "own_symbol") == NULL && dlsym(RTLD_DEFAULT, "own_symbol") != NULL;
}
#else
int main(void)
{
    void *library = dlopen("./libfinder.so", RTLD_NOW | RTLD_LOCAL);
    int (*own_symbol)(void) = (int (*)(void))dlsym(library, "own_symbol");
    printf("relative to the caller: %d\n", own_symbol());
    dlerror();
    const int has_creator = dlsym(RTLD_DEFAULT, "JNI_CreateJavaVM") != NULL;
    printf("creator: %d, error: %d\n", has_creator, dlerror() != NULL);
}
#endif
