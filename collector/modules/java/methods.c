#include "collector/modules/java/methods.h"

#include "collector/runtime/languages.h"
#include "collector/runtime/memory.h"
#include "common/base/bytes.h"

#include <errno.h>

enum { BUCKETS = 1 << 15, CHUNK_SIZE = 1 << 20 };
enum key { BY_ID, BY_ADDRESS, KEYS };

/* A class, a method or an allocated type, with its fact. */
struct entry {
    uint64_t key[KEYS];
    struct entry *next[KEYS]; /* newest first, since an unloaded method's address is reused */
    struct entry *class;
    uint32_t number, size;
    atomic_uint written_in;
    uint8_t fact[];
};

struct chunk {
    atomic_size_t used;
};

THREAD_LOCAL volatile bool is_bookkeeping;

static struct entry *_Atomic buckets[KEYS][BUCKETS];
static atomic_bool ids_are_pointers;

uint32_t facts_new_number(void)
{
    static atomic_uint last;
    return ++last;
}

void facts_write_once(atomic_uint *written_in, const uint8_t *bytes, size_t size)
{
    if (*written_in == runtime.stream_number)
        return;
    languages_record(LANGUAGE_JAVA, bytes, size);
    *written_in = runtime.stream_number;
}

static void *allocate(size_t size)
{
    static struct chunk *_Atomic current;
    size += -size % sizeof(uint64_t);
    for (;;) {
        struct chunk *chunk = current;
        const size_t offset = chunk ? atomic_fetch_add(&chunk->used, size) : CHUNK_SIZE;
        if (offset + size <= CHUNK_SIZE)
            return (uint8_t *)chunk + offset;
        struct chunk *fresh = sys_map(CHUNK_SIZE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (!fresh)
            return NULL;
        fresh->used = sizeof *fresh;
        if (!atomic_compare_exchange_strong(&current, &chunk, fresh))
            SYS(SYS_munmap, fresh, CHUNK_SIZE);
    }
}

static struct entry *new_entry(uint32_t number, const uint8_t *fact, const uint8_t *end)
{
    const size_t size = (size_t)(end - fact);
    struct entry *entry = allocate(sizeof *entry + size);
    if (!entry) {
        runtime_note(NOTE_NO_JAVA_NAMES, ENOMEM);
        return NULL;
    }
    entry->number = number;
    entry->size = (uint32_t)size;
    __builtin_memcpy(entry->fact, fact, size);
    return entry;
}

static struct entry *_Atomic *bucket_of(enum key key, uint64_t value)
{
    return &buckets[key][mix64(value) % BUCKETS];
}

static void publish(struct entry *entry, enum key key, uint64_t value)
{
    struct entry *_Atomic *bucket = bucket_of(key, value);
    entry->key[key] = value;
    entry->next[key] = *bucket;
    while (value && !atomic_compare_exchange_weak(bucket, &entry->next[key], entry))
        continue;
}

static void release(jvmtiEnv *jvmti, void *memory)
{
    if (memory)
        (*jvmti)->Deallocate(jvmti, memory);
}

static struct entry *learn_class(jvmtiEnv *jvmti, jclass class, uint8_t *fact)
{
    char *signature = NULL, *file = NULL;
    (*jvmti)->GetClassSignature(jvmti, class, &signature, NULL);
    (*jvmti)->GetSourceFileName(jvmti, class, &file);
    const uint32_t number = facts_new_number();
    const uint8_t *end = java_put_class(fact, number, signature, file);
    release(jvmti, signature);
    release(jvmti, file);
    return new_entry(number, fact, end);
}

static void learn_method(jvmtiEnv *jvmti, struct entry *class, jmethodID id, uint8_t *fact)
{
    char *name = NULL, *descriptor = NULL;
    jint count = 0;
    jvmtiLineNumberEntry *rows = NULL;
    (*jvmti)->GetMethodName(jvmti, id, &name, &descriptor, NULL);
    if ((*jvmti)->GetLineNumberTable(jvmti, id, &count, &rows))
        count = 0;
    const uint32_t number = facts_new_number();
    struct line_writer lines = java_put_method(fact, number, class->number, name, descriptor);
    for (jint i = 0; i < count; i++)
        if (!java_put_line(&lines, (uint64_t)rows[i].start_location, (uint64_t)rows[i].line_number))
            break;
    struct entry *entry = new_entry(number, fact, lines.end);
    release(jvmti, name);
    release(jvmti, descriptor);
    release(jvmti, rows);
    if (entry) {
        entry->class = class;
        publish(entry, BY_ID, (uintptr_t)id);
        publish(entry, BY_ADDRESS, methods_address_of(id));
    }
}

/* Asking for the methods also makes the IDs that AsyncGetCallTrace gives. */
void methods_learn(jvmtiEnv *jvmti, jclass class)
{
    uint8_t fact[MAX_RECORD_TEXT_SIZE];
    jint count = 0;
    jmethodID *ids = NULL;
    is_bookkeeping = true;
    if (!(*jvmti)->GetClassMethods(jvmti, class, &count, &ids) && count) {
        if (!ids_are_pointers) /* nothing promises that they are */
            ids_are_pointers = memory_read((uintptr_t)ids[0], fact, sizeof(uint64_t));
        struct entry *entry = learn_class(jvmti, class, fact);
        for (jint i = 0; i < count && entry; i++)
            learn_method(jvmti, entry, ids[i], fact);
    }
    release(jvmti, ids);
    is_bookkeeping = false;
}

static struct entry *find(enum key key, uint64_t value)
{
    struct entry *entry = *bucket_of(key, value);
    while (entry && entry->key[key] != value)
        entry = entry->next[key];
    return entry;
}

bool methods_is_redefined(jmethodID id)
{
    const struct entry *entry = find(BY_ID, (uintptr_t)id);
    return entry && entry->key[BY_ADDRESS] != methods_address_of(id);
}

static uint32_t number_of(enum key key, uint64_t value)
{
    struct entry *entry = find(key, value);
    if (!entry)
        return 0;
    facts_write_once(&entry->class->written_in, entry->class->fact, entry->class->size);
    facts_write_once(&entry->written_in, entry->fact, entry->size);
    return entry->number;
}

uint32_t methods_number_of_id(jmethodID id)
{
    return number_of(BY_ID, (uintptr_t)id);
}

uint32_t methods_number_at(uint64_t address)
{
    return number_of(BY_ADDRESS, address);
}

/* It stands among the IDs, none of which has the top bit. */
static uint64_t key_of_type(const char *signature)
{
    uint64_t key = 0;
    while (*signature)
        key = mix64(key + (uint8_t)*signature++);
    return key | UINT64_C(1) << 63;
}

static struct entry *learn_type(const char *signature, uint64_t key)
{
    uint8_t fact[MAX_FACT_TEXT + 3 * MAX_VARINT_SIZE];
    const uint32_t number = facts_new_number();
    const uint8_t *end = java_put_name(fact, JAVA_FACT_TYPE, number, signature);
    struct entry *entry = new_entry(number, fact, end);
    if (entry)
        publish(entry, BY_ID, key);
    return entry;
}

uint32_t methods_number_of_type(jvmtiEnv *jvmti, jclass type)
{
    char *signature = NULL;
    if ((*jvmti)->GetClassSignature(jvmti, type, &signature, NULL))
        return 0;
    const uint64_t key = key_of_type(signature);
    struct entry *entry = find(BY_ID, key);
    entry = entry ? entry : learn_type(signature, key);
    release(jvmti, signature);
    if (!entry)
        return 0;
    facts_write_once(&entry->written_in, entry->fact, entry->size);
    return entry->number;
}

uint64_t methods_address_of(jmethodID id)
{
    return id && ids_are_pointers ? *(const uint64_t *)id : 0;
}
