#include "common/hotspot/blobs.h"

#include "common/base/bytes.h"
#include "common/base/chars.h"

enum { FREE_SEGMENT = 0xff, MAX_FRAME_WORDS = 1 << 20, MOST_HEAPS = 8, MOST_HOPS = 1 << 16 };

static struct span committed(const struct hotspot *jvm, uint64_t space)
{
    const uint64_t low = JVM_FIELD(jvm, uint64_t, space + jvm->space_low);
    return (struct span){(const uint8_t *)low, low,
                         JVM_FIELD(jvm, uint64_t, space + jvm->space_high) - low};
}

/* The CodeHeap, or 0. */
static uint64_t heap_at(const struct hotspot *jvm, uint64_t address)
{
    if (!JVM_FIELD(jvm, uint64_t,
                   jvm->call_stub_return)) /* the heaps are complete before any stub is */
        return 0;
    const uint64_t heaps = JVM_FIELD(jvm, uint64_t, jvm->code_heaps);
    const uint64_t array = JVM_FIELD(jvm, uint64_t, heaps + jvm->array_data);
    const uint32_t count = JVM_FIELD(jvm, uint32_t, heaps + jvm->array_length);
    for (uint64_t i = 0; i < count && i < MOST_HEAPS; i++) {
        const uint64_t heap = JVM_FIELD(jvm, uint64_t, array + i * sizeof heap);
        const struct span memory = committed(jvm, heap + jvm->heap_memory);
        if (span_contains(&memory, address))
            return heap;
    }
    return 0;
}

bool code_cache_holds(const struct hotspot *jvm, uint64_t address)
{
    return heap_at(jvm, address);
}

/* The CodeBlob, or 0. The map tells for each segment how far to go back towards its block's first.
 */
static uint64_t blob_at(const struct hotspot *jvm, uint64_t heap, const struct span *memory,
                        uint64_t address)
{
    const struct span map = committed(jvm, heap + jvm->heap_segment_map);
    const uint32_t shift = JVM_FIELD(jvm, uint32_t, heap + jvm->heap_segment_shift) % 64;
    uint64_t segment = (address - memory->address) >> shift;
    for (int hops = 0; hops < MOST_HOPS && segment < map.size; hops++) {
        const uint8_t distance = JVM_FIELD(jvm, uint8_t, map.address + segment);
        const uint64_t block = memory->address + (segment << shift);
        if (distance == FREE_SEGMENT)
            break;
        if (!distance)
            return JVM_FIELD(jvm, uint8_t, block + jvm->block_is_used) ? block + jvm->block_header
                                                                       : 0;
        segment -= distance;
    }
    return 0;
}

uint64_t blob_start(const struct hotspot *jvm, uint64_t address)
{
    const uint64_t heap = heap_at(jvm, address);
    if (!heap)
        return 0;
    const struct span memory = committed(jvm, heap + jvm->heap_memory);
    const uint64_t start = blob_at(jvm, heap, &memory, address);
    /* A method's header is longer than any other, and this field lies past those that all have. */
    return start && span_contains(&memory, start + jvm->compiled_method) ? start : 0;
}

enum blob_kind blob_kind_named(const char *text)
{
    static const struct {
        const char *prefix;
        enum blob_kind kind;
    } kinds[] = {{"nmethod", BLOB_METHOD},
                 {"native nmethod", BLOB_METHOD},
                 {"Interpreter", BLOB_INTERPRETER},
                 {"upcall_stub", BLOB_UPCALL},
                 {ROUTINES " (continuation", BLOB_CONTINUATION},
                 {"DeoptimizationBlob", BLOB_DEOPTIMISER},
                 {"UncommonTrapBlob", BLOB_DEOPTIMISER}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (chars_after(text, kinds[i].prefix))
            return kinds[i].kind;
    return BLOB_STUB;
}

struct blob blob_read(const struct hotspot *jvm, uint64_t start, enum blob_kind kind, void *name)
{
    const uint32_t words = JVM_FIELD(jvm, uint32_t, start + jvm->blob_frame_words);
    return (struct blob){
        kind, words < MAX_FRAME_WORDS ? words * 8 : 0,
        kind == BLOB_METHOD ? JVM_FIELD(jvm, uint64_t, start + jvm->compiled_method) : 0, name};
}
