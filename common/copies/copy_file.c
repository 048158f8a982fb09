/* The code and unwind tables of a file, in the form that the walker takes. */
#include "common/base/elf_headers.h"
#include "common/copies/copy_go.h"
#include "common/copies/copy_outline.h"
#include "common/copies/copy_owner.h"
#include "common/copies/copy_walk.h"
#include "common/elf/imports.h"
#include "common/unwind/effect.h"

#include <dlfcn.h>
#include <stdatomic.h>

struct code_file {
    struct code_object object; /* without a bias */
    GArray *entries;           /* of the index, if the file has none of its own */
    struct go_table *go;
    const struct elf_file *elf;
    /* Each is NULL until it is needed. */
    GHashTable *imports, *exports;
    GHashTable *outlines; /* by the function's address */
    struct owners owners;
};

struct index_entry {
    int32_t start, description;
};

#ifdef DECODER_SONAME
/* Programs that have tables throughout never get here. */
static void *find_decoder_function(const char *name)
{
    static void *library;
    static gsize was_tried;
    if (g_once_init_enter(&was_tried)) {
        library = dlopen(DECODER_SONAME, RTLD_LAZY);
        if (!library)
            library = dlopen(DECODER_FOLDER "/" DECODER_SONAME, RTLD_LAZY);
        g_once_init_leave(&was_tried, 1);
    }
    return library ? dlsym(library, name) : NULL;
}

static __attribute__((constructor)) void offer_decoder(void)
{
    effect_init(find_decoder_function);
}
#endif

static void add_segment(struct code_object *object, const struct elf_file *file,
                        const GElf_Phdr *header)
{
    const struct span segment =
        elf_file_part(file, header->p_offset, header->p_filesz, header->p_vaddr);
    if (!segment.size || object->segment_count == MAX_SEGMENTS)
        return;
    object->start = object->segment_count ? MIN(object->start, segment.address) : segment.address;
    object->end = MAX(object->end, segment.address + segment.size);
    if (header->p_flags & PF_X)
        object->executable_segments |= 1U << object->segment_count;
    object->segments[object->segment_count++] = segment;
}

static bool adopt_index(struct code_object *object, const struct elf_file *file, uint64_t address)
{
    const struct span segment = elf_file_segment_at(file, address);
    if (!frame_index_init(&object->index, &segment, address))
        return false;
    object->frames = elf_file_segment_at(file, object->index.frames_address);
    return true;
}

static int by_start(const void *a, const void *b)
{
    const struct index_entry *left = a, *right = b;
    return (left->start > right->start) - (left->start < right->start);
}

/* gcc asks the linker for no index when it links statically. */
static void build_index(struct code_file *code, const struct elf_file *file)
{
    const struct span frames = elf_file_section_span(file, ".eh_frame");
    code->entries = g_array_new(false, false, sizeof(struct index_entry));
    for (struct cursor rest = cursor_over(frames.bytes, frames.size); cursor_left(&rest);) {
        const uint64_t offset = frames.size - cursor_left(&rest);
        struct cursor entry = cursor_take(&rest, cursor_fixed(&rest, 4));
        const bool is_common = !cursor_fixed(&entry, 4);
        const struct span so_far = {frames.bytes, frames.address, frames.size - cursor_left(&rest)};
        uint64_t position = frames.address + offset;
        struct frame_description function;
        if (is_common || offset > INT32_MAX || !eh_frame_next(&so_far, &position, &function))
            continue;
        const int64_t start = (int64_t)(function.start - frames.address);
        if (start == (int32_t)start)
            g_array_append_vals(code->entries,
                                &(struct index_entry){(int32_t)start, (int32_t)offset}, 1);
    }
    g_array_sort(code->entries, by_start);
    code->object.frames = frames;
    code->object.index = (struct frame_index){
        frames.address, frames.address, (const uint8_t *)code->entries->data, code->entries->len};
}

struct code_file *code_file_new(const struct elf_file *file)
{
    static _Atomic uint64_t file_count;
    if (file->header.e_machine != NATIVE_MACHINE)
        return NULL;
    struct code_file *code = g_new0(struct code_file, 1);
    code->object.identity = mix64(++file_count);
    code->elf = file;
    code->object.file = code;
    code->object.entry_point = file->header.e_entry;
    bool has_index = false;
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
        if (header.p_type == PT_LOAD)
            add_segment(&code->object, file, &header);
        else if (header.p_type == PT_GNU_EH_FRAME && !has_index)
            has_index = adopt_index(&code->object, file, header.p_vaddr);
    }
    if (!has_index)
        build_index(code, file);
    code->object.own_tables = code->go = go_table_read(file);
    code->object.own_rule = code->go ? go_rule : NULL;
    return code;
}

void code_file_free(struct code_file *code)
{
    if (!code)
        return;
    g_clear_pointer(&code->entries, g_array_unref);
    g_free(code->go);
    g_clear_pointer(&code->imports, g_hash_table_unref);
    g_clear_pointer(&code->exports, g_hash_table_unref);
    g_clear_pointer(&code->outlines, g_hash_table_unref);
    owners_clear(&code->owners);
    g_free(code);
}

struct code_object *code_file_place(const struct code_file *code, uint64_t bias, bool is_started)
{
    struct code_object *object = g_new(struct code_object, 1);
    *object = code->object;
    /* Processes that have a file at the same place share its cached rules. */
    object->identity = mix64(mix64(object->identity + is_started) ^ bias);
    object->bias = bias;
    code_object_move(object, bias);
    object->entry_point = is_started && object->entry_point ? object->entry_point + bias : 0;
    return object;
}

static void add_import(uint64_t slot, const char *name, uint64_t resolver, void *imports)
{
    (void)resolver;
    g_hash_table_insert(imports, GSIZE_TO_POINTER(slot), (char *)name);
}

const char *code_object_import(const struct code_object *object, uint64_t slot)
{
    struct code_file *code = object->file;
    if (!code->imports)
        visit_imports(code->elf, add_import, code->imports = g_hash_table_new(NULL, NULL));
    return g_hash_table_lookup(code->imports, GSIZE_TO_POINTER(slot - object->bias));
}

struct exported {
    uint64_t address;
    bool is_chooser;
};

/* A name with several versions could be any of them. Only the newest is chosen at run time. */
static void add_export(const GElf_Sym *symbol, const char *name, struct symbol_unit unit,
                       void *exports)
{
    (void)unit;
    const bool is_chooser = GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
    struct exported new = {
        is_chooser || GELF_ST_TYPE(symbol->st_info) == STT_FUNC ? symbol->st_value : 0, is_chooser};
    const struct exported *other = g_hash_table_lookup(exports, name);
    if (GELF_ST_BIND(symbol->st_info) == STB_LOCAL || (other && other->is_chooser && !is_chooser))
        return;
    if (other && other->address != new.address && other->is_chooser == is_chooser)
        new.address = 0;
    g_hash_table_insert(exports, (char *)name, g_memdup2(&new, sizeof new));
}

uint64_t code_object_export(const struct code_object *object, const char *name, bool *is_chooser)
{
    struct code_file *code = object->file;
    if (!code->exports) {
        code->exports = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
        elf_file_visit_symbols(code->elf, add_export, code->exports);
    }
    const struct exported *found = g_hash_table_lookup(code->exports, name);
    *is_chooser = found && found->is_chooser;
    return found && found->address ? found->address + object->bias : 0;
}

struct owners *code_object_owners(const struct code_object *object)
{
    return &object->file->owners;
}

const struct outline *code_object_outline(const struct code_object *object,
                                          const struct span *function)
{
    struct code_file *code = object->file;
    void *const key = GSIZE_TO_POINTER(function->address - object->bias);
    if (!code->outlines)
        code->outlines = g_hash_table_new_full(NULL, NULL, NULL, outline_free);
    if (!g_hash_table_contains(code->outlines, key))
        g_hash_table_insert(code->outlines, key, outline_read(function));
    return g_hash_table_lookup(code->outlines, key);
}
