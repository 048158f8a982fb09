#include "collector/modules/java/heap_events.h"

#include "collector/modules/java/thread_heap.h"
#include "common/base/bytes.h"

#include <stdatomic.h>

typedef struct jvmtiInterface_1_ jvmti_functions;

static const jvmtiCapabilities sampling = {.can_generate_sampled_object_alloc_events = 1};

static jvmtiEnv *_Atomic holder; /* ours, while it has the capability */
static void (*tell_of_loss)(void);
static __typeof__(((jvmti_functions *)0)->AddCapabilities) add_capabilities;
static __typeof__(((jvmti_functions *)0)->GetPotentialCapabilities) get_potential;

bool heap_events_reserve(JavaVM *vm)
{
    jvmtiEnv *jvmti;
    if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) != JNI_OK ||
        (*jvmti)->AddCapabilities(jvmti, &sampling))
        return false;
    holder = jvmti;
    return true;
}

static bool set_events(jvmtiEnv *jvmti, jvmtiEventMode mode)
{
    static const jvmtiEvent events[] = {JVMTI_EVENT_VM_DEATH, JVMTI_EVENT_THREAD_END,
                                        JVMTI_EVENT_SAMPLED_OBJECT_ALLOC};
    bool is_set = true;
    for (size_t i = 0; i < COUNT_OF(events); i++)
        is_set &= !(*jvmti)->SetEventNotificationMode(jvmti, mode, events[i], NULL);
    return is_set;
}

void heap_events_release(void)
{
    jvmtiEnv *jvmti = atomic_exchange(&holder, NULL);
    if (!jvmti)
        return;
    set_events(jvmti, JVMTI_DISABLE);
    (*jvmti)->SetHeapSamplingInterval(jvmti, HOTSPOT_SAMPLING_INTERVAL);
    (*jvmti)->RelinquishCapabilities(jvmti, &sampling);
}

static jvmtiError JNICALL add_after_yielding(jvmtiEnv *jvmti, const jvmtiCapabilities *wanted)
{
    if (wanted && wanted->can_generate_sampled_object_alloc_events && holder) {
        tell_of_loss();
        heap_events_release();
    }
    return add_capabilities(jvmti, wanted);
}

static jvmtiError JNICALL get_potential_with_ours(jvmtiEnv *jvmti, jvmtiCapabilities *potential)
{
    const jvmtiError error = get_potential(jvmti, potential);
    if (!error && holder)
        potential->can_generate_sampled_object_alloc_events = 1;
    return error;
}

/* All agents share one table, which HotSpot leaves writable. */
static void watch_other_agents(jvmti_functions *functions)
{
    add_capabilities = functions->AddCapabilities;
    get_potential = functions->GetPotentialCapabilities;
    atomic_thread_fence(memory_order_release);
    functions->AddCapabilities = add_after_yielding;
    functions->GetPotentialCapabilities = get_potential_with_ours;
}

bool heap_events_enable(const jvmtiEventCallbacks *callbacks, void (*on_loss)(void))
{
    jvmtiEnv *jvmti = holder;
    tell_of_loss = on_loss;
    watch_other_agents((jvmti_functions *)*jvmti);
    return !(*jvmti)->SetEventCallbacks(jvmti, callbacks, sizeof *callbacks) &&
           !(*jvmti)->SetHeapSamplingInterval(jvmti, 0) && set_events(jvmti, JVMTI_ENABLE);
}
