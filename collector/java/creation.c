/* Catches the creation of a JVM, without touching its arguments or its environment.
 *
 * A program that is linked with libjvm calls our JNI_CreateJavaVM. The java launcher, and most
 * programs that embed a JVM, ask dlsym for it instead. */
#include "collector/java/agent.h"
#include "collector/launch/chars.h"
#include "collector/runtime/next.h"
#include "collector/runtime/runtime.h"

#include <dlfcn.h>

#define CREATOR "JNI_CreateJavaVM"

typedef __typeof__(JNI_CreateJavaVM) creator;
typedef void *symbol_finder(void *library, const char *name);

static creator *_Atomic found_creator;

static bool is_wanted(void)
{
    return runtime_is_recording() && runtime.control->has_java_stacks;
}

/* Another preloaded library may have a dlsym too, which only libc's can find. */
static symbol_finder *next_dlsym(void)
{
    static symbol_finder *_Atomic next;
    if (!next)
        next = (symbol_finder *)ORIGINAL(dlsym)(RTLD_NEXT, "dlsym");
    return next;
}

/* The loaded JVM, even one that came with a plugin and is in no global scope; or NULL. */
static void *open_jvm(void)
{
    return dlopen("libjvm.so", RTLD_LAZY | RTLD_NOLOAD);
}

static creator *hidden_creator(void)
{
    void *library = open_jvm();
    creator *create = (creator *)next_dlsym()(RTLD_NEXT, CREATOR);
    if (library) {
        create = create ? create : (creator *)next_dlsym()(library, CREATOR);
        dlclose(library);
    }
    return create;
}

static jint create_with(creator *create, JavaVM **vm, void **env, void *arguments)
{
    static atomic_bool is_taken; /* a process can have only one JVM, but may try for more */
    if (!is_wanted() || atomic_exchange(&is_taken, true))
        return create(vm, env, arguments);
    void *library = open_jvm();
    const bool is_known = library && agent_prepare(library);
    if (library)
        dlclose(library);
    dlerror(); /* or the program would find our error there */
    const jint result = create(vm, env, arguments);
    if (result != JNI_OK)
        is_taken = false;
    else if (!is_known)
        runtime_note(NOTE_UNKNOWN_JVM, 0);
    else if (!agent_start(*vm, *env))
        runtime_note(NOTE_NO_JVMTI, 0);
    return result;
}

EXPORTED jint JNI_CreateJavaVM(JavaVM **vm, void **env, void *arguments)
{
    creator *create = hidden_creator();
    return create ? create_with(create, vm, env, arguments) : JNI_ERR;
}

static jint create_as_found(JavaVM **vm, void **env, void *arguments)
{
    return create_with(found_creator, vm, env, arguments);
}

static __attribute__((noinline)) void *find_creator(void *library)
{
    creator *create = (creator *)next_dlsym()(library, CREATOR), *first = NULL;
    if (create == JNI_CreateJavaVM) /* without a JVM, the program must not find one */
        create = hidden_creator();
    if (!create || !is_wanted())
        return (void *)create;
    atomic_compare_exchange_strong(&found_creator, &first, create);
    return (void *)(found_creator == create ? create_as_found : create);
}

/* dlsym searches relative to its return address, so passing it on has to be a tail call. */
EXPORTED void *dlsym(void *restrict library, const char *restrict name)
{
    if (library != RTLD_NEXT && chars_equal(name, CREATOR))
        return find_creator(library);
    return next_dlsym()(library, name);
}
