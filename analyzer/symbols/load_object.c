#include "analyzer/symbols/load_object.h"

#include "analyzer/symbols/debug_server.h"
#include "analyzer/symbols/function_code.h"
#include "analyzer/symbols/jit_table.h"
#include "analyzer/symbols/kernel_names.h"
#include "analyzer/symbols/names.h"
#include "analyzer/symbols/path_map.h"
#include "analyzer/symbols/spare_copies.h"
#include "common/host/files.h"
#include "common/store/archive.h"

#include <inttypes.h>

static char *base_name_of(const struct file_identity *identity)
{
    if (identity->kind == MAPPING_KERNEL && g_str_has_prefix(identity->path, KERNEL_NAME))
        return g_strdup(KERNEL_NAME);
    return identity->kind == MAPPING_ANONYMOUS ? g_strdup("[generated]")
                                               : g_path_get_basename(identity->path);
}

struct load_object *load_object_new(const char *experiment, const struct stream_index *stream,
                                    const struct file_identity *identity)
{
    struct load_object *object = g_new(struct load_object, 1);
    *object = (struct load_object){
        .name = base_name_of(identity),
        .key = identity->kind == MAPPING_KERNEL ? NULL : archive_key(identity),
        .experiment = experiment,
        .identity = identity,
        .stream = stream,
        .experiments = g_array_new(false, false, sizeof(guint)),
        .code = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)function_code_free)};
    companions_init(&object->companions, experiment, identity->path, object->key);
    if (identity->kind == MAPPING_ELF)
        object->companions.fetch = debug_server_debug_file;
    return object;
}

void load_object_add_experiment(struct load_object *object, guint number)
{
    GArray *having = object->experiments;
    if (!having->len || g_array_index(having, guint, having->len - 1) != number)
        g_array_append_val(having, number);
}

void load_object_close_files(struct load_object *object)
{
    g_hash_table_remove_all(object->code);
    g_clear_pointer(&object->debug_info, debug_info_close);
    g_clear_pointer(&object->symbols, symbol_table_free);
    g_ptr_array_set_size(object->companions.opened, 0);
    g_clear_pointer(&object->file, elf_file_close);
    g_clear_pointer(&object->jit_map, g_bytes_unref);
    g_clear_pointer(&object->moved_path, g_free);
    object->companions.object_path = object->identity->path;
    object->debug_file = NULL;
    object->has_opened = object->has_opened_debug_info = false;
}

void load_object_free(struct load_object *object)
{
    load_object_close_files(object);
    g_hash_table_unref(object->code);
    companions_clear(&object->companions);
    g_array_unref(object->experiments);
    g_clear_pointer(&object->twins, g_hash_table_unref);
    g_clear_pointer(&object->source_folders, g_ptr_array_unref);
    jit_table_free(object->jit);
    g_clear_pointer(&object->reported_symbols, g_array_unref);
    g_free(object->name);
    g_free(object->key);
    g_free(object);
}

char *load_object_name_in_profile(const struct stream_index *stream,
                                  const struct file_identity *identity)
{
    if (identity->kind == MAPPING_ANONYMOUS)
        return g_strdup_printf("generated %s", stream->path);
    if (identity->kind == MAPPING_KERNEL)
        return g_strdup_printf("kernel %s %" PRIx64 " %s", identity->build_id, identity->size,
                               identity->path);
    g_autofree char *key = archive_key(identity);
    g_autofree char *name = base_name_of(identity);
    return g_strdup_printf("file %s %s", key ? key : identity->path, name);
}

bool load_object_is_named(const struct load_object *object, const char *name)
{
    return strcmp(name, object->identity->path) == 0 ||
           g_pattern_match_simple(name, object->name) ||
           (g_str_has_prefix(object->name, name) &&
            g_str_has_prefix(object->name + strlen(name), ".so"));
}

char *load_object_jit_map_path(const struct load_object *object)
{
    if (object->identity->kind != MAPPING_KERNEL)
        return archive_jit_map_path(object->experiment, object->stream);
    g_autofree char *facts = load_object_name_in_profile(object->stream, object->identity);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, facts, -1);
    return archive_path(object->experiment, "kernel", digest);
}

static void open_jit_map(struct load_object *object)
{
    g_autofree char *archived = load_object_jit_map_path(object);
    object->jit_map = read_file(archived, NULL);
    object->is_archived = object->jit_map;
    if (!object->jit_map)
        object->jit_map = object->identity->kind == MAPPING_KERNEL
                              ? kernel_names_read(object->identity)
                              : read_live_jit_map(object->experiment, object->stream);
    size_t size = 0;
    const char *text = object->jit_map ? g_bytes_get_data(object->jit_map, &size) : NULL;
    object->symbols = symbol_table_parse_map(text, size);
}

static struct elf_file *open_at(const struct file_identity *identity, char *path)
{
    struct file_identity moved = *identity;
    moved.path = path;
    return elf_file_adopt(open_original(&moved));
}

/* Takes over `file`, which may be NULL. True if it is now the object's. */
static bool offer_file(struct load_object *object, struct elf_file *file)
{
    const bool is_better = elf_file_worth(file) > elf_file_worth(object->file);
    elf_file_close(is_better ? object->file : file);
    if (is_better) {
        object->file = file;
        object->is_archived = false;
    }
    return is_better;
}

static bool lacks_whole_file(const struct load_object *object)
{
    return elf_file_worth(object->file) <= ELF_CUT_SHORT;
}

static void try_twins(struct load_object *object)
{
    GHashTableIter twins;
    g_hash_table_iter_init(&twins, object->twins);
    for (struct twin *twin; elf_file_worth(object->file) < ELF_WITH_DWARF &&
                            g_hash_table_iter_next(&twins, NULL, (void **)&twin);) {
        if (object->file && object->file->contents.size == twin->identity->size)
            continue;
        offer_file(object, elf_file_adopt(archive_open_object(twin->experiment, twin->identity)));
        offer_file(object, elf_file_adopt(open_original(twin->identity)));
    }
}

static void open_files(struct load_object *object)
{
    const struct file_identity *identity = object->identity;
    if (object->has_opened || object->jit)
        return;
    object->has_opened = true;
    if (identity->kind == MAPPING_ANONYMOUS || identity->kind == MAPPING_KERNEL) {
        open_jit_map(object);
        return;
    }
    object->file = elf_file_adopt(archive_open_object(object->experiment, identity));
    object->is_archived = object->file;
    g_auto(GStrv) paths = path_map_apply(object->path_map, identity->path);
    /* The last path is the recorded one. The user may know of a better file than the archive's. */
    for (char **path = paths; *path && (lacks_whole_file(object) || path[1]); path++) {
        /* Where nothing identifies the file, only the user can vouch for one. */
        struct elf_file *file = !object->key && path[1] && identity->kind == MAPPING_ELF
                                    ? elf_file_open(*path)
                                    : open_at(identity, *path);
        if (offer_file(object, file) && path[1]) {
            g_free(object->moved_path);
            object->companions.object_path = object->moved_path = g_strdup(*path);
        }
    }
    if (object->twins)
        try_twins(object);
    if (lacks_whole_file(object))
        offer_file(object, elf_file_adopt(open_spare_copy(identity)));
    if (object->key && !(object->file && elf_file_has_dwarf(object->file)))
        object->debug_file =
            companions_debug_file(&object->companions, object->file, identity->build_id);
}

const struct elf_file *load_object_file(struct load_object *object)
{
    open_files(object);
    return object->file;
}

struct span load_object_bytes(struct load_object *object, uint64_t address)
{
    const struct jit_code *code = object->jit ? jit_table_find(object->jit, address) : NULL;
    return code && code->bytes ? (struct span){code->bytes, code->place, code->size}
                               : elf_file_segment_at(load_object_file(object), address);
}

void load_object_report_symbol(struct load_object *object, uint64_t start, uint64_t size,
                               const char *name)
{
    if (!object->reported_symbols)
        object->reported_symbols = g_array_new(false, false, sizeof(struct symbol));
    g_array_append_val(object->reported_symbols,
                       ((struct symbol){start, start + size, name, .unit.name = ""}));
}

struct symbol_table *load_object_symbols(struct load_object *object)
{
    open_files(object);
    if (object->symbols)
        return object->symbols;
    for (guint i = object->reported_symbols ? object->reported_symbols->len : 0;
         object->jit && i < object->jit->codes->len; i++) {
        const struct jit_code *code = jit_code_at(object->jit, i);
        load_object_report_symbol(object, code->place, code->size, code->name);
    }
    object->symbols = symbol_table_read(object->file, object->debug_file);
    if (object->reported_symbols)
        symbol_table_fill_in(object->symbols, object->reported_symbols);
    return object->symbols;
}

struct debug_info *load_object_debug_info(struct load_object *object)
{
    open_files(object);
    if (!object->has_opened_debug_info && object->jit) {
        object->debug_info = debug_info_of_jit(object->jit);
    } else if (!object->has_opened_debug_info) {
        g_autofree char *memo =
            object->key ? archive_path(object->experiment, "frames", object->key) : NULL;
        object->debug_info = debug_info_open(object->debug_file ? object->debug_file : object->file,
                                             &object->companions, memo);
    }
    object->has_opened_debug_info = true;
    return object->debug_info;
}

const struct architecture *architecture_numbered(uint64_t machine)
{
    return machine == EM_X86_64    ? &architecture_x86_64
           : machine == EM_AARCH64 ? &architecture_aarch64
                                   : NULL;
}

const struct architecture *load_object_architecture(struct load_object *object)
{
    open_files(object);
    return object->jit
               ? object->jit->architecture
               : architecture_numbered(object->file ? object->file->header.e_machine : EM_NONE);
}

char *load_object_function_name(const struct load_object *object, const struct symbol *symbol)
{
    if (symbol->name)
        return demangle(symbol->name);
    if (object->identity->kind == MAPPING_ANONYMOUS)
        return g_strdup("<Generated-code>");
    if (!object->file && !object->debug_file)
        return g_strdup_printf("<Unknown> (<%s>)", object->name);
    return g_strdup_printf("<static>@0x%" PRIx64 " (<%s>)", symbol->start, object->name);
}

char *load_object_problem(const struct load_object *object)
{
    const struct file_identity *identity = object->identity;
    if (object->jit && object->jit->problem)
        return g_strdup(object->jit->problem);
    if (load_object_is_missing(object))
        return g_strdup_printf(
            object->key
                ? "%s is not in the archive, and the original is gone or has changed, so its "
                  "code is not shown; put the recorded file back, or say where it is with -pathmap"
                : "%s has no recorded build ID, and the file here may be another, so its code is "
                  "not shown; say where the recorded one is with -pathmap",
            identity->path);
    if (elf_file_worth(object->file) == ELF_CUT_SHORT)
        return g_strdup_printf("%s%s is cut short, so its code may lack names; put the recorded "
                               "file back, or say where it is with -pathmap",
                               object->is_archived ? "the archive's copy of " : "", identity->path);
    if (object->has_rival_names)
        return g_strdup("a perf map gives some sampled addresses to several functions, and does "
                        "not say when; such a row has the last name, and the others after \"or\"");
    if (object->file && !object->key)
        return g_strdup_printf(
            "%s has no recorded build ID, so nothing shows that %s is the same file",
            identity->path, object->companions.object_path);
    if (object->has_opened && identity->kind == MAPPING_KERNEL && !object->jit_map &&
        g_str_has_prefix(identity->path, KERNEL_NAME))
        return g_strdup("the kernel's functions have no names: that needs the same kernel running "
                        "and leave to read "
                        "/proc/kallsyms, or perf's cache in ~/.debug; -merge on the recording "
                        "machine keeps them");
    g_autofree char *problem = object->debug_info ? debug_info_problem(object->debug_info) : NULL;
    return problem ? g_strdup_printf("some lines or inlined calls of %s are left out: %s",
                                     object->name, problem)
                   : NULL;
}
