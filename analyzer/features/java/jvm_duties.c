#include "analyzer/features/java/jvm_duties.h"

#include "common/host/text.h"

#include <string.h>

enum jvm_duty jvm_thread_duty(const char *name)
{
    /* The older ZGC of JDK 21 to 23 has an X for the Z. */
    static const char *const collectors[] = {
        "GC Thread#",   "ParGC Thread#", "G1 ",       "Shenandoah", "StringDedup",
        "StrDedup",     "ZWorker",       "ZDriver",   "ZDirector",  "ZStat",
        "ZUncommitter", "ZUnmapper",     "XWorker",   "XDriver",    "XDirector",
        "XStat",        "XUncommitter",  "XUnmapper", NULL};
    static const char *const compilers[] = {"C1 CompilerThre", "C2 CompilerThre", "JVMCI", NULL};
    return text_has_any_prefix(name, collectors)  ? DUTY_COLLECTION
           : text_has_any_prefix(name, compilers) ? DUTY_COMPILATION
                                                  : DUTY_OTHER;
}

/* An operation may leave no frame of its own, by a tail call into its heap. */
static bool collects(const char *symbol)
{
    static const char *const classes[] = {"VM_G1",
                                          "VM_GenCollect",
                                          "VM_Serial",
                                          "VM_Parallel",
                                          "VM_CollectFor",
                                          "VM_Z",
                                          "VM_X",
                                          "VM_Shenandoah",
                                          "G1FullCollector",
                                          "G1YoungCollector",
                                          "G1ConcurrentMark",
                                          "DefNewGeneration",
                                          "TenuredGeneration",
                                          "PSScavenge",
                                          "PSParallelCompact",
                                          NULL};
    if (!g_str_has_prefix(symbol, "_ZN"))
        return false;
    symbol += strlen("_ZN");
    return text_has_any_prefix(symbol + strspn(symbol, "0123456789"), classes) ||
           strstr(symbol, "Heap13do_collectionE") || strstr(symbol, "do_collection_pause");
}

enum jvm_operation jvm_operation_of(const char *symbol)
{
    return collects(symbol)                  ? OPERATION_COLLECTION
           : strstr(symbol, "DestroyJavaVM") ? OPERATION_ENDING
                                             : OPERATION_OTHER;
}
