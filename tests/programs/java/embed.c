/* Linked with libjvm: runs demo.Mixed.fromC in a JVM of its own. The argument is a JVM option. */
#include <jni.h>

int main(int count, char **arguments)
{
    JavaVMOption option = {arguments[count - 1], NULL};
    JavaVMInitArgs settings = {JNI_VERSION_1_8, 1, &option, JNI_FALSE};
    JavaVM *vm;
    JNIEnv *env;
    if (JNI_CreateJavaVM(&vm, (void **)&env, &settings) != JNI_OK)
        return 1;
    jclass class = (*env)->FindClass(env, "demo/Mixed");
    (*env)->CallStaticVoidMethod(env, class, (*env)->GetStaticMethodID(env, class, "fromC", "(I)V"),
                                 30000);
    return (*vm)->DestroyJavaVM(vm);
}
