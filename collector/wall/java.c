#include "collector/wall/java.h"

#include "collector/wall/exports.h"
#include "collector/wall/java_anchors.h"
#include "collector/wall/java_code.h"
#include "common/base/sys.h"
#include "common/copies/copy_walk.h"
#include "common/hotspot/facts.h"

/* What the interpreter may push between noting its anchor and making its call. */
enum { ANCHOR_SLACK = 64 };

enum readiness { JVM_LOADING, JVM_STARTING, JVM_READY, JVM_UNKNOWN };

/* A frame of generated code. */
struct passed {
    uint64_t pc, sp; /* as the machine walk has them */
    enum generated_step result;
    struct frame_place caller;
    guint words_end;
};

struct watched_jvm {
    struct java_code code;
    GHashTable *exports, *threads;
    enum readiness readiness;
    uint64_t next_try, patience;
    /* Of the walk in hand. */
    GArray *passed, *words;
    guint replayed;
    uint32_t next_index;
    bool starts_at_anchor, has_missed_anchor;
    enum java_state failure;
};

static void *open_jvm(struct sleeper *sleeper)
{
    struct watched_image *image = sleeper->image;
    GHashTable *exports = image->shared->run->asked->has_java_stacks
                              ? exports_of(image, LANGUAGE_JAVA, "gHotSpotVM")
                              : NULL;
    if (!exports)
        return NULL;
    struct watched_jvm *watched = g_new(struct watched_jvm, 1);
    *watched = (struct watched_jvm){.exports = exports,
                                    .threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                    .patience = NS_PER_MS,
                                    .passed = g_array_new(false, false, sizeof(struct passed)),
                                    .words = g_array_new(false, false, sizeof(uint64_t))};
    java_code_init(&watched->code);
    return watched;
}

static void close_jvm(void *state)
{
    struct watched_jvm *watched = state;
    java_code_clear(&watched->code);
    g_hash_table_unref(watched->exports);
    g_hash_table_unref(watched->threads);
    g_array_unref(watched->passed);
    g_array_unref(watched->words);
    g_free(watched);
}

/* The runtime says where sources may be, if there is one. */
static void announce(struct java_code *code)
{
    const struct watched_image *image = code->sleeper->image;
    uint8_t fact[MAX_RECORD_TEXT_SIZE] = {JAVA_FACT_WATCHED};
    java_code_record(code, fact, fact + 1);
    g_autofree char *link = g_strdup_printf("/proc/%u/cwd", image->process.pid),
                    *folder = image->has_runtime ? NULL : g_file_read_link(link, NULL);
    if (folder)
        java_code_record(code, fact, java_put_paths(fact, folder, "."));
}

/* The library's constructors fill its tables, so only a reading after the JVM's start is sure. */
static void await_start(struct watched_jvm *watched)
{
    struct hotspot *jvm = &watched->code.jvm;
    const uint64_t now = watched->code.sleeper->image->shared->tasks.now;
    if (watched->readiness == JVM_LOADING && now >= watched->next_try) {
        watched->next_try = now + (watched->patience *= 2);
        if (hotspot_read_layout(jvm, export_address, watched->exports) && jvm->call_stub_return)
            watched->readiness = JVM_STARTING;
    }
    if (watched->readiness != JVM_STARTING ||
        !hotspot_fetch(jvm, jvm->call_stub_return, sizeof(uint64_t)))
        return;
    const bool is_known =
        hotspot_read_layout(jvm, export_address, watched->exports) && jvm->knows_methods;
    watched->readiness = is_known ? JVM_READY : JVM_UNKNOWN;
    if (is_known)
        announce(&watched->code);
}

static struct frame_place anchor_above(struct watched_jvm *watched, uint64_t sp)
{
    return java_anchor_of(&watched->code.jvm, watched->threads, watched->code.sleeper->tid, sp);
}

static struct registers registers_at(struct frame_place place)
{
    struct registers registers = {.pc = place.pc,
                                  .known = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_FP)};
    registers.value[REGISTER_SP] = place.sp;
    registers.value[REGISTER_FP] = place.fp;
    return registers;
}

/* Passes the frames from here up to the next native one. */
static void pass_frames(struct watched_jvm *watched, struct passed next, struct registers registers,
                        bool was_interrupted)
{
    struct java_code *code = &watched->code;
    struct walk_target *target = &code->sleeper->target;
    for (bool goes_on = true; goes_on; was_interrupted = false) {
        struct generated_frame frame;
        next.result = hotspot_step(&code->jvm, target, &registers, was_interrupted, &frame);
        /* Only registers that the kernel does not show could tell which method this runs. */
        if (was_interrupted && frame.blob.kind == BLOB_INTERPRETER)
            next.result = STEP_FAILED;
        if (next.result == STEP_FAILED)
            watched->failure = frame.blob.kind == BLOB_DEOPTIMISER ? JAVA_DEOPTIMISING
                               : was_interrupted                   ? JAVA_UNWALKABLE_IN_JAVA
                                                                   : JAVA_UNKNOWN_FRAME;
        java_code_add_words(code, &frame, watched->words);
        next.words_end = watched->words->len;
        next.caller = (struct frame_place){registers.pc, registers.value[REGISTER_SP],
                                           registers.value[REGISTER_FP]};
        g_array_append_val(watched->passed, next);
        next = (struct passed){.pc = next.caller.pc, .sp = next.caller.sp, .result = next.result};
        const struct code_object *object = target->find_code(target, next.pc - 1, true);
        goes_on = next.result != STEP_FAILED && watched->passed->len < MAX_STACK_DEPTH &&
                  !(object && object->segment_count) &&
                  code->jvm.find_blob(&code->jvm, next.pc - 1, &frame.blob);
    }
}

/* Walks ahead of the machine walk, so that it can start again if it has relied on stale memories.
 * False if the frame is no true one. */
static bool look_ahead(struct watched_jvm *watched, const struct registers *given,
                       bool was_interrupted)
{
    const struct passed first = {.pc = given->pc + !!was_interrupted,
                                 .sp = given->value[REGISTER_SP]};
    struct frame_place place = {given->pc, first.sp, given->value[REGISTER_FP]};
    place.fp = given->known & REGISTER_BIT(REGISTER_FP) ? place.fp : 0;
    if (!watched->passed->len && (!was_interrupted || watched->starts_at_anchor)) {
        const struct frame_place anchor = anchor_above(watched, first.sp);
        watched->has_missed_anchor = anchor.sp && anchor.sp - first.sp > ANCHOR_SLACK;
        if (watched->has_missed_anchor)
            return false;
        place = anchor.sp ? anchor : place;
        was_interrupted = false;
    }
    const guint frames = watched->passed->len, words = watched->words->len;
    for (int tries = 0; tries < 2; tries++) {
        watched->failure = JAVA_UNKNOWN_FRAME;
        pass_frames(watched, first, registers_at(place), was_interrupted);
        if (java_code_confirm(&watched->code))
            return true;
        g_array_set_size(watched->passed, frames);
        g_array_set_size(watched->words, words);
    }
    return false;
}

static void start_walk(struct watched_jvm *watched)
{
    g_array_set_size(watched->passed, 0);
    g_array_set_size(watched->words, 0);
    watched->replayed = watched->next_index = 0;
    watched->has_missed_anchor = false;
    watched->failure = JAVA_UNKNOWN_FRAME;
}

static enum generated_step step(struct walk_target *target, struct registers *registers,
                                bool was_interrupted, uint32_t index)
{
    struct watched_jvm *watched = ((struct sleeper *)target)->image->language_states[LANGUAGE_JAVA];
    const struct hotspot *jvm = &watched->code.jvm;
    if (index < watched->next_index) /* the walk has started again */
        start_walk(watched);
    watched->next_index = index + 1;
    if (watched->replayed == watched->passed->len) {
        if (!jvm->find_blob(jvm, registers->pc - !was_interrupted, &(struct blob){0}))
            return STEP_NOT_MINE;
        if (!look_ahead(watched, registers, was_interrupted))
            return STEP_FAILED;
    }
    const struct passed *frame =
        &g_array_index(watched->passed, struct passed, watched->replayed++);
    if (frame->result != STEP_FAILED)
        *registers = registers_at(frame->caller);
    return frame->result;
}

static void prepare(void *state, struct sleeper *sleeper)
{
    struct watched_jvm *watched = state;
    watched->code.sleeper = sleeper;
    await_start(watched);
    start_walk(watched);
    if (watched->readiness == JVM_READY)
        sleeper->target.step_generated = step;
}

static void add_word(struct language_words *said, uint64_t word)
{
    if (said->depth < MAX_STACK_DEPTH)
        said->words[said->depth++] = word;
    else if (said->state == JAVA_WALKED)
        said->state = JAVA_TRUNCATED;
}

static void add_natives(struct language_words *said, uint32_t count)
{
    if (count)
        add_word(said, java_word_pack((struct java_word){JAVA_WORD_NATIVE, count, 0}));
}

/* Returns whether the stack has any generated code. */
static bool weave(const struct watched_jvm *watched, const struct stack *stack,
                  struct language_words *said)
{
    uint32_t natives = 0;
    guint next = 0, word = 0;
    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct passed *frame =
            next < watched->replayed ? &g_array_index(watched->passed, struct passed, next) : NULL;
        if (!frame || frame->pc != stack->frames[i] || frame->sp != stack->stack_pointers[i]) {
            natives++;
            continue;
        }
        add_natives(said, natives);
        natives = 0;
        next++;
        while (word < frame->words_end)
            add_word(said, g_array_index(watched->words, uint64_t, word++));
    }
    add_natives(said, natives);
    return next;
}

static enum java_state state_after(const struct watched_jvm *watched, const struct stack *stack)
{
    return stack->status == WALK_FAILED      ? watched->failure
           : stack->status == WALK_TRUNCATED ? JAVA_TRUNCATED
                                             : JAVA_WALKED;
}

/* For a walk that was lost in native code: its sure frames, and the methods from the anchor on. */
static bool describe_from_anchor(struct watched_jvm *watched, const struct stack *stack,
                                 struct language_words *said)
{
    const uint32_t depth = stack->depth - (watched->has_missed_anchor && stack->depth);
    struct frame_place anchor =
        depth ? anchor_above(watched, stack->stack_pointers[0]) : (struct frame_place){0};
    if (!anchor.sp)
        return false;
    uint32_t natives = 0;
    while (natives < depth && stack->frames[natives] != GUESS_MARK &&
           stack->stack_pointers[natives] < anchor.sp)
        natives++;
    g_autofree uint64_t *frames = g_new(uint64_t, MAX_STACK_DEPTH);
    struct stack rest = {.frames = frames, .capacity = MAX_STACK_DEPTH};
    start_walk(watched);
    watched->starts_at_anchor = true;
    anchor.pc--; /* a walk starts inside an instruction */
    walk_across_stacks(&watched->code.sleeper->target, registers_at(anchor), &rest);
    watched->starts_at_anchor = false;
    said->state = state_after(watched, &rest);
    said->depth = 0;
    add_natives(said, natives);
    for (guint i = 0; i < watched->words->len; i++) {
        const uint64_t word = g_array_index(watched->words, uint64_t, i);
        if (java_word_unpack(word).kind == JAVA_WORD_METHOD)
            add_word(said, word);
    }
    return watched->passed->len;
}

static bool describe(void *state, struct sleeper *sleeper, const struct stack *stack,
                     struct language_words *said)
{
    (void)sleeper;
    struct watched_jvm *watched = state;
    if (watched->readiness != JVM_READY)
        return false;
    said->state = state_after(watched, stack);
    said->depth = 0;
    if (!weave(watched, stack, said))
        return stack->status != WALK_WHOLE && describe_from_anchor(watched, stack, said);
    bool has_method = false;
    for (uint32_t i = 0; i < said->depth && !has_method; i++)
        has_method = java_word_unpack(said->words[i]).kind == JAVA_WORD_METHOD;
    said->state = has_method || said->state != JAVA_WALKED ? said->state : JAVA_NO_FRAMES;
    return true;
}

const struct watched_language watched_java = {LANGUAGE_JAVA, open_jvm, close_jvm, prepare,
                                              describe};
