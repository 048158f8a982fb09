/* Any bytes as the memory of a JVM: its tables for debuggers, code cache, frames and methods. */
#include "collector/wall/java_anchors.h"
#include "common/hotspot/metadata.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct span input;
static unsigned reads_left;

/* The input repeats through the address space, so that any pointer leads somewhere. */
static bool read_memory(const struct hotspot *jvm, uint64_t address, void *out, size_t size)
{
    (void)jvm;
    address %= input.size;
    if (!reads_left || size > input.size - address)
        return false;
    reads_left--;
    memcpy(out, input.bytes + address, size);
    return true;
}

static bool read_stack(struct walk_target *target, uint64_t address, void *out, size_t size)
{
    (void)target;
    return read_memory(NULL, address, out, size);
}

static const struct code_object *find_code(struct walk_target *target, uint64_t address,
                                           bool is_guess)
{
    (void)target, (void)is_guess;
    static const struct code_object generated;
    return address % 2 ? &generated : NULL;
}

static bool find_blob(const struct hotspot *jvm, uint64_t address, struct blob *blob)
{
    const uint64_t start = blob_start(jvm, address);
    if (start)
        *blob = blob_read(jvm, start, hotspot_fetch(jvm, start, 1) % (BLOB_METHOD + 1), NULL);
    return start;
}

static uint64_t find_export(void *next, const char *name)
{
    (void)name;
    return *(uint64_t *)next += sizeof(uint64_t);
}

static void read_method(const struct hotspot *jvm, uint64_t method)
{
    struct method_parts parts;
    char signature[MAX_FACT_TEXT], name[MAX_FACT_TEXT];
    uint8_t fact[MAX_RECORD_TEXT_SIZE];
    if (!method_read(jvm, method, &parts))
        return;
    symbol_read_signature(jvm, parts.class_name, signature);
    symbol_read(jvm, parts.name, name);
    java_put_class(fact, UINT32_MAX, signature, name);
    struct line_writer lines = java_put_method(fact, UINT32_MAX, UINT32_MAX, name, signature);
    method_put_lines(jvm, &parts, &lines);
    if (lines.end > lines.limit)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    input = (struct span){data, 0, size};
    struct hotspot jvm = {.read = read_memory, .find_blob = find_blob};
    reads_left = 1000;
    hotspot_read_layout(&jvm, find_export, &(uint64_t){0});

    /* Each place gets an offset of its own. */
    reads_left = 20000;
    for (size_t at = offsetof(struct hotspot, code_heaps); at < sizeof jvm; at += sizeof(uint64_t))
        memcpy((char *)&jvm + at, &(uint64_t){at}, sizeof(uint64_t));
    jvm.knows_methods = true;
    jvm.version = 17 + data[0] % 3 * 4U;
    const uint64_t address = hotspot_fetch(&jvm, 8, sizeof address);
    read_method(&jvm, address);

    const struct compiled_parts parts = compiled_read(&jvm, address);
    struct scope scopes[MAX_SCOPES];
    for (uint32_t i = compiled_scopes(&jvm, &parts, address, data[0] & 4, scopes); i--;)
        if (scopes[i].position >> JAVA_POSITION_BITS)
            abort();

    g_autoptr(GHashTable) threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    java_anchor_of(&jvm, threads, 1, address);

    reads_left = 20000;
    struct walk_target target = {.find_code = find_code, .read = read_stack};
    struct registers registers = {.pc = address};
    read_memory(&jvm, 0, registers.value, sizeof registers.value);
    hotspot_step(&jvm, &target, &registers, data[0] & 8, &(struct generated_frame){0});
    return 0;
}
