#include "collector/wall/watched_image.h"

#include "collector/outside/originals.h"
#include "collector/outside/target.h"
#include "collector/record/process.h"
#include "collector/wall/languages.h"
#include "common/base/sys.h"
#include "common/format/wall_format.h"
#include "common/host/files.h"

#include <inttypes.h>

/* No event tells us of a library that has been replaced by another, so each is looked up again
 * before it is trusted for longer than this. */
enum { TRUSTED_FOR = 5 * NS_PER_MS };

/* After a search of the mappings has found nothing new, the next waits so many times as long as
 * that took. */
enum { SEARCH_SPACING = 200 };

/* A build runs the same few programs again and again, and each of many others once. */
enum { MOST_UNUSED_FILES = 16, LONGEST_UNUSED = 100 * NS_PER_MS };

static int open_mapped(void *context, struct mapped_file *file, uint32_t pid)
{
    struct watched_run *shared = context;
    if (!process_has_spare_descriptors())
        return -1;
    shared->opened_files++;
    return originals_open(file, (pid_t)pid, shared->run,
                          file->inode == shared->runtime_inode ? NULL : shared->archivist);
}

void watched_run_init(struct watched_run *shared, const struct live_run *recorded,
                      struct archivist *archivist)
{
    struct stat runtime = {0};
    if (recorded->runtime_path)
        stat(recorded->runtime_path, &runtime);
    *shared =
        (struct watched_run){.run = recorded,
                             .archivist = archivist,
                             .folder = folder_sink_for(recorded->experiment_path, recorded->name),
                             .outdated_files = g_ptr_array_new(),
                             .images = g_hash_table_new(NULL, NULL),
                             .runtime_inode = runtime.st_ino,
                             .next_serial = FIRST_COMPANION_SERIAL,
                             .mapping_count = FIRST_COMPANION_MAPPING};
    shared->folder.suffix = COMPANION_SUFFIX;
    tasks_init(&shared->tasks, &shared->folder.sink, open_mapped, shared);
}

void watched_run_tidy(struct watched_run *shared)
{
    if (!shared->unused_since || (shared->opened_files < MOST_UNUSED_FILES &&
                                  shared->tasks.now - shared->unused_since < LONGEST_UNUSED))
        return;
    g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
    g_autoptr(GList) images = g_hash_table_get_values(shared->images);
    for (const GList *link = images; link; link = link->next) {
        const struct watched_image *image = link->data;
        for (GTreeNode *node = range_map_after(image->process.regions.all, 0); node;
             node = g_tree_node_next(node))
            g_hash_table_add(used, ((const struct region *)g_tree_node_key(node))->file);
    }
    originals_close_unless(&shared->tasks.files, shared->outdated_files, used);
    shared->opened_files = 0;
    shared->unused_since = 0;
}

void watched_run_clear(struct watched_run *shared)
{
    g_hash_table_unref(shared->images);
    originals_give_back(&shared->tasks.files, shared->outdated_files);
    g_ptr_array_unref(shared->outdated_files);
    tasks_finish(&shared->tasks);
}

struct watched_image *watched_image_new(struct watched_run *shared, pid_t pid, uint32_t stream,
                                        bool has_runtime)
{
    struct watched_image *image = g_new(struct watched_image, 1);
    *image = (struct watched_image){
        .shared = shared,
        .process = {.pid = (uint32_t)pid,
                    .stream = {&shared->folder.sink, stream, .serial = shared->next_serial},
                    .mapping_count = shared->mapping_count},
        .has_runtime = has_runtime,
        .threads = g_hash_table_new(NULL, NULL),
        .confirmed_at = g_hash_table_new(NULL, NULL),
        .proven_stacks =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
        .awaited = g_hash_table_new(NULL, NULL)};
    return image;
}

void watched_image_free(struct watched_image *image)
{
    languages_close(image);
    g_clear_pointer(&image->samples, thread_builder_finish);
    stream_builder_flush(&image->process.stream);
    struct watched_run *shared = image->shared;
    shared->next_serial = MAX(shared->next_serial, image->process.stream.serial);
    shared->mapping_count = MAX(shared->mapping_count, image->process.mapping_count);
    if (image->mappings_read_at && !shared->unused_since)
        shared->unused_since = shared->tasks.now;
    regions_clear(&image->process.regions);
    g_hash_table_unref(image->threads);
    g_hash_table_unref(image->confirmed_at);
    g_hash_table_unref(image->proven_stacks);
    g_hash_table_unref(image->awaited);
    g_free(image);
}

static bool is_known(struct regions *regions, const struct region *region)
{
    const struct region *known = regions_find(regions, region->start);
    return known && known->file == region->file && known->end >= region->end &&
           known->start - known->offset == region->start - region->offset;
}

/* The loader is the one library whose entry point a stack may end in. */
static bool may_have_started_in(const struct mapped_file *file, const char *program)
{
    const char *name = strrchr(file->path, '/');
    return (program && g_str_has_prefix(program, file->path)) ||
           (name && g_str_has_prefix(name, "/ld-"));
}

/* By its name, which is the run's own, since a stacked file system may show another inode. */
static bool has_control_page(const struct watched_image *image, const GArray *mappings)
{
    g_autofree char *name = g_strconcat("/", image->shared->run->name, CONTROL_SUFFIX, NULL);
    for (guint i = 0; i < mappings->len; i++)
        if (strstr(g_array_index(mappings, struct target_mapping, i).path, name))
            return true;
    return false;
}

static void read_mappings(struct watched_image *image)
{
    struct tasks *tasks = &image->shared->tasks;
    struct regions *regions = &image->process.regions;
    const pid_t pid = (pid_t)image->process.pid;
    const uint64_t start = sys_clock(CLOCK_THREAD_CPUTIME_ID);
    if (!image->mappings_read_at)
        originals_retire(&tasks->files, image->shared->outdated_files);
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid),
                    *program = g_file_read_link(link, NULL);
    g_autoptr(GArray) mappings = target_mappings(pid);
    image->is_stranger = image->has_runtime && mappings->len && !has_control_page(image, mappings);
    bool has_news = false;
    for (guint i = 0; i < mappings->len && !image->is_stranger; i++) {
        if (!g_array_index(mappings, struct target_mapping, i).is_executable)
            continue;
        struct region region = target_region(pid, mappings, i, &tasks->files);
        g_hash_table_insert(image->confirmed_at, GSIZE_TO_POINTER(region.start),
                            GSIZE_TO_POINTER(tasks->now));
        if (is_known(regions, &region))
            continue;
        region.time = tasks->now;
        region.is_started = may_have_started_in(region.file, program);
        has_news = true;
        if (regions_add(regions, region))
            image->process.remapped_at = tasks->now;
    }
    image->mappings_read_at = tasks->now;
    image->next_search =
        tasks->now + (has_news ? 0 : SEARCH_SPACING * (sys_clock(CLOCK_THREAD_CPUTIME_ID) - start));
    image->sought_languages = has_news ? 0 : image->sought_languages;
}

static bool is_still_mapped(struct watched_image *image, const struct region *region)
{
    const uint64_t now = image->shared->tasks.now;
    void *const key = GSIZE_TO_POINTER(region->start);
    if (region->is_started || region->file->kind != REGION_FILE ||
        now - GPOINTER_TO_SIZE(g_hash_table_lookup(image->confirmed_at, key)) < TRUSTED_FOR)
        return true;
    g_autofree char *link = g_strdup_printf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64,
                                            image->process.pid, region->start, region->end),
                    *path = g_file_read_link(link, NULL);
    g_hash_table_insert(image->confirmed_at, key, GSIZE_TO_POINTER(now));
    return path && g_str_has_prefix(path, region->file->path);
}

const struct code_object *watched_image_code(struct watched_image *image, uint64_t address,
                                             bool is_sure)
{
    struct tasks *tasks = &image->shared->tasks;
    struct region *region = regions_find(&image->process.regions, address);
    if (region ? !is_still_mapped(image, region) : is_sure)
        image->is_outdated |= tasks->now >= image->next_search;
    if (!region)
        return NULL;
    region_place(&image->process.regions, region, &tasks->files, image->process.pid);
    return region_code(region);
}

bool watched_image_refresh(struct watched_image *image)
{
    const bool is_due = (image->is_outdated || !image->mappings_read_at) &&
                        image->mappings_read_at != image->shared->tasks.now;
    if (is_due)
        read_mappings(image);
    image->is_outdated &= !is_due;
    return is_due;
}

bool watched_image_is_runtime(struct watched_image *image, uint64_t address)
{
    const struct region *region = regions_find(&image->process.regions, address);
    return image->has_runtime && region && region->file->inode == image->shared->runtime_inode;
}

void watched_image_use(struct watched_image *image, uint64_t address)
{
    struct region *region = regions_find(&image->process.regions, address);
    if (region && !region->is_written)
        task_process_write(&image->shared->tasks, &image->process, region);
}

void watched_image_record(struct watched_image *image, struct process_fields fields)
{
    stream_builder_add(&image->process.stream, fields);
}

struct thread_builder *watched_image_samples(struct watched_image *image,
                                             const struct thread_identity *thread)
{
    if (!image->samples)
        image->samples = thread_builder_new(&image->process.stream, thread);
    else if (thread->number != image->writer.number ||
             strcmp(thread->name, image->writer.name) != 0)
        thread_builder_rename(image->samples, thread);
    image->writer = *thread;
    return image->samples;
}

void watched_image_flush(struct watched_image *image)
{
    stream_builder_flush(&image->process.stream);
    if (image->samples)
        thread_builder_flush(image->samples);
}
