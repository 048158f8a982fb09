/* As a library (-DLIBRARY), it sums through each kind of relocation. As a program, it maps the
 * library that it is given, both our way and the loader's, and prints the two sums or our error. */
#include <stdio.h>

#ifdef LIBRARY
int imported(void);
int visible = 1, zeroed[3000];
static int numbers[] = {10, 100};
static int *volatile pointers[200] = {
    [0 ... 99] = &numbers[0], [150 ... 198] = &numbers[1], &visible};

int sum(void)
{
    int total = imported() + visible;
    for (int i = 0; i < 3000; i++)
        total += zeroed[i] + (i < 200 && pointers[i] ? *pointers[i] : 0);
    return total;
}
#else
#include "collector/runtime/bare_library.h"

#include <dlfcn.h>
#include <string.h>

int imported(void)
{
    return 70000;
}

static void *import(const char *name)
{
    return strcmp(name, "imported") == 0 ? imported : NULL;
}

int main(int argc, char **argv)
{
    struct bare_library library;
    const int error = bare_library_map(argv[argc - 1], &library);
    if (error || !bare_library_relocate(&library, import))
        return puts(error ? strerror(error) : "not relocated"), 1;
    int (*ours)(void) = bare_library_symbol(&library, "sum");
    int (*loaders)(void) = dlsym(dlopen(argv[argc - 1], RTLD_NOW), "sum");
    printf("%d %d\n", ours(), loaders());
    return bare_library_symbol(&library, "imported") != NULL;
}
#endif
