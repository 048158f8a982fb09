/* Catches the creation of a JVM, without touching its arguments or its environment.
 *
 * A program that is linked with libjvm calls our JNI_CreateJavaVM. The java launcher, and most
 * programs that embed a JVM, ask dlsym for it instead. */
#include "collector/modules/java/agent.h"
#include "collector/runtime/modules.h"
#include "collector/runtime/next.h"
#include "collector/runtime/runtime.h"
#include "common/base/chars.h"

#include <dlfcn.h>

#define JVM_CREATOR "JNI_CreateJavaVM"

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

static void *find_creator(void *library)
{
    creator *create = (creator *)NEXT(dlsym)(library, JVM_CREATOR), *first = NULL;
    /* Without a JVM, the program must get an error. */
    if ((void *)create == loaded_symbol(SCOPE_OURS, JVM_CREATOR, NULL).address)
        create = (creator *)NEXT(dlsym)(RTLD_NEXT, JVM_CREATOR);
    if (!create || !is_wanted())
        return (void *)create;
    atomic_compare_exchange_strong(&found_creator, &first, create);
    return (void *)(found_creator == create ? create_as_found : create);
}

static bool finds_symbol(void *library, const char *name, void **found)
{
    const bool is_creator = chars_equal(name, JVM_CREATOR);
    *found = is_creator ? find_creator(library) : NULL;
    return is_creator;
}

REGISTER_MODULE(.finds_symbol = finds_symbol);
