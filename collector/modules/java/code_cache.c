#include "collector/modules/java/code_cache.h"

#include "collector/modules/java/hotspot.h"
#include "collector/modules/java/methods.h"
#include "collector/runtime/memory.h"
#include "common/base/bytes.h"
#include "common/base/chars.h"

#define ROUTINES "StubRoutines"

enum { FREE_SEGMENT = 0xff, MAX_FRAME_WORDS = 1 << 20 };
enum { MAX_NAMES = 1024, MAX_ROUTINES = 1024, NAME_SIZE = 64 };

/* Blobs of a kind share one string, so its address is the key. */
static struct blob_name {
    _Atomic uint64_t address;
    atomic_uint number; /* 0 until the rest is filled in */
    atomic_uint written_in;
    enum blob_kind kind;
    char text[NAME_SIZE];
} names[MAX_NAMES];

/* The parts of the blobs named ROUTINES, which are never freed. */
static struct routine {
    struct span code;
    struct blob_name name;
} routines[MAX_ROUTINES];
static atomic_uint routine_count; /* may pass the limit */

static struct span committed(uint64_t space)
{
    const uint64_t low = FIELD(uint64_t, space + hotspot.space_low);
    return (struct span){(const uint8_t *)low, low,
                         FIELD(uint64_t, space + hotspot.space_high) - low};
}

/* The CodeHeap, or 0. */
static uint64_t heap_at(uint64_t address)
{
    if (!FIELD(uint64_t, hotspot.call_stub_return)) /* the heaps are complete before any stub is */
        return 0;
    const uint64_t heaps = FIELD(uint64_t, hotspot.code_heaps);
    const uint64_t *heap = (const uint64_t *)FIELD(uint64_t, heaps + hotspot.array_data);
    for (int32_t left = FIELD(int32_t, heaps + hotspot.array_length); left > 0; left--, heap++) {
        const struct span memory = committed(*heap + hotspot.heap_memory);
        if (span_contains(&memory, address))
            return *heap;
    }
    return 0;
}

bool code_cache_holds(uint64_t address)
{
    return heap_at(address);
}

/* The CodeBlob, or 0. The map tells for each segment how far to go back towards its block's first.
 */
static uint64_t blob_at(uint64_t heap, const struct span *memory, uint64_t address)
{
    const struct span map = committed(heap + hotspot.heap_segment_map);
    const int32_t shift = FIELD(int32_t, heap + hotspot.heap_segment_shift);
    for (uint64_t segment = (address - memory->address) >> shift; segment < map.size;) {
        const uint8_t distance = FIELD(uint8_t, map.address + segment);
        const uint64_t block = memory->address + (segment << shift);
        if (distance == FREE_SEGMENT)
            break;
        if (!distance)
            return FIELD(uint8_t, block + hotspot.block_is_used) ? block + hotspot.block_header : 0;
        segment -= distance;
    }
    return 0;
}

static bool read_name(uint64_t address, char text[NAME_SIZE])
{
    const size_t to_page_end = SMALLEST_PAGE - address % SMALLEST_PAGE;
    __builtin_memset(text, 0, NAME_SIZE);
    return memory_read(address, text, NAME_SIZE - 1) ||
           (to_page_end < NAME_SIZE && memory_read(address, text, to_page_end));
}

static enum blob_kind kind_named(const char *text)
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

/* A slot that another thread is still filling is passed over, so a name may get two. */
static struct blob_name *name_at(uint64_t address)
{
    for (uint64_t i = 0, first = mix64(address); i < MAX_NAMES && address; i++) {
        struct blob_name *name = &names[(first + i) % MAX_NAMES];
        uint64_t present = name->address;
        if (present == address && name->number)
            return name;
        char text[NAME_SIZE];
        if (!present && !read_name(address, text))
            break;
        if (!present && atomic_compare_exchange_strong(&name->address, &present, address)) {
            __builtin_memcpy(name->text, text, sizeof text);
            name->kind = kind_named(text);
            name->number = facts_new_number();
            return name;
        }
    }
    return NULL;
}

bool code_cache_find(uint64_t address, struct blob *blob)
{
    const uint64_t heap = heap_at(address);
    const struct span memory = heap ? committed(heap + hotspot.heap_memory) : (struct span){0};
    const uint64_t start = heap ? blob_at(heap, &memory, address) : 0;
    /* A method's header is longer than any other, and this field lies past those that all have. */
    if (!start || !span_contains(&memory, start + hotspot.compiled_method))
        return false;
    struct blob_name *name = name_at(FIELD(uint64_t, start + hotspot.blob_name));
    if (!name)
        return false;
    const uint32_t words = FIELD(uint32_t, start + hotspot.blob_frame_words);
    *blob = (struct blob){
        name->kind, words < MAX_FRAME_WORDS ? words * 8 : 0,
        name->kind == BLOB_METHOD ? FIELD(uint64_t, start + hotspot.compiled_method) : 0, name};
    return true;
}

void code_cache_name_routine(const char *text, uint64_t start, uint64_t size)
{
    struct blob blob;
    if (chars_after(text, ROUTINES) || !code_cache_find(start, &blob) ||
        !chars_after(blob.name->text, ROUTINES))
        return;
    const uint32_t index = routine_count++;
    if (index >= MAX_ROUTINES)
        return;
    struct routine *routine = &routines[index];
    struct chars copy = chars_in(routine->name.text, NAME_SIZE);
    chars_add(&copy, text);
    routine->code = (struct span){NULL, start, size};
    routine->name.number = facts_new_number();
}

static struct blob_name *closest_name(struct blob_name *whole, uint64_t address)
{
    const uint32_t count = chars_after(whole->text, ROUTINES) ? routine_count : 0;
    for (uint32_t i = 0; i < count && i < MAX_ROUTINES; i++)
        if (routines[i].name.number && span_contains(&routines[i].code, address))
            return &routines[i].name;
    return whole;
}

uint32_t code_cache_stub_number(const struct blob *blob, uint64_t address)
{
    if (!blob->name)
        return 0;
    struct blob_name *name = closest_name(blob->name, address);
    uint8_t fact[3 * MAX_VARINT_SIZE + NAME_SIZE];
    const uint8_t *end =
        put_text(put_varint(put_varint(fact, JAVA_FACT_STUB), name->number), name->text);
    facts_write_once(&name->written_in, fact, (size_t)(end - fact));
    return name->number;
}
