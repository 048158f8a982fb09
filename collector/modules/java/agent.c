#include "collector/modules/java/agent.h"

#include "collector/modules/java/allocations.h"
#include "collector/modules/java/description.h"
#include "collector/modules/java/hotspot.h"
#include "collector/modules/java/methods.h"
#include "collector/modules/java/trace.h"
#include "collector/runtime/sampler.h"
#include "common/base/bytes.h"

enum { LOCAL_REFERENCES = 16 };

bool agent_prepare(void *library)
{
    if (!hotspot_prepare(library) || !trace_prepare(library))
        return false;
    sampler_use_stepper(LANGUAGE_JAVA, frames_step);
    languages_enable(LANGUAGE_JAVA, describe_java);
    return true;
}

static void JNICALL on_class_prepare(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jclass class)
{
    (void)env, (void)thread;
    methods_learn(jvmti, class);
}

/* AsyncGetCallTrace works only while this event has a listener. */
static void JNICALL on_class_load(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jclass class)
{
    (void)jvmti, (void)env, (void)thread, (void)class;
}

/* While this one has, the compilers map all their code to bytecodes, and not just safepoints. */
static void JNICALL on_compiled(jvmtiEnv *jvmti, jmethodID method, jint size, const void *code,
                                jint map_length, const jvmtiAddrLocationMap *map, const void *info)
{
    (void)jvmti, (void)method, (void)size, (void)code, (void)map_length, (void)map, (void)info;
}

static void JNICALL on_stub(jvmtiEnv *jvmti, const char *name, const void *code, jint size)
{
    (void)jvmti;
    code_cache_name_routine(name, (uintptr_t)code, (uint64_t)size);
}

static void JNICALL on_death(jvmtiEnv *jvmti, JNIEnv *env)
{
    (void)jvmti, (void)env;
    trace_stop();
}

static bool listen_to(jvmtiEnv *jvmti)
{
    static const jvmtiCapabilities capabilities = {.can_get_source_file_name = 1,
                                                   .can_get_line_numbers = 1,
                                                   .can_generate_compiled_method_load_events = 1};
    static const jvmtiEventCallbacks callbacks = {.ClassLoad = on_class_load,
                                                  .ClassPrepare = on_class_prepare,
                                                  .CompiledMethodLoad = on_compiled,
                                                  .DynamicCodeGenerated = on_stub,
                                                  .VMDeath = on_death};
    static const jvmtiEvent events[] = {JVMTI_EVENT_VM_DEATH, JVMTI_EVENT_CLASS_LOAD,
                                        JVMTI_EVENT_CLASS_PREPARE, JVMTI_EVENT_COMPILED_METHOD_LOAD,
                                        JVMTI_EVENT_DYNAMIC_CODE_GENERATED};
    bool is_listening = !(*jvmti)->AddCapabilities(jvmti, &capabilities) &&
                        !(*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks);
    for (size_t i = 0; i < COUNT_OF(events) && is_listening; i++)
        is_listening = !(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, events[i], NULL);
    return is_listening && !(*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
}

static bool learn_loaded_classes(jvmtiEnv *jvmti)
{
    jint count;
    jclass *classes;
    if ((*jvmti)->GetLoadedClasses(jvmti, &count, &classes))
        return false;
    for (jint i = 0; i < count; i++)
        methods_learn(jvmti, classes[i]);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)classes);
    return true;
}

/* The address of the calling thread's JavaThread, or 0. */
static uint64_t own_java_thread(jvmtiEnv *jvmti, JNIEnv *env)
{
    jthread thread = NULL;
    if ((*jvmti)->GetCurrentThread(jvmti, &thread) || !thread)
        return 0;
    jfieldID field = (*env)->GetFieldID(env, (*env)->GetObjectClass(env, thread), "eetop", "J");
    (*env)->ExceptionClear(env);
    return field ? (uint64_t)(*env)->GetLongField(env, thread, field) : 0;
}

/* Tells the analyzer where sources may be. */
static void record_paths(jvmtiEnv *jvmti)
{
    char folder[PATH_MAX], *class_path = NULL;
    if (SYS(SYS_getcwd, folder, sizeof folder) <= 0 ||
        (*jvmti)->GetSystemProperty(jvmti, "java.class.path", &class_path))
        return;
    uint8_t fact[MAX_RECORD_TEXT_SIZE];
    const uint8_t *end = java_put_paths(fact, folder, class_path);
    languages_record(LANGUAGE_JAVA, fact, (size_t)(end - fact));
    (*jvmti)->Deallocate(jvmti, (unsigned char *)class_path);
}

bool agent_start(JavaVM *vm, JNIEnv *env)
{
    jvmtiEnv *jvmti;
    if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) != JNI_OK ||
        (*env)->PushLocalFrame(env, LOCAL_REFERENCES))
        return false;
    const uint64_t java_thread = own_java_thread(jvmti, env);
    const bool has_started = java_thread && listen_to(jvmti) && learn_loaded_classes(jvmti);
    (*env)->PopLocalFrame(env, NULL);
    if (has_started) {
        record_paths(jvmti);
        trace_start(vm, (uintptr_t)env - java_thread);
        allocations_start(vm, env, java_thread);
    }
    return has_started;
}
