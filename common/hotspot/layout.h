/* A HotSpot JVM, in this process or another: where it keeps what we read, according to the tables
 * that it exports for debuggers, and how to read that.
 *
 * The code in this folder serves the runtime's signal handler and collect's watcher alike. It takes
 * no lock, allocates nothing, and ends on whatever another process's memory holds. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HOTSPOT_LACKS UINT64_MAX

enum { THREAD_IN_VM = 6, THREAD_IN_JAVA = 8 }; /* HotSpot's JavaThreadState */

struct blob;

struct hotspot {
    /* Copies another process's memory, or returns false. NULL for our own, which is read directly.
     */
    bool (*read)(const struct hotspot *, uint64_t address, void *out, size_t size);
    /* The piece of generated code that holds `address`: see common/hotspot/blobs.h. */
    bool (*find_blob)(const struct hotspot *, uint64_t address, struct blob *);

    /* Addresses of variables. */
    uint64_t code_heaps, call_stub_return;
    uint64_t continuation_return; /* may be HOTSPOT_LACKS */
    /* Offsets of fields. */
    uint64_t array_length, array_data;
    uint64_t heap_memory, heap_segment_map, heap_segment_shift, space_low, space_high;
    uint64_t block_is_used, blob_name, blob_frame_words, compiled_method;
    uint64_t method_constants, bytecode_size;
    uint64_t thread_state, thread_anchor, anchor_sp, anchor_fp, anchor_pc;
    /* Only some features need these, so each may be HOTSPOT_LACKS. The first is an address. */
    uint64_t heap, heap_is_collecting;
    uint64_t thread_allocated, thread_buffer, buffer_start, buffer_top, buffer_end;
    /* Sizes of headers, which the contents follow. */
    uint64_t block_header, constants_header;

    /* The rest stands in for JVMTI, and holds only if `knows_methods`. The first are addresses. */
    bool knows_methods;
    uint32_t version;
    uint64_t major_version, thread_list, archive_start, archive_end;
    uint64_t list_length, list_threads, thread_stack_end, thread_stack_size;
    uint64_t constants_pool, constants_flags, name_index, signature_index;
    uint64_t pool_header, pool_class, pool_length, pool_file_index;
    uint64_t class_name, symbol_length, symbol_text;
    uint64_t compile_id, original_pc, places_offset, place_size, place_pc, place_scope;
    struct { /* in JDK 17 and 21, a compiled method holds all its tables */
        uint64_t code, scopes, places_end, metadata, deoptimiser, handle_deoptimiser;
    } joined;
    struct { /* in JDK 25, it points to two blocks of them */
        uint64_t code, scopes, constant, changing, metadata, deoptimiser, handle_deoptimiser;
    } split;
};

/* The address of one of libjvm's exported variables, or 0. */
typedef uint64_t hotspot_export_finder(void *context, const char *name);

/* Fills in all but the two functions. False if anything that a walk needs is missing. */
bool hotspot_read_layout(struct hotspot *jvm, hotspot_export_finder *find, void *context);

/* Copies a C string, cut to `size` with its terminator. In our own process it must be mapped. */
void hotspot_read_text(const struct hotspot *jvm, uint64_t address, char *text, size_t size);

/* A field in our own memory that is known to be mapped. */
#define FIELD(type, address) (*(volatile __typeof__(type) *)(uintptr_t)(address))

/* An integer of at most 8 bytes in another process, or 0 if it cannot be read. */
uint64_t hotspot_fetch(const struct hotspot *jvm, uint64_t address, size_t size);

/* An integer in whichever process has the JVM. */
#define JVM_FIELD(jvm, type, address)                         \
    (__builtin_expect(!(jvm)->read, 1) ? FIELD(type, address) \
                                       : (type)hotspot_fetch(jvm, address, sizeof(type)))
