#include "collector/wall/node.h"

#include "collector/wall/exports.h"
#include "collector/wall/snapshot.h"
#include "common/v8/interpreted.h"

enum { WORD = 8 };

static int32_t constant(struct sleeper *sleeper, GHashTable *exports, const char *name)
{
    int32_t value = 0;
    return snapshot_read(sleeper->memory, export_address(exports, name), &value, sizeof value)
               ? value
               : 0;
}

/* Only the runtime can record which function a piece of bytecode belongs to. */
static void *open_engine(struct sleeper *sleeper)
{
    struct watched_image *image = sleeper->image;
    g_autoptr(GHashTable) exports =
        image->has_runtime && image->shared->run->asked->has_javascript_stacks
            ? exports_of(image, LANGUAGE_NODE, "v8dbg_")
            : NULL;
    if (!exports || constant(sleeper, exports, "v8dbg_TaggedSize") != WORD)
        return NULL;
    const struct v8_slots slots = {constant(sleeper, exports, V8_CONTEXT_SLOT),
                                   constant(sleeper, exports, V8_BYTECODE_SLOT),
                                   constant(sleeper, exports, V8_OFFSET_SLOT)};
    return slots.context && slots.bytecode && slots.offset ? g_memdup2(&slots, sizeof slots) : NULL;
}

/* Each of V8's frames ends with its frame pointer and its return address. We do not know where the
 * interpreter is, so any frame that looks like its own gets a word, and the analyzer decides. */
static bool describe(void *slots, struct sleeper *sleeper, const struct stack *stack,
                     struct language_words *said)
{
    said->state = said->depth = 0;
    for (uint32_t i = 1; i + 1 < stack->depth; i++) {
        const uint64_t fp = stack->stack_pointers[i + 1] - 2 * (uint64_t)WORD;
        const uint64_t bytecode =
            strip_signature(v8_slot_at(&sleeper->target, fp, WORD)) == stack->frames[i + 1]
                ? v8_current_bytecode(&sleeper->target, slots, stack->stack_pointers[i], fp)
                : 0;
        if (bytecode)
            said->words[said->depth++] = v8_word(i, stack->depth, bytecode);
    }
    return said->depth;
}

const struct watched_language watched_node = {LANGUAGE_NODE, open_engine, g_free, NULL, describe};
