#include "collector/modules/java/hotspot.h"

#include "common/base/bytes.h"
#include "common/base/chars.h"

#include <dlfcn.h>

#define MISSING UINT64_MAX

struct hotspot_layout hotspot;

/* A place that is listed twice has moved between versions. */
static const struct wanted {
    uint64_t *place;
    const char *type, *field; /* no field: the type's size */
} wanted[] = {
    {&hotspot.code_heaps, "CodeCache", "_heaps"},
    {&hotspot.call_stub_return, "StubRoutines", "_call_stub_return_address"},
    {&hotspot.continuation_return, "ContinuationEntry", "_return_pc"},
    {&hotspot.array_length, "GrowableArrayBase", "_len"},
    {&hotspot.array_length, "GenericGrowableArray", "_len"},
    {&hotspot.array_data, "GrowableArray<int>", "_data"},
    {&hotspot.heap_memory, "CodeHeap", "_memory"},
    {&hotspot.heap_segment_map, "CodeHeap", "_segmap"},
    {&hotspot.heap_segment_shift, "CodeHeap", "_log2_segment_size"},
    {&hotspot.space_low, "VirtualSpace", "_low"},
    {&hotspot.space_high, "VirtualSpace", "_high"},
    {&hotspot.block_is_used, "HeapBlock::Header", "_used"},
    {&hotspot.blob_name, "CodeBlob", "_name"},
    {&hotspot.blob_frame_words, "CodeBlob", "_frame_size"},
    {&hotspot.compiled_method, "CompiledMethod", "_method"},
    {&hotspot.compiled_method, "nmethod", "_method"},
    {&hotspot.method_constants, "Method", "_constMethod"},
    {&hotspot.bytecode_size, "ConstMethod", "_code_size"},
    {&hotspot.thread_state, "JavaThread", "_thread_state"},
    {&hotspot.thread_anchor, "JavaThread", "_anchor"},
    {&hotspot.anchor_sp, "JavaFrameAnchor", "_last_Java_sp"},
    {&hotspot.anchor_fp, "JavaFrameAnchor", "_last_Java_fp"},
    {&hotspot.anchor_pc, "JavaFrameAnchor", "_last_Java_pc"},
    {&hotspot.block_header, "HeapBlock", ""},
    {&hotspot.constants_header, "ConstMethod", ""},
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
        *wanted[i].place = MISSING;
    hotspot.continuation_return = 0;
    read_fields(&exports);
    read_sizes(&exports);
    is_read = true;
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        is_read &= *wanted[i].place != MISSING;
    return is_read;
}
