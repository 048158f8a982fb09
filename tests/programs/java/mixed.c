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

/* Its unwind table leads nowhere, though the processor's return is sound. */
JNIEXPORT __attribute__((noinline)) void JNICALL Java_demo_Mixed_lost(JNIEnv *env, jclass class,
                                                                      jint rounds)
{
    (void)env, (void)class;
    /* DW_CFA_val_expression: the return address is the constant 1. */
#if defined(__x86_64__)
    __asm__ volatile(".cfi_escape 0x16, 16, 1, 0x31");
#else
    __asm__ volatile(".cfi_escape 0x16, 30, 1, 0x31");
#endif
    for (long i = 0; i < 1000L * rounds; i++)
        state = state * 31 + 7;
}

JNIEXPORT void JNICALL Java_demo_Mixed_inC(JNIEnv *env, jclass class, jint rounds)
{
    work_in_c(rounds);
    call_java(env, class, rounds);
    state++;
}
