#include "common/hotspot/layout.h"

#include "common/base/bytes.h"
#include "common/base/chars.h"

#define AT(member) offsetof(struct hotspot, member)

enum { MOST_ENTRIES = 1 << 14, NAME_SIZE = 48 };
enum need { OPTIONAL, FOR_WALKS, FOR_METHODS, FOR_JOINED, FOR_SPLIT };

/* A place that is listed twice has moved between versions. */
static const struct wanted {
    size_t place;
    const char *type, *field; /* no field: the type's size */
    enum need need;
} wanted[] = {
    {AT(code_heaps), "CodeCache", "_heaps", FOR_WALKS},
    {AT(call_stub_return), "StubRoutines", "_call_stub_return_address", FOR_WALKS},
    {AT(continuation_return), "ContinuationEntry", "_return_pc", OPTIONAL},
    {AT(array_length), "GrowableArrayBase", "_len", FOR_WALKS},
    {AT(array_length), "GenericGrowableArray", "_len", FOR_WALKS},
    {AT(array_data), "GrowableArray<int>", "_data", FOR_WALKS},
    {AT(heap_memory), "CodeHeap", "_memory", FOR_WALKS},
    {AT(heap_segment_map), "CodeHeap", "_segmap", FOR_WALKS},
    {AT(heap_segment_shift), "CodeHeap", "_log2_segment_size", FOR_WALKS},
    {AT(space_low), "VirtualSpace", "_low", FOR_WALKS},
    {AT(space_high), "VirtualSpace", "_high", FOR_WALKS},
    {AT(block_is_used), "HeapBlock::Header", "_used", FOR_WALKS},
    {AT(blob_name), "CodeBlob", "_name", FOR_WALKS},
    {AT(blob_frame_words), "CodeBlob", "_frame_size", FOR_WALKS},
    {AT(compiled_method), "CompiledMethod", "_method", FOR_WALKS},
    {AT(compiled_method), "nmethod", "_method", FOR_WALKS},
    {AT(method_constants), "Method", "_constMethod", FOR_WALKS},
    {AT(bytecode_size), "ConstMethod", "_code_size", FOR_WALKS},
    {AT(thread_state), "JavaThread", "_thread_state", FOR_WALKS},
    {AT(thread_anchor), "JavaThread", "_anchor", FOR_WALKS},
    {AT(anchor_sp), "JavaFrameAnchor", "_last_Java_sp", FOR_WALKS},
    {AT(anchor_fp), "JavaFrameAnchor", "_last_Java_fp", FOR_WALKS},
    {AT(anchor_pc), "JavaFrameAnchor", "_last_Java_pc", FOR_WALKS},
    {AT(block_header), "HeapBlock", "", FOR_WALKS},
    {AT(constants_header), "ConstMethod", "", FOR_WALKS},
    {AT(heap), "Universe", "_collectedHeap", OPTIONAL},
    {AT(heap_is_collecting), "CollectedHeap", "_is_gc_active", OPTIONAL},
    {AT(heap_is_collecting), "CollectedHeap", "_is_stw_gc_active", OPTIONAL},
    {AT(thread_allocated), "Thread", "_allocated_bytes", OPTIONAL},
    {AT(thread_buffer), "Thread", "_tlab", OPTIONAL},
    {AT(buffer_start), "ThreadLocalAllocBuffer", "_start", OPTIONAL},
    {AT(buffer_top), "ThreadLocalAllocBuffer", "_top", OPTIONAL},
    {AT(buffer_end), "ThreadLocalAllocBuffer", "_end", OPTIONAL},
    {AT(major_version), "Abstract_VM_Version", "_vm_major_version", FOR_METHODS},
    {AT(thread_list), "ThreadsSMRSupport", "_java_thread_list", FOR_METHODS},
    {AT(archive_start), "MetaspaceObj", "_shared_metaspace_base", OPTIONAL},
    {AT(archive_end), "MetaspaceObj", "_shared_metaspace_top", OPTIONAL},
    {AT(list_length), "ThreadsList", "_length", FOR_METHODS},
    {AT(list_threads), "ThreadsList", "_threads", FOR_METHODS},
    {AT(thread_stack_end), "JavaThread", "_stack_base", FOR_METHODS},
    {AT(thread_stack_size), "JavaThread", "_stack_size", FOR_METHODS},
    {AT(constants_pool), "ConstMethod", "_constants", FOR_METHODS},
    {AT(constants_flags), "ConstMethod", "_flags", FOR_METHODS},
    {AT(constants_flags), "ConstMethod", "_flags._flags", FOR_METHODS},
    {AT(name_index), "ConstMethod", "_name_index", FOR_METHODS},
    {AT(signature_index), "ConstMethod", "_signature_index", FOR_METHODS},
    {AT(pool_header), "ConstantPool", "", FOR_METHODS},
    {AT(pool_class), "ConstantPool", "_pool_holder", FOR_METHODS},
    {AT(pool_length), "ConstantPool", "_length", FOR_METHODS},
    {AT(pool_file_index), "ConstantPool", "_source_file_name_index", FOR_METHODS},
    {AT(class_name), "Klass", "_name", FOR_METHODS},
    {AT(symbol_length), "Symbol", "_length", FOR_METHODS},
    {AT(symbol_text), "Symbol", "_body", FOR_METHODS},
    {AT(compile_id), "nmethod", "_compile_id", FOR_METHODS},
    {AT(original_pc), "nmethod", "_orig_pc_offset", FOR_METHODS},
    {AT(places_offset), "nmethod", "_scopes_pcs_offset", FOR_METHODS},
    {AT(place_size), "PcDesc", "", FOR_METHODS},
    {AT(place_pc), "PcDesc", "_pc_offset", FOR_METHODS},
    {AT(place_scope), "PcDesc", "_scope_decode_offset", FOR_METHODS},
    {AT(joined.code), "CodeBlob", "_code_begin", FOR_JOINED},
    {AT(joined.scopes), "CompiledMethod", "_scopes_data_begin", FOR_JOINED},
    {AT(joined.places_end), "nmethod", "_dependencies_offset", FOR_JOINED},
    {AT(joined.metadata), "nmethod", "_metadata_offset", FOR_JOINED},
    {AT(joined.deoptimiser), "CompiledMethod", "_deopt_handler_begin", FOR_JOINED},
    {AT(joined.handle_deoptimiser), "CompiledMethod", "_deopt_mh_handler_begin", FOR_JOINED},
    {AT(split.code), "CodeBlob", "_code_offset", FOR_SPLIT},
    {AT(split.scopes), "nmethod", "_scopes_data_offset", FOR_SPLIT},
    {AT(split.constant), "nmethod", "_immutable_data", FOR_SPLIT},
    {AT(split.changing), "CodeBlob", "_mutable_data", FOR_SPLIT},
    {AT(split.metadata), "CodeBlob", "_relocation_size", FOR_SPLIT},
    {AT(split.deoptimiser), "nmethod", "_deopt_handler_offset", FOR_SPLIT},
    {AT(split.handle_deoptimiser), "nmethod", "_deopt_mh_handler_offset", FOR_SPLIT},
};

uint64_t hotspot_fetch(const struct hotspot *jvm, uint64_t address, size_t size)
{
    uint64_t value = 0;
    return jvm->read(jvm, address, &value, size) ? value : 0;
}

void hotspot_read_text(const struct hotspot *jvm, uint64_t address, char *text, size_t size)
{
    size_t length = 0;
    while (address && length + 1 < size && (text[length] = JVM_FIELD(jvm, char, address + length)))
        length++;
    text[length] = '\0';
}

/* Reads exported variables, and remembers whether all were there. */
struct exports {
    struct hotspot *jvm;
    hotspot_export_finder *find;
    void *context;
    bool lacks_one;
};

static uint64_t exported(struct exports *exports, const char *name)
{
    const uint64_t variable = exports->find(exports->context, name);
    exports->lacks_one |= !variable;
    return variable ? JVM_FIELD(exports->jvm, uint64_t, variable) : 0;
}

static uint64_t *place_of(struct hotspot *jvm, const struct wanted *one)
{
    return (uint64_t *)((char *)jvm + one->place);
}

/* The names are given by their addresses. */
static void offer(struct hotspot *jvm, uint64_t type_name, uint64_t field_name, uint64_t value)
{
    char type[NAME_SIZE], field[NAME_SIZE];
    hotspot_read_text(jvm, type_name, type, sizeof type);
    hotspot_read_text(jvm, field_name, field, sizeof field);
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (chars_equal(wanted[i].type, type) && chars_equal(wanted[i].field, field))
            *place_of(jvm, &wanted[i]) = value;
}

static void read_fields(struct exports *exports)
{
    struct hotspot *jvm = exports->jvm;
    const uint64_t stride = exported(exports, "gHotSpotVMStructEntryArrayStride"),
                   type = exported(exports, "gHotSpotVMStructEntryTypeNameOffset"),
                   field = exported(exports, "gHotSpotVMStructEntryFieldNameOffset"),
                   is_static = exported(exports, "gHotSpotVMStructEntryIsStaticOffset"),
                   offset = exported(exports, "gHotSpotVMStructEntryOffsetOffset"),
                   address = exported(exports, "gHotSpotVMStructEntryAddressOffset");
    uint64_t entry = exported(exports, "gHotSpotVMStructs");
    for (int left = entry && !exports->lacks_one ? MOST_ENTRIES : 0;
         left && JVM_FIELD(jvm, uint64_t, entry + type); left--, entry += stride) {
        const uint64_t value = JVM_FIELD(jvm, int32_t, entry + is_static) ? address : offset;
        offer(jvm, JVM_FIELD(jvm, uint64_t, entry + type), JVM_FIELD(jvm, uint64_t, entry + field),
              JVM_FIELD(jvm, uint64_t, entry + value));
    }
}

static void read_sizes(struct exports *exports)
{
    struct hotspot *jvm = exports->jvm;
    const uint64_t stride = exported(exports, "gHotSpotVMTypeEntryArrayStride"),
                   type = exported(exports, "gHotSpotVMTypeEntryTypeNameOffset"),
                   size = exported(exports, "gHotSpotVMTypeEntrySizeOffset");
    uint64_t entry = exported(exports, "gHotSpotVMTypes");
    for (int left = entry && !exports->lacks_one ? MOST_ENTRIES : 0;
         left && JVM_FIELD(jvm, uint64_t, entry + type); left--, entry += stride)
        offer(jvm, JVM_FIELD(jvm, uint64_t, entry + type), 0,
              JVM_FIELD(jvm, uint64_t, entry + size));
}

static bool has_all(struct hotspot *jvm, enum need need)
{
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (wanted[i].need == need && *place_of(jvm, &wanted[i]) == HOTSPOT_LACKS)
            return false;
    return true;
}

bool hotspot_read_layout(struct hotspot *jvm, hotspot_export_finder *find, void *context)
{
    struct exports exports = {jvm, find, context, false};
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        *place_of(jvm, &wanted[i]) = HOTSPOT_LACKS;
    read_fields(&exports);
    read_sizes(&exports);
    /* The tables do not tell how scopes and lines are encoded, so only tried versions count. */
    jvm->version = has_all(jvm, FOR_METHODS) ? JVM_FIELD(jvm, uint32_t, jvm->major_version) : 0;
    jvm->knows_methods = jvm->version == 17 || jvm->version == 21
                             ? has_all(jvm, FOR_JOINED)
                             : jvm->version == 25 && has_all(jvm, FOR_SPLIT);
    return has_all(jvm, FOR_WALKS);
}
