#include "collector/record/archivist.h"

#include "collector/record/analyzer_run.h"
#include "collector/record/held_file.h"
#include "collector/record/process.h"
#include "collector/record/rights.h"
#include "common/base/sys.h"
#include "common/elf/go_table.h"
#include "common/store/archive.h"
#include "common/store/companions.h"
#include "common/store/jit_dump_files.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/resource.h>
#include <unistd.h>

enum { SPARE_DESCRIPTORS = 32, MOST_HELD = 16384 };

struct archivist {
    const struct live_run *run;
    GThread *thread;
    atomic_bool must_stop;
    /* by held_key; spares, which no stream has named, by held_key_without_folder */
    GHashTable *files;
    GHashTable *ended;    /* the numbers of streams that can bring no more news */
    GQueue idle, wanted;  /* open files that have not been sampled, oldest first; those to copy */
    GAsyncQueue *offered; /* struct held_file, from other threads */
    uint64_t most_idle;
    bool needs_analyzer; /* for what only DWARF tells, or to say what is missing */
};

static void make_idle(struct archivist *archivist, struct held_file *file)
{
    g_queue_push_tail(&archivist->idle, file);
    if (archivist->idle.length > archivist->most_idle)
        held_file_let_go(g_queue_pop_head(&archivist->idle));
}

static void open_held(struct archivist *archivist, struct held_file *file)
{
    g_autofree char *key = held_key_without_folder(&file->identity);
    struct held_file *spare = g_hash_table_lookup(archivist->files, key);
    const bool has_spare = spare && spare->fd >= 0 &&
                           (!file->identity.size || file->identity.size == spare->identity.size);
    if (!has_spare || !(*file->identity.build_id || spare->foreign))
        file->fd = open_original(&file->identity);
    if (has_spare && file->fd < 0)
        held_file_open_from(file, spare);
    if (file->fd >= 0)
        make_idle(archivist, file);
}

static void take_hold(struct archivist *archivist, const struct mapping *mapping)
{
    g_autofree char *key = held_key(&mapping->file);
    archivist->needs_analyzer |=
        !key && (mapping->was_sampled || mapping->file.kind == MAPPING_ANONYMOUS);
    if (!key)
        return;
    struct held_file *file = g_hash_table_lookup(archivist->files, key);
    if (!file) {
        file = held_file_new(&mapping->file);
        g_hash_table_insert(archivist->files, g_steal_pointer(&key), file);
    }
    if (file->fd < 0 && !file->is_wanted)
        open_held(archivist, file);
    if (mapping->was_sampled && file->fd >= 0 && !file->is_wanted) {
        file->is_wanted = true;
        g_queue_remove(&archivist->idle, file);
        g_queue_push_tail(&archivist->wanted, file);
    }
    archivist->needs_analyzer |= mapping->was_sampled && !file->is_wanted;
}

static void take_spare(struct archivist *archivist, struct held_file *file)
{
    char *key = held_key_without_folder(&file->identity);
    struct held_file *former = g_hash_table_lookup(archivist->files, key);
    if (former) {
        g_queue_remove(&archivist->idle, former);
        if (!file->foreign)
            file->foreign = g_steal_pointer(&former->foreign);
    }
    g_hash_table_replace(archivist->files, key, file);
    make_idle(archivist, file);
}

static void take_sampled(struct archivist *archivist, struct held_file *file)
{
    g_autofree char *key = held_key(&file->identity);
    struct held_file *former = key ? g_hash_table_lookup(archivist->files, key) : NULL;
    if (!key || (former && former->is_wanted)) {
        held_file_free(file);
        return;
    }
    if (former)
        g_queue_remove(&archivist->idle, former);
    g_hash_table_replace(archivist->files, g_steal_pointer(&key), file);
    g_queue_push_tail(&archivist->wanted, file);
}

static void take_offers(struct archivist *archivist)
{
    for (struct held_file *file; (file = g_async_queue_try_pop(archivist->offered));)
        (file->is_wanted ? take_sampled : take_spare)(archivist, file);
}

/* The names are in this host's /tmp, and the rank that runs the analyzer may be on another. */
static void copy_jit_map(const char *experiment, const struct stream_index *index)
{
    g_autoptr(GBytes) names = read_live_jit_map(experiment, index);
    g_autofree char *path = archive_jit_map_path(experiment, index);
    g_autoptr(GError) error = NULL;
    if (names && !archive_store_bytes(path, names, &error))
        say("warning: generated code will have no names: %s", error->message);
}

static void copy_jit_dumps(const char *experiment, const struct stream_index *index)
{
    g_autoptr(GError) error = NULL;
    if (!jit_dumps_archive(experiment, index, experiment, &error))
        say("warning: generated code has names only while its jitdump stays: %s", error->message);
}

static void read_stream(struct archivist *archivist, uint32_t number)
{
    if (g_hash_table_contains(archivist->ended, GUINT_TO_POINTER(number)))
        return;
    g_autofree char *path = run_stream_path(archivist->run, number);
    g_autoptr(stream_index) index = stream_index_read(path, NULL);
    take_offers(archivist); /* which may be of the files that it names */
    for (guint i = 0; index && i < index->mappings->len; i++)
        take_hold(archivist, &g_array_index(index->mappings, struct mapping, i));
    archivist->needs_analyzer |= index && index->language_facts[LANGUAGE_PYTHON] &&
                                 archivist->run->asked->archive == ARCHIVE_ON;
    archivist->needs_analyzer |=
        index && index->side_blocks[BLOCK_CODE] && archivist->run->asked->archive == ARCHIVE_ON;
    if (index && archivist->must_stop)
        copy_jit_dumps(archivist->run->experiment_path, index);
    if (index && archivist->run->launch && archivist->must_stop)
        copy_jit_map(archivist->run->experiment_path, index);
    if (index && index->has_ended && index->end_reason == END_EXIT)
        g_hash_table_add(archivist->ended, GUINT_TO_POINTER(number));
}

static void read_news(struct archivist *archivist)
{
    struct control *control = archivist->run->control;
    control->news_futex = NEWS_NONE;
    take_offers(archivist);
    for (uint32_t slot = 0; slot < NEWS_SLOTS; slot++)
        if (control->has_news[slot] && atomic_exchange(&control->has_news[slot], false))
            for (uint64_t number = slot; number <= control->stream_count; number += NEWS_SLOTS)
                read_stream(archivist, (uint32_t)number);
}

/* A split unit's addresses are in .debug_addr. */
static bool copy_companions(struct archivist *archivist, const struct held_file *file)
{
    g_autoptr(elf_file) object = elf_file_adopt(fcntl(file->fd, F_DUPFD_CLOEXEC, 0));
    if (!object)
        return false;
    g_autofree char *key = archive_key(&file->identity);
    struct companions companions;
    companions_init(&companions, archivist->run->experiment_path, file->identity.path, key);
    const struct elf_file *debug =
        elf_file_has_dwarf(object)
            ? object
            : companions_debug_file(&companions, object, file->identity.build_id);
    const char *servers = g_getenv("DEBUGINFOD_URLS");
    const bool wants_sources = archivist->run->asked->archive == ARCHIVE_ON;
    archivist->needs_analyzer |= !debug && servers && *servers;
    /* Go's own table names the sources too. */
    archivist->needs_analyzer |= wants_sources && is_go_program(object);
    bool needs_shared;
    if (debug && elf_file_has_dwarf(debug)) {
        companions_shared_dwarf(&companions, debug, &needs_shared);
        archivist->needs_analyzer |= wants_sources ||
                                     elf_file_section(debug, ".debug_addr", NULL) ||
                                     elf_file_section(debug, ".zdebug_addr", NULL);
    }
    const bool is_copied = companions_archive(&companions, NULL);
    companions_clear(&companions);
    return is_copied;
}

/* False if nothing was waiting. */
static bool copy_one(struct archivist *archivist)
{
    struct held_file *file = g_queue_pop_head(&archivist->wanted);
    if (!file)
        return false;
    g_autofree char *key = held_key(&file->identity);
    if (launch_claim(archivist->run->launch, key) &&
        (!archive_store_object(archivist->run->experiment_path, &file->identity, file->fd, NULL) ||
         (file->foreign && !companions_archive(file->foreign, NULL)) ||
         !copy_companions(archivist, file)))
        archivist->needs_analyzer = true;
    held_file_let_go(file);
    return true;
}

/* Taking hold is urgent and copying is not, so news is read between any two copies. */
static void *work(void *state)
{
    struct archivist *archivist = state;
    atomic_uint *futex = &archivist->run->control->news_futex;
    for (read_news(archivist); !archivist->must_stop; read_news(archivist)) {
        unsigned expected = NEWS_NONE;
        if (!copy_one(archivist) && atomic_compare_exchange_strong(futex, &expected, NEWS_AWAITED))
            SYS(SYS_futex, futex, FUTEX_WAIT, NEWS_AWAITED);
    }
    return NULL;
}

struct archivist *archivist_start(const struct live_run *watched)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = MAX(limit.rlim_cur, MIN(limit.rlim_max, MOST_HELD));
    setrlimit(RLIMIT_NOFILE, &limit);
    struct archivist *archivist = g_new(struct archivist, 1);
    *archivist = (struct archivist){
        .run = watched,
        .files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, held_file_free),
        .ended = g_hash_table_new(NULL, NULL),
        .offered = g_async_queue_new(),
        .most_idle = (MAX(limit.rlim_cur, SPARE_DESCRIPTORS) - SPARE_DESCRIPTORS) / 2};
    archivist->thread = g_thread_try_new("archivist", work, archivist, NULL);
    return archivist;
}

static void wake(const struct archivist *archivist)
{
    struct control *control = archivist->run->control;
    control->news_futex = NEWS_POSTED;
    SYS(SYS_futex, &control->news_futex, FUTEX_WAKE, 1);
}

void archivist_offer(struct archivist *archivist, const char *path, int fd, pid_t pid,
                     bool was_sampled)
{
    if (pid) /* the file's debug information names sources */
        rights_note(archivist->run, pid);
    struct held_file *file = held_file_from(archivist->run->experiment_path, path, fd, pid);
    if (!file)
        return;
    file->is_wanted = was_sampled;
    g_async_queue_push(archivist->offered, file);
    wake(archivist);
}

/* Unlike us, the analyzer can be stopped with Ctrl-C. */
void archivist_run_analyzer(const char *experiment_path)
{
    if (!analyzer_run("-archive", experiment_path))
        say("warning: the archive is not complete; finish it with 'analyzer -archive %s'",
            experiment_path);
}

void archivist_stop(struct archivist *archivist)
{
    if (!archivist)
        return;
    archivist->must_stop = true;
    wake(archivist);
    if (archivist->thread)
        g_thread_join(g_steal_pointer(&archivist->thread));
}

void archivist_finish(struct archivist *archivist)
{
    if (!archivist)
        return;
    struct control *control = archivist->run->control;
    archivist_stop(archivist);
    take_offers(archivist);
    /* All of them: a forked child announces nothing, and a killed process may not have got to it.
     */
    g_hash_table_remove_all(archivist->ended);
    for (uint32_t number = control->stream_count; number; number--) {
        read_stream(archivist, number);
        while (copy_one(archivist))
            continue;
    }
    g_queue_clear(&archivist->idle);
    g_async_queue_unref(archivist->offered);
    g_hash_table_unref(archivist->files);
    g_hash_table_unref(archivist->ended);
    g_autofree char *experiment = run_find_experiment(archivist->run);
    if (archivist->needs_analyzer && !archivist->run->launch && experiment)
        archivist_run_analyzer(experiment);
    g_free(archivist);
}
