#include "common/perf/transcriber.h"

#include "common/perf/moved_text.h"
#include "common/perf/samples.h"

enum { MMAP2_ID_SIZE = 24, LONGEST_RECORDED_ID = 20, KSYMBOL_UNREGISTER = 1 };

struct transcriber *transcriber_new(struct block_sink *sink, mapped_file_opener *open,
                                    void *context)
{
    struct transcriber *transcriber = g_new0(struct transcriber, 1);
    tasks_init(&transcriber->tasks, sink, open, context);
    transcriber->walks_copies = true;
    transcriber->last_counts = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    return transcriber;
}

void transcriber_finish(struct transcriber *transcriber)
{
    tasks_finish(&transcriber->tasks);
    g_hash_table_unref(transcriber->last_counts);
    g_free(transcriber);
}

uint64_t transcriber_lost(const struct transcriber *transcriber)
{
    return MAX(transcriber->lost_records, transcriber->lost_in_total) + transcriber->lost_samples;
}

static uint32_t read_u32(struct cursor *body)
{
    return (uint32_t)cursor_fixed(body, sizeof(uint32_t));
}

static uint64_t read_u64(struct cursor *body)
{
    return cursor_fixed(body, sizeof(uint64_t));
}

static const char *read_name(struct cursor *body)
{
    if (!cursor_left(body) || !memchr(body->at, 0, cursor_left(body)))
        cursor_fail(body);
    return (const char *)body->at;
}

static void record_at_once(struct transcriber *transcriber, struct task_thread *thread)
{
    struct task_process *process = thread->process;
    if (!transcriber->command_of)
        return;
    if (!process->command && !process->stream.number)
        process->command = transcriber->command_of(process->pid);
    task_thread_builder(&transcriber->tasks, thread);
}

static bool take_comm(struct transcriber *transcriber, struct perf_record record)
{
    const uint32_t pid = read_u32(&record.body), tid = read_u32(&record.body);
    const char *name = read_name(&record.body);
    if (record.body.failed)
        return false;
    if (record.misc & PERF_RECORD_MISC_COMM_EXEC)
        tasks_exec(&transcriber->tasks, pid);
    struct task_thread *thread = tasks_thread(&transcriber->tasks, pid, tid);
    task_thread_rename(thread, name);
    record_at_once(transcriber, thread);
    return true;
}

static bool take_fork_or_exit(struct transcriber *transcriber, struct perf_record record)
{
    struct task_ids ids;
    const struct cursor fields = cursor_take(&record.body, sizeof ids);
    const bool has_time = read_u64(&record.body); /* perf gives none to those that it makes up */
    if (record.body.failed)
        return false;
    memcpy(&ids, fields.at, sizeof ids);
    if (record.type == PERF_RECORD_EXIT) {
        tasks_exit(&transcriber->tasks, ids.pid, ids.tid);
        return true;
    }
    tasks_fork(&transcriber->tasks, ids, has_time);
    if (has_time)
        record_at_once(transcriber, tasks_thread(&transcriber->tasks, ids.pid, ids.tid));
    return true;
}

static void read_file_identity(struct perf_record *record, struct mapped_file *file)
{
    struct cursor id = cursor_take(&record->body, MMAP2_ID_SIZE);
    if (id.failed)
        return;
    if (record->misc & PERF_NEWER_MISC_MMAP_BUILD_ID) {
        file->build_id_size = MIN(*id.at, LONGEST_RECORDED_ID);
        memcpy(file->build_id, id.end - LONGEST_RECORDED_ID, file->build_id_size);
    } else {
        read_u64(&id); /* the device, which a container sees under another number */
        file->inode = read_u64(&id);
        file->generation = read_u64(&id);
    }
}

/* The kernel's own mapping gives the address of a symbol in place of an offset, and may claim all
 * the address space. Its modules then replace their parts of that. */
static void map_in_kernel(struct tasks *tasks, struct region region, struct mapped_file file)
{
    const bool is_kernel_itself = g_str_has_prefix(file.path, KERNEL_NAME);
    file.kind = REGION_KERNEL;
    file.anchor = is_kernel_itself ? region.offset : region.start;
    if (region.end <= region.start && (is_kernel_itself || region.end != region.start))
        region.end = UINT64_MAX;
    if (!region.start && !is_kernel_itself) /* addresses were hidden from the recorder */
        return;
    region.start = MAX(region.start, 1); /* 0 stands for an address in no mapping */
    region.file = mapped_files_intern(&tasks->files, file);
    if (region.start < region.end)
        regions_add(&tasks->kernel, region);
}

static bool take_mapping(struct transcriber *transcriber, struct perf_record record)
{
    struct tasks *tasks = &transcriber->tasks;
    const uint32_t pid = read_u32(&record.body), tid = read_u32(&record.body);
    struct region region = {.start = read_u64(&record.body),
                            .is_executable = !(record.misc & PERF_RECORD_MISC_MMAP_DATA)};
    region.end = region.start + read_u64(&record.body);
    region.offset = read_u64(&record.body);
    struct mapped_file file = {0};
    if (record.type == PERF_RECORD_MMAP2) {
        read_file_identity(&record, &file);
        read_u64(&record.body); /* protection and flags */
    }
    file.path = (char *)read_name(&record.body);
    if (record.body.failed)
        return false;
    const uint16_t mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_KERNEL) {
        map_in_kernel(tasks, region, file);
    } else if (mode < PERF_RECORD_MISC_HYPERVISOR && region.start < region.end) {
        region.file = mapped_files_intern(&tasks->files, file);
        struct task_process *process = tasks_thread(tasks, pid, tid)->process;
        if (!is_moved_text(&process->regions, &region, &tasks->files, pid, transcriber->later))
            task_process_map(tasks, process, region);
    }
    return true;
}

/* Code that the kernel generated, such as a BPF program. */
static bool take_kernel_symbol(struct tasks *tasks, struct perf_record record)
{
    struct region region = {.start = read_u64(&record.body), .time = tasks->now};
    region.end = region.start + read_u32(&record.body);
    const uint32_t flags = read_u32(&record.body) >> 16;
    const struct mapped_file file = {.path = (char *)read_name(&record.body)};
    if (!record.body.failed && !(flags & KSYMBOL_UNREGISTER))
        map_in_kernel(tasks, region, file);
    return !record.body.failed;
}

static bool take_other_record(struct transcriber *transcriber, struct perf_record record,
                              uint64_t time)
{
    switch (record.type) {

    case PERF_RECORD_COMM:
        return take_comm(transcriber, record);
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return take_fork_or_exit(transcriber, record);
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return take_mapping(transcriber, record);
    case PERF_NEWER_RECORD_KSYMBOL:
        return take_kernel_symbol(&transcriber->tasks, record);
    case PERF_RECORD_LOST:
        read_u64(&record.body);
        transcriber->lost_records += read_u64(&record.body);
        break;
    case PERF_RECORD_LOST_SAMPLES: /* with no time, and not the ones that a BPF filter dropped */
        *(time ? &transcriber->lost_samples : &transcriber->lost_in_total) +=
            record.misc >> 15 ? 0 : read_u64(&record.body);
        break;
    case PERF_RECORD_THROTTLE:
        transcriber->throttles++;
        break;
    default:
        break;
    }
    return !record.body.failed;
}

void transcriber_take(struct transcriber *transcriber, struct transcribed_event *event,
                      const void *record, uint64_t time)
{
    struct tasks *tasks = &transcriber->tasks;
    /* Streams order mappings and samples by time, so a recording that has none needs some. */
    tasks->now =
        event->attr.sample_type & PERF_SAMPLE_TIME ? MAX(tasks->now, time) : tasks->now + 1;
    tasks->has_other_clock = !event->attr.use_clockid || event->attr.clockid != CLOCK_MONOTONIC;
    transcriber->malformed_records +=
        !(perf_record_at(record).type == PERF_RECORD_SAMPLE
              ? transcribe_sample(transcriber, event, record)
              : take_other_record(transcriber, perf_record_at(record), time));
}
