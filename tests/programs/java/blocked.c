/* For Blocked.java: takes a mapped file out of memory, so that each page is read alone. */
#include <fcntl.h>
#include <jni.h>
#include <sys/mman.h>
#include <unistd.h>

JNIEXPORT void JNICALL Java_Blocked_evict(JNIEnv *env, jclass class, jobject buffer, jstring path)
{
    (void)class;
    void *bytes = (*env)->GetDirectBufferAddress(env, buffer);
    const size_t size = (size_t)(*env)->GetDirectBufferCapacity(env, buffer);
    const char *name = (*env)->GetStringUTFChars(env, path, NULL);
    const int file = open(name, O_RDONLY);
    madvise(bytes, size, MADV_DONTNEED);
    madvise(bytes, size, MADV_RANDOM);
    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    close(file);
    (*env)->ReleaseStringUTFChars(env, path, name);
}

/* Sleeps in a frame whose unwind table leads nowhere. */
#if defined(__x86_64__)
__asm__(".text\n.globl Java_Blocked_lost\n.type Java_Blocked_lost, @function\n"
        "Java_Blocked_lost: .cfi_startproc\n"
        "push $1\nmov $500000, %edi\ncall usleep@PLT\npop %rax\nret\n"
        ".cfi_endproc\n.size Java_Blocked_lost, . - Java_Blocked_lost\n");
#endif
