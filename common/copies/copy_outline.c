#include "common/copies/copy_outline.h"

#include "common/unwind/effect.h"

struct outline *outline_read(const struct span *function)
{
    struct outline *outline = g_new(struct outline, 1);
    *outline = (struct outline){.exits = g_array_new(false, false, sizeof(uint64_t)),
                                .returns = g_array_new(false, false, sizeof(uint64_t))};
    struct effect effect;
    for (uint64_t at = function->address; span_contains(function, at); at += effect.length) {
        if (!effect_at(function, at, &effect)) {
            outline->may_go_anywhere = outline->is_partial = true;
            break;
        }
        const uint64_t target = effect.target - function->address,
                       end = at + effect.length - function->address;
        outline->may_go_anywhere |= effect.flow == FLOW_LINKED_JUMP ||
                                    (effect.flow == FLOW_INDIRECT_JUMP && !effect.is_switch);
        if ((effect.flow == FLOW_JUMP || effect.flow == FLOW_BRANCH) && target >= function->size)
            g_array_append_val(outline->exits, target);
        if (effect.flow == FLOW_CALL)
            g_array_append_val(outline->returns, end);
    }
    return outline;
}

void outline_free(void *outline)
{
    g_array_unref(((struct outline *)outline)->exits);
    g_array_unref(((struct outline *)outline)->returns);
    g_free(outline);
}
