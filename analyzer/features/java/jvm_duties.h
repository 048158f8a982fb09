/* What HotSpot's own threads are for, by the names that it gives them. */
#pragma once

#include <stdbool.h>

enum jvm_duty { DUTY_OTHER, DUTY_COLLECTION, DUTY_COMPILATION, JVM_DUTIES };

/* It runs whatever needs the program stopped, so its duty changes from one operation to the next.
 */
#define VM_THREAD_NAME "VM Thread"

/* `name` is as the kernel has it, cut to 15 bytes. */
enum jvm_duty jvm_thread_duty(const char *name);

/* Whether a function of that mangled name belongs to an operation that collects garbage. */
bool jvm_operation_collects(const char *symbol);
