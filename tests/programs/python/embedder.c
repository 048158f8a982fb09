/* embedder SCRIPT: runs Python inside a program of its own, which Python then calls back. With
 * LIBRARY defined, it opens that with dlopen. */
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

#ifdef LIBRARY
#define FIND(name) ((__typeof__(name) *)dlsym(library, #name))
#else
#define FIND(name) name
#endif

void Py_Initialize(void);
int PyRun_SimpleFile(FILE *file, const char *name);
int Py_FinalizeEx(void);

void host_work(void)
{
    for (const clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

static __attribute__((noinline)) int run_script(const char *path)
{
#ifdef LIBRARY
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_GLOBAL);
#endif
    FIND(Py_Initialize)();
    const int result = FIND(PyRun_SimpleFile)(fopen(path, "r"), path) | FIND(Py_FinalizeEx)();
    return result != 0;
}

int main(int count, char **arguments)
{
    const volatile int result = count == 2 ? run_script(arguments[1]) : 2;
    return result;
}
