#include "collector/modules/node/engine.h"

#include "collector/runtime/loaded_symbols.h"
#include "common/base/bytes.h"
#include "common/base/chars.h"

enum { WORD = 8 };

struct engine v8;

/* What V8 does not export, or not in every version. */
static const struct version {
    uint8_t major, minor;
    uint8_t bytecode_header, bytecode_positions;
    bool is_code_apart;
    uint8_t code_origin, code_positions;
} versions[] = {
    {10, 2, 56, 32, false, 16, 24}, /* node 18 */
    {11, 3, 54, 32, true, 16, 24},  /* node 20 */
    {12, 4, 64, 24, true, 8, 16},   /* node 22 */
    {13, 6, 64, 24, true, 8, 16},   /* node 24 */
    {14, 1, 64, 24, true, 8, 16},   /* node 25 */
    {14, 6, 64, 24, true, 8, 16},   /* node 26 */
};

static void *symbol(const char *name)
{
    return loaded_symbol(SCOPE_ALL, name, NULL).address;
}

static int32_t constant(const char *name, int32_t if_absent)
{
    const int32_t *value = symbol(name);
    return value ? *value : if_absent;
}

static struct heap_layout layout_of(const struct version *version)
{
    const int32_t array_type = constant("v8dbg_type_FixedArray__FIXED_ARRAY_TYPE", -1);
    return (struct heap_layout){
        .closure_function = constant("v8dbg_class_JSFunction__shared__SharedFunctionInfo", 0),
        .function_script = constant(
            "v8dbg_class_SharedFunctionInfo__script__Tagged_HeapObject_",
            constant("v8dbg_class_SharedFunctionInfo__script_or_debug_info__HeapObject", 0)),
        .function_number =
            constant("v8dbg_class_SharedFunctionInfo__flags__int", 0) + (int32_t)sizeof(int32_t),
        .bytecode_header = version->bytecode_header,
        .bytecode_positions = version->bytecode_positions,
        .code_header = constant(version->is_code_apart
                                    ? "v8dbg_class_InstructionStream__instruction_start__uintptr_t"
                                    : "v8dbg_class_Code__instruction_start__uintptr_t",
                                0),
        .is_code_apart = version->is_code_apart,
        .code_origin = version->code_origin,
        .code_positions = version->code_positions,
        .literals_index = constant("v8dbg_DeoptimizationDataLiteralArrayIndex", 2),
        .inlinings_index = constant("v8dbg_DeoptimizationDataInliningPositionsIndex", 7),
        .script_type = constant("v8dbg_type_Script__SCRIPT_TYPE", -1),
        .function_type = constant("v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE", -1),
        .code_type = constant("v8dbg_type_Code__CODE_TYPE", -1),
        .bytecode_type = constant("v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE", -1),
        .array_type = array_type,
        .debug_info_type = constant("v8dbg_type_DebugInfo__DEBUG_INFO_TYPE", -1),
        .origin_types = {constant("v8dbg_type_TrustedFixedArray__TRUSTED_FIXED_ARRAY_TYPE",
                                  array_type),
                         constant("v8dbg_type_ProtectedFixedArray__PROTECTED_FIXED_ARRAY_TYPE",
                                  array_type)},
        .byte_array_types = {constant("v8dbg_type_ByteArray__BYTE_ARRAY_TYPE", -1),
                             constant("v8dbg_type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE", -1)}};
}

static void find_layout(void)
{
    for (const struct version *known = versions; known < versions + COUNT_OF(versions); known++) {
        if (known->major == v8.major && known->minor == v8.minor) {
            v8.layout = layout_of(known);
            v8.has_layout = v8.layout.function_script && v8.layout.code_header;
        }
    }
}

enum engine_support v8_find(void)
{
    const char *(*version_text)(void) = symbol("_ZN2v82V810GetVersionEv");
    if (!version_text || !symbol("node_module_register"))
        return ENGINE_ABSENT;
    v8 = (struct engine){
        .current_isolate = symbol("_ZN2v87Isolate13TryGetCurrentEv"),
        .request_interrupt = symbol("_ZN2v87Isolate16RequestInterruptEPFvPS0_PvES2_"),
        .set_code_handler = symbol("_ZN2v87Isolate22SetJitCodeEventHandlerENS_"
                                   "19JitCodeEventOptionsEPFvPKNS_12JitCodeEventEE"),
        .find_builtins = symbol("_ZN2v87Isolate20GetEmbeddedCodeRangeEPPKvPm"),
        .find_code_range = symbol("_ZN2v87Isolate12GetCodeRangeEPPvPm"),
        .slots = {constant(V8_CONTEXT_SLOT, 0), constant(V8_BYTECODE_SLOT, 0),
                  constant(V8_OFFSET_SLOT, 0)},
        .function_slot = constant("v8dbg_off_fp_function", 0),
        .stub_marker = (uint64_t)constant("v8dbg_frametype_StubFrame", 0) << 1};
    const char *text = version_text();
    v8.major = (uint32_t)chars_number(&text, 10);
    v8.minor = (uint32_t)chars_number(&text, 10);
    /* Electron's compresses its pointers, and keeps its objects in a sandbox. */
    if (constant("v8dbg_TaggedSize", 0) != WORD || !v8.current_isolate || !v8.request_interrupt ||
        !v8.set_code_handler || !v8.find_builtins || !v8.find_code_range || !v8.slots.context ||
        !v8.slots.bytecode || !v8.slots.offset)
        return ENGINE_UNUSABLE;
    find_layout();
    return ENGINE_USABLE;
}
