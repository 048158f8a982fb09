/* layout_survey FILE [STRIDE]: checks the layout at each call in a file, or in every STRIDE-th of
 * its functions, against its unwind tables.
 *
 * Where the tables base a frame on the stack pointer, they give the very distance that the analysis
 * finds without them. Where they base it on another register, they say where that points in the
 * frame; of the stack pointer, only its alignment can be checked. */
#include "common/copies/copy_outline.h"
#include "common/copies/copy_owner.h"
#include "common/copies/copy_walk.h"
#include "common/unwind/effect.h"
#include "common/unwind/table_rule.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>

enum { MAX_REPORTS = 10 };

static struct tally {
    uint32_t calls, fixed, bounded, wrong;
    int64_t longest_time;
} by_sp, by_other;

/* gcc leaves the stack unaligned for a function that it knows to call nothing. */
static bool calls_leaf(const struct code_object *object, uint64_t call)
{
    const struct span *text = code_object_text(object, call);
    struct effect effect;
    uint64_t at = direct_callee(text, call + 1);
    while (effect_at(text, at, &effect) && effect.flow != FLOW_CALL && effect.flow != FLOW_RETURN &&
           effect.flow != FLOW_LINKED_JUMP)
        at += effect.length;
    return effect_at(text, at, &effect) && effect.flow == FLOW_RETURN;
}

static bool agrees(const struct owner *owner, const struct code_object *object, uint64_t call,
                   struct location cfa, int64_t distance)
{
    struct distance whole;
    if (cfa.base == REGISTER_SP)
        return distance == cfa.offset;
    return cfa.mode != LOCATION_VALUE ||
           (layout_distance(owner->layout, object, call, BASE_CFA, &whole) &&
            whole.least == distance + cfa.offset &&
            (whole.least % 16 == 0 || calls_leaf(object, call)));
}

static void check_call(const struct code_object *object, const struct frame_description *function,
                       uint64_t call)
{
    const struct rule rule = table_rule(function, call);
    if (rule.kind != RULE_TABLE)
        return;
    const bool is_by_sp = rule.cfa.base == REGISTER_SP;
    struct tally *tally = is_by_sp ? &by_sp : &by_other;
    const int64_t start = g_get_monotonic_time();
    const struct owner *owner = owner_at(object, call);
    const int64_t time = g_get_monotonic_time() - start;
    tally->longest_time = MAX(tally->longest_time, time);
    struct distance distance;
    tally->calls++;
    if (!owner || !layout_distance(owner->layout, object, call, is_by_sp ? BASE_CFA : rule.cfa.base,
                                   &distance))
        return;
    if (distance.least != distance.most)
        tally->bounded++;
    else if (agrees(owner, object, call, rule.cfa, distance.least))
        tally->fixed++;
    else if (tally->wrong++ < MAX_REPORTS)
        warnx("%" PRId64 " bytes at %#" PRIx64 " in %#" PRIx64 ", where the tables say r%d%+d",
              distance.least, call + 1, owner->entry, rule.cfa.base, rule.cfa.offset);
}

static void print(const char *name, const struct tally *tally, const char *end)
{
    printf("\"%s\": {\"calls\": %" PRIu32 ", \"fixed\": %" PRIu32 ", \"bounded\": %" PRIu32
           ", \"wrong\": %" PRIu32 ", \"longest_us\": %" PRId64 "}%s",
           name, tally->calls, tally->fixed, tally->bounded, tally->wrong, tally->longest_time,
           end);
}

int main(int argc, char **argv)
{
    const struct elf_file *file = argc > 1 ? elf_file_open(argv[1]) : NULL;
    const struct code_file *code = file ? code_file_new(file) : NULL;
    const unsigned long stride = argc > 2 ? strtoul(argv[2], NULL, 10) : 1;
    if (!code || !stride)
        errx(2, "usage: layout_survey FILE [STRIDE]");
    const struct code_object *object = code_file_place(code, 0, false);
    struct frame_description function;
    uint64_t position = object->index.frames_address;
    for (unsigned long i = 0; eh_frame_next(&object->frames, &position, &function); i++) {
        const struct span *text = code_object_text(object, function.start);
        if (i % stride || !text || !span_contains(text, function.end - 1))
            continue;
        struct outline *outline =
            outline_read(&(struct span){text->bytes + (function.start - text->address),
                                        function.start, function.end - function.start});
        for (guint j = 0; j < outline->returns->len; j++)
            check_call(object, &function,
                       function.start + g_array_index(outline->returns, uint64_t, j) - 1);
        outline_free(outline);
    }
    printf("{");
    print("by_sp", &by_sp, ", ");
    print("by_other", &by_other, "}\n");
    return 0;
}
