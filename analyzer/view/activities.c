#include "analyzer/view/activities.h"

#include "analyzer/load/kernel_cause.h"
#include "analyzer/load/source_objects.h"
#include "common/host/text.h"

/* A star at either end of a name stands for any text. Names of C go without their leading
 * underscores, and without glibc's prefixes. */
static const struct {
    enum activity activity;
    const char *names[32];
} known[] = {
    {ACTIVITY_ALLOCATING,
     {"malloc", "calloc", "realloc", "memalign", "aligned_alloc", "posix_memalign", "int_malloc",
      "int_realloc", "operator new*", "*rust_alloc*", "*rust_realloc", "*rdl_alloc*",
      "*rdl_realloc", "runtime.mallocgc*"}},
    {ACTIVITY_FREEING,
     {"free", "cfree", "int_free*", "operator delete*", "*rust_dealloc", "*rdl_dealloc"}},
    {ACTIVITY_THROWING,
     {"cxa_throw", "cxa_rethrow", "cxa_allocate_exception", "cxa_begin_catch", "cxa_end_catch",
      "Unwind_RaiseException*", "Unwind_Resume*", "std::rethrow_exception*", "std::__throw_*",
      "java.lang.Throwable.<init>", "java.lang.Throwable.fillInStackTrace", "runtime.gopanic",
      "*::rust_panic_with_hook"}},
    {ACTIVITY_LOCKING,
     {"pthread_mutex_lock*", "pthread_mutex_unlock*", "pthread_mutex_timedlock*",
      "pthread_rwlock_*", "sync.(*Mutex).*", "sync.(*RWMutex).*", "*::Mutex::lock",
      "*::Mutex::unlock", "*::Mutex::wake", "java.util.concurrent.locks.ReentrantLock.lock",
      "java.util.concurrent.locks.ReentrantLock.unlock"}},
    {ACTIVITY_CONTENDING,
     {"lll_lock_wait", "lll_lock_wake", "*::lock_contended", "*::read_contended",
      "*::write_contended", "*Mutex).lockSlow", "*Mutex).unlockSlow"}},
    {ACTIVITY_YIELDING,
     {"sched_yield", "<syscall:sched_yield>", "runtime.Gosched", "java.lang.Thread.yield*",
      "java.lang.Thread.onSpinWait"}},
    {ACTIVITY_READING, {"<syscall:read>", "<syscall:readv>", "<syscall:pread*"}},
    {ACTIVITY_WRITING, {"<syscall:write>", "<syscall:writev>", "<syscall:pwrite*"}},
    {ACTIVITY_IN_FUTEX, {"<syscall:futex>"}},
    {ACTIVITY_FAULTING, {FAULTS_NAME}},
    {ACTIVITY_COLLECTING, {COLLECTION_NAME}},
};

static bool fits(const char *name, size_t name_length, const char *pattern)
{
    const bool has_start = *pattern != '*';
    const char *core = pattern + !has_start;
    if (has_start && *name != *core)
        return false;
    const bool has_end = !g_str_has_suffix(core, "*");
    const size_t length = strlen(core) - !has_end;
    if (length > name_length || (has_start && has_end && length < name_length))
        return false;
    return has_start || has_end
               ? memcmp(name + (has_start ? 0 : name_length - length), core, length) == 0
               : memmem(name, name_length, core, length) != NULL;
}

static const char *without_prefixes(const char *name)
{
    static const char *const prefixes[] = {"GI_", "libc_"};
    name += strspn(name, "_");
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        name += g_str_has_prefix(name, prefixes[i]) ? strlen(prefixes[i]) : 0;
        name += strspn(name, "_");
    }
    return name;
}

uint32_t activities_of(const struct function *function)
{
    static const char *const allocators[] = {"libjemalloc", "libtcmalloc", "libmimalloc", NULL};
    const char *name = without_prefixes(function->name);
    const size_t length = strlen(name);
    uint32_t activities =
        function->object && text_has_any_prefix(function->object->name, allocators)
            ? ACTIVITY_ALLOCATING
            : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        for (const char *const *pattern = known[i].names; *pattern; pattern++)
            activities |= fits(name, length, *pattern) ? known[i].activity : 0;
    return activities;
}
