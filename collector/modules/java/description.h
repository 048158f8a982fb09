/* Weaves a thread's Java frames and its machine frames into the words of
 * common/format/java_format.h. */
#pragma once

#include "collector/modules/java/trace.h"
#include "collector/runtime/languages.h"
#include "collector/runtime/runtime.h"

struct java_allocation {
    struct trace trace; /* from trace_ask_jvmti */
    uint32_t type;      /* from methods_number_of_type */
};

/* Unless it is NULL, this thread's walks are described as that allocation. Set it only while all
 * signals are blocked. */
extern THREAD_LOCAL const struct java_allocation *described_allocation;

/* Of a whole stack without generated code, it says only whether the collector has a pause. */
language_describer describe_java;
