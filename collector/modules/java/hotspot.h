/* Where HotSpot keeps what we read, according to the tables that it exports for debuggers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define HOTSPOT_LACKS UINT64_MAX

enum { THREAD_IN_VM = 6, THREAD_IN_JAVA = 8 }; /* HotSpot's JavaThreadState */

struct hotspot_layout {
    /* Addresses of variables. */
    uint64_t code_heaps, call_stub_return;
    uint64_t continuation_return; /* 0 in a JVM without virtual threads */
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
};

extern struct hotspot_layout hotspot;

/* With libjvm's handle. False if anything that stacks need is missing. Not for signal handlers. */
bool hotspot_read_layout(void *library);

/* Whether the program's threads are stopped for a garbage collection. */
bool hotspot_is_in_pause(void);

/* A field in memory that is known to be mapped. */
#define FIELD(type, address) (*(volatile __typeof__(type) *)(uintptr_t)(address))
