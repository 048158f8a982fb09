/* Shows a JVM's samples as Java: its methods in place of the JVM's frames, and in true order with
 * the program's native code. In the machine view it only names the generated code. */
#include "analyzer/features/java/java_names.h"
#include "analyzer/features/java/java_sites.h"

struct java_view {
    struct java_sites sites;
    /* Of the sample in hand. */
    struct rewriting *rewriting;
    uint64_t type_word; /* if it is of an object in the Java heap; else 0 */
    uint32_t machine_count, machine[MAX_SHOWN_DEPTH];
};

static void *begin(void)
{
    struct java_view *view = g_new(struct java_view, 1);
    java_sites_init(&view->sites);
    return view;
}

static void end(void *state)
{
    struct java_view *view = state;
    java_sites_clear(&view->sites);
    g_free(view);
}

static void show(struct java_view *view, uint32_t site)
{
    struct rewriting *rewriting = view->rewriting;
    if (site != SITE_TOTAL && rewriting->count < MAX_SHOWN_DEPTH)
        rewriting->sites[rewriting->count++] = site;
}

static void show_machine_sites(struct java_view *view, uint32_t first, uint32_t limit)
{
    for (uint32_t i = first; i < limit; i++)
        show(view, view->machine[i]);
}

/* Shows native frames as far as they are the program's: up to the first of the JVM's, and not at
 * all if they are only the way there. Returns the index of that first one, or `limit`. */
static uint32_t show_program_part(struct java_view *view, uint32_t first, uint32_t limit)
{
    bool has_program = false;
    uint32_t i = first;
    for (; i < limit; i++) {
        const enum owner owner = java_site_owner(&view->sites, view->rewriting, view->machine[i]);
        if (owner == OWNER_JVM)
            break;
        has_program |= owner != OWNER_PLUMBING;
    }
    if (has_program || i == limit)
        show_machine_sites(view, first, i);
    return i;
}

static uint32_t frames_of(struct java_word word)
{
    return word.kind == JAVA_WORD_METHOD || word.kind == JAVA_WORD_TYPE ? 0
           : word.kind == JAVA_WORD_NATIVE                              ? word.number
                                                                        : 1;
}

/* The index of the first machine frame that the words account for; past the last if they account
 * for more than there are. */
static uint32_t first_described(const struct rewriting *rewriting)
{
    uint64_t described = 0;
    for (uint32_t i = 0; i < rewriting->said.word_count; i++)
        described += frames_of(java_word_unpack(rewriting->said.words[i]));
    return described <= rewriting->depth ? rewriting->depth - (uint32_t)described
                                         : rewriting->depth + 1;
}

/* Where an event was charged to another function than the signal's, the leaf is not the frame that
 * its word describes. */
static bool is_as_walked(const struct java_view *view, uint32_t index)
{
    const struct rewriting *rewriting = view->rewriting;
    return index < view->machine_count &&
           (index + 1 < rewriting->depth || view->machine_count == rewriting->depth);
}

static void name_generated_code(struct java_view *view, uint32_t at)
{
    const struct rewriting *rewriting = view->rewriting;
    for (uint32_t i = 0; i < rewriting->said.word_count; i++) {
        const struct java_word word = java_word_unpack(rewriting->said.words[i]);
        if (word.kind >= JAVA_WORD_STUB && word.kind <= JAVA_WORD_COMPILED &&
            is_as_walked(view, at))
            view->machine[at] = java_code_site(&view->sites, rewriting, rewriting->said.words[i],
                                               view->machine[at]);
        at += frames_of(word);
    }
}

/* With a gap, the Java frames are whole, but the native ones below them lack their callers. */
static void show_java(struct java_view *view, uint32_t at, bool has_gap)
{
    const struct rewriting *rewriting = view->rewriting;
    /* An object's innermost frames are those that told us of it. */
    const bool shows_jvm = rewriting->mode == VIEW_EXPERT && !view->type_word;
    for (uint32_t i = 0; i < rewriting->said.word_count; i++) {
        const struct java_word word = java_word_unpack(rewriting->said.words[i]);
        const uint32_t next = at + frames_of(word);
        const bool is_innermost = next == rewriting->depth;
        const uint32_t limit = is_innermost ? view->machine_count : MIN(next, view->machine_count);
        if (word.kind == JAVA_WORD_METHOD) {
            show(view, java_method_site(&view->sites, rewriting, rewriting->said.words[i]));
        } else if (word.kind == JAVA_WORD_NATIVE) {
            if (has_gap && !view->type_word)
                show(view, SITE_UNCERTAIN_CALLER);
            const uint32_t jvm = show_program_part(view, at, limit);
            if (shows_jvm && is_innermost)
                show_machine_sites(view, jvm, limit);
        } else if (word.kind == JAVA_WORD_STUB && shows_jvm && is_innermost &&
                   is_as_walked(view, at)) {
            show(view, java_code_site(&view->sites, rewriting, rewriting->said.words[i],
                                      view->machine[at]));
        } else if (word.kind == JAVA_WORD_STUB && word.position == JAVA_FRAMES_MISSING) {
            show(view, SITE_UNCERTAIN_CALLER);
        }
        at = next;
    }
}

/* The functions' names serve where the runtime did not say, as in an older experiment. */
static enum jvm_duty duty_of(struct java_view *view)
{
    const struct rewriting *rewriting = view->rewriting;
    if (strcmp(rewriting->thread_name, VM_THREAD_NAME) != 0)
        return jvm_thread_duty(rewriting->thread_name);
    bool collects = rewriting->said.words && rewriting->said.state == JAVA_IN_PAUSE;
    for (uint32_t i = 0; i < view->machine_count && !collects; i++)
        collects =
            java_site_operation(&view->sites, rewriting, view->machine[i]) == OPERATION_COLLECTION;
    return collects ? DUTY_COLLECTION : DUTY_OTHER;
}

static void show_system(struct java_view *view)
{
    if (show_program_part(view, 0, view->machine_count) == view->machine_count)
        return;
    show(view, java_marker_site(&view->sites, view->rewriting, JAVA_NO_FRAMES));
    if (!view->rewriting->is_blocked) /* a collector that waits collects nothing */
        show(view, java_duty_site(&view->sites, view->rewriting, duty_of(view)));
}

static uint64_t type_word_of(struct description said)
{
    const uint64_t last = said.word_count ? said.words[said.word_count - 1] : 0;
    return java_word_unpack(last).kind == JAVA_WORD_TYPE ? last : 0;
}

/* Whether a blocked thread runs Java code that nothing has named, as in an unknown JVM. */
static bool hides_java(struct java_view *view)
{
    const struct rewriting *rewriting = view->rewriting;
    for (uint32_t i = 0; rewriting->is_blocked && !rewriting->said.words && i < view->machine_count;
         i++)
        if (java_site_owner(&view->sites, rewriting, view->machine[i]) == OWNER_GENERATED)
            return true;
    return false;
}

static void rewrite(void *state, struct rewriting *rewriting)
{
    struct java_view *view = state;
    if (!rewriting->is_blocked && !rewriting->said.word_count &&
        java_was_only_watched(rewriting->image))
        return;
    view->rewriting = rewriting;
    view->machine_count = rewriting->count;
    memcpy(view->machine, rewriting->sites, rewriting->count * sizeof *rewriting->sites);
    rewriting->count = 0;
    if (rewriting->is_blocked)
        rewriting->purpose =
            java_purpose(&view->sites, rewriting, view->machine, view->machine_count);

    const uint32_t first = first_described(rewriting);
    const bool has_words = rewriting->said.words && first <= rewriting->depth;
    const enum java_state said = has_words && rewriting->said.state != JAVA_IN_PAUSE
                                     ? (enum java_state)MIN(rewriting->said.state, JAVA_REFUSED)
                                     : JAVA_NO_FRAMES;
    view->type_word = type_word_of(rewriting->said);
    if (said == JAVA_BOOKKEEPING) {
        rewriting->status = WALK_WHOLE;
        show(view, SITE_OVERHEAD);
    } else if (rewriting->mode == VIEW_USER && said == JAVA_NO_FRAMES && !hides_java(view)) {
        show_system(view);
    } else if (rewriting->mode == VIEW_MACHINE || said == JAVA_NO_FRAMES) {
        if (has_words)
            name_generated_code(view, first);
        show_machine_sites(view, 0, view->machine_count);
    } else {
        if (said > JAVA_TRUNCATED)
            show(view, java_marker_site(&view->sites, rewriting, said));
        const bool has_gap = said == JAVA_WALKED && rewriting->status == WALK_FAILED;
        show_java(view, first, has_gap);
        if (said != JAVA_WALKED)
            rewriting->status = said == JAVA_TRUNCATED ? WALK_TRUNCATED : WALK_FAILED;
        else if (has_gap)
            rewriting->status = WALK_GUESSED;
    }
    if (view->type_word)
        show(view, java_method_site(&view->sites, rewriting, view->type_word));
    if (!rewriting->count) /* nothing may be charged to <Total> itself */
        show(view, java_marker_site(&view->sites, rewriting, JAVA_NO_FRAMES));
}

static const struct language_rule rule = {.language = LANGUAGE_JAVA,
                                          .begin = begin,
                                          .rewrite = rewrite,
                                          .end = end,
                                          .edits_machine_view = true};

const struct feature java_feature = {
    .open = java_names_read, .close = java_names_free, .rule = &rule};
