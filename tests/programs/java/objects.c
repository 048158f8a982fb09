/* The native half of Objects.java. It can be loaded as an agent too, which samples from the start.
 */
#include <jvmti.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static JavaVM *vm;
static atomic_long samples;

static void JNICALL on_object(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jobject object,
                              jclass type, jlong size)
{
    samples++;
}

static void JNICALL on_death(jvmtiEnv *jvmti, JNIEnv *env)
{
    (*env)->NewByteArray(env, 1 << 20);
}

/* The thread that calls exit has ended by the time that the JVM dies. */
static jint allocate_at_death(JavaVM *loading)
{
    jvmtiEnv *jvmti;
    const jvmtiEventCallbacks callbacks = {.VMDeath = on_death};
    return (*loading)->GetEnv(loading, (void **)&jvmti, JVMTI_VERSION_11) ||
           (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_DEATH, NULL);
}

/* With any option, it only allocates. Otherwise it samples, at the JVM's default interval. */
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *loading, char *options, void *reserved)
{
    if (options)
        return allocate_at_death(loading);
    jvmtiEnv *jvmti;
    jvmtiCapabilities offered, wanted = {.can_generate_sampled_object_alloc_events = 1};
    const jvmtiEventCallbacks callbacks = {.SampledObjectAlloc = on_object};
    return (*loading)->GetEnv(loading, (void **)&jvmti, JVMTI_VERSION_11) ||
           (*jvmti)->GetPotentialCapabilities(jvmti, &offered) ||
           !offered.can_generate_sampled_object_alloc_events ||
           (*jvmti)->AddCapabilities(jvmti, &wanted) ||
           (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_SAMPLED_OBJECT_ALLOC,
                                              NULL);
}

JNIEXPORT void JNICALL Java_Objects_startSampling(JNIEnv *env, jclass class)
{
    if ((*env)->GetJavaVM(env, &vm) || Agent_OnLoad(vm, NULL, NULL))
        exit(3);
}

JNIEXPORT jlong JNICALL Java_Objects_samples(JNIEnv *env, jclass class)
{
    return samples;
}

static void *visit(void *times)
{
    for (int i = 0; i < *(jint *)times; i++) {
        JNIEnv *env;
        if ((*vm)->AttachCurrentThread(vm, (void **)&env, NULL))
            exit(4);
        const jclass class = (*env)->FindClass(env, "Objects");
        (*env)->CallStaticVoidMethod(env, class,
                                     (*env)->GetStaticMethodID(env, class, "both", "()V"));
        (*vm)->DetachCurrentThread(vm);
    }
    return NULL;
}

JNIEXPORT void JNICALL Java_Objects_visit(JNIEnv *env, jclass class, jint times)
{
    pthread_t thread;
    if ((*env)->GetJavaVM(env, &vm) || pthread_create(&thread, NULL, visit, &times))
        exit(5);
    pthread_join(thread, NULL);
}

JNIEXPORT jobject JNICALL Java_Objects_fromC(JNIEnv *env, jclass class)
{
    jobject volatile array = (*env)->NewDoubleArray(env, 1 << 17); /* no tail call */
    return array;
}
