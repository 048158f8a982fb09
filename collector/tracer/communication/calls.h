/* The hooks of struct mode by which --comm follows calls: it finds the tasks and the routines of
 * routines.h, and keeps comm_context right. */
#pragma once

#include "collector/tracer/mode.h"

void comm_calls_start(bool has_tasks);

void comm_object_loaded(const struct object *object);
void comm_object_unloaded(const struct object *object);
void comm_thread_created(const struct guest_thread *thread);
void comm_thread_runs(const struct guest_thread *thread);
void comm_stack_switched(void);
void comm_entered(struct guest_frame *frame);
void comm_left(struct guest_frame *frame, bool has_returned);
