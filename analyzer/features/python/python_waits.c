#include "analyzer/features/python/python_waits.h"

#include "common/format/python_format.h"

/* From the system call out to the method that Python code has called. */
enum { DEEPEST_METHOD = 10 };

/* The standard modules that are written in C and wait by themselves. */
enum module { MODULE_OTHER, MODULE_QUEUE, MODULE_MULTIPROCESSING };

/* A function of the standard library, by the end of its file's path and its unqualified name. */
struct library_function {
    const char *file, *name;
};

/* The first that fits the innermost Python frames holds. Any other wait is for a lock. */
static const struct known_wait {
    enum wait_purpose purpose;
    struct library_function function, caller;
} known_waits[] = {
    {PURPOSE_LOCK, {"/threading.py", "wait"}, {"/threading.py", "acquire"}}, /* a semaphore */
    {PURPOSE_CONDITION, .function = {"/threading.py", "wait"}},
    {PURPOSE_JOIN, .function = {"/threading.py", "join"}},
    {PURPOSE_JOIN, .function = {"/threading.py", "_wait_for_tstate_lock"}},
    {PURPOSE_JOIN, .function = {"/threading.py", "_shutdown"}},
    {PURPOSE_CONDITION, .function = {"/concurrent/futures/thread.py", "_worker"}},
    {PURPOSE_CONDITION, .function = {"/multiprocessing/pool.py", "_handle_tasks"}},
    {PURPOSE_CONDITION, .function = {"/multiprocessing/synchronize.py", "wait"}},
    /* One reader of such a queue holds its lock while it waits for data, and the others line up. */
    {PURPOSE_CONDITION,
     {"/multiprocessing/synchronize.py", "__enter__"},
     {"/multiprocessing/queues.py", "get"}},
    {PURPOSE_CONDITION, .function = {"/multiprocessing/queues.py", "get"}},
    {PURPOSE_CONDITION, .function = {"/multiprocessing/queues.py", "put"}},
};

/* An extension is known by its file, and a module that is built in by any symbols that it has. */
static enum module module_of(const struct site *site)
{
    if (!site->object || site->object->identity->kind != MAPPING_ELF)
        return MODULE_OTHER;
    if (g_str_has_prefix(site->object->name, "_multiprocessing."))
        return MODULE_MULTIPROCESSING;
    const char *symbol = load_object_function(site->object, site->address)->name;
    return g_str_has_prefix(site->object->name, "_queue.") ||
                   (symbol && g_str_has_prefix(symbol, "_queue_SimpleQueue_get"))
               ? MODULE_QUEUE
               : MODULE_OTHER;
}

static enum module module_at(struct python_sites *sites, const struct resolver *resolver,
                             uint32_t site)
{
    const struct cached_address *known = address_cache_find(&sites->modules, site, 1);
    if (known->context)
        return known->site;
    pthread_mutex_lock(resolver->mutex);
    const enum module module = module_of(site_at(resolver->sites, site));
    pthread_mutex_unlock(resolver->mutex);
    address_cache_add(&sites->modules, (struct cached_address){site, 1, module});
    return module;
}

/* `outward` is 0 for the innermost. NULL if it is unknown. */
static const struct python_function *function_at(const struct rewriting *rewriting,
                                                 uint32_t outward)
{
    const struct description *said = &rewriting->said;
    for (uint32_t i = said->state & PYTHON_LACKS_INNER ? 0 : said->word_count; i--;)
        if (!python_word_is_anchor(said->words[i]) && !outward--)
            return g_hash_table_lookup(python_image_of(rewriting->image)->functions,
                                       GUINT_TO_POINTER(python_word_function(said->words[i])));
    return NULL;
}

static bool is_function(const struct python_function *function, struct library_function wanted)
{
    if (!function || !g_str_has_suffix(function->source->file.path, wanted.file))
        return false;
    const char *dot = strrchr(function->name, '.');
    return strcmp(dot ? dot + 1 : function->name, wanted.name) == 0;
}

static enum wait_purpose purpose_of_futex(const struct rewriting *rewriting)
{
    const struct python_function *function = function_at(rewriting, 0),
                                 *caller = function_at(rewriting, 1);
    for (const struct known_wait *wait = known_waits; wait < known_waits + COUNT_OF(known_waits);
         wait++)
        if (is_function(function, wait->function) &&
            (!wait->caller.file || is_function(caller, wait->caller)))
            return wait->purpose;
    return function ? PURPOSE_LOCK : PURPOSE_UNKNOWN;
}

/* A pool of processes hands out its work, and gets the results, through pipes. */
static enum wait_purpose purpose_of_pipe(const struct rewriting *rewriting)
{
    static const struct library_function idlers[] = {
        {"/multiprocessing/pool.py", "worker"},
        {"/multiprocessing/pool.py", "_handle_results"},
        {"/multiprocessing/resource_tracker.py", "main"},
        {"/concurrent/futures/process.py", "_process_worker"}};
    for (uint32_t outward = 0; outward < DEEPEST_METHOD; outward++) {
        const struct python_function *function = function_at(rewriting, outward);
        for (size_t i = 0; i < COUNT_OF(idlers); i++)
            if (is_function(function, idlers[i]))
                return PURPOSE_HOUSEKEEPING;
        if (!function || !strstr(function->source->file.path, "/multiprocessing/"))
            break;
    }
    return PURPOSE_UNKNOWN;
}

enum wait_purpose python_wait_purpose(struct python_sites *sites, const struct rewriting *rewriting,
                                      struct machine_stack machine)
{
    uint32_t called = machine.count; /* where the C library's frames begin */
    while (called && (machine.roles[called - 1] == CODE_C_LIBRARY ||
                      machine.roles[called - 1] == CODE_THREAD_WAIT))
        called--;
    if (!called)
        return PURPOSE_UNKNOWN;
    if (called < machine.count && waits_for_gil(machine.roles, called))
        return PURPOSE_LOCK;
    if (machine.roles[called - 1] < CODE_INTERPRETER &&
        module_at(sites, rewriting->resolver, machine.sites[called - 1]) == MODULE_OTHER)
        return PURPOSE_UNKNOWN;
    if (rewriting->awaited == AWAITS_PIPE)
        return purpose_of_pipe(rewriting);
    if (rewriting->awaited != AWAITS_FUTEX)
        return rewriting->awaited == AWAITS_TIME ? PURPOSE_SLEEP : PURPOSE_UNKNOWN;
    for (uint32_t i = called - MIN(called, DEEPEST_METHOD); i < called; i++)
        if (module_at(sites, rewriting->resolver, machine.sites[i]) == MODULE_QUEUE)
            return PURPOSE_CONDITION;
    return purpose_of_futex(rewriting);
}
