#include "analyzer/features/java/java_waits.h"

#include "analyzer/features/java/java_names.h"
#include "common/host/text.h"

#define CONCURRENT "java.util.concurrent."

enum java_hint java_hint_of(const char *name)
{
    static const struct {
        const char *prefix;
        enum java_hint hint;
    } hints[] = {{"java.lang.Object.wait", HINT_SUSPENDS},
                 {"jdk.internal.misc.Unsafe.park", HINT_SUSPENDS},
                 {CONCURRENT "locks.ReentrantLock", HINT_LOCK},
                 {CONCURRENT "locks.ReentrantReadWriteLock", HINT_LOCK},
                 {CONCURRENT "locks.StampedLock", HINT_LOCK},
                 {CONCURRENT "Semaphore", HINT_LOCK},
                 {"java.lang.Thread.sleep", HINT_SLEEP},
                 {"java.lang.VirtualThread.sleep", HINT_SLEEP},
                 {"java.lang.Thread.join", HINT_JOIN},
                 {"java.lang.VirtualThread.join", HINT_JOIN},
                 {"java.lang.ref.Reference.waitForReferencePendingList", HINT_HOUSEKEEPING},
                 {"java.lang.ref.Finalizer$FinalizerThread.run", HINT_HOUSEKEEPING},
                 {"jdk.internal.ref.CleanerImpl.run", HINT_HOUSEKEEPING},
                 {"java.lang.VirtualThread.takeVirtualThreadListToUnblock", HINT_HOUSEKEEPING},
                 {CONCURRENT "ThreadPoolExecutor.runWorker", HINT_RUNS_TASK},
                 {CONCURRENT "ForkJoinTask.doExec", HINT_RUNS_TASK},
                 {CONCURRENT "ThreadPoolExecutor.getTask", HINT_CONDITION},
                 {CONCURRENT "ForkJoinPool.awaitWork", HINT_CONDITION}};
    static const char *const jdk[] = {"java.", "jdk.", "sun.", NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(hints); i++)
        if (g_str_has_prefix(name, hints[i].prefix))
            return hints[i].hint;
    return text_has_any_prefix(name, jdk) ? HINT_NONE : HINT_PROGRAM;
}

static enum java_hint hint_at(const struct rewriting *rewriting, struct java_word word)
{
    const struct java_method *method = java_method_numbered(rewriting->image, word.number);
    return method ? method->function->hint : HINT_PROGRAM;
}

static bool runs_task(const struct rewriting *rewriting)
{
    for (uint32_t i = 0; i < rewriting->said.word_count; i++) {
        const struct java_word word = java_word_unpack(rewriting->said.words[i]);
        if (word.kind == JAVA_WORD_METHOD && hint_at(rewriting, word) == HINT_RUNS_TASK)
            return true;
    }
    return false;
}

/* A thread that sleeps in the JVM without having asked to is kept from its work: by a monitor, a
 * class that another thread initialises, or a pause. */
static enum wait_purpose purpose_of_methods(const struct rewriting *rewriting, bool is_in_jvm,
                                            bool *has_method)
{
    static const enum wait_purpose purposes[] = {[HINT_CONDITION] = PURPOSE_CONDITION,
                                                 [HINT_LOCK] = PURPOSE_LOCK,
                                                 [HINT_SLEEP] = PURPOSE_SLEEP,
                                                 [HINT_JOIN] = PURPOSE_JOIN,
                                                 [HINT_HOUSEKEEPING] = PURPOSE_HOUSEKEEPING};
    bool is_suspended = false;
    for (uint32_t i = rewriting->said.word_count; i--;) {
        const struct java_word word = java_word_unpack(rewriting->said.words[i]);
        if (word.kind != JAVA_WORD_METHOD)
            continue;
        const enum java_hint hint = hint_at(rewriting, word);
        *has_method = true;
        if (!is_in_jvm)
            return PURPOSE_UNKNOWN; /* the system call tells */
        if (hint > HINT_SUSPENDS)
            return hint == HINT_SLEEP && runs_task(rewriting) ? PURPOSE_TASK_SLEEP : purposes[hint];
        is_suspended |= hint == HINT_SUSPENDS;
        if (hint == HINT_PROGRAM || !is_suspended)
            break;
    }
    return is_suspended ? PURPOSE_CONDITION : PURPOSE_LOCK;
}

enum wait_purpose java_purpose(struct java_sites *sites, const struct rewriting *rewriting,
                               const uint32_t *machine, uint32_t count)
{
    uint32_t inner = count;
    while (inner && java_site_owner(sites, rewriting, machine[inner - 1]) == OWNER_PLUMBING)
        inner--;
    const bool is_in_jvm =
        inner && java_site_owner(sites, rewriting, machine[inner - 1]) == OWNER_JVM;
    bool has_method = false;
    const enum wait_purpose purpose = purpose_of_methods(rewriting, is_in_jvm, &has_method);
    if (has_method)
        return purpose;
    if (!is_in_jvm || rewriting->status > WALK_GUESSED)
        return PURPOSE_UNKNOWN;
    enum wait_purpose own = PURPOSE_HOUSEKEEPING;
    for (uint32_t i = 0; i < inner; i++) {
        if (java_site_owner(sites, rewriting, machine[i]) == OWNER_GENERATED)
            return PURPOSE_UNKNOWN;
        if (java_site_operation(sites, rewriting, machine[i]) == OPERATION_ENDING)
            own = PURPOSE_JOIN;
    }
    return own;
}
