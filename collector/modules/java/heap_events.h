/* Takes JVMTI's SampledObjectAlloc event for as long as the program has no use for it.
 *
 * HotSpot grants it to one agent at a time. So we watch the other agents' requests, and step aside
 * before one of them would be refused. Not for signal handlers. */
#pragma once

#include <jvmti.h>
#include <stdbool.h>

/* Once. False if another agent has the event. */
bool heap_events_reserve(JavaVM *vm);

/* Asks for an event at every object, except where the callback sets a threshold: see thread_heap.h.
 * ThreadEnd and VMDeath are posted too. `on_loss` is called if the event has to be given up. */
bool heap_events_enable(const jvmtiEventCallbacks *callbacks, void (*on_loss)(void));

/* Leaves the JVM as it was before the reservation. Accepts repeats. */
void heap_events_release(void);
