#include "analyzer/features/trace/code.h"

#include "common/code/branch_flags.h"
#include "common/host/containers.h"
#include "common/host/late_library.h"

#include <capstone/capstone.h>

static const struct {
    const char *name;
    const struct architecture *architecture;
    cs_arch arch;
    cs_mode mode;
} machines[TRACE_MACHINES] = {
    [TRACE_X86_64] = {"AMD64", &architecture_x86_64, CS_ARCH_X86, CS_MODE_64},
    [TRACE_AARCH64] = {"ARM64", &architecture_aarch64, CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN},
};

struct trace_code {
    const struct image *image;
    GHashTable *instructions;
};

static guint hash_instruction(const void *key)
{
    const struct trace_instruction *instruction = key;
    return checksum_extend((uint32_t)mix64(instruction->address), instruction->bytes,
                           instruction->length);
}

static gboolean equal_instructions(const void *a, const void *b)
{
    const struct trace_instruction *x = a, *y = b;
    return x->address == y->address && x->place.object == y->place.object &&
           x->length == y->length && memcmp(x->bytes, y->bytes, x->length) == 0;
}

static void free_instruction(void *pointer)
{
    struct trace_instruction *instruction = pointer;
    for (size_t i = 0; i < G_N_ELEMENTS(instruction->printed); i++)
        if (instruction->printed[i])
            g_string_free(instruction->printed[i], true);
    g_free(instruction->spelling);
    g_free(instruction);
}

struct trace_code *trace_code_new(const struct image *image)
{
    struct trace_code *code = g_new(struct trace_code, 1);
    *code = (struct trace_code){
        image, g_hash_table_new_full(hash_instruction, equal_instructions, free_instruction, NULL)};
    return code;
}

void trace_code_free(struct trace_code *code)
{
    g_hash_table_unref(code->instructions);
    g_free(code);
}

struct trace_instruction *trace_code_find(struct trace_code *code, enum trace_machine machine,
                                          struct span bytes, uint64_t time)
{
    struct trace_instruction key = {.address = bytes.address,
                                    .place = image_locate(code->image, bytes.address, time, NULL),
                                    .time = time,
                                    .length = (uint8_t)bytes.size,
                                    .machine = (uint8_t)machine};
    memcpy(key.bytes, bytes.bytes, bytes.size);
    return set_intern(code->instructions, &key, sizeof key);
}

static struct span span_of(const struct trace_instruction *instruction)
{
    return (struct span){instruction->bytes, instruction->address, instruction->length};
}

static void *capstone(void)
{
    static void *library;
    static bool has_tried;
    g_autoptr(GError) error = NULL;
    if (!has_tried &&
        !(library = late_library_open(CAPSTONE_SONAME, "TracerGrind's spelling of code", &error)))
        say("warning: %s", error->message);
    has_tried = true;
    return library;
}

/* Queries that were written for TracerGrind expect Capstone's spelling. To Valgrind, a request to
 * it is one instruction, though it is made of five. */
static char *spell_as_tracergrind(const struct trace_instruction *instruction)
{
    static csh handles[TRACE_MACHINES];
    void *library = capstone();
    csh *handle = &handles[instruction->machine];
    if (!library ||
        (!*handle && LATE(library, cs_open)(machines[instruction->machine].arch,
                                            machines[instruction->machine].mode, handle)))
        return NULL;
    /* Capstone 4 overlooks an operand-size prefix that comes before a rep prefix. */
    uint8_t bytes[TRACE_LONGEST_INSTRUCTION];
    memcpy(bytes, instruction->bytes, sizeof bytes);
    if (instruction->machine == TRACE_X86_64 && bytes[0] == 0x66 && (bytes[1] & 0xfe) == 0xf2) {
        bytes[0] = bytes[1];
        bytes[1] = 0x66;
    }
    cs_insn *parts = NULL;
    const size_t count = LATE(library, cs_disasm)(*handle, bytes, instruction->length,
                                                  instruction->address, 0, &parts);
    GString *text = g_string_new(NULL);
    size_t length = 0;
    for (size_t i = 0; i < count; i++) {
        g_string_append_printf(text, i ? ", %s %s" : "%s %s", parts[i].mnemonic, parts[i].op_str);
        length += parts[i].size;
    }
    LATE(library, cs_free)(parts, count);
    return g_string_free(text, length != instruction->length);
}

const char *trace_instruction_spelling(struct trace_instruction *instruction)
{
    if (!instruction->spelling && !(instruction->spelling = spell_as_tracergrind(instruction))) {
        /* It is newer than Capstone. */
        const struct span code = span_of(instruction);
        g_autofree char *text =
            machines[instruction->machine].architecture->text(&code, code.address);
        instruction->spelling = g_strconcat(text, strchr(text, ' ') ? "" : " ", NULL);
    }
    return instruction->spelling;
}

uint32_t trace_instruction_branch(const struct trace_instruction *instruction, bool fell_through)
{
    const struct span code = span_of(instruction);
    const uint32_t type =
        branch_type_decoded(machines[instruction->machine].architecture, &code, code.address);
    return type == BRANCH_JCC && fell_through ? type | BRANCH_EVENT_NOT_TAKEN : type;
}

const struct symbol *trace_instruction_function(const struct trace_instruction *instruction)
{
    const struct location_in_object place = instruction->place;
    return place.object ? load_object_function(place.object, place.address) : NULL;
}

struct source_place trace_instruction_line(const struct trace_instruction *instruction)
{
    const struct location_in_object place = instruction->place;
    struct debug_info *info = place.object ? load_object_debug_info(place.object) : NULL;
    return info ? debug_info_place(info, place.address) : (struct source_place){0};
}

const char *trace_machine_name(enum trace_machine machine)
{
    return machines[machine].name;
}
