#include "common/perf/tasks.h"

#include "common/format/jit_dump_format.h"
#include "common/perf/lost_languages.h"

/* A process that has exited is still sampled while the kernel takes it apart. */
#define AFTERLIFE UINT64_C(2000000000)

/* The time of what came before the recording. It is after the kernel's mappings, which in old files
 * cover all addresses. */
enum { UNTIMED = 1 };

static void end_thread_blocks(struct task_thread *thread)
{
    g_clear_pointer(&thread->builder, thread_builder_finish);
}

static void free_thread(void *element)
{
    end_thread_blocks(element);
    g_free(element);
}

static void tell_of_life(const struct tasks *tasks, const struct task_thread *thread,
                         bool has_ended)
{
    if (tasks->on_life && thread->identity.number && !thread->has_exited)
        tasks->on_life(tasks->files.context, thread, has_ended, tasks->now);
}

static void tell_of_end(void *tid, void *thread, void *tasks)
{
    (void)tid;
    tell_of_life(tasks, thread, true);
}

static void end_image(struct tasks *tasks, struct task_process *process, enum end_reason reason)
{
    g_hash_table_foreach(process->threads, tell_of_end, tasks);
    g_hash_table_remove_all(process->threads);
    if (process->stream.number && tasks->notes_languages)
        note_lost_languages(process);
    if (process->stream.number && !process->is_cut_short)
        stream_builder_add(&process->stream,
                           end_fields(reason,
                                      process->living_threads ? tasks->now : process->exit_time,
                                      process->cpu_time, 0));
    stream_builder_flush(&process->stream);
    regions_clear(&process->regions);
    process->last_started = NULL;
    g_clear_pointer(&process->jit_dumps, g_array_unref);
    process->written_dumps = process->sampled_languages = 0;
    g_clear_pointer(&process->kernel_written, g_hash_table_unref);
    g_clear_pointer(&process->command, g_bytes_unref);
    g_clear_pointer(&process->first_argument, g_free);
    process->next_look = process->has_title = 0;
    process->stream = (struct stream_builder){.sink = tasks->sink};
    process->living_threads = process->thread_count = process->mapping_count = 0;
    memset(tasks->recent, 0, sizeof tasks->recent);
}

static void end_process(struct tasks *tasks, struct task_process *process)
{
    end_image(tasks, process, END_EXIT);
    g_hash_table_remove(tasks->processes, GUINT_TO_POINTER(process->pid));
    g_hash_table_unref(process->threads);
    g_free(process);
}

static struct task_process *known_process(const struct tasks *tasks, uint32_t pid)
{
    return g_hash_table_lookup(tasks->processes, GUINT_TO_POINTER(pid));
}

void tasks_init(struct tasks *tasks, struct block_sink *sink, mapped_file_opener *open,
                void *context)
{
    *tasks =
        (struct tasks){.sink = sink, .now = UNTIMED, .processes = g_hash_table_new(NULL, NULL)};
    tasks->stream_count = &tasks->own_count;
    mapped_files_init(&tasks->files, open, context);
}

void tasks_flush(struct tasks *tasks)
{
    GHashTableIter processes, threads;
    g_hash_table_iter_init(&processes, tasks->processes);
    for (struct task_process *process;
         g_hash_table_iter_next(&processes, NULL, (void **)&process);) {
        stream_builder_flush(&process->stream);
        g_hash_table_iter_init(&threads, process->threads);
        for (struct task_thread *thread; g_hash_table_iter_next(&threads, NULL, (void **)&thread);)
            if (thread->builder)
                thread_builder_flush(thread->builder);
    }
}

void tasks_finish(struct tasks *tasks)
{
    tasks->on_life = NULL; /* those that are left live on */
    g_autoptr(GList) processes = g_hash_table_get_values(tasks->processes);
    for (const GList *link = processes; link; link = link->next) {
        struct task_process *process = link->data;
        process->is_cut_short = tasks->awaits_exits && process->living_threads;
        end_process(tasks, process);
    }
    g_hash_table_unref(tasks->processes);
    g_queue_clear(&tasks->exited);
    regions_clear(&tasks->kernel);
    mapped_files_clear(&tasks->files);
}

struct task_thread *tasks_thread(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
    struct task_thread *thread = tasks->recent[tid % RECENT_THREADS];
    if (thread && thread->identity.tid == tid && thread->process->pid == pid)
        return thread;
    struct task_process *process = known_process(tasks, pid);
    if (!process) {
        process = g_new(struct task_process, 1);
        *process =
            (struct task_process){.pid = pid,
                                  .start_time = tasks->now,
                                  .threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread),
                                  .stream = {.sink = tasks->sink},
                                  .started_files = UINT32_MAX};
        g_hash_table_insert(tasks->processes, GUINT_TO_POINTER(pid), process);
    }
    thread = g_hash_table_lookup(process->threads, GUINT_TO_POINTER(tid));
    if (!thread) {
        thread = g_new(struct task_thread, 1);
        *thread = (struct task_thread){process, .identity = {.tid = tid}};
        g_strlcpy(thread->identity.name, pid ? "" : "swapper",
                  THREAD_NAME_SIZE); /* the idle task */
        g_hash_table_insert(process->threads, GUINT_TO_POINTER(tid), thread);
        process->living_threads++;
    }
    return tasks->recent[tid % RECENT_THREADS] = thread;
}

/* IDs are used again. */
static void forget_namesake(struct tasks *tasks, struct task_ids ids)
{
    struct task_process *process = known_process(tasks, ids.pid);
    const struct task_thread *thread =
        process ? g_hash_table_lookup(process->threads, GUINT_TO_POINTER(ids.tid)) : NULL;
    memset(tasks->recent, 0, sizeof tasks->recent);
    if (process && ids.pid != ids.parent_pid) {
        end_process(tasks, process);
    } else if (thread) {
        process->living_threads -= !thread->has_exited;
        g_hash_table_remove(process->threads, GUINT_TO_POINTER(ids.tid));
    }
}

/* A stream that has not begun gets them later. */
static void write_dumps(struct task_process *process)
{
    while (process->stream.number && process->jit_dumps &&
           process->written_dumps < process->jit_dumps->len)
        stream_builder_add(&process->stream,
                           jit_dump_fields(&g_array_index(process->jit_dumps, struct jit_dump_facts,
                                                          process->written_dumps++)));
}

static void add_dump(struct task_process *process, struct jit_dump_facts dump)
{
    if (!process->jit_dumps)
        process->jit_dumps = g_array_new(false, false, sizeof dump);
    for (guint i = 0; i < process->jit_dumps->len; i++)
        if (strcmp(g_array_index(process->jit_dumps, struct jit_dump_facts, i).path, dump.path) ==
            0)
            return;
    if (process->jit_dumps->len < MAX_JIT_DUMPS)
        g_array_append_val(process->jit_dumps, dump);
    write_dumps(process);
}

void tasks_fork(struct tasks *tasks, struct task_ids ids, bool is_birth)
{
    if (is_birth)
        forget_namesake(tasks, ids);
    struct task_thread *child = tasks_thread(tasks, ids.pid, ids.tid);
    const struct task_process *parent = known_process(tasks, ids.parent_pid);
    if (parent != child->process)
        child->process->parent_pid = ids.parent_pid;
    if (!is_birth || !parent)
        return;
    child->birth = tasks->now;
    const struct task_thread *creator =
        g_hash_table_lookup(parent->threads, GUINT_TO_POINTER(ids.parent_tid));
    if (creator && creator != child)
        task_thread_rename(child, creator->identity.name);
    if (parent != child->process) {
        child->process->regions = regions_copy(&parent->regions);
        child->process->command = parent->command ? g_bytes_ref(parent->command) : NULL;
        child->process->started_files = 0;
        for (guint i = 0; parent->jit_dumps && i < parent->jit_dumps->len; i++) {
            struct jit_dump_facts dump = g_array_index(parent->jit_dumps, struct jit_dump_facts, i);
            dump.flags |= JIT_DUMP_IS_INHERITED;
            add_dump(child->process, dump);
        }
    }
}

void tasks_exec(struct tasks *tasks, uint32_t pid)
{
    struct task_process *process = tasks_thread(tasks, pid, pid)->process;
    end_image(tasks, process, END_EXEC);
    process->start_time = tasks->now;
    process->started_files = 2; /* the kernel maps the program and its loader first */
}

void tasks_exit(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
    struct task_thread *thread = tasks_thread(tasks, pid, tid);
    struct task_process *process = thread->process;
    end_thread_blocks(thread);
    tell_of_life(tasks, thread, true);
    if (!thread->has_exited && !--process->living_threads) {
        process->exit_time = tasks->now;
        g_queue_push_tail(&tasks->exited, GUINT_TO_POINTER(pid));
    }
    thread->has_exited = true;
    for (; tasks->exited.length; g_queue_pop_head(&tasks->exited)) {
        struct task_process *oldest =
            known_process(tasks, GPOINTER_TO_UINT(g_queue_peek_head(&tasks->exited)));
        if (!oldest || oldest->living_threads || oldest->is_kept)
            continue;
        if (tasks->now - oldest->exit_time < AFTERLIFE)
            break;
        end_process(tasks, oldest);
    }
}

void task_thread_rename(struct task_thread *thread, const char *name)
{
    g_strlcpy(thread->identity.name, name, THREAD_NAME_SIZE);
    if (thread->builder)
        thread_builder_rename(thread->builder, &thread->identity);
}

void task_process_map(struct tasks *tasks, struct task_process *process, struct region region)
{
    if (region.is_executable && is_jit_dump_path(region.file->path))
        add_dump(process,
                 (struct jit_dump_facts){tasks->now, region.file->inode, region.file->path,
                                         tasks->has_other_clock ? JIT_DUMP_HAS_OTHER_CLOCK : 0});
    region.time = tasks->now;
    region.is_started = region.is_executable && process->started_files;
    /* A file may have several segments of code. */
    region.is_started |= region.is_executable && region.file == process->last_started;
    process->started_files -= region.is_started && region.file != process->last_started;
    process->last_started = region.is_started ? region.file : NULL;
    if (regions_add(&process->regions, region))
        process->remapped_at = tasks->now;
}

/* Without a command, a process is known by the name of its main thread. */
static void begin_stream(struct tasks *tasks, struct task_process *process,
                         const struct task_thread *sampled)
{
    const struct task_thread *main =
        g_hash_table_lookup(process->threads, GUINT_TO_POINTER(process->pid));
    const char *command = (main && *main->identity.name ? main : sampled)->identity.name;
    size_t size = strlen(command) + 1;
    if (process->command)
        command = g_bytes_get_data(process->command, &size);
    process->stream.number = ++*tasks->stream_count;
    process->number = process->number ? process->number : process->stream.number;
    stream_builder_add(
        &process->stream,
        start_fields(&(struct process_start){
            process->start_time > UNTIMED ? process->start_time : tasks->now, process->number,
            process->pid, process->parent_pid, command, MIN(size, MAX_COMMAND_SIZE)}));
    write_dumps(process);
}

struct thread_builder *task_thread_builder(struct tasks *tasks, struct task_thread *thread)
{
    struct task_process *process = thread->process;
    if (!process->stream.number)
        begin_stream(tasks, process, thread);
    if (!thread->identity.number) { /* 1 is kept for the main thread */
        thread->identity.number =
            thread->identity.tid == process->pid ? 1 : ++process->thread_count + 1;
        tell_of_life(tasks, thread, false);
    }
    if (!thread->builder)
        thread->builder = thread_builder_new(&process->stream, &thread->identity);
    if (thread->remapped_at != process->remapped_at)
        thread_builder_forget_stack(thread->builder);
    thread->remapped_at = process->remapped_at;
    return thread->builder;
}

static struct mapping_facts facts_of(const struct region *region)
{
    const struct mapped_file *file = region->file;
    struct mapping_facts facts = {.time = region->time,
                                  .start = region->start,
                                  .end = region->end,
                                  .file_size = file->size,
                                  .modified = file->modified,
                                  .build_id_size = file->build_id_size,
                                  .path = file->path};
    memcpy(facts.build_id, file->build_id, sizeof facts.build_id);
    if (file->kind == REGION_KERNEL) {
        facts.kind = MAPPING_KERNEL;
        facts.file_size = file->anchor;
    } else if (file->kind == REGION_MEMORY || file->kind == REGION_STACK ||
               (region->is_executable && mapped_file_holds_generated_code(file))) {
        facts.kind = MAPPING_ANONYMOUS;
    } else if (!region->is_executable) {
        facts.kind = MAPPING_FILE;
    } else if (region->high) {
        facts.kind = file->kind == REGION_VDSO ? MAPPING_VDSO : MAPPING_ELF;
        facts.start = region->low;
        facts.end = region->high;
        facts.bias = region->bias;
    } else {
        facts.kind = MAPPING_ELF_PART;
        facts.bias = region->start - region->offset;
    }
    return facts;
}

void task_process_write(struct tasks *tasks, struct task_process *process, struct region *region)
{
    if (region->file->kind == REGION_KERNEL) {
        if (!process->kernel_written)
            process->kernel_written = g_hash_table_new(NULL, NULL);
        if (!g_hash_table_add(process->kernel_written,
                              GSIZE_TO_POINTER(region->start ^ mix64((uintptr_t)region->file))))
            return;
    } else {
        region->is_written = true;
    }
    if (region->is_executable)
        region_place(&process->regions, region, &tasks->files, process->pid);
    struct mapping_facts facts = facts_of(region);
    if (region->is_executable)
        process->sampled_languages |= 1U << language_of_file(region->file->path);
    facts.id = ++process->mapping_count;
    stream_builder_add(&process->stream, mapping_fields(&facts));
    stream_builder_add(&process->stream,
                       (struct process_fields){RECORD_SAMPLED, 1, .numbers = {facts.id}});
}
