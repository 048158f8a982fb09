#include "collector/modules/java/hotspot.h"

#include "common/base/bytes.h"
#include "common/base/chars.h"

#include <dlfcn.h>

struct hotspot_layout hotspot;

/* A place that is listed twice has moved between versions. */
static const struct wanted {
    uint64_t *place;
    const char *type, *field; /* no field: the type's size */
    bool is_optional;
} wanted[] = {
    {&hotspot.code_heaps, "CodeCache", "_heaps", false},
    {&hotspot.call_stub_return, "StubRoutines", "_call_stub_return_address", false},
    {&hotspot.continuation_return, "ContinuationEntry", "_return_pc", false},
    {&hotspot.array_length, "GrowableArrayBase", "_len", false},
    {&hotspot.array_length, "GenericGrowableArray", "_len", false},
    {&hotspot.array_data, "GrowableArray<int>", "_data", false},
    {&hotspot.heap_memory, "CodeHeap", "_memory", false},
    {&hotspot.heap_segment_map, "CodeHeap", "_segmap", false},
    {&hotspot.heap_segment_shift, "CodeHeap", "_log2_segment_size", false},
    {&hotspot.space_low, "VirtualSpace", "_low", false},
    {&hotspot.space_high, "VirtualSpace", "_high", false},
    {&hotspot.block_is_used, "HeapBlock::Header", "_used", false},
    {&hotspot.blob_name, "CodeBlob", "_name", false},
    {&hotspot.blob_frame_words, "CodeBlob", "_frame_size", false},
    {&hotspot.compiled_method, "CompiledMethod", "_method", false},
    {&hotspot.compiled_method, "nmethod", "_method", false},
    {&hotspot.method_constants, "Method", "_constMethod", false},
    {&hotspot.bytecode_size, "ConstMethod", "_code_size", false},
    {&hotspot.thread_state, "JavaThread", "_thread_state", false},
    {&hotspot.thread_anchor, "JavaThread", "_anchor", false},
    {&hotspot.anchor_sp, "JavaFrameAnchor", "_last_Java_sp", false},
    {&hotspot.anchor_fp, "JavaFrameAnchor", "_last_Java_fp", false},
    {&hotspot.anchor_pc, "JavaFrameAnchor", "_last_Java_pc", false},
    {&hotspot.block_header, "HeapBlock", "", false},
    {&hotspot.constants_header, "ConstMethod", "", false},
    {&hotspot.heap, "Universe", "_collectedHeap", true},
    {&hotspot.heap_is_collecting, "CollectedHeap", "_is_gc_active", true},
    {&hotspot.heap_is_collecting, "CollectedHeap", "_is_stw_gc_active", true},
    {&hotspot.thread_allocated, "Thread", "_allocated_bytes", true},
    {&hotspot.thread_buffer, "Thread", "_tlab", true},
    {&hotspot.buffer_start, "ThreadLocalAllocBuffer", "_start", true},
    {&hotspot.buffer_top, "ThreadLocalAllocBuffer", "_top", true},
    {&hotspot.buffer_end, "ThreadLocalAllocBuffer", "_end", true},
};

/* Reads exported variables, and remembers whether all were there. */
struct exports {
    void *library;
    bool lacks_one;
};

static uint64_t exported(struct exports *exports, const char *name)
{
    const uint64_t *variable = dlsym(exports->library, name);
    exports->lacks_one |= !variable;
    return variable ? *variable : 0;
}

static void offer(const char *type, const char *field, uint64_t value)
{
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (chars_equal(wanted[i].type, type) && chars_equal(wanted[i].field, field))
            *wanted[i].place = value;
}

static void read_fields(struct exports *exports)
{
    const uint64_t stride = exported(exports, "gHotSpotVMStructEntryArrayStride"),
                   type = exported(exports, "gHotSpotVMStructEntryTypeNameOffset"),
                   field = exported(exports, "gHotSpotVMStructEntryFieldNameOffset"),
                   is_static = exported(exports, "gHotSpotVMStructEntryIsStaticOffset"),
                   offset = exported(exports, "gHotSpotVMStructEntryOffsetOffset"),
                   address = exported(exports, "gHotSpotVMStructEntryAddressOffset");
    for (uint64_t entry = exported(exports, "gHotSpotVMStructs");
         entry && !exports->lacks_one && FIELD(uint64_t, entry + type); entry += stride)
        offer((const char *)FIELD(uint64_t, entry + type),
              (const char *)FIELD(uint64_t, entry + field),
              FIELD(uint64_t, entry + (FIELD(int32_t, entry + is_static) ? address : offset)));
}

static void read_sizes(struct exports *exports)
{
    const uint64_t stride = exported(exports, "gHotSpotVMTypeEntryArrayStride"),
                   type = exported(exports, "gHotSpotVMTypeEntryTypeNameOffset"),
                   size = exported(exports, "gHotSpotVMTypeEntrySizeOffset");
    for (uint64_t entry = exported(exports, "gHotSpotVMTypes");
         entry && !exports->lacks_one && FIELD(uint64_t, entry + type); entry += stride)
        offer((const char *)FIELD(uint64_t, entry + type), "", FIELD(uint64_t, entry + size));
}

bool hotspot_read_layout(void *library)
{
    static bool is_read; /* and perhaps in use by a handler */
    if (is_read)
        return true;
    struct exports exports = {library, false};
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        *wanted[i].place = HOTSPOT_LACKS;
    hotspot.continuation_return = 0;
    read_fields(&exports);
    read_sizes(&exports);
    is_read = true;
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        is_read &= wanted[i].is_optional || *wanted[i].place != HOTSPOT_LACKS;
    return is_read;
}

bool hotspot_is_in_pause(void)
{
    if (hotspot.heap == HOTSPOT_LACKS || hotspot.heap_is_collecting == HOTSPOT_LACKS)
        return false;
    const uint64_t heap = FIELD(uint64_t, hotspot.heap);
    return heap && FIELD(uint8_t, heap + hotspot.heap_is_collecting);
}
