/* The names and line tables of Java methods.
 *
 * A signal handler cannot ask JVMTI, and later the class or the process may be gone. So each class
 * is copied into memory as it is prepared, and a method goes to the stream when a sample first
 * needs it. Nothing is ever removed, so look-ups take no lock. */
#pragma once

#include "collector/runtime/runtime.h"
#include "common/hotspot/facts.h"

#include <jvmti.h>

/* Whether this thread is at work for us, as in methods_learn. */
extern THREAD_LOCAL volatile bool is_bookkeeping;

/* Not for signal handlers. Ignores a class that is not prepared. */
void methods_learn(jvmtiEnv *jvmti, jclass class);

/* These give a method's number, or 0, and see to it that the stream has its facts. */
uint32_t methods_number_of_id(jmethodID id);
uint32_t methods_number_at(uint64_t address);

/* The same for the type of an allocated object. Not for signal handlers. */
uint32_t methods_number_of_type(jvmtiEnv *jvmti, jclass type);

/* Whether its code has been replaced since it was copied, so that its lines no longer hold. */
bool methods_is_redefined(jmethodID id);

/* The address of HotSpot's Method, or 0. */
uint64_t methods_address_of(jmethodID id);

/* A number that no other fact has. */
uint32_t facts_new_number(void);

/* Writes a fact, unless *written_in says that this process's stream has it. */
void facts_write_once(atomic_uint *written_in, const uint8_t *bytes, size_t size);
