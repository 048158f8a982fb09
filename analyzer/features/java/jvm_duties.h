/* What HotSpot's own threads are for, by the names that it gives them. */
#pragma once

#include <stdbool.h>

enum jvm_duty { DUTY_OTHER, DUTY_COLLECTION, DUTY_COMPILATION, JVM_DUTIES };

/* It runs whatever needs the program stopped, so its duty changes from one operation to the next.
 */
#define VM_THREAD_NAME "VM Thread"

/* `name` is as the kernel has it, cut to 15 bytes. */
enum jvm_duty jvm_thread_duty(const char *name);

enum jvm_operation { OPERATION_OTHER, OPERATION_COLLECTION, OPERATION_ENDING /* DestroyJavaVM */ };

/* What the JVM's function of that mangled name belongs to. */
enum jvm_operation jvm_operation_of(const char *symbol);
