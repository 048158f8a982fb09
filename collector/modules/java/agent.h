/* Starts Java stacks in a JVM. Not for signal handlers.
 *
 * JVMTI is taken up once the JVM is live. An -agentpath option would be a little earlier, but the
 * program could see it, and a JVM that has one refuses to write a class data archive. */
#pragma once

#include <jni.h>
#include <stdbool.h>

/* Before the JVM is created, with libjvm's handle. False if it is of a kind that we cannot read. */
bool agent_prepare(void *library);

/* After, on the same thread. False if the JVM denies us something. */
bool agent_start(JavaVM *vm, JNIEnv *env);
