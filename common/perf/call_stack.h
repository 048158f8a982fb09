/* Makes one stack of what a perf sample has: its PC, the kernel's call chain, the hardware's record
 * of calls, and a copy of the user stack. */
#pragma once

#include "common/perf/transcriber.h"

/* One sample's view of memory. */
struct sample_scene {
    struct transcriber *transcriber;
    struct task_process *process;
    const struct region *last_in_kernel; /* that the stream is known to have */
};

/* What holds `address` in that PERF_RECORD_MISC_ mode, or NULL. The stream then has it. */
static inline struct region *scene_find(struct sample_scene *scene, uint16_t mode, uint64_t address)
{
    struct tasks *tasks = &scene->transcriber->tasks;
    struct region *region =
        mode == PERF_RECORD_MISC_USER     ? regions_find(&scene->process->regions, address)
        : mode == PERF_RECORD_MISC_KERNEL ? regions_find(&tasks->kernel, address)
                                          : NULL;
    if (region && !region->is_written && region != scene->last_in_kernel)
        task_process_write(tasks, scene->process, region);
    scene->last_in_kernel = mode == PERF_RECORD_MISC_KERNEL ? region : scene->last_in_kernel;
    return region;
}

/* Fills the transcriber's `frames`, and returns their number. Sets the flags of `sample` that say
 * how the walk ended, and its event PC. `misc` is from the record's header. */
uint32_t call_stack_build(struct sample_scene *scene, struct transcribed_event *event,
                          uint16_t misc, const struct perf_sample *recorded, struct sample *sample);
