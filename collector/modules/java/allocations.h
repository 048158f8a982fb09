/* Samples the objects that a JVM allocates, for -H.
 *
 * Each thread has a byte_sampler, as for malloc, and has the JVM post an event at the object that
 * holds its next point. The JVM's own count of the thread's bytes says what came in between. So the
 * total follows that count, and bytes for which the JVM would post no event go to <Unsampled>. */
#pragma once

#include <jni.h>
#include <stdint.h>

/* On the thread that created the JVM, whose JavaThread is at `java_thread`. Does nothing without
 * -H, and leaves a note if it cannot sample. */
void allocations_start(JavaVM *vm, JNIEnv *env, uint64_t java_thread);
