#include "collector/java/creation.h"

#include "collector/java/agent.h"
#include "collector/runtime/next.h"
#include "collector/runtime/runtime.h"

#include <dlfcn.h>

typedef __typeof__(JNI_CreateJavaVM) creator;

static creator *_Atomic found_creator;

static bool is_wanted(void)
{
    return runtime_is_recording() && runtime.control->has_java_stacks;
}

/* The loaded JVM, even one that came with a plugin and is in no global scope; or NULL. */
static void *open_jvm(void)
{
    return dlopen("libjvm.so", RTLD_LAZY | RTLD_NOLOAD);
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
    creator *create = symbol_after_ours(JVM_CREATOR);
    return create ? create_with(create, vm, env, arguments) : JNI_ERR;
}

static jint create_as_found(JavaVM **vm, void **env, void *arguments)
{
    return create_with(found_creator, vm, env, arguments);
}

void *creation_find(void *library)
{
    creator *create = (creator *)NEXT(dlsym)(library, JVM_CREATOR), *first = NULL;
    if (create == JNI_CreateJavaVM) /* without a JVM, the program must get an error */
        create = (creator *)NEXT(dlsym)(RTLD_NEXT, JVM_CREATOR);
    if (!create || !is_wanted())
        return (void *)create;
    atomic_compare_exchange_strong(&found_creator, &first, create);
    return (void *)(found_creator == create ? create_as_found : create);
}
