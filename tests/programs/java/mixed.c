/* The native half of demo.Mixed. */
#include <jni.h>

static volatile unsigned long state = 1;

static __attribute__((noinline)) void work_in_c(jint rounds)
{
    for (long i = 0; i < 1000L * rounds; i++)
        state = state * 31 + 7;
}

static __attribute__((noinline)) void call_java(JNIEnv *env, jclass class, jint rounds)
{
    (*env)->CallStaticVoidMethod(env, class, (*env)->GetStaticMethodID(env, class, "fromC", "(I)V"),
                                 rounds);
    state += (*env)->ExceptionCheck(env);
}

JNIEXPORT void JNICALL Java_demo_Mixed_inC(JNIEnv *env, jclass class, jint rounds)
{
    work_in_c(rounds);
    call_java(env, class, rounds);
    state++;
}
