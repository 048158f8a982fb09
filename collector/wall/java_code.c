#include "collector/wall/java_code.h"

#include "collector/outside/target.h"
#include "collector/record/rights.h"
#include "collector/wall/snapshot.h"
#include "collector/wall/witnesses.h"
#include "common/format/wall_format.h"
#include "common/hotspot/metadata.h"

enum { WORD = 8, MOST_REMEMBERED = 1 << 16, MOST_FACTS = 1 << 18, MOST_WITNESSES = 7 };

/* From an interpreted frame's frame pointer to the address of its present bytecode. */
#if defined(__x86_64__)
enum { BYTECODE_SLOT = -8 * WORD };
#else
enum { BYTECODE_SLOT = -9 * WORD };
#endif

struct evidence {
    uint64_t round; /* in which it was last put forward */
    uint32_t count;
    struct witness witnesses[MOST_WITNESSES];
};

struct method {
    struct evidence evidence;
    uint32_t number;
    uint64_t bytecode, bytecode_size;
};

/* One address in the code cache. */
struct spot {
    struct evidence evidence;
    struct blob blob;
    char name[BLOB_NAME_SIZE];
    struct compiled_parts parts; /* of a BLOB_METHOD */
    GArray *words;               /* of a frame that is here; NULL until one has been */
};

static bool read_memory(const struct hotspot *jvm, uint64_t address, void *out, size_t size)
{
    return snapshot_read(((const struct java_code *)jvm)->sleeper->memory, address, out, size);
}

static void add_witness(const struct java_code *code, struct evidence *evidence, uint64_t address,
                        uint32_t size)
{
    evidence->witnesses[evidence->count++] =
        (struct witness){address, hotspot_fetch(&code->jvm, address, size), size};
}

static void rely_on(struct java_code *code, struct evidence *evidence)
{
    if (evidence->round != code->round)
        g_array_append_vals(code->witnesses, evidence->witnesses, evidence->count);
    evidence->round = code->round;
}

void java_code_record(struct java_code *code, const uint8_t *fact, const uint8_t *end)
{
    watched_image_record(code->sleeper->image,
                         (struct process_fields){RECORD_LANGUAGE_FACT, 1, 1,
                                                 .numbers = {LANGUAGE_JAVA},
                                                 .strings = {{fact, (size_t)(end - fact)}}});
}

/* Writes a fact that was made with the number 0 under a new one, unless it has one already. */
static uint32_t number_for(struct java_code *code, const uint8_t *fact, const uint8_t *end)
{
    enum { HEAD = 2 }; /* the kind and that 0 */
    g_autoptr(GBytes) key = g_bytes_new(fact, (size_t)(end - fact));
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(code->numbers, key));
    if (number || g_hash_table_size(code->numbers) == MOST_FACTS)
        return number;
    const struct watched_image *image = code->sleeper->image;
    if (fact[0] == JAVA_FACT_CLASS && /* which names a source file */
        !rights_note(image->shared->run, target_living_thread((pid_t)image->process.pid)))
        return 0;
    /* A record's serial number is unique among all the images that share a companion. */
    number = JAVA_FIRST_WATCHED_NUMBER |
             (uint32_t)(image->process.stream.serial - FIRST_COMPANION_SERIAL);
    uint8_t numbered[MAX_RECORD_TEXT_SIZE + MAX_VARINT_SIZE] = {fact[0]};
    java_code_record(
        code, numbered,
        mempcpy(put_varint(numbered + 1, number), fact + HEAD, (size_t)(end - fact) - HEAD));
    g_hash_table_insert(code->numbers, g_steal_pointer(&key), GUINT_TO_POINTER(number));
    return number;
}

static uint32_t write_method(struct java_code *code, const struct method_parts *parts)
{
    const struct hotspot *jvm = &code->jvm;
    char signature[MAX_FACT_TEXT], file[MAX_FACT_TEXT], name[MAX_FACT_TEXT],
        descriptor[MAX_FACT_TEXT];
    if (!symbol_read_signature(jvm, parts->class_name, signature) ||
        !symbol_read(jvm, parts->name, name) || !symbol_read(jvm, parts->descriptor, descriptor) ||
        *descriptor != '(')
        return 0;
    symbol_read(jvm, parts->file, file);
    uint8_t fact[MAX_RECORD_TEXT_SIZE];
    const uint32_t class = number_for(code, fact, java_put_class(fact, 0, signature, file));
    struct line_writer lines = java_put_method(fact, 0, class, name, descriptor);
    lines.limit -= MAX_VARINT_SIZE; /* for its number */
    method_put_lines(jvm, parts, &lines);
    return number_for(code, fact, lines.end);
}

/* What comes from the archive of shared classes is never freed. */
static bool is_archived(const struct hotspot *jvm, uint64_t address)
{
    const uint64_t start = hotspot_fetch(jvm, jvm->archive_start, WORD);
    return start && address >= start && address < hotspot_fetch(jvm, jvm->archive_end, WORD);
}

/* A class of the same shape may take the very same addresses, so the witnesses reach as far as the
 * random hash that a Symbol starts with. */
static struct method *learn_method(struct java_code *code, uint64_t address)
{
    const struct hotspot *jvm = &code->jvm;
    struct method_parts parts;
    const uint32_t number = method_read(jvm, address, &parts) ? write_method(code, &parts) : 0;
    if (!number)
        return NULL;
    struct method method = {
        .number = number, .bytecode = parts.bytecode, .bytecode_size = parts.bytecode_size};
    if (!is_archived(jvm, address)) {
        struct evidence *evidence = &method.evidence;
        add_witness(code, evidence, parts.constants + jvm->constants_pool, WORD);
        add_witness(code, evidence, parts.constants + jvm->bytecode_size, WORD); /* and its names */
        add_witness(code, evidence, address + jvm->method_constants, WORD);
        add_witness(code, evidence, parts.pool + jvm->pool_class, WORD);
        add_witness(code, evidence, parts.name_slot, WORD);
        add_witness(code, evidence, parts.class + jvm->class_name, WORD);
        add_witness(code, evidence, parts.class_name + 2, 4); /* past its count of references */
    }
    struct method *kept = g_memdup2(&method, sizeof method);
    g_hash_table_insert(code->methods, GSIZE_TO_POINTER(address), kept);
    return kept;
}

static const struct method *method_at(struct java_code *code, uint64_t address)
{
    static const struct method unknown;
    struct method *method = g_hash_table_lookup(code->methods, GSIZE_TO_POINTER(address));
    method = method ? method : learn_method(code, address);
    if (method)
        rely_on(code, &method->evidence);
    return method ? method : &unknown;
}

static struct spot *learn_spot(struct java_code *code, uint64_t address)
{
    const struct hotspot *jvm = &code->jvm;
    const uint64_t start = blob_start(jvm, address);
    if (!start)
        return NULL;
    struct spot *spot = g_new0(struct spot, 1);
    hotspot_read_text(jvm, hotspot_fetch(jvm, start + jvm->blob_name, WORD), spot->name,
                      sizeof spot->name);
    spot->blob = blob_read(jvm, start, blob_kind_named(spot->name), spot);
    if (spot->blob.kind != BLOB_INTERPRETER && !g_str_has_prefix(spot->name, ROUTINES)) {
        add_witness(code, &spot->evidence, start - jvm->block_header + jvm->block_is_used, 1);
        add_witness(code, &spot->evidence, start + jvm->blob_name, WORD);
        add_witness(code, &spot->evidence, start + jvm->blob_frame_words, 4);
    }
    if (spot->blob.kind == BLOB_METHOD) {
        add_witness(code, &spot->evidence, start + jvm->compile_id, 4);
        spot->parts = compiled_read(jvm, start);
    }
    g_hash_table_insert(code->spots, GSIZE_TO_POINTER(address), spot);
    return spot;
}

static void free_spot(void *element)
{
    struct spot *spot = element;
    g_clear_pointer(&spot->words, g_array_unref);
    g_free(spot);
}

static struct spot *spot_at(struct java_code *code, uint64_t address)
{
    struct spot *spot = g_hash_table_lookup(code->spots, GSIZE_TO_POINTER(address));
    spot = spot ? spot : learn_spot(code, address);
    if (spot)
        rely_on(code, &spot->evidence);
    return spot;
}

static bool find_blob(const struct hotspot *jvm, uint64_t address, struct blob *blob)
{
    const struct spot *spot = spot_at((struct java_code *)jvm, address);
    if (spot)
        *blob = spot->blob;
    return spot;
}

static void add_word(GArray *words, enum java_word_kind kind, uint32_t number, uint32_t position)
{
    const uint64_t word = java_word_pack((struct java_word){kind, number, position});
    g_array_append_val(words, word);
}

static void add_interpreted(struct java_code *code, const struct generated_frame *frame,
                            GArray *words)
{
    const struct method *method = method_at(code, frame->blob.method);
    const uint64_t index =
        hotspot_fetch(&code->jvm, frame->place.fp + (uint64_t)BYTECODE_SLOT, WORD) -
        method->bytecode;
    add_word(words, JAVA_WORD_METHOD, method->number,
             index < method->bytecode_size ? (uint32_t)index + 1 : 0);
    add_word(words, JAVA_WORD_INTERPRETED, method->number, 0);
}

/* The compilers describe the code between two calls only because the runtime listens to them.
 * Without it, the next description may be of quite another inlined method. */
static void add_compiled(struct java_code *code, const struct spot *spot, uint64_t address,
                         GArray *words)
{
    struct scope scopes[MAX_SCOPES];
    const uint32_t count = compiled_scopes(&code->jvm, &spot->parts, address,
                                           !code->sleeper->image->has_runtime, scopes),
                   own = method_at(code, spot->blob.method)->number;
    for (uint32_t i = 0; i < count; i++)
        add_word(words, JAVA_WORD_METHOD, method_at(code, scopes[i].method)->number,
                 scopes[i].position);
    if (!count)
        add_word(words, JAVA_WORD_METHOD, own, 0);
    add_word(words, JAVA_WORD_COMPILED, own, 0);
}

static void add_stub(struct java_code *code, const struct spot *spot, GArray *words)
{
    uint8_t fact[MAX_RECORD_TEXT_SIZE];
    const bool hides_frames =
        spot->blob.kind == BLOB_CONTINUATION || spot->blob.kind == BLOB_INTERPRETER;
    add_word(words, JAVA_WORD_STUB,
             number_for(code, fact, java_put_name(fact, JAVA_FACT_STUB, 0, spot->name)),
             hides_frames ? JAVA_FRAMES_MISSING : 0);
}

void java_code_add_words(struct java_code *code, const struct generated_frame *frame, GArray *words)
{
    if (frame->blob.kind == BLOB_INTERPRETER && frame->blob.method) {
        add_interpreted(code, frame, words);
        return;
    }
    uint64_t address = frame->place.pc - !frame->was_interrupted;
    struct spot *spot = frame->blob.name;
    if (spot && (frame->place.pc == spot->parts.deoptimisers[0] ||
                 frame->place.pc == spot->parts.deoptimisers[1])) {
        const uint64_t original =
            hotspot_fetch(&code->jvm, frame->place.sp + spot->parts.original_pc, WORD) - 1;
        struct spot *former = spot_at(code, original);
        if (former && former->parts.code == spot->parts.code) {
            spot = former;
            address = original;
        }
    }
    if (!spot) {
        add_word(words, JAVA_WORD_STUB, 0, 0);
        return;
    }
    if (!spot->words) {
        spot->words = g_array_new(false, false, sizeof(uint64_t));
        if (spot->blob.kind == BLOB_METHOD)
            add_compiled(code, spot, address, spot->words);
        else
            add_stub(code, spot, spot->words);
    }
    g_array_append_vals(words, spot->words->data, spot->words->len);
}

bool java_code_confirm(struct java_code *code)
{
    const bool holds = witnesses_agree(code->sleeper->tid, code->witnesses);
    g_array_set_size(code->witnesses, 0);
    code->round++;
    if (!holds ||
        g_hash_table_size(code->spots) + g_hash_table_size(code->methods) > MOST_REMEMBERED) {
        g_hash_table_remove_all(code->spots);
        g_hash_table_remove_all(code->methods);
    }
    return holds;
}

void java_code_init(struct java_code *code)
{
    *code =
        (struct java_code){.jvm = {.read = read_memory, .find_blob = find_blob},
                           .spots = g_hash_table_new_full(NULL, NULL, NULL, free_spot),
                           .methods = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                           .numbers = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                                            (GDestroyNotify)g_bytes_unref, NULL),
                           .witnesses = g_array_new(false, false, sizeof(struct witness)),
                           .round = 1};
}

void java_code_clear(struct java_code *code)
{
    g_hash_table_unref(code->spots);
    g_hash_table_unref(code->methods);
    g_hash_table_unref(code->numbers);
    g_array_unref(code->witnesses);
}
