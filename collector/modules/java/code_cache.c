#include "collector/modules/java/code_cache.h"

#include "collector/modules/java/hotspot.h"
#include "collector/modules/java/methods.h"
#include "collector/runtime/memory.h"
#include "common/base/bytes.h"
#include "common/base/chars.h"

enum { MAX_NAMES = 1024, MAX_ROUTINES = 1024 };

/* Blobs of a kind share one string, so its address is the key. */
static struct blob_name {
    _Atomic uint64_t address;
    atomic_uint number; /* 0 until the rest is filled in */
    atomic_uint written_in;
    enum blob_kind kind;
    char text[BLOB_NAME_SIZE];
} names[MAX_NAMES];

/* The parts of the blobs named ROUTINES, which are never freed. */
static struct routine {
    struct span code;
    struct blob_name name;
} routines[MAX_ROUTINES];
static atomic_uint routine_count; /* may pass the limit */

static bool read_name(uint64_t address, char text[BLOB_NAME_SIZE])
{
    const size_t to_page_end = SMALLEST_PAGE - address % SMALLEST_PAGE;
    __builtin_memset(text, 0, BLOB_NAME_SIZE);
    return memory_read(address, text, BLOB_NAME_SIZE - 1) ||
           (to_page_end < BLOB_NAME_SIZE && memory_read(address, text, to_page_end));
}

/* A slot that another thread is still filling is passed over, so a name may get two. */
static struct blob_name *name_at(uint64_t address)
{
    for (uint64_t i = 0, first = mix64(address); i < MAX_NAMES && address; i++) {
        struct blob_name *name = &names[(first + i) % MAX_NAMES];
        uint64_t present = name->address;
        if (present == address && name->number)
            return name;
        char text[BLOB_NAME_SIZE];
        if (!present && !read_name(address, text))
            break;
        if (!present && atomic_compare_exchange_strong(&name->address, &present, address)) {
            __builtin_memcpy(name->text, text, sizeof text);
            name->kind = blob_kind_named(text);
            name->number = facts_new_number();
            return name;
        }
    }
    return NULL;
}

bool code_cache_find(const struct hotspot *jvm, uint64_t address, struct blob *blob)
{
    const uint64_t start = blob_start(jvm, address);
    struct blob_name *name = start ? name_at(FIELD(uint64_t, start + jvm->blob_name)) : NULL;
    if (name)
        *blob = blob_read(jvm, start, name->kind, name);
    return name;
}

void code_cache_name_routine(const char *text, uint64_t start, uint64_t size)
{
    struct blob blob;
    if (chars_after(text, ROUTINES) || !code_cache_find(&hotspot, start, &blob) ||
        !chars_after(((const struct blob_name *)blob.name)->text, ROUTINES))
        return;
    const uint32_t index = routine_count++;
    if (index >= MAX_ROUTINES)
        return;
    struct routine *routine = &routines[index];
    struct chars copy = chars_in(routine->name.text, BLOB_NAME_SIZE);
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
    uint8_t fact[3 * MAX_VARINT_SIZE + BLOB_NAME_SIZE];
    const uint8_t *end = java_put_name(fact, JAVA_FACT_STUB, name->number, name->text);
    facts_write_once(&name->written_in, fact, (size_t)(end - fact));
    return name->number;
}
