/* Catches the creation of a JVM, without touching its arguments or its environment.
 *
 * A program that is linked with libjvm calls our JNI_CreateJavaVM. The java launcher, and most
 * programs that embed a JVM, ask dlsym for it instead. */
#pragma once

#define JVM_CREATOR "JNI_CreateJavaVM"

/* What dlsym is to give for that name. */
void *creation_find(void *library);
