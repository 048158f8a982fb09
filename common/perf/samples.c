#include "common/perf/samples.h"

#include "common/perf/call_stack.h"

struct last_count {
    uint64_t key; /* first, for g_int64_hash */
    uint64_t value;
};

static enum data_place place_of(struct sample_scene *scene, uint64_t address)
{
    struct tasks *tasks = &scene->transcriber->tasks;
    struct task_process *process = scene->process;
    struct region *region =
        regions_find_owner(&process->regions, address, &tasks->files, process->pid);
    region = region ? region : regions_find(&process->regions, address);
    if (!region)
        return PLACE_UNKNOWN;
    if (region->file->kind == REGION_STACK || region->file->kind == REGION_MEMORY)
        return region->file->kind == REGION_STACK ? PLACE_STACK : PLACE_HEAP;
    if (!region->is_written)
        task_process_write(tasks, process, region);
    return PLACE_MAPPING;
}

static void add_data(struct sample_scene *scene, const struct perf_sample *recorded,
                     struct sample *sample)
{
    sample->data_address = recorded->address;
    sample->data_place = recorded->address ? place_of(scene, recorded->address) : PLACE_UNKNOWN;
    sample->data_source = recorded->data_source;
    sample->latency = recorded->latency;
    sample->flags |= (recorded->address ? SAMPLE_HAS_DATA_ADDRESS : 0) |
                     (recorded->data_source ? SAMPLE_HAS_DATA_SOURCE : 0) |
                     (recorded->latency ? SAMPLE_HAS_LATENCY : 0);
}

/* A branch does not say in which mode either end lies. */
static void find_branch_end(struct sample_scene *scene, uint64_t address)
{
    if (address && !scene_find(scene, PERF_RECORD_MISC_USER, address))
        scene_find(scene, PERF_RECORD_MISC_KERNEL, address);
}

static void add_branches(struct sample_scene *scene, struct transcribed_event *event,
                         struct cursor recorded, struct sample *sample)
{
    const uint64_t filter = event->attr.branch_sample_type;
    struct branch *const branches = scene->transcriber->branches;
    if (filter & PERF_SAMPLE_BRANCH_CALL_STACK)
        return;
    for (struct branch *next = branches; perf_next_branch(&recorded, next); next++) {
        find_branch_end(scene, next->from);
        find_branch_end(scene, next->to);
        event->mispredicted += next->facts & BRANCH_MISPREDICTED;
        sample->branch_count++;
    }
    if (!sample->branch_count)
        return;
    event->branches += sample->branch_count;
    sample->branches = branches;
    sample->flags |= SAMPLE_HAS_BRANCHES;
    /* Only a record of every kind of branch tells how control came to the PC. */
    if (event->is_precise && filter & PERF_SAMPLE_BRANCH_ANY && branches->to &&
        !(sample->flags & SAMPLE_EXACT_PC)) {
        sample->flags |= SAMPLE_HAS_LAST_BRANCH;
        sample->branch_from = branches->from;
        sample->branch_to = branches->to;
    }
}

/* What is left to do once a sample is built: to write it for each event that it stands for. */
struct built_sample {
    struct thread_builder *builder;
    struct sample sample;
    const uint64_t *frames;
    uint32_t depth;
    bool is_in_user_mode;
};

static void write_for(struct transcribed_event *event, struct built_sample *built, uint64_t weight)
{
    event->samples++;
    built->sample.metric = built->is_in_user_mode ? event->metric : event->kernel_metric;
    built->sample.weight = weight;
    built->sample.flags &= ~(uint32_t)SAMPLE_MULTIPLEXED;
    if (event->time_running)
        sample_scale_within(&built->sample, event->time_enabled, event->time_running,
                            (struct scaled_sums){event->period_sum, event->scaled_sum});
    event->period_sum += weight;
    event->scaled_sum += sample_scaled_weight(&built->sample);
    if (built->sample.metric != NO_METRIC)
        thread_builder_add(built->builder, &built->sample, built->frames, built->depth);
}

/* Puts `value` in the place of the last one of `key`, and returns that, or else `first`. */
static uint64_t exchange_last(struct transcriber *transcriber, uint64_t key, uint64_t value,
                              uint64_t first)
{
    const struct last_count fresh = {key, first};
    struct last_count *last = g_hash_table_lookup(transcriber->last_counts, &fresh);
    if (!last)
        g_hash_table_add(transcriber->last_counts, last = g_memdup2(&fresh, sizeof fresh));
    const uint64_t former = last->value;
    last->value = value;
    return former;
}

/* Each counter of a group weighs what it gained since its last reading. One that threads inherit
 * counts for each of them alone. The hardware's word on the PC and the data is for the leader. */
static void write_for_group(struct transcriber *transcriber, struct transcribed_event *leader,
                            struct perf_sample *recorded, struct built_sample *built)
{
    const uint32_t flags = built->sample.flags;
    for (struct perf_counter counter;
         perf_next_counter(&leader->attr, &recorded->counters, &counter);) {
        struct transcribed_event *member =
            g_hash_table_lookup(transcriber->events_by_id, GSIZE_TO_POINTER(counter.id));
        const uint64_t key = mix64(counter.id) ^ (leader->attr.inherit ? recorded->tid : 0),
                       last = exchange_last(transcriber, key, counter.value, 0);
        built->sample.flags =
            member == leader
                ? flags
                : flags & (SAMPLE_WALK_MASK | SAMPLE_IS_UNCHECKED | SAMPLE_HAS_EVENT_PC);
        if (member && counter.value > last)
            write_for(member, built, counter.value - last);
    }
}

bool transcribe_sample(struct transcriber *transcriber, struct transcribed_event *event,
                       const void *bytes)
{
    const struct perf_record record = perf_record_at(bytes);
    struct perf_sample recorded;
    if (!perf_sample_parse(&event->attr, record.body.at, record.body.end, &recorded))
        return false;
    if (event->gives_next_period)
        recorded.period =
            exchange_last(transcriber, recorded.stream, recorded.period, recorded.period);
    if (event->wanted_operation && !(recorded.data_source & event->wanted_operation))
        return true;
    recorded.copy.later = transcriber->later;
    struct tasks *tasks = &transcriber->tasks;
    struct task_thread *thread = tasks_thread(tasks, recorded.pid, recorded.tid);
    const uint16_t mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    const bool is_exact = record.misc & PERF_RECORD_MISC_EXACT_IP && !event->names_bystanders;
    struct sample_scene scene = {transcriber, thread->process, NULL};
    struct built_sample built;
    built.builder = task_thread_builder(tasks, thread);
    built.sample = blank_sample;
    built.sample.time = tasks->now;
    built.sample.flags = is_exact ? SAMPLE_EXACT_PC : 0;
    built.frames = transcriber->frames;
    built.is_in_user_mode = mode == PERF_RECORD_MISC_USER;
    built.depth = call_stack_build(&scene, event, record.misc, &recorded, &built.sample);
    if (transcriber->kernel_log && cursor_left(&recorded.copy.bytes))
        kernel_log_add(transcriber->kernel_log, &recorded, tasks->now, built.frames, built.depth);
    if (!event->names_bystanders)
        add_data(&scene, &recorded, &built.sample);
    if (cursor_left(&recorded.branches))
        add_branches(&scene, event, recorded.branches, &built.sample);
    event->exact_samples += is_exact;
    event->data_addresses += recorded.address != 0;
    if (transcriber->events_by_id && cursor_left(&recorded.counters) &&
        event->attr.read_format & PERF_FORMAT_ID)
        write_for_group(transcriber, event, &recorded, &built);
    else
        write_for(event, &built, recorded.period);
    if (transcriber->throttles && event->metric != NO_METRIC) {
        thread_builder_tally(built.builder, TALLY_THROTTLES, event->metric, transcriber->throttles);
        transcriber->throttles = 0;
    }
    return true;
}
